"""What the commands that run a script have in common."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from pronghorn import backend, native
from pronghorn.errors import Error
from pronghorn.inspection.compilations import Interceptor
from pronghorn.inspection.script import INTERRUPTED, run_script

ABOUT_ARGUMENTS = """\
The options above may come before or after the script. Every other word after it is the
script's, and so is everything after `--`. With --json, what the script prints goes to stderr."""


def add_arguments(parser: argparse.ArgumentParser, options: str) -> None:
    parser.usage = f"%(prog)s script.py [args ...] {options} [--all] [--json]"
    parser.add_argument("script", type=Path, help="a Python script that uses JAX")
    parser.add_argument("--all", action="store_true", help="print every row, not just the top ones")


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """After the script only our options are ours, until `--`."""
    options = parser._option_string_actions
    ours: list[str] = []
    script: list[str] = []  # its name, then its arguments
    rest = iter(words)
    for word in rest:
        option = options.get(word.partition("=")[0] if word.startswith("--") else word)
        if word == "--":
            script += rest
        elif option is not None and not (script and option.dest == "help"):
            ours.append(word)
            if option.nargs != 0 and "=" not in word and (value := next(rest, None)) is not None:
                ours.append(value)
        elif word.startswith("-") and not script:
            parser.error(f"unrecognized arguments: {word}")
        else:
            script.append(word)
    arguments = argparse.Namespace(script_arguments=script[1:])
    return parser.parse_args([*ours, "--", script[0]] if script else ours, arguments)


def require_pronghorn() -> None:
    if backend.is_switched_off():
        raise Error("PRONGHORN=off is set, so JAX would not use Pronghorn")
    native.load()


def command_line(arguments: argparse.Namespace) -> str:
    return shlex.join([str(arguments.script), *arguments.script_arguments])


def run(arguments: argparse.Namespace, on_jax_import: Callable[[], None]) -> int:
    status = run_script(arguments.script, arguments.script_arguments, on_jax_import)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # it may have closed them
            stream.flush()
    return status


def require_work(interceptor: Interceptor, found_any: bool, status: int) -> None:
    """Never lets a run on another backend pass for one on Pronghorn."""
    if interceptor.other_backends and not found_any and status == 0:
        backends = " and ".join(sorted(interceptor.other_backends))
        raise Error(f"the script ran on {backends}, not Pronghorn; `pronghorn info` may say why")


def describe_failure(status: int) -> str:
    what = "was interrupted" if status == INTERRUPTED else f"failed with status {status}"
    return f"The script {what}."
