"""Adds up a recording's samples by line, function and kernel."""

import itertools
import linecache
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pronghorn.inspection.compilations import Compilation, Function
from pronghorn.inspection.places import Place, is_users
from pronghorn.inspection.profile.results import (
    FunctionTime,
    Kernel,
    Limits,
    Line,
    Profile,
    Recompile,
    Unfused,
)
from pronghorn.inspection.profile.sampling import Recording

# A kernel's time is too uncertain to divide by, unless it has these samples or is most of a
# program, which is timed by the clock.
_SAMPLES_FOR_A_RATE = 5
_SHARE_FOR_A_RATE = 0.8
# A smaller value stays in a register or in the first cache, whether it is fused or not.
_NOTABLE_BYTES = 4096


def summarize(recording: Recording, limits: Limits) -> Profile:
    totals = _Totals()
    for compilation in recording.compilations:
        totals.add_compilation(compilation)
    for number, (program, source) in enumerate(_with_compilations(recording)):
        lines = _LineFinder(program, source, recording.callers.get(number))
        totals.add_program(program, source, lines)

    functions = totals.functions.values()
    run_seconds = sum(row.run_seconds for row in functions)
    compile_seconds = sum(row.compile_seconds for row in functions)
    jax_seconds = max(recording.jax_seconds, compile_seconds)
    return Profile(
        wall_seconds=recording.wall_seconds,
        run_seconds=run_seconds,
        compile_seconds=compile_seconds,
        tracing_seconds=jax_seconds - compile_seconds,
        other_seconds=max(recording.wall_seconds - run_seconds - jax_seconds, 0),
        peak_array_bytes=recording.peak_array_bytes,
        peak_process_bytes=recording.peak_process_bytes,
        limits=limits,
        lines=_lines(totals.seconds_at, recording.seconds_at),
        functions=sorted(functions, key=lambda row: -row.run_seconds - row.compile_seconds),
        kernels=sorted(totals.kernels, key=lambda kernel: -kernel.seconds),
        unfused=sorted(totals.unfused.values(), key=lambda value: -value.bytes_written),
    )


def _with_compilations(recording: Recording) -> Iterator[tuple[Any, Compilation | None]]:
    """Each of the plugin's programs, and the request during which it was loaded."""
    waiting = sorted(recording.compilations, key=lambda c: c.started, reverse=True)
    under_way: list[Compilation] = []
    for program in recording.programs:
        now = program["loaded_at"]
        while waiting and waiting[-1].started <= now:
            under_way.append(waiting.pop())
        under_way = [c for c in under_way if now <= c.started + c.seconds]
        yield program, next((c for c in under_way if c.module_name == program["name"]), None)


class _LineFinder:
    """Says which of the user's lines each of a program's locations stands for.

    A library's function, such as an eager operation, knows only the line that first called it. Its
    time goes to the lines that were seen calling it.
    """

    def __init__(
        self, program: Any, compilation: Compilation | None, callers: dict[Place, float] | None
    ) -> None:
        self._places = [Place.parse(text) for text in program["locations"]]
        self._first_caller = compilation.called_from if compilation else None
        seen = callers or ({self._first_caller: 1.0} if self._first_caller else {})
        self._callers = {place: seconds / sum(seen.values()) for place, seconds in seen.items()}

    def shares(self, location: int) -> dict[Place, float]:
        place = self._places[location]
        if place is None or place == self._first_caller or not is_users(place.file):
            return self._callers
        return {place: 1}

    def place(self, location: int) -> Place | None:
        shares = self.shares(location)
        return max(shares, key=shares.__getitem__, default=None)


class _Totals:
    def __init__(self) -> None:
        self.functions: dict[Function, FunctionTime] = {}
        self.seconds_at: defaultdict[Place, float] = defaultdict(float)
        self.kernels: list[Kernel] = []
        self.unfused: dict[object, Unfused] = {}
        self._latest: dict[Function, Compilation] = {}

    def add_compilation(self, compilation: Compilation) -> None:
        row = self._row(compilation.function)
        row.compilations += 1
        row.compile_seconds += compilation.seconds
        if previous := self._latest.get(compilation.function):
            cause = _what_changed(previous.arguments, compilation.arguments)
            row.recompiles.append(Recompile(compilation.called_from, compilation.seconds, cause))
        self._latest[compilation.function] = compilation

    def add_program(self, program: Any, source: Compilation | None, lines: _LineFinder) -> None:
        row = self._row(source.function if source else Function(program["name"], None))
        row.calls += program["runs"] // (source.devices if source else 1)
        row.run_seconds += program["seconds"]
        row.scratch_bytes = max(row.scratch_bytes, program["scratch_bytes"])
        for step in program["steps"]:
            self.kernels.append(_kernel(row.name, step, lines, program["seconds"]))
            # A value that is held one tile at a time is as good as fused.
            if not step["is_in_tile"]:
                self._add_unfused(row.name, step, lines)
            for location, seconds in step["lines"]:
                for place, share in lines.shares(location).items():
                    self.seconds_at[place] += seconds * share

    def _add_unfused(self, function: str, step: Any, lines: _LineFinder) -> None:
        for value in step["stored"]:
            if value["bytes"] >= _NOTABLE_BYTES and value["reason"]:
                key = (function, value["type"], lines.place(value["location"]), value["reason"])
                row = self.unfused.setdefault(key, Unfused(*key))
                row.bytes_written += value["bytes"] * max(step["runs"], 1)

    def _row(self, function: Function) -> FunctionTime:
        return self.functions.setdefault(function, FunctionTime(*function))


def _lines(compiled: dict[Place, float], wall: dict[Place, float]) -> list[Line]:
    lines = (
        Line(place, linecache.getline(*place).strip(), compiled.get(place, 0), wall.get(place, 0))
        for place in {*compiled, *wall}
    )
    return sorted(lines, key=lambda line: (-line.compiled_seconds, -line.wall_seconds, line.place))


def _kernel(function: str, step: Any, lines: _LineFinder, program_seconds: float) -> Kernel:
    hottest, _ = max(step["lines"], key=lambda line: line[1])
    kernel = Kernel(
        function=function,
        name=step["label"],
        place=lines.place(hottest if step["samples"] else step["location"]),
        seconds=sum(seconds for _, seconds in step["lines"]),
        samples=round(step["samples"]),
        runs=step["runs"] or None,
        flops_per_run=step["flops"],
        bytes_per_run=step["bytes"],
    )
    is_most = kernel.seconds >= _SHARE_FOR_A_RATE * program_seconds > 0
    if kernel.runs and (is_most or kernel.samples >= _SAMPLES_FOR_A_RATE):
        kernel.flops_per_second = kernel.flops_per_run * kernel.runs / kernel.seconds or None
        kernel.bytes_per_second = kernel.bytes_per_run * kernel.runs / kernel.seconds or None
    return kernel


def _what_changed(before: dict[str, str], after: dict[str, str]) -> str:
    changes = (
        f"{name} went from {before.get(name, 'absent')} to {after.get(name, 'absent')}"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    )
    return "; ".join(itertools.islice(changes, 3)) or (
        "the same types: a static argument or a setting changed, or the function was made anew"
    )
