"""Records what a program's callbacks return, so that a second run need not call them."""

import contextlib
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pronghorn.backend.callbacks import Buffer

_Callback = Callable[..., Any]
# Devices call in any order, but none is ever far ahead of another.
_LOOK_AHEAD = 64


@dataclass
class _Entry:
    arguments: int  # a hash
    result: Any
    written: list[np.ndarray[Any, Any]]  # by a buffer callback


class Tape:
    """The callbacks of one call."""

    def __init__(self) -> None:
        self._entries: defaultdict[int, deque[_Entry]] = defaultdict(deque)
        self._lock = threading.Lock()
        self._callers = 0
        self.seconds = 0.0  # during which any callback was under way, on either run

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        with self._lock:
            self.seconds -= 0 if self._callers else time.perf_counter()
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                self.seconds += 0 if self._callers else time.perf_counter()

    def record(self, index: int, callback: _Callback, arguments: tuple[Any, ...]) -> Any:
        with self._timed():
            result = callback(*arguments)
            # It may return an array of its own, and change it later.
            kept = result and [np.copy(x) if isinstance(x, np.ndarray) else x for x in result]
            written = [np.array(x) for x in arguments if isinstance(x, Buffer) and x.writeable]
            self._entries[index].append(_Entry(_hash(arguments), kept, written))
            return result

    def play(self, index: int, arguments: tuple[Any, ...]) -> Any:
        """The result for the same arguments, or else the next: rounding may have changed them."""
        with self._timed():
            entry = self._take(index, _hash(arguments))
            buffers = arguments[len(arguments) - len(entry.written) :]
            for buffer, value in zip(buffers, entry.written, strict=True):
                np.asarray(buffer)[...] = value
            return entry.result and tuple(entry.result)

    def _take(self, index: int, arguments: int) -> _Entry:
        with self._lock:
            entries = self._entries[index]
            if not entries:
                raise RuntimeError("it made more callbacks than Pronghorn did")
            nearby = range(min(len(entries), _LOOK_AHEAD))
            position = next((i for i in nearby if entries[i].arguments == arguments), 0)
            entry = entries[position]
            del entries[position]
            return entry


def _hash(arguments: tuple[Any, ...]) -> int:
    return hash(tuple(x.tobytes() for x in arguments if isinstance(x, np.ndarray)))
