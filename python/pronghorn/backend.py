"""The `jax_plugins` entry point, which makes Pronghorn JAX's "cpu" backend."""

import os
import re
import warnings

from jax._src import distributed, xla_bridge
from jaxlib import _profiler, xla_client

from pronghorn import library_path

# jaxlib's own name for the library. Programs see only the platform, "cpu".
_PLUGIN_NAME = "pronghorn"


def initialize() -> None:
    """Called by JAX before it makes its first backend."""
    if os.environ.get("PRONGHORN") == "off":
        return
    try:
        from pronghorn import foreign, fork, jax_gaps

        api = xla_client.load_pjrt_plugin_dynamically(_PLUGIN_NAME, str(library_path()))
        xla_client.initialize_pjrt_plugin(_PLUGIN_NAME)
        foreign.connect(api)
        _profiler.register_plugin_profiler(api)
        jax_gaps.close()
        fork.support_children(_make_client)
    except Exception as error:
        _warn_of_xla(f"it could not be loaded ({error})")
        return
    xla_bridge.register_backend_factory("cpu", _make_client, fail_quietly=False)


def _make_client() -> xla_client.Client:
    # Decided here and not in `initialize`: these settings may change until a backend is made.
    if (devices := _wanted_devices()) > 1:
        _warn_of_xla(f"it has one device, and this process asks for {devices}")
    elif (processes := distributed.global_state.num_processes) > 1:
        _warn_of_xla(f"it runs in one process, and this job has {processes}")
    else:
        client: xla_client.Client = xla_client.make_c_api_client(_PLUGIN_NAME)
        return client
    return xla_bridge.make_cpu_client()


def _wanted_devices() -> int:
    configured: int = xla_bridge.num_cpu_devices.value
    if configured >= 0:
        return configured
    flags = os.environ.get("XLA_FLAGS", "")
    counts = re.findall(r"--xla_force_host_platform_device_count=(\d+)", flags)
    return int(counts[-1]) if counts else 1


def _warn_of_xla(reason: str) -> None:
    message = f"Pronghorn is off, because {reason}. JAX is running on XLA:CPU."
    warnings.warn(message, RuntimeWarning, stacklevel=2)
