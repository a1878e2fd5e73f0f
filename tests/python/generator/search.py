"""Checks a range of seeds."""

from collections.abc import Iterable, Iterator

from .checker import Checker
from .program import source
from .rules import generate
from .shrink import shrink


def failures(
    seeds: Iterable[int], environment: dict[str, str] | None = None, shrinks: bool = True
) -> Iterator[str]:
    """A report for each seed whose program fails."""
    with Checker(environment) as checker:
        for seed in seeds:
            program = generate(seed)
            failure = checker.check(program)
            if failure is None:
                continue
            if not shrinks:
                yield f"seed {seed}: {failure}"
                continue
            kind = failure.split(":")[0]
            small = shrink(program, lambda p, kind=kind: (checker.check(p) or "").startswith(kind))
            yield f"seed {seed}: {checker.check(small) or failure}\n{source(small)}\n"
