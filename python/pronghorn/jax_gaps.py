"""Two features that JAX has on XLA:CPU but on no plugin. Other backends keep JAX's behaviour."""

from typing import Any

import jax
from jax._src.interpreters import pxla
from jaxlib import _jax


def close() -> None:
    _allow_copying_from_dlpack()
    _allow_cost_analysis_before_compiling()


def _is_ours(client: _jax.Client) -> bool:
    return "pronghorn" in client.platform_version


def _allow_copying_from_dlpack() -> None:
    """jaxlib copies with a kind of transfer that it refuses to ask of a plugin."""
    import_tensor = _jax.dlpack_managed_tensor_to_buffer

    def import_or_copy(
        tensor: Any, device: Any, stream: int | None, copy: bool | None = False, *rest: Any
    ) -> Any:
        if not (copy and _is_ours(device.client)):
            return import_tensor(tensor, device, stream, copy, *rest)
        view = import_tensor(tensor, device, stream, False, *rest)
        with jax.ensure_compile_time_eval():
            return jax.device_put(view, device, may_alias=False)

    _jax.dlpack_managed_tensor_to_buffer = import_or_copy


def _allow_cost_analysis_before_compiling() -> None:
    """JAX asks XLA's analysis, which no plugin has. Compiling is quick, and is then cached."""
    analyse = pxla.MeshComputation.cost_analysis

    def analyse_or_compile(self: pxla.MeshComputation) -> Any:
        if _is_ours(self.compile_args["backend"]):
            return self.compile().cost_analysis()
        return analyse(self)

    pxla.MeshComputation.cost_analysis = analyse_or_compile  # type: ignore[method-assign]
