"""Two features that JAX has on XLA:CPU but on no plugin. Other backends keep JAX's behaviour."""

from typing import Any

import jax
from jax._src.interpreters.pxla import MeshComputation
from jaxlib import _jax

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


def _analyse_or_compile(computation: MeshComputation) -> Any:
    """JAX asks XLA's analysis, which no plugin has. Compiling is quick, and is then cached."""
    if is_ours(computation.compile_args["backend"]):
        return computation.compile().cost_analysis()
    return _analyse(computation)


PATCHES = [
    (_jax, "dlpack_managed_tensor_to_buffer", _import_or_copy),
    (MeshComputation, "cost_analysis", _analyse_or_compile),
]
