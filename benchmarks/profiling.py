#!/usr/bin/env python3
"""Measure how much `pronghorn profile` slows programs down, small loops above all.

Each program is timed in fresh processes, with and without the profiler in turn, and the best of
each kind is kept.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable

ROUNDS = 3
# Long enough to hold many samples, so that the best timing cannot be one that escaped them.
BATCH_SECONDS = 0.05
BATCHES = 5


def programs() -> dict[str, Callable[[], object]]:
    import jax
    import jax.numpy as jnp
    import numpy as np

    def loop(step: Callable, shape: tuple[int, ...], trips: int) -> Callable[[], object]:
        function = jax.jit(lambda x: jax.lax.fori_loop(0, trips, lambda _, x: step(x), x))
        start = jnp.full(shape, 0.5)
        return lambda: function(start)

    matrix = np.random.default_rng(0).standard_normal((64, 64), np.float32) / 8
    large, small = jnp.ones((512, 512)), jnp.ones(4)
    layer, double = jax.jit(lambda x: jax.nn.softmax(x @ x)), jax.jit(lambda x: 2 * x)
    return {
        "scalar loop": loop(lambda x: 3.9 * x * (1 - x), (), 1_000_000),
        "loop on 8 values": loop(lambda x: jnp.sin(x) + 0.1 * x[::-1], (8,), 200_000),
        "loop of short kernels": loop(lambda x: jnp.tanh(matrix @ x) - x.mean(), (64,), 10_000),
        "matmul and softmax": lambda: layer(large),
        "trivial calls": lambda: double(small),
    }


def time_here() -> None:
    def batch(program: Callable[[], object]) -> float:
        calls, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < BATCH_SECONDS:
            program()
            calls += 1
        return elapsed / calls

    best = {name: min(batch(run) for _ in range(BATCHES)) for name, run in programs().items()}
    print(json.dumps(best))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    if parser.parse_args().here:
        return time_here()

    def measure(*prefix: str) -> dict[str, float]:
        output = subprocess.check_output([sys.executable, *prefix, __file__, "--here"], text=True)
        return json.loads(output.splitlines()[0])

    profiler = ("-m", "pronghorn", "profile", "-o", "/dev/null")
    rounds = [(measure(), measure(*profiler)) for _ in range(ROUNDS)]
    print(f"{'':24}{'alone':>13}{'profiled':>13}{'cost':>8}")
    for name in rounds[0][0]:
        alone, profiled = (min(pair[kind][name] for pair in rounds) for kind in (0, 1))
        cost = profiled / alone - 1
        print(f"{name:24}{alone * 1e6:10.1f} µs{profiled * 1e6:10.1f} µs{cost:8.1%}")


if __name__ == "__main__":
    main()
