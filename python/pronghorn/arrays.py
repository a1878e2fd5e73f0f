"""The arrays that a program takes and gives."""

import math
import re
from dataclasses import dataclass
from typing import Any


@dataclass
class Array:
    dtype: str  # as the compiler names it: "f32", "s8", "bool"
    shape: list[int]
    bytes: int
    name: str | None = None
    may_overwrite: int | None = None  # the input that was donated to this output

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def numpy_name(self) -> str:
        """As in "float32", "bfloat16" and "float8_e4m3fn"."""
        kinds = {"s": "int", "u": "uint", "f": "float", "bf": "bfloat", "c": "complex"}
        if match := re.fullmatch(r"([a-z]+)(\d+)(e.*)?", self.dtype):
            kind, bits, variant = match.groups()
            return kinds[kind] + bits + (f"_{variant}" if variant else "")
        return self.dtype

    def __str__(self) -> str:
        return type_text(self.numpy_name, self.shape)


def type_text(dtype: object, shape: Any) -> str:
    return f"{dtype}[{','.join(map(str, shape))}]"


def read_arrays(signature: dict[str, Any]) -> tuple[list[Array], list[Array]]:
    """The inputs and the outputs in the plugin's description of a program."""
    inputs, outputs = signature["inputs"], signature["outputs"]
    return [Array(**array) for array in inputs], [Array(**array) for array in outputs]
