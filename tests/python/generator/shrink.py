"""Takes a failing program apart for as long as it keeps failing in the same way."""

import copy
from collections.abc import Callable, Iterator

import numpy as np

from . import reference
from .program import Block, Program, Statement, Var, execute

# An edit changes the copy of the program that it was made for.
Edit = Callable[[], object]


def _uses(statement: Statement) -> set[Var]:
    used = set(statement.parts(Var))
    for block in statement.parts(Block):
        used.update(block.results, *map(_uses, block.statements))
    return used


def _drop_unused(block: Block) -> set[Var]:
    live = set(block.results)
    for statement in block.statements[::-1]:
        if live.isdisjoint(statement.targets):
            block.statements.remove(statement)
            continue
        for inner in statement.parts(Block):
            _drop_unused(inner)
        live |= _uses(statement)
    return live


def _tidy(program: Program) -> Program:
    live = _drop_unused(program.main)
    program.inputs = {var: value for var, value in program.inputs.items() if var in live}
    program.main.parameters = list(program.inputs)
    program.donated &= live
    return program


def _substitute(program: Program, old: Var, new: Var) -> None:
    def swap(arg: object) -> object:
        return (
            [swap(x) for x in arg]
            if isinstance(arg, list)
            else new
            if isinstance(arg, Var) and arg == old
            else arg
        )

    for block in program.main.walk():
        block.results = swap(block.results)
        for statement in block.statements:
            statement.args = swap(statement.args)


def _make_input(program: Program, var: Var) -> None:
    """Gives `var` the value it has, or arbitrary ones if it is inside a block."""
    values = dict(program.inputs)
    for statement in program.main.statements:
        values.update(zip(statement.targets, execute(statement, values, reference), strict=True))
    new = Var(f"x{var.name}", *var.type)
    program.inputs[new] = np.array(values.get(var, reference.constant(0, *var.type)))
    _substitute(program, var, new)


def _edits(program: Program) -> Iterator[Edit]:
    main = program.main
    for var in (var for statement in main.statements for var in statement.targets):
        yield lambda var=var: setattr(main, "results", [var])
    for i in range(len(main.results) if len(main.results) > 1 else 0):
        yield lambda i=i: main.results.pop(i)
    for var in sorted(program.donated, key=repr):
        yield lambda var=var: program.donated.remove(var)
    for block in main.walk():
        for statement in block.statements[::-1]:
            for var in statement.targets:
                yield lambda var=var: _make_input(program, var)
                for other in statement.parts(Var) + block.parameters:
                    if other.type == var.type:
                        yield lambda var=var, other=other: _substitute(program, var, other)


def _size(program: Program) -> tuple[int, int]:
    statements = sum(len(block.statements) for block in program.main.walk())
    return statements, len(program.main.results) + len(program.donated)


def shrink(program: Program, still_fails: Callable[[Program], bool]) -> Program:
    program = _tidy(copy.deepcopy(program))
    position, has_shrunk = 0, False
    while True:
        candidate = copy.deepcopy(program)
        edits = list(_edits(candidate))
        if position >= len(edits):
            if not has_shrunk:
                return program
            position, has_shrunk = 0, False
            continue
        with np.errstate(all="ignore"):
            edits[position]()
        if _size(_tidy(candidate)) < _size(program) and still_fails(candidate):
            program, has_shrunk = candidate, True
        else:
            position += 1
