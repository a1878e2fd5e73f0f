#!/usr/bin/env python3
"""Draw the ratios that compare.py printed as an SVG bar chart.

python compare.py | python chart.py > chart.svg
"""

import argparse
import fileinput
import itertools
import math
import re
import statistics
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape

ROW = re.compile(r"(\w+) +(\w+) +run .*? ms +([\d.]+)x.* compile .*? ms +([\d.]+)x")
PANELS = ("Run speed", "Compile speed")

# In pixels.
NAME_WIDTH, PANEL_WIDTH, LABEL_WIDTH = 230, 290, 44
HEADER_HEIGHT, ROW_HEIGHT, BAR_HEIGHT = 48, 17, 11

STYLE = """<style>
text { font: 12px system-ui, sans-serif; fill: #24292f; dominant-baseline: central }
.heading { font-weight: 600 } .tick { fill: #6e7781; text-anchor: middle }
line { stroke: #d8dee4 } line.parity { stroke: #6e7781 }
.ahead { fill: #2f7fc1 } .behind { fill: #d1592c }
</style>"""


@dataclass
class Row:
    family: str
    name: str
    ratios: list[float]  # one for each panel


def parse(lines: Iterable[str]) -> list[Row]:
    rows = []
    for line in lines:
        if "FAILED" in line:
            sys.exit(f"a chart would hide this: {line.strip()}")
        if match := ROW.match(line):
            family, name, *ratios = match.groups()
            rows.append(Row(family, name, [float(ratio) for ratio in ratios]))
    return rows


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def draw_panel(
    left: int, title: str, ratios: list[float], middles: list[int], bottom: int
) -> Iterator[str]:
    """Bars start at parity on a logarithmic axis, so that a loss is as plain as a gain."""
    lowest = min(math.floor(math.log2(min(ratios))), 0)
    highest = max(math.ceil(math.log2(max(ratios))), 1)

    def position(ratio: float) -> float:
        return left + (math.log2(ratio) - lowest) / (highest - lowest) * (PANEL_WIDTH - LABEL_WIDTH)

    mean = statistics.geometric_mean(ratios)
    yield text(left, 16, f"{title}: {mean:.1f}x XLA:CPU's", "heading")
    for power in range(lowest, highest + 1):
        x, style = round(position(2**power)), "" if power else "parity"
        yield text(x, HEADER_HEIGHT - 10, f"{2**power:g}x", "tick")
        yield f'<line x1="{x}" x2="{x}" y1="{HEADER_HEIGHT}" y2="{bottom}" class="{style}"/>'
    for ratio, y in zip(ratios, middles, strict=True):
        start, end = sorted((position(1), position(ratio)))
        box = f'x="{start:.1f}" y="{y - BAR_HEIGHT / 2}" width="{end - start:.1f}"'
        yield f'<rect {box} height="{BAR_HEIGHT}" class="{"ahead" if ratio >= 1 else "behind"}"/>'
        yield text(end + 4, y, f"{ratio:.{2 if ratio < 1 else 1}f}")


def draw(rows: list[Row]) -> str:
    shapes, middles, y = [], [], HEADER_HEIGHT - ROW_HEIGHT // 2
    for family, members in itertools.groupby(rows, lambda row: row.family):
        y += ROW_HEIGHT
        shapes.append(text(10, y, family.capitalize(), "heading"))
        for row in members:
            y += ROW_HEIGHT
            shapes.append(text(18, y, row.name))
            middles.append(y)
    for index, title in enumerate(PANELS):
        ratios, left = [row.ratios[index] for row in rows], NAME_WIDTH + index * PANEL_WIDTH
        shapes += draw_panel(left, title, ratios, middles, y + ROW_HEIGHT // 2)
    width, height = NAME_WIDTH + len(PANELS) * PANEL_WIDTH, y + ROW_HEIGHT
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
    background = '<rect width="100%" height="100%" fill="white"/>'  # legible on dark pages too
    return "\n".join([svg, STYLE, background, *shapes, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", help="compare.py's output (default: standard input)")
    with fileinput.input(parser.parse_args().files) as lines:
        rows = parse(lines)
    if not rows:
        sys.exit("found none of compare.py's rows")
    print(draw(rows))


if __name__ == "__main__":
    main()
