"""Puts Pronghorn in XLA:CPU's place: wholly, or not at all."""

import os

from jax._src.xla_bridge import register_backend_factory
from jaxlib._profiler import register_plugin_profiler  # type: ignore[import-not-found]

from pronghorn.backend import client, foreign, fork, gaps, partitioning


def take_over() -> None:
    # Any of these may raise, and none alters what XLA does.
    api = client.load_plugin()
    foreign.connect(api)
    partitioning.connect()
    register_plugin_profiler(api)

    register_backend_factory("cpu", client.make, fail_quietly=False)

    # None of these can raise.
    for owner, name, replacement in (*fork.PATCHES, *gaps.PATCHES, *partitioning.PATCHES):
        setattr(owner, name, replacement)
    os.register_at_fork(after_in_child=fork.prepare_child)
