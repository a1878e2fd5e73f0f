"""Writes a compiled program, its header, and the libraries that it runs on."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pronghorn import native, programs
from pronghorn.aot import header, linking
from pronghorn.arrays import Array, read_arrays
from pronghorn.errors import Error

TARGETS = ("native", "sse4", "avx2", "avx512", "neon")


@dataclass
class Artifact:
    """What `compile` wrote."""

    path: Path
    header: Path
    libraries: list[Path]  # what must be shipped beside it
    function: str
    target: str
    inputs: list[Array]
    outputs: list[Array]
    scratch_bytes: int
    link_flags: list[str]  # for `cc main.c ...`


def compile(
    function: Callable[..., Any],
    /,
    *args: Any,
    output: str | os.PathLike[str],
    target: str = "native",
    name: str | None = None,
    **kwargs: Any,
) -> Artifact:
    """Compile a JAX function to `NAME.so` or `NAME.o`, with `NAME.h` for calling it from C.

    Args:
        function: Jitted or not. The arrays that it closes over are built in.
        args, kwargs: Examples of its arguments: arrays or `jax.ShapeDtypeStruct`s, in any pytrees,
            and the values of static ones. `NAME_run` takes the leaves, in order.
        output: The file to write. Its folder also receives the header and the runtime.
        target: "sse4", "avx2" or "avx512" on x86-64, "neon" on AArch64, or "native" for this CPU's.
        name: What the C names start with, if not the output's own name.

    Raises:
        pronghorn.Error: If it cannot be compiled, as when it needs a callback.
    """
    return build(programs.from_function(function, *args, **kwargs), Path(output), target, name)


def check_output(output: Path, name: str | None) -> str:
    """Returns what the C names start with."""
    if output.suffix not in (".so", ".o"):
        raise Error(f"the output must be NAME.so or NAME.o, not {output.name or output}")
    if output.is_dir():
        raise Error(f"{output} is a folder")
    identifier = re.sub(r"\W", "_", output.stem if name is None else name, flags=re.ASCII)
    # The runtime's own symbols start with `pronghorn_standalone`.
    if not re.match(r"[A-Za-z]", identifier) or identifier == "pronghorn_standalone":
        identifier = f"program_{identifier}"
    if name is not None and identifier != name:
        raise Error(f"the name {name!r} cannot start a C name; try {identifier}")
    return identifier


def build(program: programs.Program, output: Path, target: str, name: str | None) -> Artifact:
    identifier = check_output(output, name)
    compiled = native.call("compile", program.stablehlo, identifier.encode(), target.encode())
    inputs, outputs = read_arrays(compiled.value)
    for arrays, names in ((inputs, program.input_names), (outputs, program.output_names)):
        if len(arrays) == len(names):
            for array, array_name in zip(arrays, names, strict=True):
                array.name = array_name

    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)
    # Files appear whole, and a process that has the old ones loaded is not disturbed.
    with tempfile.TemporaryDirectory(prefix=".pronghorn-", dir=folder) as staging_name:
        staging = Path(staging_name).absolute()
        libraries = linking.copy_runtime(staging)
        if output.suffix == ".so":
            linking.link_shared(compiled.file, libraries, staging / output.name)
        else:
            (staging / output.name).write_bytes(compiled.file)
        artifact = Artifact(
            path=output,
            header=output.with_suffix(".h"),
            libraries=[folder / library for library in libraries],
            function=f"{identifier}_run",
            target=compiled.value["target"],
            inputs=inputs,
            outputs=outputs,
            scratch_bytes=compiled.value["scratch_bytes"],
            link_flags=linking.link_flags(output, runtime=libraries[0]),
        )
        text = header.write(identifier, artifact.target, inputs, outputs, artifact.scratch_bytes)
        (staging / artifact.header.name).write_text(text)
        for path in (*artifact.libraries, artifact.header, artifact.path):
            (staging / path.name).replace(path)
    return artifact
