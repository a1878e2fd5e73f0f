#!/usr/bin/env python3
"""Measure this machine's memory bandwidth and FMA peak, and large kernels as a share of them.

A limit is the best rate that any of several probes reaches, so it is a lower bound on the truth.
A kernel's limit is the longer of two times: to move its arguments and results through memory once,
and to do its multiply-adds. The kernels furthest from their limits come first.

    python limits.py [KERNEL...]
"""

import argparse
import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from backends import both_devices
from jax import Array, lax
from timing import best_seconds, time_on, time_on_both

BUDGET_SECONDS = 0.1
LARGE = (4096, 8192)  # 128 MB of float32, to outgrow the last cache
SQUARE = (2048, 2048)


@dataclass
class Limits:
    bytes_per_second: float
    flops_per_second: float  # in float32

    def least_seconds(self, bytes_moved: float, flops: float) -> float:
        return max(bytes_moved / self.bytes_per_second, flops / self.flops_per_second)

    def __str__(self) -> str:
        bandwidth, peak = self.bytes_per_second / 1e9, self.flops_per_second / 1e9
        return f"memory {bandwidth:.1f} GB/s, float32 FMA peak {peak:.0f} GFLOP/s"


@functools.cache
def uniform(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).random(shape, np.float32)


def memory_bandwidth(devices: tuple[jax.Device, ...], working_set_bytes: int) -> float:
    """The best of reading and copying with NumPy on every core, and of each backend's reads."""
    cores = len(os.sched_getaffinity(0))
    source = uniform(working_set_bytes // (4 * LARGE[1]), LARGE[1])
    sources, targets = (np.array_split(x, cores) for x in (source, np.ones_like(source)))
    with ThreadPoolExecutor(cores) as pool:
        read = best_seconds(lambda: list(pool.map(np.max, sources)), BUDGET_SECONDS)
        copy = best_seconds(lambda: list(pool.map(np.copyto, targets, sources)), BUDGET_SECONDS)
    reads = [
        time_on(device, probe, [source], BUDGET_SECONDS).run_seconds
        for probe in (jnp.sum, lambda x: x @ x[0])
        for device in devices
    ]
    return source.nbytes / min(read, copy / 2, *reads)


def fma_peak(devices: tuple[jax.Device, ...]) -> float:
    """The best of each backend's matmul, and of chains of FMAs that never leave the registers."""
    length = 64

    def chains(x: Array, count: int) -> Array:
        values = [x + start for start in range(count)]
        for _ in range(length):
            values = [value * x + x for value in values]
        return sum(values)

    x, square = uniform(1 << 18), uniform(*SQUARE)
    probes = [(functools.partial(chains, count=n), x, 2 * n * length * x.size) for n in (4, 8, 12)]
    probes.append((lambda a: a @ a, square, 2 * len(square) ** 3))
    return max(
        flops / time_on(device, probe, [argument], BUDGET_SECONDS).run_seconds
        for probe, argument, flops in probes
        for device in devices
    )


def measure_limits(devices: tuple[jax.Device, ...], working_set_bytes: int) -> Limits:
    """The last cache keeps part of any working set, so bandwidth depends on the set's size."""
    return Limits(memory_bandwidth(devices, working_set_bytes), fma_peak(devices))


def convolve(images: Array, kernel: Array) -> Array:
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, kernel, (1, 1), "SAME", dimension_numbers=layouts)


def stencil(x: Array) -> Array:
    return x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4 * x[1:-1, 1:-1]


# A function, its arguments' shapes, and the flops of its products.
KERNELS: dict[str, tuple[Callable, list[tuple[int, ...]], int]] = {
    "scale": (lambda x: 2 * x + 1, [LARGE], 0),
    "exp": (jnp.exp, [LARGE], 0),
    "gelu": (jax.nn.gelu, [LARGE], 0),
    "sum_rows": (lambda x: x.sum(1), [LARGE], 0),
    "sum_columns": (lambda x: x.sum(0), [LARGE], 0),
    "argmax_rows": (lambda x: x.argmax(1), [LARGE], 0),
    "softmax": (jax.nn.softmax, [LARGE], 0),
    "standardize": (jax.nn.standardize, [LARGE], 0),
    "cumsum_rows": (lambda x: x.cumsum(1), [LARGE], 0),
    "transpose": (jnp.transpose, [LARGE], 0),
    "stencil": (stencil, [LARGE], 0),
    "matrix_vector": (jnp.matmul, [LARGE, LARGE[1:]], 2 * LARGE[0] * LARGE[1]),
    "vector_matrix": (jnp.matmul, [LARGE[:1], LARGE], 2 * LARGE[0] * LARGE[1]),
    "matmul": (jnp.matmul, [SQUARE] * 2, 2 * SQUARE[0] ** 3),
    "dense_gelu": (
        lambda x, w, bias: jax.nn.gelu(x @ w + bias),
        [(1024, 768), (768, 3072), (3072,)],
        2 * 1024 * 768 * 3072,
    ),
    "attention": (jax.nn.dot_product_attention, [(2, 1024, 8, 64)] * 3, 4 * 2 * 8 * 1024**2 * 64),
    "convolution": (convolve, [(8, 56, 56, 64), (3, 3, 64, 64)], 2 * 8 * 56**2 * 3**2 * 64**2),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", default=list(KERNELS), help=", ".join(KERNELS))
    only = parser.parse_args().only
    if unknown := set(only) - set(KERNELS):
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")

    devices = both_devices()
    limits = measure_limits(devices, uniform(*LARGE).nbytes)
    print(f"{limits}\n\n{'':16}{'limit':>11}{'XLA':>17}{'Pronghorn':>17}", flush=True)
    rows = []
    for name in only:
        function, shapes, flops = KERNELS[name]
        arguments = [uniform(*shape) for shape in shapes]
        ours, xla = time_on_both(devices, function, arguments, BUDGET_SECONDS)
        least = limits.least_seconds(sum(x.nbytes for x in arguments + ours.outputs), flops)
        shares = (f"{t.run_seconds * 1e3:9.2f} ms{least / t.run_seconds:5.0%}" for t in (xla, ours))
        rows.append((least / ours.run_seconds, f"{name:16}{least * 1e3:8.2f} ms{''.join(shares)}"))
    for _, row in sorted(rows):
        print(row)


if __name__ == "__main__":
    main()
