"""Check a script's results and speed against XLA:CPU.

The script runs once, unchanged, on Pronghorn. Each call of a compiled function is then repeated
on XLA:CPU with the same inputs, timed, and compared. Callbacks are not called again.

A difference is the largest |pronghorn - xla| in a result array. Its relative form is that divided
by the array's largest |xla|. With a tolerance, no difference may exceed ATOL + RTOL * max |xla|.
"""

import argparse
import functools
import math
from typing import Any

from pronghorn import units
from pronghorn.cli import scripts
from pronghorn.cli.terminal import Cell, Terminal, plain
from pronghorn.inspection.compare.results import Comparison, Row, Tolerance, total
from pronghorn.inspection.compilations import Interceptor, title

EXAMPLES = f"""\
{scripts.ABOUT_ARGUMENTS}

examples:
  pronghorn compare train.py --epochs 2
  pronghorn compare train.py --rtol 1e-4 --json > comparison.json
  pronghorn compare simulate.py --atol 0 -- --json    # this --json is the script's

exit status: 0, or the script's own if it fails, or 3 if a difference is over the tolerance"""

_OVER_TOLERANCE = 3
_TOP_ROWS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scripts.add_arguments(parser, "[--atol ATOL] [--rtol RTOL]")
    parser.add_argument("--atol", "--tolerance", type=_tolerance, help="the absolute tolerance")
    parser.add_argument("--rtol", type=_tolerance, help="the relative tolerance")


def _tolerance(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up, such as 1e-5")


def run(arguments: argparse.Namespace, terminal: Terminal) -> int:
    scripts.require_pronghorn()
    is_checked = arguments.atol is not None or arguments.rtol is not None
    tolerance = Tolerance(arguments.atol or 0, arguments.rtol or 0) if is_checked else None
    comparison = Comparison(tolerance)

    @functools.cache
    def replayer() -> Any:
        from pronghorn.inspection.compare.replay import Replayer

        return Replayer(comparison)

    def describe_progress() -> str:
        rows = comparison.rows()
        if not rows:
            return f"running {arguments.script.name}"
        calls = units.count(sum(row.calls for row in rows), "call")
        return f"compared {calls} of {units.count(len(rows), 'function')} so far"

    interceptor = Interceptor(lambda request: replayer().compile(request))
    with terminal.progress(describe_progress):
        status = scripts.run(arguments, interceptor.install)
    rows = comparison.rows()
    scripts.require_work(interceptor, bool(rows), status)

    whole = total("total", rows)
    if terminal.wants_json:
        terminal.json(
            {
                "script": scripts.command_line(arguments),
                "script_status": status,
                "tolerance": tolerance,
                "functions": rows,
                "total": whole,
            }
        )
    else:
        _print(terminal, rows, whole, len(rows) if arguments.all else _TOP_ROWS)
        _print_verdict(terminal, rows, tolerance, status)
    return status or (_OVER_TOLERANCE if whole.calls_over_tolerance else 0)


def _print(terminal: Terminal, rows: list[Row], whole: Row, limit: int) -> None:
    terminal.line()
    if not rows:
        return terminal.line("The script compiled nothing, so there is nothing to compare.")
    limit = max(limit, sum(row.calls_over_tolerance > 0 for row in rows))
    if len(rows) > limit + 1:
        rows = [*rows[:limit], total(f"{len(rows) - limit} more (--all)", rows[limit:])]
    headings = ["\nfunction", ">\ncalls"]
    for phase in ("compile", "run"):
        headings += [f">{phase}\nXLA:CPU", ">\nPronghorn", ">\nspeed"]
    headings += [">largest\ndifference", ">\nrelative"]
    table = [_cells(row) for row in rows]
    if len(rows) > 1:
        table.append([plain(str(cell), "bold") for cell in _cells(whole)])
    terminal.table(headings, table)


def _cells(row: Row) -> list[Cell]:
    cells: list[Cell] = [title(row.name, row.defined_at), f"{row.calls:,}"]
    was_replayed = row.calls > row.calls_not_replayed
    for xla, ours, is_like_for_like in (
        (row.xla.compile_seconds, row.pronghorn.compile_seconds, True),
        (row.xla.run_seconds, row.pronghorn.run_seconds, row.calls_not_replayed == 0),
    ):
        speed = plain("-")
        if xla and ours and is_like_for_like:
            speed = plain(f"{xla / ours:.1f}x", "green" if xla >= ours else "yellow")
        cells += [units.seconds(xla) if xla else "-", units.seconds(ours) if ours else "-", speed]
    for value in (row.largest_difference, row.relative_difference):
        text = "-" if not was_replayed else f"{value:.1e}" if value else "0"
        cells.append(plain(text, "bold red" if row.calls_over_tolerance else ""))
    return cells


def _print_verdict(
    terminal: Terminal, rows: list[Row], tolerance: Tolerance | None, status: int
) -> None:
    notes = []
    for row in rows:
        name = row.name + (f" ({row.defined_at})" if row.defined_at else "")
        calls = units.count(row.calls, "call")
        if row.calls_over_tolerance:
            over = f"over the tolerance in {row.calls_over_tolerance:,} of {calls}"
            notes.append((f"{name} is {over}.", "red"))
        if row.calls_not_replayed:
            skipped = f"not compared in {row.calls_not_replayed:,} of {calls}"
            notes.append((f"{name} was {skipped}: {row.why_not_replayed}.", "yellow"))
    if tolerance and rows and not any(row.calls_over_tolerance for row in rows):
        bounds = f"--atol {tolerance.absolute:g} --rtol {tolerance.relative:g}"
        notes.append((f"Every result that was compared is within {bounds}.", "green"))
    if status != 0:
        notes.append((scripts.describe_failure(status), "red"))
    if notes:
        terminal.line()
    for text, style in notes:
        terminal.line(text, style)
