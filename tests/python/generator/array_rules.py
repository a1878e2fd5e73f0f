"""Rules for array operations, aimed at what a fusing compiler gets wrong."""

import math

import numpy as np

from .builder import BOOL, INT32, Builder, replaced, require
from .growth import rule
from .program import Var
from .reference import COMPARISONS, CURVES, is_float

MOST_PRODUCTS = 20_000_000

# Elementwise.


def arithmetic_name(b: Builder, dtype: np.dtype) -> str:
    bitwise = ["bitwise_and", "bitwise_or", "bitwise_xor"]
    if dtype == BOOL:
        return b.choice(bitwise)
    shifts = ["shift_left", "shift_right_logical", "shift_right_arithmetic"]
    rare = ["rem"] if is_float(dtype) else ["div", "rem", *bitwise, *shifts]
    return b.choice(rare if b.chance(0.15) else ["add", "add", "sub", "mul", "max", "min"])


@rule(14)
def binary(b):
    x = b.pick()
    y = b.choice([1, 2, 3, 5]) if b.chance(0.2) else b.like(*x.type)
    b.emit("apply", arithmetic_name(b, x.dtype), x, y)


@rule(2)
def unary(b):
    x = b.pick()
    names = ["bitwise_not"] if x.dtype.kind in "bu" else ["neg", "abs", "sign"]
    b.emit("apply", b.choice(names), x)


@rule(3)
def curve(b):
    x = b.pick()
    b.emit("curve", b.choice(list(CURVES)), x if x.dtype == "f8" else b.cast(x, np.dtype("f4")))


@rule(4)
def select(b):
    x = b.number()
    mask = b.emit("apply", b.choice(list(COMPARISONS)), x, b.like(*x.type))
    y = b.like(x.shape, b.choice(b.dtypes))
    b.emit("select", mask, y, b.like(*y.type))


@rule(2)
def convert(b):
    b.cast(b.pick(), b.choice(b.dtypes))


# Views.


@rule(4)
def transpose(b):
    x = b.pick(lambda var: var.rank > 1)
    b.emit("transpose", x, tuple(b.sample(range(x.rank), x.rank)))


@rule(5)
def reshape(b):
    x = b.pick(lambda var: var.rank > 0)
    axis = b.randrange(x.rank)
    merged = b.randint(1, min(3, x.rank - axis))
    size = math.prod(x.shape[axis : axis + merged])
    divisor = b.choice([d for d in range(1, 66) if size % d == 0])
    parts = b.choice([(divisor, size // divisor), (size // divisor, divisor), (size,)])
    b.emit("reshape", x, x.shape[:axis] + parts + x.shape[axis + merged :])


@rule(2)
def reverse(b):
    x = b.pick()
    b.emit("reverse", x, b.subset(x.rank))


@rule(3)
def section(b):
    x = b.pick()
    for axis in b.subset(x.rank):
        x = b.resize(x, axis, b.randint(min(1, x.shape[axis]), x.shape[axis]))


@rule(3)
def refit(b):
    x = b.pick()
    b.fit(x, b.shape(), x.dtype)


@rule(3)
def pad(b):
    x = b.pick(lambda var: var.rank > 0)
    config = [(0, 0, 0)] * x.rank
    for axis in b.subset(x.rank):
        least = -1 if x.shape[axis] > 1 else 0
        config[axis] = (b.randint(least, 3), b.randint(least, 3), b.choice([0, 0, 0, 1, 2]))
    b.emit("pad", x, b.scalar(x.dtype), tuple(config))


@rule(4)
def concatenate(b):
    x = b.pick(lambda var: var.rank > 0)
    axis = b.randrange(x.rank)
    extents = b.choices([1, x.shape[axis], *b.extents], k=b.choice([1, 1, 2, 5]))
    pieces = [x, *(b.like(replaced(x.shape, axis, extent), x.dtype) for extent in extents)]
    b.shuffle(pieces)
    b.emit("concat", pieces, axis)


@rule(3)
def stencil(b):
    x = b.pick(lambda var: var.rank > 0)
    axis = b.randrange(x.rank)
    extent = x.shape[axis] - b.randint(1, 2)
    require(extent > 0)
    total = b.resize(x, axis, extent)
    for _ in range(b.randint(1, 2)):
        total = b.emit("apply", arithmetic_name(b, x.dtype), total, b.resize(x, axis, extent))


def rolled(b: Builder, x: Var, axis: int) -> Var:
    cut = b.choice([1, 1, 2, 3, -1, -1, -2]) % x.shape[axis]
    origin, steps = (0,) * x.rank, (1,) * x.rank
    tail = b.emit("section", x, replaced(origin, axis, cut), x.shape, steps)
    head = b.emit("section", x, origin, replaced(x.shape, axis, cut), steps)
    return b.emit("concat", [tail, head], axis)


@rule(3)
def neighbours(b):
    """Combines an array with itself, rolled or shifted by a little."""
    total = x = b.pick(lambda var: var.rank > 0 and 0 not in var.shape)
    for _ in range(b.randint(1, 3)):
        if b.chance(0.6):
            moved = rolled(b, b.choice([x, x, total]), b.choice([x.rank - 1, b.randrange(x.rank)]))
        else:
            margins = [(b.randint(0, 1), b.randint(0, 2), 0) for _ in x.shape]
            moved = b.fit(b.emit("pad", x, b.scalar(x.dtype), tuple(margins)), *x.type)
        total = b.emit("apply", arithmetic_name(b, x.dtype), total, moved)


# Reductions.


def reduction_name(b: Builder, dtype: np.dtype) -> str:
    if dtype == BOOL or (not is_float(dtype) and b.chance(0.2)):
        return b.choice(["bitwise_and", "bitwise_or", "bitwise_xor"])
    return b.choice(["add", "add", "max", "min"])


@rule(9)
def reduce(b):
    x = b.pick()
    axes = b.subset(x.rank)
    reduced = b.emit("reduce", reduction_name(b, x.dtype), x, axes)
    if b.chance(0.5):  # as in a softmax
        kept = tuple(a for a in range(x.rank) if a not in axes)
        b.emit("apply", arithmetic_name(b, x.dtype), x, b.emit("broadcast", reduced, x.shape, kept))


@rule(2)
def arg(b):
    x = b.number(1)
    axis = b.randrange(x.rank)
    require(x.shape[axis] > 0)
    b.emit("arg", b.choice(["max", "min"]), x, axis)


@rule(2)
def cumulative(b):
    x = b.number(1)
    b.emit("cumulative", b.choice(["add", "max", "min"]), x, b.randrange(x.rank), b.chance(0.3))


@rule(1.5)
def pool(b):
    x = b.number(1)
    require(0 not in x.shape)
    axes = b.subset(x.rank)[:2]
    window = tuple(min(b.randint(1, 3), n) if a in axes else 1 for a, n in enumerate(x.shape))
    strides = tuple(b.choice([1, w]) for w in window)
    padding = tuple((b.randrange(w), b.randrange(w)) for w in window)
    b.emit("pool", b.choice(["add", "max", "min"]), x, window, strides, padding)


@rule(6)
def dot(b):
    x = b.number(1)
    axes = b.sample(range(x.rank), x.rank)
    summed = b.choice([0, 1, 1, 1, 1, 2])
    contracting, batch = axes[:summed], axes[summed : summed + b.choice([0, 0, 1, 2])]
    free = b.shape(b.choice([0, 1, 1, 1, 2]))
    b.check_size([n for a, n in enumerate(x.shape) if a not in contracting] + list(free))
    require(math.prod(x.shape + free) <= MOST_PRODUCTS)
    extents = [x.shape[a] for a in contracting + batch] + list(free)
    order = b.sample(range(len(extents)), len(extents))
    y = b.like(tuple(extents[i] for i in order), x.dtype)
    places = tuple(order.index(i) for i in range(len(contracting + batch)))
    pairs = [
        (tuple(contracting), places[: len(contracting)]),
        (tuple(batch), places[len(contracting) :]),
    ]
    b.emit("dot", *((x, y, *pairs) if b.chance(0.7) else (y, x, *(pair[::-1] for pair in pairs))))


def matrix(b: Builder) -> Var:
    x = b.number(2)
    return b.fit(x, x.shape[-2:], x.dtype if x.dtype == "f8" else np.dtype("f4"))


def activate(b: Builder, x: Var) -> Var:
    """Keeps values small enough for the next product to be exact."""
    if b.chance(0.5):
        return b.emit("apply", "rem", x, 5)
    return b.emit("apply", "min", b.emit("apply", "max", x, 0), 3)


@rule(3)
def layers(b):
    """Products with biases and activations between them, and perhaps a weight's gradient."""
    first = x = matrix(b)
    for width in b.shape(b.randint(1, 2)):
        require(math.prod(x.shape) * width <= MOST_PRODUCTS)
        x = b.emit("dot", x, b.like((x.shape[1], width), x.dtype), ((1,), (0,)), ((), ()))
        bias = b.emit("broadcast", b.like((width,), x.dtype), x.shape, (1,))
        x = activate(b, b.emit("apply", "add", x, bias))
    if b.chance(0.3):
        b.emit("dot", first, x, ((0,), (0,)), ((), ()))


@rule(1.5)
def convolve(b):
    x = b.pick(lambda var: var.rank in (3, 4) and is_float(var.dtype) and 0 not in var.shape)
    space, features = x.shape[1:-1], x.shape[-1]
    groups = b.choice([1, 1, 1, features, math.gcd(features, 2)])
    window = tuple(min(b.randint(1, 3), n) for n in space)
    outputs = groups * (b.choice([1, 2]) if groups > 2 else b.choice([1, 3, 8, 16, 20]))
    require(groups <= 64 and math.prod(x.shape + window) * outputs // groups <= MOST_PRODUCTS)
    strides, spread, dilation = (tuple(b.choices([1, 2], [4, 1], k=len(space))) for _ in range(3))
    padding = tuple((b.randint(0, 2), b.randint(0, 2)) for _ in space)
    for n, w, s, d, sides in zip(space, window, spread, dilation, padding, strict=True):
        require((n - 1) * s + sum(sides) >= (w - 1) * d)
    kernel = b.like((*window, features // groups, outputs), x.dtype)
    b.emit("convolve", x, kernel, strides, padding, spread, dilation, groups)


@rule(1)
def sort(b):
    x = b.number(1)
    operands = [x, *(b.like(x.shape, b.choice(b.dtypes)) for _ in range(b.randint(0, 2)))]
    b.emit_all("sort", operands, b.randrange(x.rank), b.randint(1, len(operands)))


@rule(0.3)
def top_k(b):
    x = b.cast(b.number(1), INT32)
    b.emit_all("top_k", [x], min(b.randint(1, 9), x.shape[-1]))


# Indexing.


def window(b: Builder) -> tuple[Var, tuple, tuple]:
    """An array, some of its axes, and the sizes of a window that moves along them."""
    x = b.pick(lambda var: var.rank > 0 and 0 not in var.shape)
    axes = b.subset(x.rank)
    sizes = [b.choice([1, 1, b.randint(1, n)]) if a in axes else n for a, n in enumerate(x.shape)]
    return x, axes, tuple(sizes)


def scalar_starts(b: Builder, x: Var, axes: tuple) -> list[Var]:
    return [b.index((), n) if a in axes else b.scalar(INT32) for a, n in enumerate(x.shape)]


def window_starts(b: Builder, x: Var, axes: tuple, sizes: tuple) -> Var:
    batch = b.shape(b.choice([0, 1, 1, 1, 2]))
    b.check_size(batch + sizes)
    return b.index((*batch, len(axes)), x.shape[axes[0]])


@rule(3)
def dynamic_slice(b):
    x, axes, sizes = window(b)
    b.emit("dynamic_slice", x, sizes, *scalar_starts(b, x, axes))


@rule(5)
def dynamic_update(b):
    x, axes, sizes = window(b)
    starts = scalar_starts(b, x, axes)
    roll = b.random()
    if roll < 0.5:  # reads what it overwrites, in place or shifted
        read_at = starts if roll < 0.2 else scalar_starts(b, x, axes)
        update = b.emit("dynamic_slice", x, sizes, *read_at)
        if b.chance(0.7):
            update = b.emit("apply", arithmetic_name(b, x.dtype), update, b.like(*update.type))
    else:
        update = b.fit(x, sizes, x.dtype) if roll < 0.7 else b.like(sizes, x.dtype)
    b.emit("dynamic_update", x, update, *starts)


@rule(3)
def gather(b):
    x, axes, sizes = window(b)
    b.emit("gather", x, window_starts(b, x, axes, sizes), axes, sizes, b.choice(["clip", "fill"]))


@rule(4)
def scatter(b):
    x, axes, sizes = window(b)
    starts = window_starts(b, x, axes, sizes)
    updates = b.like(starts.shape[:-1] + sizes, x.dtype)
    name = "set" if x.dtype == BOOL else b.choice(["set", "add", "add", "max"])
    b.emit("scatter", name, x, starts, updates, axes, b.choice(["clip", "drop"]))
