"""What `pronghorn compare` finds. Importing this does not import JAX or NumPy."""

import threading
from dataclasses import dataclass, field

from pronghorn.inspection.compilations import Function
from pronghorn.inspection.places import Place


@dataclass
class Times:
    compile_seconds: float = 0
    run_seconds: float = 0


@dataclass
class Row:
    name: str
    defined_at: Place | None = None
    compilations: int = 0
    calls: int = 0
    pronghorn: Times = field(default_factory=Times)
    xla: Times = field(default_factory=Times)
    largest_difference: float = 0
    relative_difference: float = 0
    calls_over_tolerance: int = 0
    calls_not_replayed: int = 0
    why_not_replayed: str | None = None

    def add(self, other: "Row") -> None:
        self.compilations += other.compilations
        self.calls += other.calls
        for mine, theirs in ((self.pronghorn, other.pronghorn), (self.xla, other.xla)):
            mine.compile_seconds += theirs.compile_seconds
            mine.run_seconds += theirs.run_seconds
        self.largest_difference = max(self.largest_difference, other.largest_difference)
        self.relative_difference = max(self.relative_difference, other.relative_difference)
        self.calls_over_tolerance += other.calls_over_tolerance
        self.calls_not_replayed += other.calls_not_replayed
        self.why_not_replayed = self.why_not_replayed or other.why_not_replayed


@dataclass
class Tolerance:
    absolute: float
    relative: float


class Comparison:
    def __init__(self, tolerance: Tolerance | None) -> None:
        self.tolerance = tolerance
        self._rows: dict[Function, Row] = {}
        self._lock = threading.Lock()

    def add(self, function: Function, part: Row) -> None:
        with self._lock:
            self._rows.setdefault(function, Row(*function)).add(part)

    def rows(self) -> list[Row]:
        """Those over the tolerance first, and then by the time that they cost."""

        def rank(row: Row) -> tuple[bool, float]:
            seconds = max(t.compile_seconds + t.run_seconds for t in (row.xla, row.pronghorn))
            return row.calls_over_tolerance > 0, seconds

        with self._lock:
            return sorted(self._rows.values(), key=rank, reverse=True)


def total(name: str, rows: list[Row]) -> Row:
    whole = Row(name)
    for row in rows:
        whole.add(row)
    return whole
