#!/usr/bin/env python3
"""Time the slowdowns that users have reported against XLA:CPU, on JAX's default backend.

Each case checks its result and gives a ratio, which must stay under the case's limit.

    python reported.py [CASE...]
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

F32 = np.float32


def best_time(fn: Callable, *args: Any) -> float:
    """The shortest of several timed calls, after one to warm up."""
    jax.block_until_ready(fn(*args))
    times: list[float] = []
    while len(times) < 7 and sum(times) <= 2:
        start = time.perf_counter()
        jax.block_until_ready(fn(*args))
        times.append(time.perf_counter() - start)
    return min(times)


def separate_scalars() -> float:
    """A scan's gradient with 24 separate scalars, over the same with one vector."""
    k, rng = 24, np.random.default_rng(1)
    decay = rng.uniform(0.2, 0.8, k).astype(F32)
    drive = rng.uniform(0.0, 1.0, 3000).astype(F32)

    def scalars(decay: Array, drive: Array) -> Array:
        def step(c: list[Array], u: Array) -> tuple[list[Array], None]:
            return [c[i] * decay[i] + 0.125 * c[i - 1] + u for i in range(k)], None

        return sum(lax.scan(step, [F32(0)] * k, drive)[0])

    def vector(decay: Array, drive: Array) -> Array:
        def step(c: Array, u: Array) -> tuple[Array, None]:
            return c * decay + 0.125 * jnp.roll(c, 1) + u, None

        return lax.scan(step, jnp.zeros(k, F32), drive)[0].sum()

    state, jacobian = np.zeros(k), np.zeros((k, k))
    for u in drive:
        jacobian = decay[:, None] * jacobian + 0.125 * np.roll(jacobian, 1, 0) + np.diag(state)
        state = state * decay + 0.125 * np.roll(state, 1) + u

    args, times = jax.device_put((decay, drive)), []
    for fn in (scalars, vector):
        grad = jax.jit(jax.grad(fn))
        np.testing.assert_allclose(grad(*args), jacobian.sum(0), rtol=1e-3)
        times.append(best_time(grad, *args))
    return times[0] / times[1]


def read_then_update() -> float:
    """A loop that reads one element and overwrites a few, at 10x the length over 1x."""

    @jax.jit
    def sweep(buffer: Array) -> tuple[Array, Array]:
        def step(b: Array, i: Array) -> tuple[Array, Array]:
            ahead = lax.dynamic_slice(b, (i + 2,), (3,))
            return lax.dynamic_update_slice(b, ahead + 1, (i,)), b[i]

        return lax.scan(step, buffer, jnp.arange(buffer.size - 5))

    times = []
    for n in (8_000, 80_000):
        start = np.random.default_rng(n).integers(0, 1000, n, dtype=np.int32)
        buffer, emitted = start.copy(), []
        for i in range(n - 5):
            emitted.append(buffer[i])
            buffer[i : i + 3] = buffer[i + 2 : i + 5] + 1
        got = sweep(start)
        np.testing.assert_array_equal(got[0], buffer)
        np.testing.assert_array_equal(got[1], emitted)
        times.append(best_time(sweep, jnp.asarray(start)))
    return times[1] / times[0]


def sort() -> float:
    """Sorting half a million floats, over NumPy's time."""
    x = np.random.default_rng(3).normal(size=500_000).astype(F32)
    compiled = jax.jit(jnp.sort)
    np.testing.assert_array_equal(compiled(x), np.sort(x))
    return best_time(compiled, jnp.asarray(x)) / best_time(np.sort, x)


def foldable_constant() -> float:
    """The first call of a scatter by a captured table, foldable over not foldable."""
    n = 600_000

    def first_call(foldable: bool, seed: int) -> float:
        table = np.random.default_rng(seed).integers(0, n, n, dtype=np.int32)

        def share(weight: Array) -> Array:
            votes = F32(1) if foldable else weight
            return weight / (1 + jnp.zeros(n, F32).at[table].add(votes))

        weight = jnp.ones(n, F32).block_until_ready()
        start = time.perf_counter()
        got = jax.jit(share)(weight).block_until_ready()
        elapsed = time.perf_counter() - start
        np.testing.assert_allclose(got, 1 / (1 + np.bincount(table, minlength=n)), rtol=1e-6)
        return elapsed

    unfoldable = min(first_call(False, seed) for seed in (0, 1))
    return min(first_call(True, seed) for seed in (2, 3)) / unfoldable


def cpu_demand() -> float:
    """Seconds that this process has run or waited for a core, so a busy machine hides nothing."""
    tasks = Path("/proc/self/task").glob("*/schedstat")
    return sum(int(field) for task in tasks for field in task.read_text().split()[:2]) / 1e9


def cores_used_by_matmul() -> float:
    host = np.random.default_rng(10).random((900, 900), dtype=F32)
    x, square = jnp.asarray(host), jax.jit(lambda x: x @ x)
    np.testing.assert_allclose(square(x), host.astype(float) @ host, rtol=1e-4)
    samples = []
    for _ in range(5):
        before, start = cpu_demand(), time.perf_counter()
        while time.perf_counter() - start < 0.3:
            square(x).block_until_ready()
        samples.append((cpu_demand() - before) / (time.perf_counter() - start))
    return statistics.median(samples)


def one_thread() -> float:
    """Cores that a large matrix product uses under OMP_NUM_THREADS=1."""
    os.environ["OMP_NUM_THREADS"] = "1"  # this process has already read it; the next has not
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(cores_used_by_matmul).result()


LIMITS = {
    separate_scalars: 15,
    read_then_update: 25,
    sort: 6,
    foldable_constant: 4,
    one_thread: 1.3,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", help="names of cases (default: all)")
    only = parser.parse_args().only
    if unknown := set(only) - {case.__name__ for case in LIMITS}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    on_pronghorn = "pronghorn" in jax.devices()[0].client.platform_version
    if on_pronghorn != (os.environ.get("PRONGHORN") != "off"):
        sys.exit("JAX is running on the wrong backend")
    too_slow = False
    for case, limit in LIMITS.items():
        if not only or case.__name__ in only:
            ratio = case()
            too_slow |= ratio > limit
            print(f"{case.__name__:18}{ratio:8.2f} (limit {limit:3})  {case.__doc__}", flush=True)
    return int(too_slow)


if __name__ == "__main__":
    sys.exit(main())
