"""Grows a block by applying rules, each of which adds a few statements."""

from collections.abc import Callable

from .builder import Builder, Unsuitable
from .program import Var
from .reference import Inexact

RULES: dict[Callable[[Builder], object], float] = {}


def rule(weight: float) -> Callable:
    def register(function: Callable) -> Callable:
        RULES[function] = weight
        return function

    return register


def grow(b: Builder, count: int) -> None:
    """Applies `count` rules, each program favouring a few of its own."""
    favoured = b.sample(list(RULES), 3)
    weights = [weight * (5 if function in favoured else 1) for function, weight in RULES.items()]
    for function in b.choices(list(RULES), weights, k=4 * count):
        statements, visible = len(b.block.statements), len(b.visible)
        try:
            function(b)
            count -= 1
        except (Unsuitable, Inexact):
            del b.block.statements[statements:], b.visible[visible:]
        if count == 0:
            return


def unused(b: Builder) -> list[Var]:
    statements = [s for block in b.block.walk() for s in block.statements]
    used = {var for statement in statements for var in statement.parts(Var)}
    return [var for s in b.block.statements for var in s.targets if var not in used]


def results(b: Builder) -> list[Var]:
    """What nothing else uses, and sometimes what something does."""
    return unused(b)[-5:] + [b.pick() for _ in range(b.choice([0, 0, 1, 2]))] or [b.pick()]
