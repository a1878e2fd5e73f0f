"""Run a program on arrays from NumPy files.

Each input is a .npy file, or a .npz file that gives several in order. Types and shapes must be the
program's own. The results are printed, or saved as arr_0, arr_1 and so on.
"""

import argparse
from pathlib import Path
from typing import Any

from pronghorn import programs, units
from pronghorn.arrays import type_text
from pronghorn.cli.terminal import Terminal
from pronghorn.errors import Error, about

EXAMPLES = """\
examples:
  pronghorn run model.mlir weights.npy images.npy -o out.npz
  pronghorn run model.jaxexport inputs.npz

exit status: 0, or 1 if the program or an input is at fault"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", type=Path, help=programs.FORMATS)
    parser.add_argument("inputs", type=Path, nargs="*", default=[], help=".npy or .npz files")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="out.npz", help="a .npz, or a .npy for one result"
    )


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    # Not at the top: `compare` and `profile` must leave NumPy for the script to import.
    from pronghorn.cli import array_files
    from pronghorn.cli.execution import Execution

    inputs = [named for path in arguments.inputs for named in array_files.read(path)]
    with terminal.native_work(f"running {arguments.program}"), about(arguments.program):
        program = programs.from_file(arguments.program, [value.shape for _, value in inputs])
        execution = Execution(program)
        output = arguments.output
        if output and output.suffix == ".npy" and len(execution.outputs) != 1:
            raise Error(f"it has {len(execution.outputs)} results; save them in a .npz")
        results = execution.run(array_files.match(inputs, execution.inputs))
    if output:
        array_files.write(output, results)

    if terminal.wants_json:
        outputs: list[dict[str, Any]] = [
            {"name": f"arr_{i}", "dtype": value.dtype.name, "shape": value.shape}
            | ({} if output else {"values": array_files.as_lists(value)})
            for i, value in enumerate(results)
        ]
        terminal.json(
            {
                "outputs": outputs,
                "path": output,
                "compile_seconds": execution.compile_seconds,
                "run_seconds": execution.run_seconds,
            }
        )
        return 0
    for i, value in enumerate(results):
        terminal.line(f"arr_{i}  {type_text(value.dtype.name, value.shape)}", "bold")
        for line in [] if output else str(value).splitlines():
            terminal.line(line)
    compiling, running = map(units.seconds, (execution.compile_seconds, execution.run_seconds))
    wrote = f" Wrote {output}." if output else ""
    terminal.line(f"Compiled in {compiling} and ran in {running}.{wrote}")
    return 0
