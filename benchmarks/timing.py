"""Compile and time one function on Pronghorn and on XLA:CPU, and check that the two agree."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from compare import check_outputs

LEAST_CALLS = 3


@dataclass
class Timing:
    compile_seconds: float
    run_seconds: float
    outputs: list[np.ndarray]


def best_seconds(job: Callable[[], object], budget_seconds: float) -> float:
    """The shortest of as many calls as fit the budget, or of a few if they are slow."""
    best, calls, deadline = np.inf, 0, time.perf_counter() + budget_seconds
    while calls < LEAST_CALLS or time.perf_counter() < deadline:
        start = time.perf_counter()
        jax.block_until_ready(job())
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best


def time_on(
    device: jax.Device, function: Callable, arguments: Sequence[Any], budget_seconds: float
) -> Timing:
    """Compile time leaves out JAX's tracing and lowering, which both backends share."""
    arguments = jax.block_until_ready(jax.device_put(arguments, device))
    with jax.default_device(device):
        lowered = jax.jit(function).lower(*arguments)
    start = time.perf_counter()
    compiled = lowered.compile()
    compile_seconds = time.perf_counter() - start
    outputs = [np.asarray(leaf) for leaf in jax.tree.leaves(compiled(*arguments))]
    run_seconds = best_seconds(lambda: compiled(*arguments), budget_seconds)
    return Timing(compile_seconds, run_seconds, outputs)


def time_on_both(
    devices: tuple[jax.Device, jax.Device],
    function: Callable,
    arguments: Sequence[Any],
    budget_seconds: float,
) -> tuple[Timing, Timing]:
    """Pronghorn's timing and XLA's. Raises RuntimeError if their results differ."""
    ours, xla = (time_on(device, function, arguments, budget_seconds) for device in devices)
    check_outputs(ours.outputs, xla.outputs, rtol=None)
    return ours, xla
