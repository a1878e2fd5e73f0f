"""Pronghorn: a StableHLO compiler and CPU runtime that takes XLA:CPU's place under JAX."""

from pathlib import Path


def library_path() -> Path:
    """Where the PJRT plugin is."""
    return Path(__file__).with_name("libpronghorn.so")
