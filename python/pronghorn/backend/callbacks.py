"""Calls JAX's Python callbacks with the arrays of a running program."""

import functools
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeAlias

import ml_dtypes
import numpy as np
from jax._src.mesh import empty_abstract_mesh, empty_concrete_mesh, use_abstract_mesh
from jax._src.sharding_impls import _internal_use_concrete_mesh as use_concrete_mesh
from jaxlib import _jax

# An array as the bridge describes it: the FFI's number for its type, its shape, and its memory.
_Array: TypeAlias = tuple[int, tuple[int, ...], memoryview]
_Callback: TypeAlias = Callable[..., Any]
_Trampoline: TypeAlias = Callable[[_Callback, Sequence[_Array], Sequence[_Array]], bytes | None]

_TOKEN = 17
_DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(scalar)
    for number, scalar in {
        1: np.bool_,
        2: np.int8,
        3: np.int16,
        4: np.int32,
        5: np.int64,
        6: np.uint8,
        7: np.uint16,
        8: np.uint32,
        9: np.uint64,
        10: np.float16,
        11: np.float32,
        12: np.float64,
        15: np.complex64,
        16: ml_dtypes.bfloat16,
        18: np.complex128,
        19: ml_dtypes.float8_e5m2,
        20: ml_dtypes.float8_e4m3fn,
        21: ml_dtypes.int4,
        22: ml_dtypes.uint4,
        23: ml_dtypes.float8_e4m3b11fnuz,
        24: ml_dtypes.float8_e5m2fnuz,
        25: ml_dtypes.float8_e4m3fnuz,
        26: ml_dtypes.int2,
        27: ml_dtypes.uint2,
        28: ml_dtypes.float8_e4m3,
        29: ml_dtypes.float8_e3m4,
        32: ml_dtypes.float4_e2m1fn,
        33: ml_dtypes.float8_e8m0fnu,
    }.items()
}
# The bits that an element of under a byte uses. Programs count on the others being zero.
_NARROW_MASKS = {21: 0xF, 22: 0xF, 26: 0x3, 27: 0x3, 32: 0xF}


def _reporting_failure(call: _Trampoline) -> _Trampoline:
    """Return what went wrong, but raise the likes of KeyboardInterrupt, which stop the program."""

    @functools.wraps(call)
    def trampoline(
        callback: _Callback, operands: Sequence[_Array], results: Sequence[_Array]
    ) -> bytes | None:
        try:
            # Its arrays are on one device, whatever mesh this thread has set. `jax.set_mesh` would
            # say so, but refuses inside an eager `shard_map`.
            with use_abstract_mesh(empty_abstract_mesh), use_concrete_mesh(empty_concrete_mesh):
                call(callback, operands, results)
            for number, _, memory in results:
                if number in _NARROW_MASKS:
                    np.frombuffer(memory, np.uint8)[...] &= _NARROW_MASKS[number]
        except BaseException as error:
            on_main_thread = threading.current_thread() is threading.main_thread()
            if on_main_thread and not isinstance(error, Exception):
                raise
            report = "".join(traceback.format_exception(error)).rstrip()
            return f"Error calling callback: {report}".encode(errors="backslashreplace")
        return None

    return trampoline


@_reporting_failure
def call_with_values(
    callback: _Callback, operands: Sequence[_Array], results: Sequence[_Array]
) -> None:
    """For pure, io and debug callbacks. They get read-only copies, which they may keep."""
    values = [
        None if number == _TOKEN else np.ndarray(shape, _DTYPES[number], memory.tobytes())
        for number, shape, memory in operands
    ]
    for (number, shape, memory), value in zip(results, callback(*values), strict=True):
        if number != _TOKEN:
            np.ndarray(shape, _DTYPES[number], memory)[...] = value


@_reporting_failure
def call_with_buffers(
    callback: _Callback, operands: Sequence[_Array], results: Sequence[_Array]
) -> None:
    """For `buffer_callback`, which works on the program's own memory."""
    inputs = [Buffer(array, writeable=False) for array in operands]
    outputs = [Buffer(array, writeable=True) for array in results]
    callback(ExecutionContext(), *inputs, *outputs)


class ExecutionContext:
    """Stands in for `jax.experimental.buffer_callback.ExecutionContext`."""

    stage = _jax.ffi.ExecutionStage.EXECUTE

    @property
    def stream(self) -> NoReturn:
        raise _jax.JaxRuntimeError("INVALID_ARGUMENT: XLA FFI GPU context is not available")


class Buffer:
    """Stands in for `jax.experimental.buffer_callback.Buffer`. Valid only during the callback."""

    def __init__(self, array: _Array, *, writeable: bool) -> None:
        number, self.shape, memory = array
        self.dtype = _DTYPES[number]
        self.ndim = len(self.shape)
        self.writeable = writeable
        self._view = np.ndarray(self.shape, self.dtype, memory)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._view, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> object:
        return self._view.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._view.__dlpack_device__()
