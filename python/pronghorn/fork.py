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
from jax._src import distributed, xla_bridge
from jax._src.interpreters import mlir, pxla
from jaxlib import _jax

_Method = Callable[..., Any]
_MakeClient = Callable[[], _jax.Client]


def support_children(make_client: _MakeClient) -> None:
    """`make_client` must give a client like the one that JAX has."""
    _lower_without_threads_in_children()
    _compile_through_a_second_client_in_children(make_client)


def _keep_for_ever(*owners_of_threads: object) -> None:
    """Destroying one, even at exit, would wait for threads that a child does not have."""
    for owner in owners_of_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


def _lower_without_threads_in_children() -> None:
    """MLIR has a pool of threads too, which every context uses."""
    make_context = mlir.make_ir_context
    contexts: weakref.WeakSet[Any] = weakref.WeakSet()
    parent = os.getpid()

    def make_known_context() -> Any:
        context = make_context()
        contexts.add(context)
        if os.getpid() != parent:
            context.enable_multithreading(False)
        return context

    def after_fork() -> None:
        _keep_for_ever(mlir.global_thread_pool)
        for context in contexts:
            context.enable_multithreading(False)

    mlir.make_ir_context = make_known_context
    os.register_at_fork(after_in_child=after_fork)


def _compile_through_a_second_client_in_children(make_client: _MakeClient) -> None:
    compiling = ("compile", "compile_and_load", "deserialize_executable")
    originals = {name: getattr(_jax.Client, name) for name in compiling}
    serialize = _jax.Client.serialize_executable
    fast_path = pxla.MeshExecutableFastpathData

    def serialize_either(client: _jax.Client, executable: Any) -> bytes:
        return bytes(serialize(client, getattr(executable, "inner", executable)))

    # jaxlib's own dispatch would hand out the second client's arrays.
    def fast_path_or_none(executable: Any, *rest: Any) -> Any:
        return None if isinstance(executable, _Executable) else fast_path(executable, *rest)

    def after_fork() -> None:
        @functools.cache
        def second_client() -> _jax.Client:
            if distributed.global_state.num_processes > 1:
                raise RuntimeError("a forked child of a distributed job cannot compile")
            client = make_client()
            _keep_for_ever(client)
            return client

        _keep_for_ever(*xla_bridge._backends.values())
        methods = {name: _through(second_client, method) for name, method in originals.items()}
        for name, method in (methods | {"serialize_executable": serialize_either}).items():
            setattr(_jax.Client, name, method)
        pxla.MeshExecutableFastpathData = fast_path_or_none  # type: ignore[assignment, misc]

    os.register_at_fork(after_in_child=after_fork)


def _counterparts(devices: Any, client: _jax.Client) -> tuple[Any, ...]:
    by_id = {device.id: device for device in client.devices()}
    return tuple(by_id[device.id] for device in devices)


def _through(second_client: _MakeClient, method: _Method) -> _Method:
    def redirected(client: _jax.Client, *args: Any, **options: Any) -> Any:
        if "pronghorn" not in client.platform_version:
            return method(client, *args, **options)

        def moved(arg: Any) -> Any:
            if not isinstance(arg, _jax.DeviceList):
                return arg
            return _jax.DeviceList(_counterparts(arg, second_client()))

        options = {name: moved(option) for name, option in options.items()}
        result = method(second_client(), *map(moved, args), **options)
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
        home = jax.sharding.SingleDeviceSharding(*devices, memory_kind=shard.sharding.memory_kind)
        if shard.size == 0:  # it may be a token, which jaxlib cannot copy
            return jax.device_put(np.zeros(shard.shape, shard.dtype), home)
        return _jax.batched_copy_array_to_devices_with_sharding(
            [shard], [_jax.DeviceList(devices)], [home], [_jax.ArrayCopySemantics.REUSE_INPUT]
        )[0]
