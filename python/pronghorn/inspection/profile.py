"""Turns a recording into what `pronghorn profile` shows."""

import itertools
import linecache
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pronghorn.inspection.compilations import Compilation, Function
from pronghorn.inspection.places import Place, is_users
from pronghorn.inspection.sampling import Recording

# A kernel's time is too uncertain to divide by, unless it has these samples or is most of a
# program, which is timed by the clock.
_SAMPLES_FOR_A_RATE = 5
_SHARE_FOR_A_RATE = 0.8
# A smaller value stays in a register or in the first cache, whether it is fused or not.
_NOTABLE_BYTES = 4096
_NOTABLE_SHARE = 0.002


@dataclass
class Limits:
    bytes_per_second: float
    flops_per_second: float


@dataclass
class Line:
    place: Place
    source: str
    compiled_seconds: float = 0  # in the machine code that was made from it
    wall_seconds: float = 0  # that the script spent at it, whatever it was doing


@dataclass
class Unfused:
    function: str
    type: str
    place: Place | None
    reason: str
    bytes_written: int = 0  # over all runs


@dataclass
class Kernel:
    function: str
    name: str
    place: Place | None
    seconds: float
    samples: int
    runs: int | None  # None where that depends on the data and was not counted
    flops_per_run: float
    bytes_per_run: float
    flops_per_second: float | None = None
    bytes_per_second: float | None = None


@dataclass
class Recompile:
    called_from: Place | None
    seconds: float
    cause: str


@dataclass
class FunctionTime:
    name: str
    defined_at: Place | None
    calls: int = 0
    run_seconds: float = 0
    compilations: int = 0
    compile_seconds: float = 0
    scratch_bytes: int = 0
    recompiles: list[Recompile] = field(default_factory=list)


@dataclass
class Profile:
    wall_seconds: float
    run_seconds: float
    compile_seconds: float
    tracing_seconds: float
    other_seconds: float
    peak_array_bytes: int
    peak_process_bytes: int
    limits: Limits
    # Each is sorted with the costliest first.
    lines: list[Line]
    functions: list[FunctionTime]
    kernels: list[Kernel]
    unfused: list[Unfused]

    def phases(self) -> list[tuple[str, float]]:
        return [
            ("in compiled code", self.run_seconds),
            ("compiling", self.compile_seconds),
            ("tracing", self.tracing_seconds),
            ("in other Python", self.other_seconds),
        ]

    def top_lines(self, count: int) -> list[Line]:
        """The costliest in compiled code, and then a few of the costliest on the wall."""
        least = _NOTABLE_SHARE * self.run_seconds
        top = [line for line in self.lines[:count] if line.compiled_seconds > least]
        by_wall = sorted(self.lines, key=lambda line: -line.wall_seconds)[: count // 2]
        least = 10 * _NOTABLE_SHARE * self.wall_seconds
        return top + [line for line in by_wall if line.wall_seconds > least and line not in top]

    def hot_kernels(self) -> list[Kernel]:
        return [k for k in self.kernels if k.seconds > _NOTABLE_SHARE * self.run_seconds]

    def hot_unfused(self) -> list[Unfused]:
        """Those that take a notable time to write, or else the first."""
        least = _NOTABLE_SHARE * self.run_seconds * self.limits.bytes_per_second
        return [value for value in self.unfused if value.bytes_written > least] or self.unfused[:1]

    def recompiled(self) -> list[FunctionTime]:
        functions = (function for function in self.functions if function.recompiles)
        return sorted(functions, key=lambda f: -sum(again.seconds for again in f.recompiles))


def summarize(recording: Recording, limits: Limits) -> Profile:
    functions: dict[Function, FunctionTime] = {}
    _add_compilations(recording.compilations, functions)
    compiled_at: defaultdict[Place, float] = defaultdict(float)
    kernels: list[Kernel] = []
    unfused: dict[object, Unfused] = {}
    for number, (program, compilation) in enumerate(_with_compilations(recording)):
        function = compilation.function if compilation else Function(program["name"], None)
        row = functions.setdefault(function, FunctionTime(*function))
        row.calls += program["runs"] // (compilation.devices if compilation else 1)
        row.run_seconds += program["seconds"]
        row.scratch_bytes = max(row.scratch_bytes, program["scratch_bytes"])
        lines = _LineFinder(program, compilation, recording.callers.get(number))
        for step in program["steps"]:
            kernels.append(_kernel(function.name, step, lines, program["seconds"]))
            # A value that is held one tile at a time is as good as fused.
            for value in [] if step["is_in_tile"] else step["stored"]:
                if value["bytes"] >= _NOTABLE_BYTES and value["reason"]:
                    key = (
                        function.name,
                        value["type"],
                        lines.place(value["location"]),
                        value["reason"],
                    )
                    written = value["bytes"] * max(step["runs"], 1)
                    unfused.setdefault(key, Unfused(*key)).bytes_written += written
            for location, seconds in step["lines"]:
                for place, share in lines.shares(location).items():
                    compiled_at[place] += seconds * share

    run_seconds = sum(row.run_seconds for row in functions.values())
    compile_seconds = sum(row.compile_seconds for row in functions.values())
    jax_seconds = max(recording.jax_seconds, compile_seconds)
    all_lines = [
        Line(
            place,
            linecache.getline(*place).strip(),
            compiled_at.get(place, 0),
            recording.seconds_at.get(place, 0),
        )
        for place in {*compiled_at, *recording.seconds_at}
    ]
    return Profile(
        wall_seconds=recording.wall_seconds,
        run_seconds=run_seconds,
        compile_seconds=compile_seconds,
        tracing_seconds=jax_seconds - compile_seconds,
        other_seconds=max(recording.wall_seconds - run_seconds - jax_seconds, 0),
        peak_array_bytes=recording.peak_array_bytes,
        peak_process_bytes=recording.peak_process_bytes,
        limits=limits,
        lines=sorted(all_lines, key=lambda x: (-x.compiled_seconds, -x.wall_seconds, x.place)),
        functions=sorted(functions.values(), key=lambda x: -x.run_seconds - x.compile_seconds),
        kernels=sorted(kernels, key=lambda kernel: -kernel.seconds),
        unfused=sorted(unfused.values(), key=lambda value: -value.bytes_written),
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


def _add_compilations(
    compilations: list[Compilation], functions: dict[Function, FunctionTime]
) -> None:
    previous: dict[Function, Compilation] = {}
    for compilation in compilations:
        function = compilation.function
        row = functions.setdefault(function, FunctionTime(*function))
        row.compilations += 1
        row.compile_seconds += compilation.seconds
        if function in previous:
            cause = _what_changed(previous[function].arguments, compilation.arguments)
            row.recompiles.append(Recompile(compilation.called_from, compilation.seconds, cause))
        previous[function] = compilation


def _what_changed(before: dict[str, str], after: dict[str, str]) -> str:
    changes = (
        f"{name} went from {before.get(name, 'absent')} to {after.get(name, 'absent')}"
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    )
    return "; ".join(itertools.islice(changes, 3)) or (
        "the same types: a static argument or a setting changed, or the function was made anew"
    )
