"""The operations in NumPy.

Floats hold only NaN, infinities and integers small enough that no order of evaluation rounds them,
so results must match exactly. An operation that would leave that range raises Inexact.
"""

import functools
import itertools

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit


class Inexact(Exception):
    pass


def is_float(dtype):
    return dtype.kind not in "biu"


def _wide(x):
    return x.astype(np.float64) if is_float(x.dtype) else x


def _narrow(wide, dtype, bound=None):
    """`bound` is at least as large as any partial result."""
    if is_float(dtype):
        bound = np.abs(wide if bound is None else bound)
        limit = 2.0 ** min(ml_dtypes.finfo(dtype).nmant + 1, 40)
        if np.any((bound > limit) & np.isfinite(bound)):
            raise Inexact
    return np.asarray(wide).astype(dtype)


def _accumulate(function, dtype, *operands):
    """Applies a sum of products, whose terms may be added in any order."""
    if not is_float(dtype):
        return _narrow(function(*operands), dtype)
    wide = [_wide(x) for x in operands]
    bound = function(*(np.where(np.isfinite(x), np.abs(x), 0) for x in wide))
    return _narrow(function(*wide), dtype, bound)


def _divide(x, y):
    quotient = (x - np.fmod(x, y)) // np.where(y == 0, np.ones_like(y), y)
    return np.where(y == 0, ~np.zeros_like(x), quotient)


def _remainder(x, y):
    return np.fmod(x, y) if is_float(x.dtype) else np.where(y == 0, x, np.fmod(x, y))


def _shift(function, kind):
    def shift(x, y):
        bits = 8 * x.itemsize
        count = y.astype(f"u{x.itemsize}")
        x = x.astype(f"{kind}{x.itemsize}")
        shifted = function(x, np.minimum(count, bits - 1).astype(x.dtype))
        return shifted if kind == "i" else np.where(count < bits, shifted, np.zeros_like(x))

    return shift


UFUNCS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum, "min": np.minimum,
    "neg": np.negative, "abs": np.abs, "sign": np.sign, "div": _divide, "rem": _remainder,
    "bitwise_and": np.bitwise_and, "bitwise_or": np.bitwise_or, "bitwise_xor": np.bitwise_xor,
    "bitwise_not": np.invert, "shift_left": _shift(np.left_shift, "u"),
    "shift_right_logical": _shift(np.right_shift, "u"),
    "shift_right_arithmetic": _shift(np.right_shift, "i"),
}  # fmt: skip
COMPARISONS = {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "ge": np.greater_equal}
CURVES = {"sin": np.sin, "cos": np.cos, "tanh": np.tanh, "logistic": expit, "exp": np.exp,
          "log": np.log, "sqrt": np.sqrt}  # fmt: skip


def apply(name, x, y=None):
    operands = [_wide(x)] if y is None else [_wide(x), _wide(np.asarray(y, x.dtype))]
    if name in COMPARISONS:
        return np.asarray(COMPARISONS[name](*operands))
    return _narrow(UFUNCS[name](*operands), x.dtype)


def curve(name, x):
    """An elementary function, made exact by rounding it far from any tie."""
    x, dtype = _wide(x), x.dtype
    value = 7.3 * CURVES[name](np.minimum(x, 2) if name == "exp" else x) + 0.4
    if np.any(np.abs(value - np.round(value)) < 1e-5 * (1 + np.abs(value))):
        raise Inexact
    return _narrow(np.floor(value), dtype)


def select(predicate, x, y):
    return np.where(predicate, x, y)


def convert(x, dtype):
    dtype = np.dtype(dtype)
    if is_float(dtype):
        return _narrow(x.astype(np.float64), dtype)
    if is_float(x.dtype) and dtype.kind != "b":
        wide, limits = _wide(x), np.iinfo(dtype)
        if x.ndim == 0 and not limits.min <= wide <= limits.max:
            raise Inexact  # JAX converts a constant scalar itself, and does not saturate.
        inside = np.where(np.isnan(wide), 0, np.clip(wide, limits.min, min(limits.max, 2**60)))
        return np.where(wide == np.inf, dtype.type(limits.max), inside.astype(dtype))
    return x.astype(dtype)


def constant(seed, shape, dtype):
    low = 0 if np.dtype(dtype).kind in "bu" else -3
    return np.asarray(np.random.default_rng(seed).integers(low, 4, shape)).astype(dtype)


def iota(dtype, shape, axis):
    return convert(broadcast(np.arange(shape[axis]), shape, (axis,)), dtype)


def broadcast(x, shape, axes):
    extents = dict(zip(axes, x.shape, strict=True))
    return np.broadcast_to(x.reshape([extents.get(a, 1) for a in range(len(shape))]), shape)


def transpose(x, permutation):
    return x.transpose(permutation)


def reshape(x, shape):
    return x.reshape(shape)


def reverse(x, axes):
    return np.flip(x, axes)


def section(x, starts, limits, steps):
    return x[(*map(slice, starts, limits, steps), ...)]


def concat(pieces, axis):
    return np.concatenate(pieces, axis)


def pad(x, fill, config):
    shape, inside, kept = [], [], []
    for extent, (low, high, interior) in zip(x.shape, config, strict=True):
        end = max(low, 0) + extent + max(extent - 1, 0) * interior
        shape.append(end + max(high, 0))
        inside.append(slice(max(low, 0), end, interior + 1))
        kept.append(slice(max(-low, 0), shape[-1] + min(high, 0)))
    padded = np.full(shape, fill, x.dtype)
    padded[tuple(inside)] = x
    return padded[(*kept, ...)]


def identity(name, dtype):
    if name in ("max", "min"):
        limits = (
            (-np.inf, np.inf) if is_float(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        return limits[name == "min"]
    return ~np.zeros((), dtype) if name == "bitwise_and" else 0


def _combine(name, function, *operands):
    dtype = operands[0].dtype
    if name == "add":
        return _accumulate(function, dtype, *operands)
    return _narrow(function(*map(_wide, operands)), dtype)


def reduce(name, x, axes):
    initial = identity(name, x.dtype)
    return _combine(name, lambda x: UFUNCS[name].reduce(x, axes, initial=initial), x)


def arg(name, x, axis):
    return np.asarray(getattr(np, f"arg{name}")(_wide(x), axis), np.int32)


def cumulative(name, x, axis, backwards):
    flip = functools.partial(np.flip, axis=axis if backwards else ())
    return _combine(name, lambda x: flip(UFUNCS[name].accumulate(flip(x), axis)), x)


def pool(name, x, window, strides, padding):
    padded = pad(x, identity(name, x.dtype), [(*sides, 0) for sides in padding])
    windows = sliding_window_view(padded, window)[tuple(slice(None, None, s) for s in strides)]
    return reduce(name, windows, tuple(range(x.ndim, 2 * x.ndim)))


def dot(x, y, contracting, batch):
    left, right = list(range(x.ndim)), list(range(x.ndim, x.ndim + y.ndim))
    for a, b in itertools.chain(zip(*contracting, strict=True), zip(*batch, strict=True)):
        right[b] = a
    out = [*batch[0], *(a for a in left if a not in right), *(b for b in right if b not in left)]

    def product(x, y):
        # Optimising may sum before it multiplies, which changes where infinities give NaN.
        is_finite = is_float(x.dtype) and np.isfinite(x).all() and np.isfinite(y).all()
        return np.einsum(x, left, y, right, out, optimize=bool(is_finite and x.size > 999))

    return _accumulate(product, x.dtype, x, y)


def convolve(image, kernel, strides, padding, spread, dilation, groups):
    """The image is [batch, spatial..., features], and the kernel [spatial..., in, out]."""
    if not np.isfinite(_wide(kernel)).all():
        raise Inexact  # Padding may or may not be multiplied.
    rank = len(strides)
    config = [(*sides, s - 1) for sides, s in zip(padding, spread, strict=True)]
    padded = pad(image, 0, [(0, 0, 0), *config, (0, 0, 0)])
    reach = [(k - 1) * d + 1 for k, d in zip(kernel.shape, dilation, strict=False)]
    windows = sliding_window_view(padded, reach, tuple(range(1, rank + 1)))
    windows = windows[tuple(slice(None, None, s) for s in (1, *strides, 1, *dilation))]
    axes = (tuple(range(rank + 1, 2 * rank + 2)), (rank, *range(rank)))
    pairs = zip(np.split(windows, groups, rank + 1), np.split(kernel, groups, -1), strict=True)
    return np.concatenate([dot(x, y, axes, ((), ())) for x, y in pairs], -1)


def _windows(shape, starts, axes, sizes):
    """The clamped index of each element of each window, and whether its window was in range."""
    batch = starts.shape[:-1]
    index = [iota("int64", batch + sizes, len(batch) + a) for a in range(len(sizes))]
    valid = np.ones(batch + sizes, bool)
    for j, axis in enumerate(axes):
        start = broadcast(starts[..., j].astype(np.int64), batch + sizes, range(len(batch)))
        clamped = np.clip(start, 0, shape[axis] - sizes[axis])
        index[axis] = index[axis] + clamped
        valid &= clamped == start
    return tuple(index), valid


def gather(x, starts, axes, sizes, mode):
    index, valid = _windows(x.shape, starts, axes, sizes)
    return np.where(valid | (mode == "clip"), x[index], np.ones((), x.dtype))


def scatter(name, x, starts, updates, axes, mode):
    index, valid = _windows(x.shape, starts, axes, updates.shape[starts.ndim - 1 :])
    kept = valid | (mode == "clip")
    index = tuple(i[kept] for i in index)

    def update(x, updates):
        x = x.copy()
        if name == "set":
            x[index] = updates[kept]
        else:
            UFUNCS[name].at(x, index, updates[kept])
        return x

    return _combine(name, update, x, updates)


def dynamic_slice(x, sizes, *starts):
    return gather(x, np.array(starts), range(x.ndim), sizes, "clip")


def dynamic_update(x, update, *starts):
    return scatter("set", x, np.array(starts), update, range(x.ndim), "clip")


def sort(operands, axis, keys):
    order = np.lexsort([_wide(x) for x in operands[:keys]][::-1], axis)
    return [np.take_along_axis(x, order, axis) for x in operands]


def top_k(operands, k):
    (x,) = operands
    order = np.argsort(~x, stable=True)[..., :k]
    return [np.take_along_axis(x, order, -1), order.astype(np.int32)]


def _stack(rows, axis=0):
    return [np.stack(column, axis) for column in zip(*rows, strict=True)]


def scan(body, carried, sequences, length, backwards, unroll):
    rows = [None] * length
    for i in range(length)[:: -1 if backwards else 1]:
        results = body(*carried, *(x[i, ...] for x in sequences))
        carried, rows[i] = results[: len(carried)], results[len(carried) :]
    return carried + _stack(rows)


def loop(body, start, limit, step, carried):
    for i in range(start, int(limit), step):
        carried = body(np.asarray(i, np.int32), *carried)
    return carried


def switch(branches, index, operands):
    return branches[np.clip(index, 0, len(branches) - 1)](*operands)


def vmap(body, operands, axes, out_axis):
    slices = zip(*(np.moveaxis(x, a, 0) for x, a in zip(operands, axes, strict=True)), strict=True)
    return _stack([body(*map(np.asarray, arguments)) for arguments in slices], out_axis)


def jit(body, operands):
    return body(*operands)
