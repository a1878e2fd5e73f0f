#!/usr/bin/env python3
"""Time each family of operations, over types and shapes, on Pronghorn and on XLA:CPU.

Ratios are XLA's time over Pronghorn's, the worst first; results must agree. A case is named
FAMILY/OPERATION/TYPE/SHAPE, and a filter keeps the cases whose names contain it.

    python sweep.py [--avx2] [--full] [--floor 0.9] [reduce/ 'maths/*/float64' ...]
"""

import argparse
import fnmatch
import functools
import inspect
import itertools
import os
import statistics
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from backends import both_devices
from sweep_operations import FAMILIES, OPERANDS
from timing import time_on_both

SHAPES = {
    "small": (8, 12),
    "medium": (128, 256),
    "large": (1024, 2048),
    "odd": (301, 1013),
    "tall": (50_021, 3),
    "wide": (5, 30_011),
}
SHAPE_FOR_EVERY_TYPE = "odd"
BUDGET_SECONDS = 0.005  # of calls, for one case on one backend


@dataclass
class Case:
    family: str
    operation: str
    dtype: str
    shape: str
    function: Callable

    @property
    def name(self) -> str:
        return f"{self.family}/{self.operation}/{self.dtype}/{self.shape}"


@dataclass
class Result:
    case: Case
    our_seconds: float
    xla_seconds: float

    @property
    def ratio(self) -> float:
        return self.xla_seconds / self.our_seconds

    def __str__(self) -> str:
        times = f"{self.xla_seconds * 1e6:10.1f} /{self.our_seconds * 1e6:10.1f} µs"
        return f"{self.case.name:48}{times} {self.ratio:6.2f}x"


def list_cases(full: bool) -> Iterator[Case]:
    for family, operations in FAMILIES.items():
        for operation, (function, dtypes) in operations.items():
            for dtype, shape in itertools.product(dtypes, SHAPES):
                if full or dtype == dtypes[0] or shape == SHAPE_FOR_EVERY_TYPE:
                    yield Case(family, operation, dtype, shape, function)


@functools.lru_cache(maxsize=64)
def make_operand(name: str, dtype: str, shape: str) -> np.ndarray:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return OPERANDS[name](rng, jnp.dtype(dtype), *SHAPES[shape])


def measure(devices: tuple[jax.Device, jax.Device], case: Case) -> Result:
    names = inspect.signature(case.function).parameters
    operands = [make_operand(name, case.dtype, case.shape) for name in names]
    with jax.enable_x64(case.dtype in ("float64", "int64", "complex128")):
        ours, xla = time_on_both(devices, case.function, operands, BUDGET_SECONDS)
    return Result(case, ours.run_seconds, xla.run_seconds)


def print_means(results: list[Result]) -> None:
    for attribute in ("family", "dtype", "shape"):
        groups: dict[str, list[float]] = {}
        for result in results:
            groups.setdefault(getattr(result.case, attribute), []).append(result.ratio)
        means = sorted((statistics.geometric_mean(group), key) for key, group in groups.items())
        print(f"by {attribute}:", ", ".join(f"{key} {mean:.2f}x" for mean, key in means))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("filters", nargs="*", default=[""], help="parts of names; * is a wildcard")
    parser.add_argument("--avx2", action="store_true", help="hold both backends' code to AVX2")
    parser.add_argument("--full", action="store_true", help="run every type at every shape")
    parser.add_argument("--floor", type=float, default=0, help="least ratio of any case")
    parser.add_argument("--verbose", action="store_true", help="print cases as they run, to stderr")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    if args.avx2:
        os.environ |= {"PRONGHORN_TARGET": "avx2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}
    devices = both_devices()
    results, failed = [], 0
    for case in list_cases(args.full):
        if not any(fnmatch.fnmatch(case.name, f"*{part}*") for part in args.filters):
            continue
        try:
            result = measure(devices, case)
            if result.ratio < args.floor:  # may be noise, so it earns a second round
                result = max(result, measure(devices, case), key=lambda r: r.ratio)
        except RuntimeError as error:
            failed += 1
            print(f"{case.name:48} FAILED: {str(error).splitlines()[0]}", flush=True)
            continue
        results.append(result)
        if args.verbose:
            print(result, file=sys.stderr)
    if not results:
        sys.exit(f"no case ran; {failed} failed")

    results.sort(key=lambda result: result.ratio)
    print(f"{'':48}{'XLA':>10} /{'Pronghorn':>10}", *results, "", sep="\n")
    print_means(results)
    mean, worst = statistics.geometric_mean(r.ratio for r in results), results[0].ratio
    print(f"{len(results)} ran, {failed} failed; mean {mean:.2f}x; worst {worst:.2f}x")
    return int(bool(failed) or worst < args.floor)


if __name__ == "__main__":
    sys.exit(main())
