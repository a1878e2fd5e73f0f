"""Loads the plugin, and makes its clients with JAX's settings."""

import atexit
import os
import re
import socket

from jax._src.distributed import global_state as job
from jax._src.xla_bridge import _make_transfer_server_factory, num_cpu_devices
from jaxlib import xla_client
from jaxlib.utils import absl_set_min_log_level  # type: ignore[import-not-found]

from pronghorn import library_path

# jaxlib's own name for the library. Programs see only the platform, "cpu".
_PLUGIN_NAME = "pronghorn"
_ERRORS_ONLY = 2


def load_plugin() -> object:
    """Returns the plugin's table of functions, once jaxlib has shown that it can use them."""
    api = xla_client.load_pjrt_plugin_dynamically(_PLUGIN_NAME, str(library_path()))
    xla_client.initialize_pjrt_plugin(_PLUGIN_NAME)
    xla_client.make_c_api_client(_PLUGIN_NAME, {}, None, None)
    return api


def make() -> xla_client.Client:
    options: dict[str, str | int] = {"cpu_device_count": _wanted_devices()}
    if job.client is not None and job.num_processes > 1:
        options["node_id"] = job.process_id
        options["num_nodes"] = job.num_processes
        options["address"] = _address_towards(job.coordinator_address or "")
        # jaxlib watches the coordinator for a plugin, and warns when JAX leaves the job at exit.
        atexit.register(absl_set_min_log_level, _ERRORS_ONLY)
    client: xla_client.Client = xla_client.make_c_api_client(
        _PLUGIN_NAME, options, job.client, _make_transfer_server_factory()
    )
    return client


def _wanted_devices() -> int:
    configured: int = num_cpu_devices.value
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
