#!/usr/bin/env python3
"""Time a call of a program that was compiled ahead of time, from C, beside jitted calls of it."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from backends import both_devices
from timing import time_on_both

import pronghorn

BUDGET_SECONDS = 0.2

WEIGHTS = [
    np.random.default_rng(0).standard_normal(shape, np.float32) / 8
    for shape in ((64, 128), (128, 10))
]
PROGRAMS: dict[str, tuple[Callable, tuple[int, ...]]] = {
    "add to 4 values": (lambda x: x + 1, (4,)),
    "64-128-10 network": (
        lambda x: jax.nn.softmax(jax.nn.relu(x @ WEIGHTS[0]) @ WEIGHTS[1]),
        (64,),
    ),
}


def seconds_from_c(function: Callable, argument: np.ndarray) -> list[float]:
    """Of the first call, which loads the program, and of a later one."""
    with tempfile.TemporaryDirectory() as folder:
        artifact = pronghorn.compile(function, argument, output=Path(folder, "program.so"))
        caller, source = Path(folder, "caller"), Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-O2", source, *artifact.link_flags, "-o", caller], check=True)
        return [float(word) for word in subprocess.check_output([caller]).split()]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    devices = both_devices()
    headings = ("first from C", "from C", "jitted", "on XLA:CPU")
    print(" " * 20 + "".join(f"{heading:>14}" for heading in headings))
    for name, (function, shape) in PROGRAMS.items():
        argument = np.ones(shape, np.float32)
        jitted = time_on_both(devices, function, [argument], BUDGET_SECONDS)
        times = [*seconds_from_c(function, argument), *(timing.run_seconds for timing in jitted)]
        print(f"{name:20}" + "".join(f"{seconds * 1e6:11.3f} µs" for seconds in times))


if __name__ == "__main__":
    main()
