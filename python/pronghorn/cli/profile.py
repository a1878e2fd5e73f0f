"""Show where a script's time goes, by line, function and kernel.

The script runs once, unchanged, and its machine code is sampled, so a line is named even inside a
fused loop. The tables are printed, and a page with the annotated source and charts is written.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from pronghorn import native, units
from pronghorn.cli import scripts
from pronghorn.cli.terminal import Terminal
from pronghorn.errors import Error
from pronghorn.inspection.compilations import title
from pronghorn.inspection.profile import page
from pronghorn.inspection.profile.results import Limits, Profile
from pronghorn.inspection.profile.sampling import Recorder
from pronghorn.inspection.profile.summary import summarize

EXAMPLES = f"""\
{scripts.ABOUT_ARGUMENTS}

examples:
  pronghorn profile train.py --epochs 2
  pronghorn profile train.py -o report.html
  pronghorn profile render.py -o report.html -- -o frame.png    # this -o is the script's

exit status: 0, or the script's own if it fails; the report is written either way"""

_TOP_ROWS = 8
_SOURCE_WIDTH = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scripts.add_arguments(parser, "[-o report.html]")
    parser.add_argument(
        "-o",
        dest="page",
        type=Path,
        default=Path("pronghorn-profile.html"),
        metavar="report.html",
        help="where to write the page (default: %(default)s)",
    )


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    scripts.require_pronghorn()
    arguments.script.stat()  # a mistyped name must not leave the page's folder behind
    path = _writable(arguments.page)
    recorder = Recorder()
    with terminal.progress(lambda: f"profiling {arguments.script.name}"):
        status = scripts.run(arguments, recorder.on_jax_import)
    recording = recorder.finish()
    scripts.require_work(recorder.interceptor, bool(recording.programs), status)

    profile = summarize(recording, Limits(**native.call("measure_machine").value))
    command = scripts.command_line(arguments)
    failure = scripts.describe_failure(status) if status else None
    if terminal.wants_json:
        terminal.json({"script": command, "script_status": status, "page": path, **vars(profile)})
    else:
        _print(terminal, profile, None if arguments.all else _TOP_ROWS)
    machine = native.call("describe_plugin").value
    path.write_text(page.render(profile, command, failure, machine), "utf-8", "replace")
    if not terminal.wants_json:
        terminal.line()
        if failure:
            terminal.line(failure, "red")
        terminal.line(f"Wrote {arguments.page}")
    return status


def _writable(path: Path) -> Path:
    """Checked first, so that a long run is not lost. The script may change folder."""
    if path.suffix.lower() not in (".html", ".htm") and not path.is_char_device():
        raise Error(f"-o must name an .html file, not {path}; the script's own -o goes after `--`")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise Error(f"{path} cannot be written")
    return path.absolute()


def _print(terminal: Terminal, profile: Profile, limit: int | None) -> None:
    phases = ", ".join(f"{units.seconds(time)} {name}" for name, time in profile.phases())
    terminal.line()
    terminal.line(f"{units.seconds(profile.wall_seconds)} in all: {phases}")
    terminal.line(
        f"Peak memory: {units.size(profile.peak_array_bytes)} of arrays, "
        f"{units.size(profile.peak_process_bytes)} for the process"
    )
    for section in (_print_lines, _print_functions, _print_kernels, _print_advice):
        section(terminal, profile, limit)


def _print_lines(terminal: Terminal, profile: Profile, limit: int | None) -> None:
    rows = []
    for line in profile.lines if limit is None else profile.top_lines(limit):
        compiled, wall, source = line.compiled_seconds, line.wall_seconds, line.source
        rows.append(
            (
                str(line.place),
                units.seconds(compiled) if compiled else "",
                units.percent(compiled, profile.run_seconds) if compiled else "",
                units.seconds(wall) if wall else "",
                source if len(source) <= _SOURCE_WIDTH else f"{source[: _SOURCE_WIDTH - 3]}...",
            )
        )
    _section(terminal, ["line", ">compiled", ">share", ">wall", "source"], rows)


def _print_functions(terminal: Terminal, profile: Profile, limit: int | None) -> None:
    rows = [
        (
            title(function.name, function.defined_at),
            f"{function.calls:,}",
            units.seconds(function.run_seconds),
            units.percent(function.run_seconds, profile.run_seconds),
            f"{function.compilations:,}",
            units.seconds(function.compile_seconds),
            units.size(function.scratch_bytes),
        )
        for function in profile.functions[:limit]
    ]
    headings = ["function", ">calls", ">run", ">share", ">compiles", ">compile", ">scratch"]
    _section(terminal, headings, rows)


def _print_kernels(terminal: Terminal, profile: Profile, limit: int | None) -> None:
    def against(rate: float | None, best: float) -> tuple[str, str]:
        return (units.giga(rate), units.percent(rate, best)) if rate else ("", "")

    limits = profile.limits
    rows = [
        (
            kernel.name,
            str(kernel.place or kernel.function),
            units.seconds(kernel.seconds),
            units.percent(kernel.seconds, profile.run_seconds),
            *against(kernel.bytes_per_second, limits.bytes_per_second),
            *against(kernel.flops_per_second, limits.flops_per_second),
        )
        for kernel in (profile.kernels if limit is None else profile.hot_kernels()[:limit])
    ]
    rates = [">GB/s", f">of {units.giga(limits.bytes_per_second)}"]
    rates += [">GFLOP/s", f">of {units.giga(limits.flops_per_second)}"]
    _section(terminal, ["kernel", "line", ">time", ">share", *rates], rows)


def _print_advice(terminal: Terminal, profile: Profile, limit: int | None) -> None:
    unfused = [
        (value.type, str(value.place or ""), units.size(value.bytes_written), value.reason)
        for value in (profile.unfused if limit is None else profile.hot_unfused()[:limit])
    ]
    _section(terminal, ["not fused", "line", ">written", "because"], unfused)
    recompiled = [
        (
            title(f.name, f.defined_at),
            f"{len(f.recompiles):,}",
            str(last.called_from or ""),
            last.cause,
        )
        for f in profile.recompiled()
        for last in f.recompiles[-1:]
    ]
    _section(terminal, ["recompiled", ">times", "last at", "because"], recompiled[:limit])


def _section(terminal: Terminal, headings: list[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        terminal.line()
        terminal.table(headings, rows)
