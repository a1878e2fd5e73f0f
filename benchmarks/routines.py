#!/usr/bin/env python3
"""Time single matmuls, convolutions, sorts and FFTs on Pronghorn and on XLA:CPU.

Ratios are XLA's time over Pronghorn's; the best call counts.

    python routines.py [WORDS ...]    # only the cases whose names have one of these
"""

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from backends import both_devices
from jax import lax

# A name, a function, and its arguments' type and shapes.
Case = tuple[str, Callable, str, list[tuple[int, ...]]]


def matmuls() -> Iterator[Case]:
    for formula, dtype, extents in [
        ("mk,kn->mn", "float32", {"m": 1536, "k": 1536, "n": 1536}),
        ("mk,kn->mn", "float64", {"m": 777, "k": 901, "n": 1013}),
        ("mk,kn->mn", "bfloat16", {"m": 512, "k": 768, "n": 3072}),
        ("mk,kn->mn", "float32", {"m": 8, "k": 3072, "n": 4096}),
        ("mk,kn->mn", "float32", {"m": 32, "k": 3072, "n": 4096}),
        ("mk,kn->mn", "bfloat16", {"m": 8, "k": 3072, "n": 4096}),
        ("mk,nk->mn", "float32", {"m": 4, "k": 768, "n": 16384}),
        ("mk,nk->mn", "float32", {"m": 24, "k": 768, "n": 16384}),
        ("mk,kn->mn", "float32", {"m": 100_000, "k": 50, "n": 20}),
        ("mk,kn->mn", "float32", {"m": 20_000, "k": 300, "n": 3}),
        ("mk,nk->mn", "float32", {"m": 2000, "k": 12, "n": 2000}),
        ("km,kn->mn", "float64", {"m": 40, "k": 50_000, "n": 40}),
        ("km,kn->mn", "float32", {"m": 768, "k": 2048, "n": 768}),
        ("mk,kn->mn", "float32", {"m": 100, "k": 100, "n": 100}),
        ("bmk,bkn->bmn", "float32", {"b": 500, "m": 20, "k": 20, "n": 20}),
        ("bmhk,bnhk->bhmn", "float32", {"b": 4, "h": 12, "m": 197, "k": 64, "n": 197}),
        ("bhmk,bkhn->bmhn", "float32", {"b": 4, "h": 12, "m": 197, "k": 197, "n": 64}),
    ]:
        shapes = [tuple(map(extents.get, axes)) for axes in formula.split("->")[0].split(",")]
        yield f"matmul {formula}", functools.partial(jnp.einsum, formula), dtype, shapes


def convolutions() -> Iterator[Case]:
    for layout, image, kernel, stride in [
        ("NHWC", (4, 224, 224, 3), (7, 7, 3, 64), 2),
        ("NHWC", (4, 56, 56, 64), (3, 3, 64, 64), 1),
        ("NHWC", (4, 28, 28, 128), (3, 3, 128, 128), 2),
        ("NHWC", (1, 7, 7, 512), (3, 3, 512, 512), 1),
        ("NHWC", (64, 28, 28, 1), (5, 5, 1, 20), 1),
        ("NCHW", (4, 96, 30, 30), (96, 96, 3, 3), 1),
        ("NCHW", (1, 1, 512, 512), (1, 1, 9, 9), 1),
        ("NWC", (8, 2000, 48), (9, 48, 48), 1),
    ]:
        kernel_layout = "OIHW" if layout == "NCHW" else layout[1:-1] + "IO"
        convolve = functools.partial(
            lax.conv_general_dilated,
            window_strides=(stride,) * (len(image) - 2),
            padding="SAME",
            dimension_numbers=(layout, kernel_layout, layout),
        )
        gradients = jax.grad(lambda x, w, f=convolve: jnp.sum(f(x, w) ** 2), (0, 1))
        yield f"conv {layout} /{stride}", convolve, "float32", [image, kernel]
        yield f"conv gradients {layout} /{stride}", gradients, "float32", [image, kernel]


def sorts() -> Iterator[Case]:
    for dtype, shape in [
        ("float32", (300_000,)),
        ("float64", (500, 200)),
        ("float32", (30_000, 5)),
    ]:
        yield "sort", jnp.sort, dtype, [shape]
        yield "argsort", jnp.argsort, dtype, [shape]
    yield "sort axis 0", functools.partial(jnp.sort, axis=0), "float32", [(1000, 100)]
    for k, shape in [(40, (8, 50_257)), (2, (20_000, 8)), (1000, (1_000_000,))]:
        yield f"sort top {k}", functools.partial(lax.top_k, k=k), "float32", [shape]


def ffts() -> Iterator[Case]:
    for name, dtype, shape in [
        ("fft", "complex64", (1 << 18,)),
        ("fft", "complex128", (100_003,)),
        ("fft", "complex64", (200, 509)),
        ("fft", "complex64", (20_000, 12)),
        ("rfft", "float32", (3000, 400)),
        ("rfft", "float64", (44_100,)),
        ("rfft", "float32", (300, 1001)),
        ("irfft", "complex64", (64, 4097)),
        ("fft2", "complex64", (480, 640)),
        ("rfftn", "float64", (96, 96, 96)),
    ]:
        yield f"fft {name}", getattr(jnp.fft, name), dtype, [shape]


def best_seconds(function: Callable, arguments: list) -> float:
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < 0.05:
        start = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", default=[""])
    words = parser.parse_args().words
    jax.config.update("jax_enable_x64", True)
    devices = both_devices()
    rng = np.random.default_rng(0)
    print(f"{'':76}{'ours, us':>10}{'XLA, us':>10}{'ratio':>7}")
    for family in (matmuls, convolutions, sorts, ffts):
        ratios = []
        for name, function, dtype, shapes in family():
            title = f"{name} {dtype} {' '.join('x'.join(map(str, shape)) for shape in shapes)}"
            if not any(word in title for word in words):
                continue
            arguments = [rng.standard_normal(shape).astype(dtype) for shape in shapes]
            ours, xla = (
                best_seconds(jax.jit(function), jax.device_put(arguments, device))
                for device in devices
            )
            ratios.append(xla / ours)
            print(f"{title:76}{1e6 * ours:10.0f}{1e6 * xla:10.0f}{xla / ours:7.2f}", flush=True)
        if ratios:
            print(f"{'geometric mean':96}{statistics.geometric_mean(ratios):7.2f}\n")


if __name__ == "__main__":
    main()
