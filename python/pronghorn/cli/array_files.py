"""Arrays in NumPy's files, as `pronghorn run` reads and writes them."""

import io
import math
import tempfile
from pathlib import Path
from typing import IO, Any, TypeAlias

import ml_dtypes
import numpy as np

from pronghorn import units
from pronghorn.arrays import Array, type_text
from pronghorn.errors import Error, first_line

Values: TypeAlias = np.ndarray[Any, Any]


def dtype_of(array: Array) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, array.numpy_name, array.numpy_name))


def read(path: Path) -> list[tuple[str, Values]]:
    """Each array, with what to call it in an error."""
    with path.open("rb") as file:
        if not file.peek().startswith((b"\x93NUMPY", b"PK")):
            raise Error(f"{path} is not a .npy or .npz file")
        try:
            loaded = np.load(file)
            if isinstance(loaded, np.ndarray):
                return [(str(path), loaded)]
            return [(f"{name} in {path}", np.asarray(loaded[name])) for name in loaded.files]
        except Exception as error:  # NumPy raises many kinds for a damaged file
            raise Error(f"{path} cannot be read: {first_line(error)}") from None


def match(given: list[tuple[str, Values]], wanted: list[Array]) -> list[Values]:
    if len(given) != len(wanted):
        types = f" ({', '.join(map(str, wanted))})" if wanted else ""
        raise Error(f"it takes {units.count(len(wanted), 'input')}{types}, but got {len(given)}")
    inputs = []
    for i, ((name, value), array) in enumerate(zip(given, wanted, strict=True)):
        dtype = dtype_of(array)
        # NumPy saves bfloat16 and the like as raw bytes.
        if value.dtype == np.dtype((np.void, dtype.itemsize)):
            value = value.view(dtype)
        if value.dtype.name != dtype.name or list(value.shape) != array.shape:
            actual = type_text(value.dtype.name, value.shape)
            raise Error(f"input {i} must be {array}, but {name} is {actual}")
        inputs.append(value.astype(dtype, order="C", copy=False))
    return inputs


def write(path: Path, arrays: list[Values]) -> None:
    """An earlier file stays until the new one is whole."""

    def save(file: IO[bytes]) -> None:
        if path.suffix == ".npy":
            np.save(file, arrays[0])
        else:
            np.savez(file, *arrays)

    if path.exists() and not path.is_file():  # a device or a pipe, in which NumPy cannot seek
        save(contents := io.BytesIO())
        path.write_bytes(contents.getbuffer())
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pronghorn-", dir=path.parent) as staging:
        staged = Path(staging, path.name)
        with staged.open("wb") as file:
            save(file)
        staged.replace(path)


def as_lists(value: Any) -> Any:
    """For JSON, in which a complex number becomes a pair, and NaN and the infinities strings."""
    if isinstance(value, np.ndarray):
        return as_lists(value.tolist())
    if isinstance(value, complex):
        return as_lists([value.real, value.imag])
    if isinstance(value, list):
        return [as_lists(item) for item in value]
    return value if math.isfinite(value) else str(value)
