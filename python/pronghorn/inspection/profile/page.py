"""The profile as one HTML page, which has no script and loads nothing."""

import itertools
import linecache
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pronghorn import units
from pronghorn.inspection.places import Place
from pronghorn.inspection.profile.results import Kernel, Line, Profile

# A longer file is shown only around the lines that took time.
_WHOLE_FILE_LINES = 200
_CONTEXT_LINES = 4
_MAX_ROWS = 25


@dataclass
class _SourceLine:
    place: Place
    tokens: list[tuple[str, str]]  # a CSS class, and text
    times: Line | None
    follows_gap: bool


@dataclass
class _Scale:
    """A logarithmic axis, from one power of ten to another."""

    low: int
    high: int
    start: float  # in pixels
    end: float

    @classmethod
    def around(cls, values: list[float], start: float, end: float) -> "_Scale":
        low, high = math.log10(min(values)), math.log10(max(values))
        return cls(math.floor(low - 0.1), math.ceil(high + 0.1), start, end)

    def __call__(self, value: float) -> float:
        fraction = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self.start + fraction * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1)]


@dataclass
class _Roofline:
    x: _Scale  # operations per byte
    y: _Scale  # billions of operations a second
    roof: list[tuple[float, float]]
    points: list[tuple[int, Kernel, float, float]]  # with the kernel's rank

    def labels(self) -> dict[tuple[float, float], list[int]]:
        """The ranks to write at each spot. Points that nearly coincide share one."""
        labels: dict[tuple[float, float], list[int]] = {}
        for rank, _, across, up in self.points:
            spot = self.x(across), self.y(up)
            nearby = (other for other in labels if math.dist(other, spot) < 18)
            labels.setdefault(next(nearby, spot), []).append(rank)
        return labels


def render(profile: Profile, command: str, failure: str | None, machine: dict[str, Any]) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    files = _annotated_files(profile)
    anchors = {
        line.place: f"f{number}-{line.place.line}"
        for number, lines in enumerate(files.values())
        for line in lines
    }
    return template.render(
        profile=profile,
        command=command,
        failure=failure,
        machine=machine,
        files=files,
        anchors=anchors,
        roofline=_roofline(profile),
        max_rows=_MAX_ROWS,
        units=units,
    )


def _annotated_files(profile: Profile) -> dict[str, list[_SourceLine]]:
    times: defaultdict[str, dict[int, Line]] = defaultdict(dict)
    for line in profile.lines:
        times[line.place.file][line.place.line] = line
    files = {}
    for file, timed in times.items():
        tokens = _highlighted(linecache.getlines(file))
        reach = len(tokens) if len(tokens) <= _WHOLE_FILE_LINES else _CONTEXT_LINES
        shown = {n + offset for n in timed for offset in range(-reach, reach + 1)}
        if lines := [
            _SourceLine(Place(file, n), row, timed.get(n), n - 1 not in shown and n > 1)
            for n, row in enumerate(tokens, 1)
            if n in shown
        ]:
            files[file] = lines
    return files


def _highlighted(lines: list[str]) -> list[list[tuple[str, str]]]:
    from pygments.lexers.python import PythonLexer  # type: ignore[import-untyped]
    from pygments.token import Token  # type: ignore[import-untyped]

    classes = {
        Token.Comment: "c",
        Token.String: "s",
        Token.Number: "n",
        Token.Keyword: "k",
        Token.Operator.Word: "k",
        Token.Name.Function: "d",
        Token.Name.Decorator: "d",
    }
    rows: list[list[tuple[str, str]]] = [[]]
    for _, token, text in PythonLexer().get_tokens_unprocessed("".join(lines)):
        css = next((css for kind, css in classes.items() if token in kind), "")
        first, *others = text.split("\n")
        rows[-1].append((css, first))
        rows += [[(css, part)] for part in others]
    return [
        [
            (css, "".join(text for _, text in run))
            for css, run in itertools.groupby(row, key=lambda token: token[0])
        ]
        for row in rows[: len(lines)]
    ]


def _roofline(profile: Profile) -> _Roofline | None:
    points = [
        (rank, kernel, kernel.flops_per_run / kernel.bytes_per_run, kernel.flops_per_second / 1e9)
        for rank, kernel in enumerate(profile.hot_kernels()[:_MAX_ROWS], 1)
        if kernel.flops_per_second and kernel.bytes_per_run
    ]
    if not points:
        return None
    peak, bandwidth = profile.limits.flops_per_second / 1e9, profile.limits.bytes_per_second / 1e9
    ridge = peak / bandwidth
    x = _Scale.around([ridge / 10, ridge * 3, *(point[2] for point in points)], 56, 940)
    least, most = 10.0**x.low, 10.0**x.high
    y = _Scale.around([peak, least * bandwidth, *(point[3] for point in points)], 280, 12)
    return _Roofline(x, y, [(least, least * bandwidth), (ridge, peak), (most, peak)], points)
