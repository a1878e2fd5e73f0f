"""Makes a program of each seed, and checks it."""

from collections.abc import Iterable, Iterator

import numpy as np

from . import array_rules, control_rules  # noqa: F401 (importing them registers their rules)
from .builder import Builder
from .checker import Checker
from .growth import grow, results
from .program import Program, source
from .shrink import shrink


def generate(seed: int) -> tuple[Program, list[np.ndarray]]:
    """A program, and the results that NumPy gave as it grew."""
    b = Builder(seed)
    for _ in range(b.randint(1, 3)):
        b.input(b.full_shape(), b.choice(b.dtypes))
    with np.errstate(all="ignore"):
        grow(b, b.choice([2, 4, 6, 9, 14]))
    b.block.parameters = list(b.inputs)
    b.block.results = results(b)
    program = Program(b.block, b.inputs, {var for var in b.inputs if b.chance(0.3)})
    return program, [b.values[var] for var in b.block.results]


def failures(
    seeds: Iterable[int], environment: dict[str, str] | None = None, shrinks: bool = True
) -> Iterator[str]:
    """A report for each seed whose program fails."""
    with Checker(environment) as checker:
        for seed in seeds:
            program, expected = generate(seed)
            failure = checker.check(program, expected)
            if failure is None:
                continue
            if not shrinks:
                yield f"seed {seed}: {failure}"
                continue
            kind = failure.split(":")[0]
            small = shrink(program, lambda p, kind=kind: (checker.check(p) or "").startswith(kind))
            yield f"seed {seed}: {checker.check(small) or failure}\n{source(small)}\n"
