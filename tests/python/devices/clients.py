"""Eight devices of Pronghorn's and eight of XLA:CPU's, beside the process's usual backend."""

import functools

import jax
import numpy as np
from jax.sharding import AxisType, Mesh
from jaxlib import xla_client


@functools.cache
def ours(count=8):
    jax.devices()  # loads the plugin
    return xla_client.make_c_api_client("pronghorn", {"cpu_device_count": count})


@functools.cache
def xla():
    return xla_client.make_cpu_client(num_devices=8)


def mesh(client=None, kind=AxisType.Auto, **sizes):
    shape = tuple(sizes.values())
    devices = np.reshape((client or ours()).devices()[: np.prod(shape)], shape)
    return Mesh(devices, tuple(sizes), axis_types=(kind,) * len(sizes))


def put(x, on, *spec):
    return jax.device_put(x, jax.NamedSharding(on, jax.P(*spec)))


def pieces(array):
    """What each device holds, and where that lies in the whole."""
    shards = sorted(array.addressable_shards, key=lambda shard: shard.device.id)
    return [(shard.index, np.asarray(shard.data)) for shard in shards]


def assert_same_pieces(actual, expected):
    for got, wanted in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        for (index, data), (their_index, their_data) in zip(
            pieces(got), pieces(wanted), strict=True
        ):
            assert index == their_index, f"{got.sharding} is not {wanted.sharding}"
            np.testing.assert_array_equal(data, their_data, strict=True)
