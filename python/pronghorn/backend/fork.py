"""Lets a forked child compile.

jaxlib compiles on threads that it starts with each client, and a child has none of its parent's
threads. So a child compiles through a second client, made when it first needs one. Nothing of that
client reaches JAX: its results are copied to the first, whose devices, arrays and executables all
stay valid.
"""

import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax._src.distributed import global_state as job
from jax._src.interpreters import mlir, pxla
from jax._src.interpreters.mlir import global_thread_pool, make_ir_context
from jax._src.interpreters.pxla import MeshExecutableFastpathData
from jax._src.xla_bridge import _backends
from jax.sharding import make_single_device_sharding
from jaxlib import _jax
from jaxlib._jax import ArrayCopySemantics, batched_copy_array_to_devices_with_sharding  # type: ignore[import-not-found]

from pronghorn.backend import is_ours
from pronghorn.backend.client import make as make_client

_Method = Callable[..., Any]

_COMPILING = {
    name: getattr(_jax.Client, name)
    for name in ("compile", "compile_and_load", "deserialize_executable")
}
_serialize = _jax.Client.serialize_executable

_parent = os.getpid()
# MLIR has a pool of threads too, which every one of these uses.
_contexts: weakref.WeakSet[Any] = weakref.WeakSet()


def _make_known_context() -> Any:
    context = make_ir_context()
    _contexts.add(context)
    if os.getpid() != _parent:
        context.enable_multithreading(False)
    return context


PATCHES = [(mlir, "make_ir_context", _make_known_context)]


def prepare_child() -> None:
    _keep_for_ever(global_thread_pool, *_backends.values())
    for context in _contexts:
        context.enable_multithreading(False)
    _second_client.cache_clear()
    for name, method in _COMPILING.items():
        setattr(_jax.Client, name, _through_second_client(method))
    _jax.Client.serialize_executable = _serialize_either
    pxla.MeshExecutableFastpathData = _fast_path_or_none  # type: ignore[assignment, misc]


def _keep_for_ever(*owners_of_threads: object) -> None:
    """Destroying one, even at exit, would wait for threads that a child does not have."""
    for owner in owners_of_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


@functools.cache
def _second_client() -> _jax.Client:
    if job.num_processes > 1:
        raise RuntimeError("a forked child of a distributed job cannot compile")
    client = make_client()
    _keep_for_ever(client)
    return client


def _serialize_either(client: _jax.Client, executable: Any) -> bytes:
    return bytes(_serialize(client, getattr(executable, "inner", executable)))


def _fast_path_or_none(executable: Any, *rest: Any) -> Any:
    """jaxlib's own dispatch would hand out the second client's arrays."""
    if isinstance(executable, _Executable):
        return None
    return MeshExecutableFastpathData(executable, *rest)


def _counterparts(devices: Any, client: _jax.Client) -> tuple[Any, ...]:
    by_id = {device.id: device for device in client.devices()}
    return tuple(by_id[device.id] for device in devices)


def _through_second_client(method: _Method) -> _Method:
    def redirected(client: _jax.Client, *args: Any, **options: Any) -> Any:
        if not is_ours(client):
            return method(client, *args, **options)

        def moved(arg: Any) -> Any:
            if not isinstance(arg, _jax.DeviceList):
                return arg
            return _jax.DeviceList(_counterparts(arg, _second_client()))

        options = {name: moved(option) for name, option in options.items()}
        result = method(_second_client(), *map(moved, args), **options)
        return _Executable(result, client) if isinstance(result, _jax.LoadedExecutable) else result

    return redirected


class _StandIn:
    """An object of the second client, presented as one of `client`."""

    def __init__(self, inner: Any, client: _jax.Client) -> None:
        self.inner = inner
        self.client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)


class _Executable(_StandIn):
    __class__ = _jax.LoadedExecutable  # for isinstance

    def local_devices(self) -> list[Any]:
        return list(_counterparts(self.inner.local_devices(), self.client))

    def execute_sharded(self, *args: Any, **options: Any) -> "_Results":
        return _Results(self.inner.execute_sharded(*args, **options), self.client)


class _Results(_StandIn):
    def consume_with_handlers(self, handlers: Sequence[_Method], **options: Any) -> Any:
        def copy_then(handler: _Method) -> _Method:
            return lambda shards: handler([self._copy(shard) for shard in shards])

        return self.inner.consume_with_handlers(list(map(copy_then, handlers)), **options)

    def _copy(self, shard: Any) -> Any:
        devices = _counterparts(shard.devices(), self.client)
        home = make_single_device_sharding(*devices, memory_kind=shard.sharding.memory_kind)
        if shard.size == 0:  # it may be a token, which jaxlib cannot copy
            return jax.device_put(np.zeros(shard.shape, shard.dtype), home)
        return batched_copy_array_to_devices_with_sharding(
            [shard], [_jax.DeviceList(devices)], [home], [ArrayCopySemantics.REUSE_INPUT]
        )[0]
