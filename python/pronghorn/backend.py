"""The `jax_plugins` entry point, which makes Pronghorn JAX's "cpu" backend."""

import atexit
import os
import re
import socket
import warnings

from jax._src import distributed, xla_bridge
from jaxlib import _profiler, utils, xla_client  # type: ignore[attr-defined]

from pronghorn import library_path

# jaxlib's own name for the library. Programs see only the platform, "cpu".
_PLUGIN_NAME = "pronghorn"
_ERRORS_ONLY = 2


def initialize() -> None:
    """Called by JAX before it makes its first backend."""
    if os.environ.get("PRONGHORN") == "off":
        return
    try:
        from pronghorn import foreign, fork, jax_gaps, partitioning

        api = xla_client.load_pjrt_plugin_dynamically(_PLUGIN_NAME, str(library_path()))
        xla_client.initialize_pjrt_plugin(_PLUGIN_NAME)
        foreign.connect(api)
        partitioning.connect()
        _profiler.register_plugin_profiler(api)
        jax_gaps.close()
        fork.support_children(_make_client)
    except Exception as error:
        reason = f"it could not be loaded ({error})"
        message = f"Pronghorn is off, because {reason}. JAX is running on XLA:CPU."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return
    xla_bridge.register_backend_factory("cpu", _make_client, fail_quietly=False)


def _make_client() -> xla_client.Client:
    # Read here and not in `initialize`: these settings may change until a backend is made.
    options: dict[str, str | int] = {"cpu_device_count": _wanted_devices()}
    job = distributed.global_state
    if job.client is not None and job.num_processes > 1:
        options["node_id"] = job.process_id
        options["num_nodes"] = job.num_processes
        options["address"] = _address_towards(job.coordinator_address or "")
        # jaxlib watches the coordinator for a plugin, and warns when JAX leaves the job at exit.
        atexit.register(utils.absl_set_min_log_level, _ERRORS_ONLY)
    client: xla_client.Client = xla_client.make_c_api_client(
        _PLUGIN_NAME, options, job.client, xla_bridge._make_transfer_server_factory()
    )
    return client


def _wanted_devices() -> int:
    configured: int = xla_bridge.num_cpu_devices.value
    if configured >= 0:
        return configured
    flags = os.environ.get("XLA_FLAGS", "")
    counts = re.findall(r"--xla_force_host_platform_device_count=[\"']?(\d+)", flags)
    return int(counts[-1]) if counts else 1


def _address_towards(coordinator: str) -> str:
    """The address of the interface through which this machine reaches `host:port`."""
    host, _, port = coordinator.rpartition(":")
    # IPv4 first, so that all processes choose one family when the host has both.
    found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_DGRAM)
    family, kind, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # which only looks up the route
        return str(probe.getsockname()[0])
