"""Both backends in one process, for benchmarks that compare single operations."""

import sys

import jax
import jax.extend.backend
from jax._src.xla_bridge import make_cpu_client


def both_devices() -> tuple[jax.Device, jax.Device]:
    """Pronghorn's device and XLA:CPU's. Call it once, before JAX starts its backends."""
    jax.extend.backend.register_backend_factory("xla", make_cpu_client, priority=-1)
    ours = jax.devices("cpu")[0]
    if "pronghorn" not in ours.client.platform_version:
        sys.exit("JAX is not running on Pronghorn")
    return ours, jax.devices("xla")[0]
