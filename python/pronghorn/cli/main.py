"""Reads the command line, and turns failures into messages and exit statuses."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from pronghorn.cli import compare, compile, info, profile, run, scripts
from pronghorn.cli.terminal import Terminal
from pronghorn.errors import Error
from pronghorn.inspection.script import INTERRUPTED

_COMMANDS = {"compare": compare, "profile": profile, "compile": compile, "run": run, "info": info}
_EXAMPLES = """\
examples:
  pronghorn compare train.py --epochs 2       is it right, and faster, on my program?
  pronghorn profile train.py -o report.html   where does my time go?
  pronghorn compile model.mlir -o model.so    can I ship it without Python?

`pronghorn COMMAND --help` says more. Every command takes --json."""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        import importlib.metadata

        print("pronghorn", importlib.metadata.version("pronghorn"))
        parser.exit()


def main(words: Sequence[str] | None = None) -> int:
    arguments = _parse(list(sys.argv[1:] if words is None else words))
    terminal = Terminal(arguments.json)
    try:
        status: int = _COMMANDS[arguments.command].run(arguments, terminal)
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # before Python tries to flush again
    except Error as error:
        terminal.fail(str(error))
    except OSError as error:
        name = error.filename2 or error.filename
        terminal.fail(f"{name}: {error.strerror}" if name else str(error))
    except MemoryError:
        terminal.fail("there is not enough memory")
    return 1


def _parse(words: list[str]) -> argparse.Namespace:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="pronghorn",
        description="A StableHLO compiler and CPU runtime that takes XLA:CPU's place under JAX.",
        epilog=_EXAMPLES,
        formatter_class=formatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        description = (command.__doc__ or "").strip()
        summary = description.partition("\n")[0]
        subparser = subparsers.add_parser(
            name,
            help=summary[:1].lower() + summary[1:-1],
            description=description,
            epilog=command.EXAMPLES,
            formatter_class=formatter,
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print the result as JSON")

    if not words or words[0] not in _COMMANDS:
        return parser.parse_args(words or ["--help"])
    name, *rest = words
    subparser = subparsers.choices[name]
    subparser.set_defaults(command=name)
    if _COMMANDS[name] in (compare, profile):
        return scripts.parse(subparser, rest)
    return subparser.parse_intermixed_args(rest)
