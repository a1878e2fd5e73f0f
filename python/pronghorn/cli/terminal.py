"""Results go to standard output, as tables or as JSON, and all else to standard error."""

import contextlib
import dataclasses
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from pronghorn.inspection.places import Place

Cell = str | Text


class Terminal:
    def __init__(self, wants_json: bool) -> None:
        self.wants_json = wants_json
        # Copies, since a script may redirect or close its own.
        self._out, self._err = _copy(sys.stdout), _copy(sys.stderr)
        self._results, self._notes = _console(self._out), _console(self._err)
        if wants_json:
            os.dup2(self._err.fileno(), sys.stdout.fileno())

    def line(self, text: str = "", style: str = "") -> None:
        self._results.print(plain(text, style), soft_wrap=True)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """A heading that starts with ">" is right-aligned. The other columns give way first."""
        table = Table(box=None, pad_edge=False, header_style="bold", show_header=any(headings))
        for heading in headings:
            if heading.startswith(">"):
                table.add_column(heading[1:], justify="right", no_wrap=True)
            else:
                table.add_column(heading, overflow="fold")
        for row in rows:
            table.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
        with self._results.capture() as capture:
            self._results.print(table)
        print(*map(str.rstrip, capture.get().splitlines()), sep="\n", file=self._out, flush=True)

    def json(self, value: object) -> None:
        print(json.dumps(_as_json(value), indent=2), file=self._out, flush=True)

    def note(self, text: str) -> None:
        self._notes.print(plain(f"pronghorn: {text}", "dim"), soft_wrap=True)

    def fail(self, message: str) -> None:
        lines = map(plain, message.splitlines())
        self._notes.print(Text("pronghorn: error:", "red"), Text("\n").join(lines), soft_wrap=True)
        if self.wants_json:
            self.json({"error": message})

    @contextlib.contextmanager
    def progress(self, describe: Callable[[], str]) -> Iterator[None]:
        """Says how long work is going, ever less often. Whole lines mix well with a script's."""
        is_done, start = threading.Event(), time.monotonic()

        def report() -> None:
            pause = 3.0
            while not is_done.wait(pause):
                self.note(f"{describe()} ({time.monotonic() - start:.0f} s)")
                pause = min(2 * pause, 60)

        reporter = threading.Thread(target=report, name="pronghorn progress", daemon=True)
        reporter.start()
        try:
            yield
        finally:
            is_done.set()
            reporter.join()

    @contextlib.contextmanager
    def native_work(self, description: str) -> Iterator[None]:
        """Python would hold back Ctrl-C until the plugin returned, so it ends the process."""
        handler = signal.getsignal(signal.SIGINT)
        if handler is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            with self.progress(lambda: description):
                yield
        finally:
            signal.signal(signal.SIGINT, handler)


def plain(text: str, style: str = "") -> Text:
    """Users' text, which must not be taken as markup or as escape codes."""
    return Text("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text), style)


def _copy(stream: TextIO) -> TextIO:
    descriptor = os.dup(stream.fileno())
    return open(descriptor, "w", encoding=stream.encoding, errors="replace", closefd=False)


def _console(stream: TextIO) -> Console:
    width = None if stream.isatty() else 1000
    return Console(file=stream, width=width, markup=False, highlight=False, emoji=False)


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _as_json(vars(value))
    if isinstance(value, Place):
        return value._asdict()
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return min(value, sys.float_info.max)  # JSON has no infinity
    return str(value) if isinstance(value, PurePath) else value
