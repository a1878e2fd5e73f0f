"""Rules for loops, branches, vmap and calls."""

import math
from collections.abc import Callable

import numpy as np

from .array_rules import MOST_PRODUCTS, activate, arithmetic_name, matrix, scalar_starts
from .builder import INT32, Builder, replaced, require
from .growth import grow, results, rule, unused
from .program import Block, Var


def picks(b: Builder) -> list[Var]:
    """Operands for a block, the same one often twice."""
    require(b.depth < 2 or b.chance(0.1))
    return [b.pick() for _ in range(b.randint(1, 3))]


def next_values(b: Builder, carried: list[Var]) -> list[Var]:
    """New values of these types, which may be the old ones swapped, or one value twice."""
    grow(b, b.randint(0, 4))
    values = []
    for var in carried:
        fitting = [other for other in b.visible if other.type == var.type]
        roll = b.random()
        if fitting and roll < 0.45:
            values.append(b.recent(fitting))
            continue
        value = b.fit(b.choice(unused(b) or b.visible), *var.type)
        if roll < 0.8 and var in b.visible:
            value = b.emit("apply", arithmetic_name(b, var.dtype), var, value)
        values.append(value)
    return values


@rule(3)
def scan(b):
    carried = picks(b)
    length = b.choice([1, 2, 3, 5, 9, *(n for n in b.extents if 0 < n <= 64 >> 3 * b.depth)])
    shapes = [b.choice([var.shape, b.shape(1), ()]) for var in carried[: b.randint(0, 2)]]
    sequences = [b.like((length, *shape), b.choice(b.dtypes)) for shape in shapes]
    require(length * max(math.prod(var.shape) for var in carried) <= 4 * b.most_elements)

    def fill(parameters):
        values = next_values(b, parameters[: len(carried)])
        return values + [b.pick() for _ in range(b.randint(0, 2))]

    body = b.nested([b.values[x] for x in carried] + [b.values[x][0] for x in sequences], fill)
    b.emit_all("scan", body, carried, sequences, length, b.chance(0.3), b.choice([1, 1, 1, 2]))


@rule(0.2)
def long_scan(b):
    """Many trips over a small state, with work on each element that the state does not affect."""
    require(b.depth == 0)
    length, shape = b.choice([600, 1031]), b.choice([(), (2,), (3, 2)])
    state, seed = b.like(shape, INT32), b.input((2,), np.dtype("u4"), 0, 99)
    sequence = b.input((length, *shape), INT32, -99, 99)

    def scramble(x):
        for _ in range(b.randint(2, 5)):
            x = b.emit("apply", "add", b.emit("apply", "rem", b.emit("apply", "mul", x, 5), 97), x)
        return x

    def fill(parameters):
        state, seed, element = parameters
        drawn = b.emit("apply", "add", scramble(element), b.fit(scramble(seed), shape, INT32))
        grow(b, b.randint(0, 1))
        state = b.emit("apply", b.choice(["bitwise_xor", "add"]), state, scramble(drawn))
        return [state, b.emit("apply", "mul", seed, 3), b.choice([state, drawn])]

    body = b.nested([b.values[state], b.values[seed], b.values[sequence][0]], fill)
    b.emit_all("scan", body, [state, seed], [sequence], length, b.chance(0.3), 1)


@rule(4)
def loop(b):
    carried = picks(b)
    start, step = b.choice([(0, 1), (0, 1), (0, 1), (-2, 1), (1, 2), (-9, 1), (11, -1)])
    if b.chance(0.5):
        limit = b.scalar(INT32) if b.depth else b.emit("constant", b.randrange(99), (), INT32)
        limit = b.emit("apply", "bitwise_and", limit, 15)
    else:
        limit = b.emit("apply", "bitwise_and", b.index((), 7), b.choice([3, 7]))
    require(b.depth == 0 or start in (0, 1))

    def fill(parameters):
        b.counters.append(parameters[0])
        values = next_values(b, parameters[1:])
        if values[0].rank > 0 and 0 not in values[0].shape and b.chance(0.4):  # fills in a row
            buffer = parameters[1]
            row = b.fit(values[0], replaced(buffer.shape, 0, 1), buffer.dtype)
            values[0] = b.emit("dynamic_update", buffer, row, *scalar_starts(b, buffer, (0,)))
        return values

    body = b.nested([np.int32(start), *(b.values[x] for x in carried)], fill)
    b.emit_all("loop", body, start, limit, step, carried)


@rule(1.5)
def recurrence(b):
    """A recurrent layer that also sums outer products, as its gradient does."""
    require(b.depth < 2)
    state = matrix(b)
    rows, width = state.shape
    length = b.choice([2, 9, 12])
    require(length * rows * width * width <= MOST_PRODUCTS)
    weights, total = b.like((width, width), state.dtype), b.like((width, width), state.dtype)
    inputs = b.like((length, rows, width), state.dtype)

    def fill(parameters):
        state, total, element = parameters
        mixed = b.emit("dot", state, weights, ((1,), (b.randrange(2),)), ((), ()))
        state = activate(b, b.emit("apply", "add", mixed, element))
        term = b.emit("dot", state, b.choice([element, parameters[0]]), ((0,), (0,)), ((), ()))
        total = b.emit("apply", b.choice(["add", "add", "sub"]), total, term)
        grow(b, b.randint(0, 1))
        return [state, total, *(b.pick() for _ in range(b.choice([0, 0, 1])))]

    body = b.nested([b.values[state], b.values[total], b.values[inputs][0]], fill)
    b.emit_all("scan", body, [state, total], [inputs], length, b.chance(0.5), 1)


@rule(2)
def switch(b):
    operands = picks(b)
    arguments = [b.values[x] for x in operands]
    branches = [b.nested(arguments, lambda p: next_values(b, p)) for _ in range(b.randint(2, 3))]
    b.emit_all("switch", branches, b.index((), 2), operands)


def free_block(b: Builder, arguments: list, first_rule: Callable | None = None) -> Block:
    def fill(_):
        if first_rule:
            first_rule(b)
        grow(b, b.randint(1, 3))
        return results(b)

    return b.nested(arguments, fill)


@rule(3)
def vmap(b):
    x = picks(b)[0]
    require(x.rank > 0)
    axis = b.choice([0, b.randrange(x.rank)])
    count = x.shape[axis]
    require(0 < count <= (8 if b.depth else 512 if b.chance(0.3) else 64))
    others = [
        b.like((count, *b.shape(b.randint(0, 1))), b.choice(b.dtypes))
        for _ in range(b.randint(0, 2))
    ]
    operands, axes = [x, *others], (axis, *[0] * len(others))
    arguments = [np.take(b.values[x], 0, a) for x, a in zip(operands, axes, strict=True)]
    body = free_block(b, arguments, b.choice([None, None, scan, loop, loop, switch]))
    for var in body.results:
        b.check_size((count, *var.shape))
    b.emit_all("vmap", body, operands, axes, b.choice([0, 0, -1]))


@rule(1)
def jit(b):
    operands = picks(b)
    body = free_block(b, [b.values[x] for x in operands])
    b.emit_all("jit", body, operands)
    if b.chance(0.5):
        b.emit_all("jit", body, [b.like(*x.type) for x in operands])
