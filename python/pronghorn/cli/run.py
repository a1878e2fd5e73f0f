"""Run a program on arrays from NumPy files.

Each input is a .npy file, or a .npz file that gives several in order. Types and shapes must be the
program's own. The results are printed, or saved as arr_0, arr_1 and so on.
"""

import argparse
from pathlib import Path
from typing import Any

from pronghorn import programs, units
from pronghorn.arrays import type_text
from pronghorn.cli import scripts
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
    # NumPy and JAX are imported only by the commands that need them.
    from pronghorn import array_files, execution

    scripts.require_pronghorn()
    inputs = [named for path in arguments.inputs for named in array_files.read(path)]
    with terminal.progress(lambda: f"running {arguments.program}"), about(arguments.program):
        program = programs.from_file(arguments.program, [value.shape for _, value in inputs])
        wanted, results = program.signature()
        output = arguments.output
        if output and output.suffix == ".npy" and len(results) != 1:
            raise Error(f"it has {units.count(len(results), 'result')}; save them in a .npz")
        outcome = execution.execute(program, array_files.match(inputs, wanted))
    if output:
        array_files.write(output, outcome.outputs)

    if terminal.wants_json:
        outputs: list[dict[str, Any]] = [
            {"name": f"arr_{i}", "dtype": value.dtype.name, "shape": value.shape}
            | ({} if output else {"values": array_files.as_lists(value)})
            for i, value in enumerate(outcome.outputs)
        ]
        terminal.json({**vars(outcome), "outputs": outputs, "path": output})
        return 0
    for i, value in enumerate(outcome.outputs):
        terminal.line(f"arr_{i}  {type_text(value.dtype.name, value.shape)}", "bold")
        for line in [] if output else str(value).splitlines():
            terminal.line(line)
    compiling, running = map(units.seconds, (outcome.compile_seconds, outcome.run_seconds))
    wrote = f" Wrote {output}." if output else ""
    terminal.line(f"Compiled in {compiling} and ran in {running}.{wrote}")
    return 0
