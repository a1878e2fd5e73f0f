"""The `jax_plugins` entry point, which makes Pronghorn JAX's "cpu" backend.

This file imports nothing of JAX. The others import by name whatever private part of it they use, so
a JAX that lacks one fails when they are imported, before anything has been changed.
"""

import os
import warnings
from typing import Any

WARNING_PREFIX = "Pronghorn is off, because "


def initialize() -> None:
    """Called by JAX before it makes its first backend."""
    if is_switched_off():
        return
    try:
        from pronghorn.backend.takeover import take_over

        take_over()
    except Exception as error:
        from jax import __version__

        reason = f"it could not be loaded into JAX {__version__} ({error})"
        message = f"{WARNING_PREFIX}{reason}. JAX is running on XLA:CPU."
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def is_switched_off() -> bool:
    return os.environ.get("PRONGHORN", "").strip().lower() in ("off", "0", "false")


def is_ours(client: Any) -> bool:
    return "pronghorn" in client.platform_version
