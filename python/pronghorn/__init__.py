"""Pronghorn: a StableHLO compiler and CPU runtime that takes XLA:CPU's place under JAX."""

from pathlib import Path
from typing import TYPE_CHECKING

from pronghorn.errors import Error

if TYPE_CHECKING:
    from pronghorn.aot.build import compile

__all__ = ["Error", "compile", "library_path"]


def library_path() -> Path:
    """Where the PJRT plugin is."""
    return Path(__file__).with_name("libpronghorn.so")


def __getattr__(name: str) -> object:
    # Every JAX process imports this package, and few of them compile ahead of time.
    if name == "compile":
        from pronghorn.aot.build import compile

        return compile
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
