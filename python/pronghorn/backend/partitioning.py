"""Answers the compiler's questions for `custom_partitioning` and `inspect_array_sharding`.

`src/sharding/embedder.h` states the protocol.
"""

import ctypes
import traceback
import weakref
from collections.abc import Callable
from typing import Any

import jax
from jax._src.custom_partitioning import _custom_partitioning_partition
from jaxlib import _jax, xla_client
from jaxlib.xla_client import HloSharding, Shape, encode_inspect_sharding_callback

from pronghorn import _bridge

_Answer = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t)
_STABLEHLO_VERSION = "1.13.0"

# A program keeps its own callbacks alive.
_inspectors: weakref.WeakValueDictionary[bytes, Callable[..., Any]] = weakref.WeakValueDictionary()


def connect() -> None:
    _bridge.register_untyped_target("pronghorn.partition", jax.ffi.pycapsule(_respond))


def _encode_and_remember(callback: Callable[..., Any]) -> bytes:
    key: bytes = encode_inspect_sharding_callback(callback)
    _inspectors[key] = callback
    return key


PATCHES = [(xla_client, "encode_inspect_sharding_callback", _encode_and_remember)]


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, _Answer, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _respond(question: bytes, answer: Callable[..., None], state: int) -> None:
    try:
        parts = [b"", *_answers(*question.decode().splitlines())]
    except Exception:
        parts = [traceback.format_exc().encode(errors="backslashreplace")]
    for part in parts:
        answer(state, part, len(part))


def _answers(target: str, config: str, operand_count: str, *arrays: str) -> list[bytes]:
    key, count = bytes.fromhex(config), int(operand_count)
    types, texts = zip(*(array.split(" ", 1) for array in arrays), strict=True)
    shardings = [HloSharding.from_string(text) for text in texts]
    if target == "InspectSharding":
        _inspectors[key](shardings[0])
        return []

    shapes = [Shape(text.replace("bool", "pred")) for text in types]
    result, result_sharding = shapes[count], shardings[count]
    if is_tuple := len(shapes) > count + 1:
        result = Shape.tuple_shape(shapes[count:])
        result_sharding = HloSharding.tuple_sharding(result, shardings[count:])
    module, wanted, given = _custom_partitioning_partition(
        shapes[:count], shardings[:count], result, result_sharding, key
    )
    program = _jax.mlir.serialize_portable_artifact(module, _STABLEHLO_VERSION, True)
    results = given.tuple_elements() if is_tuple else [given]
    return [program, *(repr(sharding).encode() for sharding in (*wanted, *results))]
