"""Runs one StableHLO program on NumPy arrays, with JAX only if it calls jaxlib's handlers."""

import struct
import time

import numpy as np

from pronghorn import native
from pronghorn.arrays import read_arrays
from pronghorn.cli.array_files import Values, dtype_of
from pronghorn.errors import Error
from pronghorn.programs import Program


class Execution:
    def __init__(self, program: Program) -> None:
        if b"xla_ffi_python_cpu_callback" in program.stablehlo:
            raise Error("xla_ffi_python_cpu_callback needs a Python callback, which no file holds")
        if b"_ffi" in program.stablehlo:  # as in lapack_sgetrf_ffi
            _register_jaxlibs_handlers()
        start = time.perf_counter()
        signature = native.call("load_program", program.stablehlo).value
        self.compile_seconds = time.perf_counter() - start
        self.run_seconds = 0.0
        self.inputs, self.outputs = read_arrays(signature)

    def run(self, inputs: list[Values]) -> list[Values]:
        """The inputs must be dense, and of the program's types."""
        addresses = [value.ctypes.data for value in inputs]
        outputs = [np.empty(array.shape, dtype_of(array)) for array in self.outputs]
        for array, value in zip(self.outputs, outputs, strict=True):
            if array.may_overwrite is not None:
                _bytes_of(value)[:] = _bytes_of(inputs[array.may_overwrite])
                addresses[array.may_overwrite] = value.ctypes.data
        lists = (addresses, [value.ctypes.data for value in outputs])
        start = time.perf_counter()
        native.call("run_program", *(struct.pack(f"{len(each)}P", *each) for each in lists))
        self.run_seconds = time.perf_counter() - start
        return outputs


def _bytes_of(value: Values) -> Values:
    return value.reshape(-1).view(np.uint8)


def _register_jaxlibs_handlers() -> None:
    import jax
    from jaxlib.cpu import _lapack

    jax.devices("cpu")  # which hands jaxlib's handlers to the plugin
    _lapack.initialize()
