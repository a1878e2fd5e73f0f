"""Compile a program ahead of time, for calling from C.

Writes NAME.so or NAME.o, and beside it NAME.h and the small libraries that it runs on. The header
has the shapes and `int NAME_run(const void* const* inputs, void* const* outputs)`. The result
needs neither Python nor Pronghorn. Making a .so takes a C compiler: `cc`, or the one in $CC.
"""

import argparse
import shlex
from pathlib import Path

from pronghorn import programs, units
from pronghorn.aot.build import TARGETS, build, check_output
from pronghorn.cli.terminal import Terminal
from pronghorn.errors import about

EXAMPLES = """\
examples:
  pronghorn compile model.mlir -o out/model.so
  pronghorn compile model.jaxexport -o out/model.o --target avx2

From Python: pronghorn.compile(function, *example_arguments, output="out/model.so")

exit status: 0, or 1 if the program cannot be compiled, as when it needs a callback"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", type=Path, help=programs.FORMATS)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="NAME.so", help="NAME.so or NAME.o"
    )
    parser.add_argument(
        "--target",
        choices=TARGETS,
        default="native",
        help="the oldest CPUs that it must run on (default: those like this one)",
    )
    parser.add_argument("--name", help="what the C names start with, in place of NAME")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    check_output(arguments.output, arguments.name)
    with terminal.native_work(f"compiling {arguments.program}"), about(arguments.program):
        program = programs.from_file(arguments.program)
        artifact = build(program, arguments.output, arguments.target, arguments.name)
    link_line = shlex.join(["cc", "main.c", *artifact.link_flags])
    if terminal.wants_json:
        terminal.json({**vars(artifact), "link_line": link_line})
        return 0

    terminal.line(f"int {artifact.function}(const void* const* inputs, void* const* outputs);")
    terminal.table(
        ["", ""],
        [
            (f"  {kind}[{i}]", str(array))
            for kind, arrays in (("inputs", artifact.inputs), ("outputs", artifact.outputs))
            for i, array in enumerate(arrays)
        ],
    )
    size = units.size(artifact.path.stat().st_size)
    runtime = units.size(sum(library.stat().st_size for library in artifact.libraries))
    terminal.line(f"Wrote {artifact.path} ({size}, for {artifact.target}) and {artifact.header}.")
    terminal.line(f"Ship it with the {len(artifact.libraries)} libraries beside it ({runtime}).")
    terminal.line("Link with:")
    terminal.line(f"  {link_line}", "bold")
    return 0
