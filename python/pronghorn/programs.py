"""Turns a file or a JAX function into StableHLO that the plugin reads.

JAX takes a second to import, so it is imported only for what needs it.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pronghorn import native
from pronghorn.errors import Error, first_line

FORMATS = "StableHLO text or bytecode, or what jax.export serialized"
_BYTECODE_MAGIC = b"ML\xefR"


@dataclass
class Program:
    stablehlo: bytes
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()


def from_file(path: Path, shapes: Sequence[Sequence[int]] | None = None) -> Program:
    """Reads text, bytecode or what `jax.export` serialized, whose symbolic sizes `shapes` fix."""
    data = path.read_bytes()
    if data.startswith(_BYTECODE_MAGIC):
        return Program(data if _is_readable(data) else _converted(data))
    # A flatbuffer starts with a small offset.
    if data[2:4] == b"\0\0" and _BYTECODE_MAGIC in data:
        return _from_exported(data, shapes)
    return Program(data)


def from_function(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Program:
    """Its inputs are all the arrays among the arguments, even those that it does not use."""
    import jax
    import jax.extend.core
    from jax._src.interpreters import mlir

    inner = function if hasattr(function, "trace") else jax.jit(function)
    traced = inner.trace(*args, **kwargs)
    names = traced.jaxpr.jaxpr.debug_info
    leaves = jax.tree.leaves(traced.args_info)
    flat = jax.jit(
        jax.extend.core.jaxpr_as_fun(traced.jaxpr),
        keep_unused=True,
        donate_argnums=[i for i, leaf in enumerate(leaves) if leaf.donated],
    )
    # Since 0.12, JAX would turn the arrays that the function closes over into further inputs.
    lowered = flat.trace(*traced.jaxpr.in_avals).lower(
        lowering_platforms=("cpu",),
        _private_parameters=mlir.LoweringParameters(hoist_constants_as_args=False),
    )
    module = lowered.compiler_ir()
    if "jax.uses_shape_polymorphism" in module.operation.attributes:
        module = mlir.refine_polymorphic_shapes(module)
    return Program(_serialized(module), names.arg_names or (), names.result_paths or ())


def _version() -> list[int]:
    version: list[int] = native.call("describe_plugin").value["stablehlo"]
    return version


def _is_readable(bytecode: bytes) -> bool:
    """Whether its producer, which follows the magic, is a StableHLO no newer than ours."""
    _, found, rest = bytecode[:40].partition(b"StableHLO_v")
    with contextlib.suppress(ValueError):
        return bool(found) and list(map(int, rest.partition(b"\0")[0].split(b"."))) <= _version()
    return False


def _serialized(module: Any) -> bytes:
    from jaxlib import _jax

    version = ".".join(map(str, _version()))
    portable: bytes = _jax.mlir.serialize_portable_artifact(module, version, True)
    return portable


def _converted(bytecode: bytes) -> bytes:
    """jaxlib rewrites bytecode that is not portable, or is of a later version."""
    from jax._src.interpreters import mlir
    from jaxlib import _jax

    try:
        with mlir.make_ir_context() as context:
            return _serialized(_jax.mlir.deserialize_portable_artifact(bytecode, context))
    except Exception as error:
        raise Error(f"the bytecode is damaged or too new: {first_line(error)}") from None


def _from_exported(data: bytes, shapes: Sequence[Sequence[int]] | None) -> Program:
    import jax

    try:
        exported = jax.export.deserialize(bytearray(data))
    except Exception as error:
        raise Error(f"jax.export cannot read it: {first_line(error)}") from None
    if "cpu" not in exported.platforms:
        raise Error(f"it was exported for {', '.join(exported.platforms)}, and not for cpu")

    inputs = []
    for i, aval in enumerate(exported.in_avals):
        shape = aval.shape
        if any(map(jax.export.is_symbolic_dim, shape)):
            if shapes is None or len(shapes) != len(exported.in_avals):
                raise Error(f"input {i} has the symbolic shape {shape}; export it with fixed sizes")
            shape = tuple(shapes[i])
        inputs.append(jax.ShapeDtypeStruct(shape, aval.dtype))

    def call(*arrays: jax.Array) -> Any:
        args, kwargs = jax.tree.unflatten(exported.in_tree, arrays)
        return exported.call(*args, **kwargs)

    try:
        # The file fixes every type, and without this JAX would narrow the 64-bit ones.
        with jax.enable_x64(True):
            return Program(from_function(call, *inputs).stablehlo)
    except (ValueError, NotImplementedError, jax.errors.JaxRuntimeError) as error:
        raise Error(first_line(error)) from None
