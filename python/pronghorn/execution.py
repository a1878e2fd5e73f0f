"""Runs a StableHLO program through JAX's client, which brings LAPACK and Ctrl-C with it."""

import time
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax._src import compiler
from jaxlib.cpu import _lapack

from pronghorn.errors import Error
from pronghorn.programs import Program


@dataclass
class Outcome:
    outputs: list[np.ndarray[Any, Any]]
    compile_seconds: float
    run_seconds: float


def execute(program: Program, inputs: list[np.ndarray[Any, Any]]) -> Outcome:
    device = jax.devices("cpu")[0]
    if "pronghorn" not in device.client.platform_version:
        raise Error("JAX is not using Pronghorn; `pronghorn info` may say why")
    if b"lapack_" in program.stablehlo:  # JAX does this as it lowers, and it takes a while
        _lapack.initialize()
    if b"xla_ffi_python_cpu_callback" in program.stablehlo:
        raise Error("it needs a Python callback (xla_ffi_python_cpu_callback), which no file holds")
    options = compiler.get_compile_options(num_replicas=1, num_partitions=1)
    try:
        # The program fixes every type, and without this JAX would narrow the 64-bit ones.
        with jax.enable_x64(True):
            arguments = jax.device_put(inputs, device)
            start = time.perf_counter()
            code = program.stablehlo.removeprefix(b"\xef\xbb\xbf")
            executable = device.client.compile_and_load(code, [device], options)
            compiled = time.perf_counter()
            results = executable.execute_sharded(arguments).disassemble_into_single_device_arrays()
            outputs = [np.asarray(shards[0]) for shards in results]
    except jax.errors.JaxRuntimeError as error:
        raise Error(str(error)) from None
    return Outcome(outputs, compiled - start, time.perf_counter() - compiled)
