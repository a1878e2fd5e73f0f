"""Show versions, the CPU, and whether JAX is using Pronghorn.

JAX is started as a script would start it, so the answer holds for this environment's variables.
"""

import argparse
import os
import platform
import sys
import warnings
from pathlib import Path
from typing import Any

from pronghorn import backend, library_path, native, units
from pronghorn.cli.terminal import Terminal
from pronghorn.errors import Error, first_line

EXAMPLES = """\
examples:
  pronghorn info
  pronghorn info --json

exit status: 0 if JAX is using Pronghorn or PRONGHORN=off asks it not to, and otherwise 1"""

_FEATURES = ("sse4_2", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    try:
        plugin, problem = native.call("describe_plugin").value, None
    except Error as error:
        plugin, problem = {}, str(error)
    is_off = backend.is_switched_off()
    why_not = "PRONGHORN=off is set" if is_off else problem or _why_jax_does_not_use_it()
    cpu, features = _describe_cpu()
    facts: dict[str, Any] = {
        "versions": {
            **{name: _version_of(name) for name in ("pronghorn", "jax", "jaxlib")},
            "python": platform.python_version(),
            **{name: _dotted(plugin.get(name)) for name in ("pjrt", "stablehlo")},
        },
        "build": plugin.get("build"),
        "plugin": library_path(),
        "cpu": cpu,
        "cpu_features": features,
        **{name: plugin.get(name) for name in ("target", "cpus", "threads", "memory_bytes")},
        "variables": {
            name: value
            for name, value in sorted(os.environ.items())
            if name.startswith(("PRONGHORN", "JAX_PLATFORM"))
            or name in ("PJRT_NPROC", "OMP_NUM_THREADS", "XLA_FLAGS")
        },
        "jax_uses_pronghorn": why_not is None,
        "why_not": why_not,
    }
    if terminal.wants_json:
        terminal.json(facts)
    else:
        _print(terminal, facts)
    return 0 if why_not is None or is_off else 1


def _print(terminal: Terminal, facts: dict[str, Any]) -> None:
    versions = (f"{name} {version or 'missing'}" for name, version in facts["versions"].items())
    rows = [
        ("Versions", ", ".join(versions)),
        ("Plugin", str(facts["plugin"])),
        ("CPU", f"{facts['cpu']}, with {' '.join(facts['cpu_features'])}"),
    ]
    if facts["build"]:
        rows += [
            ("Build", facts["build"]),
            ("Threads", f"{facts['threads']}, on {units.count(facts['cpus'], 'usable CPU')}"),
            ("Memory", units.size(facts["memory_bytes"])),
        ]
    rows += [("Variable", f"{name}={value}") for name, value in facts["variables"].items()]
    terminal.table(["", ""], rows)
    terminal.line()
    if facts["why_not"] is None:
        terminal.line("JAX is using Pronghorn.", "green")
    else:
        terminal.line(f"JAX is not using Pronghorn: {facts['why_not'].rstrip('.')}.", "yellow")


def _dotted(version: list[int] | None) -> str | None:
    return ".".join(map(str, version)) if version else None


def _version_of(package: str) -> str | None:
    import importlib.metadata

    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _describe_cpu() -> tuple[str, list[str]]:
    first_cpu = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    flags = fields.get("flags", "").split()
    return fields.get("model name", platform.machine()), [f for f in _FEATURES if f in flags]


def _why_jax_does_not_use_it() -> str | None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            import jax

            client = jax.devices()[0].client
        except Exception as error:
            return f"JAX cannot start: {first_line(error)}"
    if backend.is_ours(client):
        return None
    if client.platform != "cpu":
        return f"its default backend is {client.platform}; JAX_PLATFORMS=cpu changes that"
    for warning in caught:
        if str(warning.message).startswith(backend.WARNING_PREFIX):
            return str(warning.message).removeprefix(backend.WARNING_PREFIX)
    return f"JAX did not find it among the plugins installed for {sys.executable}"
