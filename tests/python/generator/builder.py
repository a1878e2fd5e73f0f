"""Grows a program one statement at a time, computing each with NumPy as it goes."""

import itertools
import math
import random
from collections.abc import Callable, Sequence

import ml_dtypes
import numpy as np

from . import reference
from .program import Block, Statement, Var, execute

Shape = tuple[int, ...]

BOOL, INT32 = np.dtype(bool), np.dtype(np.int32)
COMMON_DTYPES = [np.dtype(name) for name in ("f4", "f4", "f4", "f8", "i4", "i4")]
RARE_DTYPES = [np.dtype(x) for x in ("?", "i1", "u1", "i2", "u4", "i8", "f2", ml_dtypes.bfloat16)]
# Extents to draw from, the most elements in an array, and how often: arrays that fit in registers,
# ones with whole vectors and tails, and ones large enough to be threaded, and to be tiled.
SCALES = [
    ((1, 2, 2, 3, 3, 4, 5, 6, 8), 400, 30),
    ((0, 1, 2, 3, 9), 400, 3),
    ((1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 31, 32, 33, 64, 65), 10_000, 35),
    ((2, 3, 8, 16, 37, 64, 96, 128, 257, 512, 1000, 4099), 300_000, 12),
    ((4, 24, 32, 48, 64, 128, 192, 256, 1024), 200_000, 20),
]


class Unsuitable(Exception):
    """The statement being built does not work out, and another should be tried."""


def require(condition: object) -> None:
    if not condition:
        raise Unsuitable


class Builder(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        extents, self.most_elements, _ = self.choices(SCALES, [s[2] for s in SCALES])[0]
        # Few distinct extents and types, so that values often fit together.
        self.extents = self.choices(extents, k=self.randint(2, 4))
        self.dtypes = [self.choice(COMMON_DTYPES)] * 3 + self.sample(COMMON_DTYPES + RARE_DTYPES, 2)
        self.has_nan = self.chance(0.15)
        self.inputs: dict[Var, np.ndarray] = {}
        self.values: dict[Var, np.ndarray] = {}  # in a loop, those of its first iteration
        self.block = Block()
        self.visible: list[Var] = []
        self.counters: list[Var] = []
        self.depth = 0
        self._numbers = itertools.count()

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def subset(self, count: int) -> Shape:
        """Some of range(count), in order, and at least one."""
        require(count > 0)
        return tuple(sorted(self.sample(range(count), self.choice([1, self.randint(1, count)]))))

    def shape(self, rank: int | None = None) -> Shape:
        shape = self.choices(
            self.extents, k=self.choice([1, 2, 2, 2, 3, 3, 4]) if rank is None else rank
        )
        while math.prod(shape) > self.most_elements:
            shape[self.randrange(len(shape))] = self.randint(1, 3)
        return tuple(shape)

    def full_shape(self) -> Shape:
        """One of the larger shapes, since size thresholds guard the boldest optimisations."""
        return max((self.shape() for _ in range(self.choice([1, 4]))), key=math.prod)

    def bind(self, value: np.ndarray, prefix: str = "v") -> Var:
        value = np.asarray(value)
        var = Var(f"{prefix}{next(self._numbers)}", value.shape, value.dtype)
        self.values[var] = value
        self.visible.append(var)
        return var

    def input(self, shape: Shape, dtype: np.dtype, low: int = -4, high: int = 5) -> Var:
        self.check_size(shape)
        rng = np.random.default_rng(self.getrandbits(32))
        low, high = (0, 2) if dtype == BOOL else (0 if dtype.kind == "u" else low, high)
        value = np.asarray(rng.integers(low, high, shape)).astype(dtype)
        if self.has_nan and reference.is_float(dtype) and value.size > 1:
            value.flat[rng.integers(value.size)] = self.choice([np.nan, np.inf, -np.inf])
        var = self.bind(value, "x")
        self.inputs[var] = value
        return var

    def check_size(self, shape: Sequence[int]) -> None:
        require(len(shape) <= 6 and math.prod(shape) <= 2 * self.most_elements)

    def emit_all(self, op: str, *args: object) -> list[Var]:
        statement = Statement([], op, list(args))
        results = execute(statement, self.values, reference)
        for result in results:
            self.check_size(np.shape(result))
        statement.targets = [self.bind(result) for result in results]
        self.block.statements.append(statement)
        return statement.targets

    def emit(self, op: str, *args: object) -> Var:
        return self.emit_all(op, *args)[0]

    def recent(self, candidates: Sequence[Var]) -> Var:
        return candidates[-1 - int(self.expovariate(0.4)) % len(candidates)]

    def pick(self, wanted: Callable[[Var], object] = lambda var: True) -> Var:
        candidates = [var for var in self.visible if wanted(var)]
        require(candidates)
        return self.recent(candidates)

    def number(self, least_rank: int = 0) -> Var:
        x = self.pick(lambda var: var.rank >= least_rank)
        return self.cast(x, INT32) if x.dtype == BOOL else x

    def cast(self, x: Var, dtype: np.dtype) -> Var:
        return x if x.dtype == dtype else self.emit("convert", x, dtype)

    def like(self, shape: Shape, dtype: np.dtype) -> Var:
        """Any value of this type: an earlier one, a view of one, or something new."""
        self.check_size(shape)
        fitting = [var for var in self.visible if var.shape == shape]
        roll = self.random()
        if fitting and roll < 0.5:
            return self.cast(self.recent(fitting), dtype)
        if roll < 0.8:
            return self.fit(self.pick(), shape, dtype)
        if roll < 0.84 and shape:
            return self.cast(self.emit("iota", INT32, shape, self.randrange(len(shape))), dtype)
        if roll < 0.88:
            return self.emit("constant", self.randrange(99), shape, dtype)
        return self.input(shape, dtype)

    def fit(self, x: Var, shape: Shape, dtype: np.dtype) -> Var:
        """Makes a value of this type out of x."""
        x = self.cast(x, dtype)
        if x.shape == shape:
            return x
        if math.prod(x.shape) == math.prod(shape) and self.chance(0.5):
            return self.emit("reshape", x, shape)
        while x.rank > len(shape) or (x.rank and self.chance(0.15)):
            x = self.drop_axis(x, shape)
        # Each axis goes to one of the same extent, if there is one left.
        places: list[int] = []
        for extent in x.shape:
            free = [a for a in range(len(shape)) if a not in places]
            places.append(self.choice([a for a in free if shape[a] == extent] or free))
        if places != sorted(places):
            x = self.emit("transpose", x, tuple(np.argsort(places).tolist()))
        for axis, place in enumerate(sorted(places)):
            if x.shape[axis] != 1:
                x = self.resize(x, axis, shape[place])
        return x if x.shape == shape else self.emit("broadcast", x, shape, tuple(sorted(places)))

    def drop_axis(self, x: Var, kept: Shape) -> Var:
        axis = self.choice([a for a in range(x.rank) if x.shape[a] not in kept] or range(x.rank))
        if x.dtype != BOOL and self.chance(0.6):
            return self.emit("reduce", self.choice(["add", "max"]), x, (axis,))
        return self.emit("reshape", self.resize(x, axis, 1), x.shape[:axis] + x.shape[axis + 1 :])

    def resize(self, x: Var, axis: int, extent: int) -> Var:
        """Slices or pads one axis."""
        spare = x.shape[axis] - extent
        if spare < 0:
            low = self.choice([0, -spare, self.randint(0, -spare)])
            config = tuple(
                (low, -spare - low, 0) if a == axis else (0, 0, 0) for a in range(x.rank)
            )
            self.check_size(replaced(x.shape, axis, extent))
            return self.emit("pad", x, self.scalar(x.dtype), config)
        if spare == 0:
            return x
        step = 2 if 0 < extent <= spare + 1 and self.chance(0.3) else 1
        span = max((extent - 1) * step + 1, 0)
        start = self.choice([0, x.shape[axis] - span, self.randint(0, x.shape[axis] - span)])
        starts, steps = replaced((0,) * x.rank, axis, start), replaced((1,) * x.rank, axis, step)
        return self.emit("section", x, starts, replaced(x.shape, axis, start + span), steps)

    def scalar(self, dtype: np.dtype) -> Var:
        if self.chance(0.3):
            return self.like((), dtype)
        return self.emit("constant", self.randrange(99), (), dtype)

    def index(self, shape: Shape, extent: int) -> Var:
        """Indices of an axis, now and then out of range."""
        counters = [var for var in self.counters if var in self.visible]
        if counters and not shape and self.chance(0.6):
            name, amount = self.choice([("add", 0), ("add", 1), ("sub", 1), ("mul", 2), ("rem", 3)])
            return self.emit("apply", name, self.choice(counters), amount)
        if self.chance(0.5):
            return self.like(shape, INT32)
        return self.input(shape, INT32, -1 - extent // 8, extent + 2)

    def nested(self, arguments: Sequence[np.ndarray], fill: Callable[[list], list]) -> Block:
        """A block that `fill` builds from its parameters, returning its results."""
        outer, visible = self.block, self.visible
        self.block, self.visible = Block(), visible[-4:] if self.chance(0.7) else []
        self.depth += 1
        try:
            self.block.parameters = [self.bind(value, "p") for value in arguments]
            self.block.results = fill(self.block.parameters)
            return self.block
        finally:
            self.block, self.visible = outer, visible
            self.depth -= 1


def replaced(values: Shape, axis: int, value: int) -> Shape:
    return (*values[:axis], value, *values[axis + 1 :])
