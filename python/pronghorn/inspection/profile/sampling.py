"""Records for `pronghorn profile` the plugin's samples, JAX's work, and Python's lines."""

import resource
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from pronghorn import native
from pronghorn.inspection.compilations import Compilation, Interceptor, Request
from pronghorn.inspection.places import Place, innermost_of_user

# Each look takes the interpreter's lock from the script, so a longer run is looked at less often.
_LEAST_INTERVAL, _MOST_INTERVAL = 0.01, 0.1
_INTERVAL_PER_SECOND = 0.01


@dataclass
class Recording:
    wall_seconds: float
    jax_seconds: float  # tracing, lowering and compiling
    compilations: list[Compilation]
    programs: list[dict[str, Any]]  # as src/profile/report.cc describes them
    seconds_at: dict[Place, float]  # that the main thread spent at each of the user's lines
    callers: dict[int, dict[Place, float]]  # how long each line was seen running each program
    peak_array_bytes: int
    peak_process_bytes: int


class Recorder:
    def __init__(self) -> None:
        native.call("start_profile")
        self.interceptor = Interceptor(self._compile)
        self._compilations: list[Compilation] = []
        self._jax_spans: list[tuple[float, float]] = []
        self._seconds_at: defaultdict[Place, float] = defaultdict(float)
        self._callers: dict[int, dict[Place, float]] = defaultdict(lambda: defaultdict(float))
        self._is_over = threading.Event()
        self._start = time.perf_counter()
        self._watcher = threading.Thread(target=self._watch, name="pronghorn profile", daemon=True)
        self._watcher.start()

    def on_jax_import(self) -> None:
        import jax.monitoring

        self.interceptor.install()
        jax.monitoring.register_event_time_span_listener(self._note_span)

    def finish(self) -> Recording:
        wall_seconds = time.perf_counter() - self._start
        self._is_over.set()
        self._watcher.join()
        samples = native.call("read_profile").value
        return Recording(
            wall_seconds=wall_seconds,
            jax_seconds=_covered(self._jax_spans),
            compilations=self._compilations,
            programs=samples["programs"],
            seconds_at=self._seconds_at,
            callers=self._callers,
            peak_array_bytes=samples["peak_bytes"],
            peak_process_bytes=1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )

    def _compile(self, request: Request) -> Any:
        executable = request.compile(request.callbacks)
        self._compilations.append(request.compilation)
        return executable

    def _note_span(self, event: str, start_time: float, end_time: float, **_: object) -> None:
        if event.startswith("/jax/core/compile/"):
            self._jax_spans.append((start_time, end_time))

    def _watch(self) -> None:
        main, before = threading.main_thread().ident or 0, time.perf_counter()
        while not self._is_over.wait(_interval_after(before - self._start)):
            place = innermost_of_user(sys._current_frames().get(main))
            now = time.perf_counter()
            if place is not None:
                self._seconds_at[place] += now - before
                program = native.call("running_program", is_brief=True).value
                if program is not None:
                    self._callers[program][place] += now - before
            before = now


def _interval_after(seconds: float) -> float:
    return min(_LEAST_INTERVAL + seconds * _INTERVAL_PER_SECOND, _MOST_INTERVAL)


def _covered(spans: list[tuple[float, float]]) -> float:
    """The length of their union: JAX traces one function while it traces another."""
    seconds = reached = 0.0
    for start, end in sorted(spans):
        seconds += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return seconds
