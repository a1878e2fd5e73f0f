"""The operations that sweep.py times.

An operation's parameter names choose its arguments from `OPERANDS`, so that one line serves every
type and shape. Its first type is the one that users meet most.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy import special

FLOATS = ("float32", "float64")
ALL_FLOATS = (*FLOATS, "bfloat16")
INEXACT = (*FLOATS, "complex64")
INTEGERS = ("int32", "int64", "uint8")
REALS = (*FLOATS, "int32")
ARITHMETIC = (*ALL_FLOATS, "int32", "int8")
WIDTHS = (*ALL_FLOATS, "int8", "complex64")  # for operations that only move elements
SINGLE = ("float32",)
PROJECTED = 24  # the free extent of a product's second operand


def values(rng: np.random.Generator, dtype: np.dtype, *shape: int) -> np.ndarray:
    if dtype.kind in "iu":
        return rng.integers(1, 100, shape, dtype)
    if dtype.kind == "c":
        return values(rng, np.finfo(dtype).dtype, *shape, 2).view(dtype)[..., 0]
    return rng.standard_normal(shape).astype(dtype)


# Each is made from a generator, a type, and the extents of the matrix `x`.
OPERANDS: dict[str, Callable[[np.random.Generator, np.dtype, int, int], np.ndarray]] = {
    "x": values,
    "y": values,
    "positive": lambda rng, dtype, m, n: rng.uniform(0.1, 10, (m, n)).astype(dtype),
    "fraction": lambda rng, dtype, m, n: rng.uniform(0.01, 0.99, (m, n)).astype(dtype),
    "mask": lambda rng, dtype, m, n: rng.random((m, n)) < 0.5,
    "row": lambda rng, dtype, m, n: values(rng, dtype, n),
    "column": lambda rng, dtype, m, n: values(rng, dtype, m),
    "weights": lambda rng, dtype, m, n: values(rng, dtype, n, PROJECTED),
    "taps": lambda rng, dtype, m, n: values(rng, dtype, 5, 5),
    "knots": lambda rng, dtype, m, n: np.sort(values(rng, dtype, 257)),
    "row_ids": lambda rng, dtype, m, n: rng.integers(m, size=m, dtype=np.int32),
    "column_ids": lambda rng, dtype, m, n: rng.integers(n, size=n, dtype=np.int32),
    "labels": lambda rng, dtype, m, n: rng.integers(n, size=m, dtype=np.int32),
    "ids": lambda rng, dtype, m, n: rng.integers(n, size=(m, n), dtype=np.int32),
    "offset": lambda rng, dtype, m, n: np.array(1, np.int32),
    "key": lambda rng, dtype, m, n: rng.integers(1 << 32, size=2, dtype=np.uint32),
    "systems": lambda rng, dtype, m, n: positive_definite(rng, dtype, m, min(n, 3 + n // 200, 13)),
}


def positive_definite(rng: np.random.Generator, dtype: np.dtype, count: int, n: int) -> np.ndarray:
    roots = values(rng, dtype, count, n, n)
    return roots @ roots.mT + n * np.eye(n, dtype=dtype)


def pool(x: Array, identity: float, combine: Callable, size: int, stride: int) -> Array:
    return lax.reduce_window(x, identity, combine, (size, size), (stride, stride), "SAME")


def gradient(function: Callable[[Array], Array], x: Array) -> Array:
    return jax.grad(lambda x: jnp.sum(function(x) ** 2))(x)


def laplacian(x: Array) -> Array:
    return sum(jnp.roll(x, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * x


def running_average(x: Array) -> Array:
    return lax.scan(lambda mean, row: (0.9 * mean + 0.1 * row,) * 2, x[0], x)[1]


def newton_root(x: Array) -> Array:
    return lax.while_loop(lambda r: abs(r * r - x) > 1e-5 * x, lambda r: (r + x / r) / 2, x)


Operation = tuple[Callable, tuple[str, ...]]

FAMILIES: dict[str, dict[str, Operation]] = {
    "arithmetic": {
        "multiply_add": (lambda x, y: x * y + x, (*ARITHMETIC, "float16", "complex64")),
        "divide": (lambda x, positive: x / positive, INEXACT),
        "remainder": (lambda x, positive: x % positive, FLOATS),
        "floor_divide": (lambda x, y: x // y, INTEGERS),
        "modulo_constant": (lambda x: x % 7, INTEGERS),
        "bits": (lambda x, y: lax.population_count(x ^ (y << 3)) + lax.clz(x), INTEGERS),
        "where": (lambda mask, x, y: jnp.where(mask, x, y), WIDTHS),
        "compare": (lambda x, y: x < y, ARITHMETIC),
        "clip": (lambda x, y: jnp.clip(x, 0, y), ARITHMETIC),
        "round": (lambda x: jnp.round(10 * x), FLOATS),
        "to_int8": (lambda x: (20 * x).astype("int8"), ALL_FLOATS),
        "to_bfloat16": (lambda x: x.astype("bfloat16"), REALS),
        "broadcast": (lambda x, row, column: x * row + column[:, None], ALL_FLOATS),
        "outer": (lambda row, column: jnp.outer(column, row), FLOATS),
    },
    "maths": {
        "exp": (lambda x: jnp.exp(x), (*INEXACT, "bfloat16")),
        "expm1": (lambda x: jnp.expm1(x), FLOATS),
        "log": (lambda positive: jnp.log(positive), INEXACT),
        "log1p": (lambda positive: jnp.log1p(positive), FLOATS),
        "sqrt": (lambda positive: jnp.sqrt(positive), INEXACT),
        "rsqrt": (lambda positive: lax.rsqrt(positive), FLOATS),
        "cbrt": (lambda x: jnp.cbrt(x), FLOATS),
        "abs": (lambda x: jnp.abs(x), ("complex64", "complex128")),
        "power": (lambda positive, x: positive**x, FLOATS),
        "sin": (lambda x: jnp.sin(x), FLOATS),
        "tan": (lambda fraction: jnp.tan(fraction), FLOATS),
        "arcsin": (lambda fraction: jnp.arcsin(fraction), FLOATS),
        "arctan2": (lambda x, y: jnp.arctan2(x, y), FLOATS),
        "tanh": (lambda x: jnp.tanh(x), ALL_FLOATS),
        "sigmoid": (lambda x: jax.nn.sigmoid(x), ALL_FLOATS),
        "softplus": (lambda x: jax.nn.softplus(x), FLOATS),
        "erf": (lambda x: special.erf(x), FLOATS),
        "ndtri": (lambda fraction: special.ndtri(fraction), FLOATS),
        "gammaln": (lambda positive: special.gammaln(positive), FLOATS),
        "digamma": (lambda positive: special.digamma(positive), FLOATS),
        "i0e": (lambda positive: special.i0e(positive), FLOATS),
    },
    "reduce": {
        "sum_all": (lambda positive: positive.sum(), (*ALL_FLOATS, "int32")),
        "sum_rows": (lambda x: x.sum(1), ARITHMETIC),
        "sum_columns": (lambda x: x.sum(0), ARITHMETIC),
        "max_rows": (lambda x: x.max(1), ARITHMETIC),
        "max_columns": (lambda x: x.max(0), REALS),
        "any_rows": (lambda x: (x > 3).any(1), SINGLE),
        "argmax_all": (lambda x: x.argmax(), REALS),
        "argmax_rows": (lambda x: x.argmax(1), REALS),
        "argmin_columns": (lambda x: x.argmin(0), REALS),
        "variance_columns": (lambda x: x.var(0), FLOATS),
        "softmax_rows": (lambda x: jax.nn.softmax(x), ALL_FLOATS),
        "logsumexp_columns": (lambda x: jax.nn.logsumexp(x, 0), FLOATS),
        "layer_norm": (lambda x, row: (x - x.mean(1)[:, None]) / x.std(1)[:, None] * row, FLOATS),
        "softmax_gradient": (lambda x: gradient(jax.nn.softmax, x), SINGLE),
    },
    "window": {
        "cumsum_all": (lambda x: jnp.cumsum(x), REALS),
        "cumsum_rows": (lambda x: jnp.cumsum(x, 1), REALS),
        "cummax_columns": (lambda x: lax.cummax(x, 0), REALS),
        "max_pool": (lambda x: pool(x, -jnp.inf, lax.max, 2, 2), ALL_FLOATS),
        "box_sum": (lambda x: pool(x, 0.0, lax.add, 5, 1), FLOATS),
        "max_pool_gradient": (
            lambda x: gradient(lambda x: pool(x, -jnp.inf, lax.max, 3, 2), x),
            SINGLE,
        ),
        "sum_pool_gradient": (lambda x: gradient(lambda x: pool(x, 0.0, lax.add, 2, 2), x), SINGLE),
        "laplacian": (laplacian, FLOATS),
    },
    "move": {
        "transpose": (lambda x: x.T, WIDTHS),
        "add_transposed": (lambda x, y: x + y.reshape(x.shape[::-1]).T, FLOATS),
        "reverse": (lambda x: x[:, ::-1], WIDTHS),
        "stride": (lambda x: x[::2, ::2], WIDTHS),
        "concatenate": (lambda x, y: jnp.hstack([x, y]), WIDTHS),
        "interleave": (lambda x, y: jnp.stack([x, y], -1), WIDTHS),
        "pad": (lambda x: jnp.pad(x, 2), FLOATS),
        "pad_reflect": (lambda x: jnp.pad(x, 2, "reflect"), SINGLE),
        "repeat": (lambda x: jnp.repeat(x, 3, 1), SINGLE),
        "tile": (lambda x: jnp.tile(x, (1, 2)), SINGLE),
        "roll": (lambda x, offset: jnp.roll(x, offset, 1), SINGLE),
        "set_column": (lambda x, column, offset: x.at[:, offset].set(column), SINGLE),
        "triangle": (lambda x: jnp.tril(x), SINGLE),
    },
    "index": {
        "take_rows": (lambda x, row_ids: x[row_ids], WIDTHS),
        "take_columns": (lambda x, column_ids: x[:, column_ids], ALL_FLOATS),
        "take_along": (lambda x, ids: jnp.take_along_axis(x, ids, 1), FLOATS),
        "pick_labels": (lambda x, labels: x[jnp.arange(len(x)), labels], SINGLE),
        "segment_sum": (lambda x, row_ids: jax.ops.segment_sum(x, row_ids, len(x)), REALS),
        "scatter_max": (lambda x, y, column_ids: x.at[:, column_ids].max(y), SINGLE),
        "bincount": (lambda ids: jnp.bincount(ids.ravel(), length=ids.shape[1]), ("int32",)),
        "searchsorted": (lambda knots, x: jnp.searchsorted(knots, x), FLOATS),
        "interp": (lambda knots, x: jnp.interp(x, knots, knots**2), SINGLE),
        "nonzero": (lambda mask: jnp.nonzero(mask, size=mask.size // 4), ("int32",)),
    },
    "random": {
        "uniform": (lambda key, x: x + jax.random.uniform(key, x.shape, x.dtype), FLOATS),
        "normal": (lambda key, x: x + jax.random.normal(key, x.shape, x.dtype), FLOATS),
        "dropout": (lambda key, x: x * jax.random.bernoulli(key, 0.9, x.shape), SINGLE),
        "randint": (lambda key, x: jax.random.randint(key, x.shape, 0, x), ("int32",)),
    },
    "loop": {
        "scan_rows": (running_average, FLOATS),
        "vmap_scan": (lambda x: jax.vmap(running_average)(x), FLOATS),
        "vmap_while": (lambda positive: jnp.vectorize(newton_root)(positive), FLOATS),
    },
    "contract": {
        "matrix_vector": (lambda x, row: x @ row, (*ALL_FLOATS, "complex64")),
        "vector_matrix": (lambda column, x: column @ x, ALL_FLOATS),
        "row_dots": (lambda x, y: jnp.einsum("ij,ij->i", x, y), FLOATS),
        "project": (lambda x, weights: x @ weights, (*ARITHMETIC, "complex64")),
        "gram": (lambda x: x.T @ x if len(x) > x.shape[1] else x @ x.T, INEXACT),
        "filter": (
            lambda x, taps: lax.conv(x[None, None], taps[None, None], (1, 1), "SAME"),
            FLOATS,
        ),
    },
    "linalg": {
        "matmul": (lambda systems: systems @ systems, FLOATS),
        "cholesky": (lambda systems: jnp.linalg.cholesky(systems), FLOATS),
        "inverse": (lambda systems: jnp.linalg.inv(systems), FLOATS),
        "log_determinant": (lambda systems: jnp.linalg.slogdet(systems), FLOATS),
    },
    "sort": {
        "rows": (lambda x: jnp.sort(x), REALS),
        "argsort_columns": (lambda x: jnp.argsort(x, 0), REALS),
        "top_3": (lambda x: lax.top_k(x, 3), FLOATS),
    },
    "fft": {
        "rows": (lambda x: jnp.fft.fft(x), ("complex64", "complex128")),
        "real_2d": (lambda x: jnp.fft.rfft2(x), FLOATS),
    },
}
