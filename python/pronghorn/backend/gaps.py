"""Two features that JAX has on XLA:CPU but on no plugin. Other backends keep JAX's behaviour."""

from copy import copy as shallow_copy
from typing import Any

import jax
from jax._src.interpreters.pxla import MeshComputation
from jaxlib import _jax
from jaxlib.xla_client import make_cpu_client

from pronghorn.backend import is_ours

_import_tensor = _jax.dlpack_managed_tensor_to_buffer
_analyse = MeshComputation.cost_analysis


def _import_or_copy(
    tensor: Any, device: Any, stream: int | None, copy: bool | None = False, *rest: Any
) -> Any:
    """jaxlib copies with a kind of transfer that it refuses to ask of a plugin."""
    if not (copy and is_ours(device.client)):
        return _import_tensor(tensor, device, stream, copy, *rest)
    view = _import_tensor(tensor, device, stream, False, *rest)
    with jax.ensure_compile_time_eval():
        return jax.device_put(view, device, may_alias=False)


def _analyse_as_given(computation: MeshComputation) -> Any:
    """jaxlib counts a program's operations without compiling it, but only for a client of XLA's."""
    if is_ours(computation.compile_args["backend"]):
        computation = shallow_copy(computation)
        client = make_cpu_client(asynchronous=False, num_devices=1)
        computation.compile_args = {**computation.compile_args, "backend": client}
    return _analyse(computation)


PATCHES = [
    (_jax, "dlpack_managed_tensor_to_buffer", _import_or_copy),
    (MeshComputation, "cost_analysis", _analyse_as_given),
]
