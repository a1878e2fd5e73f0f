#!/usr/bin/env python3
"""Time large matrix products beside XLA:CPU, NumPy's OpenBLAS and oneDNN.

Each library runs in a process of its own, since idle threads of one would slow the next. oneDNN is
Debian's libdnnl2, which has no float64.

    python matmul.py [--floor 0.95]
"""

import argparse
import ctypes
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

# The type, then m, n and k.
Case = tuple[str, int, int, int]
SIDES = [(1024, 1024, 1024), (2048, 2048, 2048), (1500, 700, 3001)]
CASES: list[Case] = [(dtype, *sides) for dtype in ("float32", "float64") for sides in SIDES]
BUDGET_SECONDS = 0.3
Job = Callable[[], object]


def with_jax(a: np.ndarray, b: np.ndarray) -> Job:
    import jax

    jax.config.update("jax_enable_x64", True)
    x, y = jax.device_put((a, b))
    return lambda: x @ y


def with_xla(a: np.ndarray, b: np.ndarray) -> Job:
    os.environ["PRONGHORN"] = "off"
    return with_jax(a, b)


def with_openblas(a: np.ndarray, b: np.ndarray) -> Job:
    out = a @ b
    return lambda: np.matmul(a, b, out=out)


def with_onednn(a: np.ndarray, b: np.ndarray) -> Job | None:
    if a.dtype != np.float32:
        return None
    sgemm = ctypes.CDLL("libdnnl.so.2").dnnl_sgemm
    m, k, n = map(ctypes.c_int64, (*a.shape, b.shape[1]))
    plain, one, zero = ctypes.c_char(b"N"), ctypes.c_float(1), ctypes.c_float(0)
    out = np.empty((m.value, n.value), a.dtype)
    return lambda: sgemm(plain, plain, m, n, k, one, a.ctypes, k, b.ctypes, n, zero, out.ctypes, n)


LIBRARIES = {
    "Pronghorn": with_jax,
    "XLA:CPU": with_xla,
    "OpenBLAS": with_openblas,
    "oneDNN": with_onednn,
}


def gigaflops(library: str) -> list[float]:
    from timing import best_seconds

    rates = []
    rng = np.random.default_rng(0)
    for dtype, m, n, k in CASES:
        job = LIBRARIES[library](rng.random((m, k), dtype), rng.random((k, n), dtype))
        rates.append(2e-9 * m * n * k / best_seconds(job, BUDGET_SECONDS) if job else 0)
    return rates


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--floor", type=float, default=0, help="least share of the best library")
    floor = parser.parse_args().floor
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        columns = list(pool.map(gigaflops, LIBRARIES))
    print(f"{'GFLOP/s':28}", *(f"{name:>10}" for name in LIBRARIES))
    shares = []
    for (dtype, m, n, k), (ours, *others) in zip(CASES, zip(*columns, strict=True), strict=True):
        shares.append(ours / max(others))
        rates = (f"{rate:10.0f}" if rate else f"{'':10}" for rate in (ours, *others))
        print(f"{f'{dtype} {m} x {n} x {k}':28}", *rates, f"{shares[-1]:6.2f}x")
    return int(min(shares) < floor)


if __name__ == "__main__":
    sys.exit(main())
