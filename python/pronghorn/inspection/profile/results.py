"""What `pronghorn profile` shows."""

from dataclasses import dataclass, field

from pronghorn.inspection.places import Place

# What takes less of the time is left out of the short tables.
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
