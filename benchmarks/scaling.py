#!/usr/bin/env python3
"""Show how compile time grows with a program, and run time with a small matrix, beside XLA:CPU.

Ratios are XLA's time over Pronghorn's, and results must agree; XLA is spared the largest programs.
`growth` is the exponent that joins Pronghorn's time to the row above: 1 is linear. Compile times
leave out tracing and lowering.

    python scaling.py [--max-ops 10000] [PROGRAM | eager | matrices ...]
"""

import argparse
import math
import random
import statistics
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from backends import both_devices
from compare import check_outputs
from jax import Array, lax
from timing import time_on, time_on_both

F32 = np.float32
Devices = tuple[jax.Device, jax.Device]
Program = tuple[Callable, tuple]

OP_COUNTS = (1_000, 10_000, 100_000)


def uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).random(shape, F32)


def blend(values: list[Array], ops: int, transforms: list[Callable]) -> list[Array]:
    """About `ops` live ops in no repeating pattern. Averaging keeps rounding errors small."""
    rng, values = random.Random(ops), list(values)
    for _ in range(ops // 4):
        target, source = rng.sample(range(len(values)), 2)
        share, incoming = F32(rng.random()), rng.choice(transforms)(values[source])
        values[target] = lax.add(lax.mul(values[target], share), lax.mul(incoming, 1 - share))
    return values


def blend_scalars(values: list[Array], ops: int) -> list[Array]:
    return blend(values, ops, [lax.abs, lax.sqrt, lax.cos])


def scalars(ops: int) -> Program:
    """Ops on scalars, in a straight line."""
    return lambda *values: blend_scalars(values, ops), tuple(uniform(24))


def scalars_in_loop(ops: int) -> Program:
    """Ops on scalars, in the body of a loop."""

    def run(*values: Array) -> list[Array]:
        return lax.fori_loop(0, 1000, lambda _, values: blend_scalars(values, ops), list(values))

    return run, tuple(uniform(24))


def elementwise(ops: int) -> Program:
    """Elementwise ops on vectors, all of which could fuse."""
    return lambda *values: blend_scalars(values, ops), tuple(uniform(24, 1001))


def arrays(ops: int) -> Program:
    """Ops on matrices, among them transposes, reductions and products."""
    transforms = [
        jnp.cos,
        jnp.sqrt,
        jnp.transpose,
        jnp.flipud,
        lambda x: x / x.max(axis=1, keepdims=True),
        lambda x: x @ x / len(x),
    ]
    return lambda *values: blend(values, ops, transforms), tuple(uniform(6, 45, 45))


def updates(ops: int) -> Program:
    """Ops in an unrolled Python loop that fills an array row by row."""
    rows = ops // 10

    def fill(table: Array) -> Array:
        for i in range(1, rows):
            table = table.at[i].add(0.5 * table[i - 1])
        return table

    return fill, (uniform(rows, 7),)


def leaves(ops: int) -> Program:
    """Ops in an optimiser's step over a tree of many arrays."""

    def step(params: list[Array]) -> list[Array]:
        norm = jnp.sqrt(sum(jnp.sum(p * p) for p in params))
        return [p - 0.1 * p / norm for p in params]

    return step, ([uniform(3 + i % 50) for i in range(ops // 10)],)


def shared_helpers(depth: int) -> Program:
    """Levels of jitted helpers, each of which calls the one below twice."""

    def above(helper: Callable) -> Callable:
        return jax.jit(lambda x: 0.5 * (helper(x) + helper(x[::-1] * 0.9)))

    helper = jax.jit(jnp.cos)
    for _ in range(depth):
        helper = above(helper)
    return helper, (uniform(17),)


def constants(megabytes: int) -> Program:
    """Megabytes of captured constants, with work on them that could be folded."""
    tables = uniform(4, megabytes * 62, 1000)
    return lambda x: sum(jnp.tanh(table) @ x for table in tables), (uniform(1000),)


# Each program's sizes, and the largest that XLA compiles in a few seconds.
PROGRAMS = {
    scalars: (OP_COUNTS, 1_000),
    scalars_in_loop: (OP_COUNTS, 1_000),
    elementwise: (OP_COUNTS, 1_000),
    arrays: (OP_COUNTS, 1_000),
    updates: (OP_COUNTS, 1_000),
    leaves: (OP_COUNTS, 1_000),
    shared_helpers: ((5, 10, 20), 10),
    constants: ((1, 10, 100), 100),
}

EAGER_OPS: dict[str, Callable[[Array], Array]] = {
    "reshape": jnp.ravel,
    "fill": jnp.zeros_like,
    "slice": lambda x: x[1:],
    "convert": lambda x: x.astype(np.int32),
    "add": lambda x: x + x,
    "exp": jnp.exp,
    "sin": jnp.sin,
    "transpose": jnp.transpose,
    "concatenate": lambda x: jnp.concatenate([x, x]),
    "sum": lambda x: x.sum(0),
    "argmax": lambda x: x.argmax(1),
    "cumsum": lambda x: x.cumsum(0),
    "sort": lambda x: x.sort(0),
    "matmul": lambda x: x.T @ x,
}


def kalman_step(covariance: Array, a: Array) -> Array:
    predicted = a @ covariance @ a.T + jnp.eye(len(a))
    factor = jax.scipy.linalg.cho_factor(predicted + jnp.eye(len(a)))
    return predicted - predicted @ jax.scipy.linalg.cho_solve(factor, predicted)


MATRIX_STEPS: dict[str, Callable[[Array, Array], Array]] = {
    "elementwise": lambda x, a: 0.5 * x.T + a * x.max(0) * 0.1 + a,
    "product": lambda x, a: a @ x + a,
    "solve": lambda x, a: jnp.linalg.solve(a + 2 * jnp.eye(len(a)), x + a),
    "kalman": kalman_step,
}


def describe(xla: float | None, ours: float, unit: str) -> str:
    if xla is None:
        return f"{'-':>10} /{ours:10.2f} {unit}{'':9}"
    return f"{xla:10.2f} /{ours:10.2f} {unit} {xla / ours:7.2f}x"


def growth(points: list[tuple[int, float]]) -> str:
    """Of the last point, each being a size and a time."""
    if len(points) < 2:
        return ""
    (size, seconds), (next_size, next_seconds) = points[-2:]
    return f"  growth {math.log(next_seconds / seconds, next_size / size):5.2f}"


def show_compile_times(devices: Devices, build: Callable[[int], Program], max_size: int) -> None:
    print(f"\n{build.__name__}: {build.__doc__}")
    sizes, largest_for_xla = PROGRAMS[build]
    points = []
    for size in (size for size in sizes if size <= max_size):
        program = build(size)
        ours, xla_ms = time_on(devices[0], *program, budget_seconds=0), None
        if size <= largest_for_xla:
            xla = time_on(devices[1], *program, budget_seconds=0)
            check_outputs(ours.outputs, xla.outputs, rtol=None)
            xla_ms = xla.compile_seconds * 1e3
        points.append((size, ours.compile_seconds))
        times = describe(xla_ms, ours.compile_seconds * 1e3, "ms")
        print(f"{size:12,}{times}{growth(points)}", flush=True)


def show_eager_compile_times(devices: Devices) -> None:
    print("\neager: Compiling one op, for the first time and then for a new length.")
    for name, op in EAGER_OPS.items():
        first, *later = (
            [timing.compile_seconds * 1e3 for timing in time_on_both(devices, op, [x], 0)][::-1]
            for x in (uniform(length, 5) for length in (997, 1201, 1543, 1777))
        )
        new_length = map(statistics.median, zip(*later, strict=True))
        print(f"{name:12}{describe(*first, 'ms')}{describe(*new_length, 'ms')}", flush=True)


def show_matrix_run_times(devices: Devices, name: str, step: Callable) -> None:
    def run(matrices: Array) -> Array:
        return lax.scan(lambda x, a: (step(x, a), None), jnp.eye(len(matrices[0])), matrices)[0]

    print(f"\nmatrices: One {name} step of a scan, by the side of the matrix.")
    points = []
    for n in (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 17, 24, 32):
        steps = 20_000 // n  # enough to hide the cost of the call
        ours, xla = time_on_both(devices, run, [uniform(steps, n, n) / n], 0.02)
        points.append((n, ours.run_seconds))
        step_ns = (timing.run_seconds / steps * 1e9 for timing in (xla, ours))
        print(f"{n:12}{describe(*step_ns, 'ns')}{growth(points)}", flush=True)


def main() -> None:
    parts = [*(build.__name__ for build in PROGRAMS), "eager", "matrices"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--max-ops", type=int, default=max(OP_COUNTS), help="skip larger programs")
    args = parser.parse_args()
    if unknown := set(args.only) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    devices = both_devices()
    time_on_both(devices, lambda x: x * 3 + 1, [uniform(5)], 0)  # start both compilers
    print(f"{'XLA':>22} /{'Pronghorn':>10}")
    if "eager" in args.only:  # first, while no kernel has been compiled
        show_eager_compile_times(devices)
    for build in PROGRAMS:
        if build.__name__ in args.only:
            show_compile_times(devices, build, args.max_ops)
    if "matrices" in args.only:
        for name, step in MATRIX_STEPS.items():
            show_matrix_run_times(devices, name, step)


if __name__ == "__main__":
    main()
