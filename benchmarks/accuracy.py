#!/usr/bin/env python3
"""Measure each elementary function's worst error in ulp, on Pronghorn and on XLA:CPU.

float64, and functions of two arguments, are sampled and compared with NumPy's extended precision.
A float32 function of one argument is run on every input and compared with its float64 form.
XLA flushes subnormals, so its figures leave out subnormal arguments and results.

    python accuracy.py [--stride 101] [exp log ...]
"""

import argparse
import sys
from collections.abc import Callable
from types import ModuleType

import jax
import jax.numpy as jnp
import numpy as np
from backends import both_devices
from jax import lax

OURS, XLA = both_devices()
LIMIT_ULP = 3
CHUNK = 1 << 19


def erf(x: np.ndarray) -> np.ndarray:
    """By the series whose terms are all positive."""
    x = np.clip(x, -7, 7)
    total = np.ones_like(x)
    for odd in range(361, 1, -2):
        total = 1 + total * 2 * x * x / odd
    return x * total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


EXACT: dict[str, Callable] = {
    "rsqrt": lambda x: 1 / np.sqrt(x), "cbrt": np.cbrt, "exp": np.exp, "expm1": np.expm1,
    "log": np.log, "log1p": np.log1p, "erf": erf,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos,
    "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh,
    "acosh": np.arccosh, "atanh": np.arctanh, "pow": np.power, "atan2": np.arctan2,
}  # fmt: skip
BINARY = ("pow", "atan2")


def worst_errors(xp: ModuleType, arguments: list, exact: np.ndarray, values: list) -> list:
    """Ours and XLA's. Infinity counts as the number after the largest, and a wrong NaN as inf."""
    info = np.finfo(values[0].dtype)
    wide = exact.dtype.type
    top = wide(2) ** info.maxexp
    magnitude = xp.clip(abs(exact), wide(info.tiny), wide(info.max)).astype(np.float64)
    ulp = (magnitude.view(np.int64) & (0x7FF << 52)).view(np.float64).astype(wide) * wide(info.eps)
    errors = []
    for value in values:
        error = abs(xp.clip(value.astype(wide), -top, top) - xp.clip(exact, -top, top)) / ulp
        both_nan = xp.isnan(value) & xp.isnan(exact)
        errors.append(xp.where(both_nan, 0, xp.where(xp.isnan(error), np.inf, error)))
    for x in (*arguments, exact):
        errors[1] = xp.where(abs(x) < 2 * info.tiny, 0, errors[1])
    return [error.max() for error in errors]


def sampled(name: str, dtype: type, count: int) -> np.ndarray:
    """Half of the arguments are of any size, and half between 2^-10 and 2^10."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    arguments = []
    for _ in range(2 if name in BINARY else 1):
        anywhere = rng.integers(info.minexp - info.nmant, info.maxexp, count)
        exponent = np.where(rng.random(count) < 0.5, anywhere, rng.integers(-10, 10, count))
        mantissa = rng.uniform(1, 2, count) * rng.choice([-1, 1], count)
        arguments.append(np.ldexp(mantissa, exponent).astype(dtype))
    exact = EXACT[name](*(x.astype(np.longdouble) for x in arguments))
    function = jax.jit(getattr(lax, name))
    values = [np.asarray(function(*jax.device_put(arguments, on))) for on in (OURS, XLA)]
    return np.array(worst_errors(np, arguments, exact, values), float)


def exhaustive(name: str, stride: int) -> np.ndarray:
    function = getattr(lax, name)

    def chunk(start: jax.Array) -> jax.Array:
        return (start + lax.iota(np.uint32, CHUNK) * stride).view(np.float32)

    @jax.jit
    def judge(start: jax.Array, theirs: jax.Array) -> jax.Array:
        x = chunk(start)
        exact = function(x.astype(np.float64))
        return jnp.stack(worst_errors(jnp, [x], exact, [function(x), theirs]))

    run = jax.jit(lambda start: function(chunk(start)))
    worst = np.zeros(2)
    for start in np.arange(0, 1 << 32, CHUNK * stride).astype(np.uint32):
        theirs = np.asarray(run(jax.device_put(start, XLA)))
        worst = np.maximum(worst, judge(start, theirs))
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("functions", nargs="*", default=list(EXACT))
    parser.add_argument("--stride", type=int, default=1, help="take one float32 in this many")
    parser.add_argument("--samples", type=int, default=2_000_000)
    args = parser.parse_args()
    jax.config.update("jax_enable_x64", True)

    print("| Function | f32 | XLA f32 | f64 | XLA f64 |\n|---|--:|--:|--:|--:|")
    worst = 0.0
    for name in args.functions:
        with np.errstate(all="ignore"):
            is_binary = name in BINARY
            f32 = (
                sampled(name, np.float32, args.samples)
                if is_binary
                else exhaustive(name, args.stride)
            )
            f64 = sampled(name, np.float64, args.samples)
        print(f"| `{name}` |", *(f"{error:.3g} |" for error in (*f32, *f64)), flush=True)
        worst = max(worst, f32[0], f64[0])
    sys.exit(0 if worst <= LIMIT_ULP else f"An error is over {LIMIT_ULP} ulp")


if __name__ == "__main__":
    main()
