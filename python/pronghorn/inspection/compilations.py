"""Takes over JAX's calls to its backend's compiler."""

import contextvars
import inspect
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pronghorn.arrays import type_text
from pronghorn.backend import is_ours
from pronghorn.inspection.places import Place, innermost_of_user


class Function(NamedTuple):
    name: str
    defined_at: Place | None


def title(name: str, defined_at: Place | None) -> str:
    """A lambda is known only by its place."""
    return f"{name} {defined_at}" if name == "<lambda>" and defined_at else name


@dataclass
class Compilation:
    """One function, compiled for one set of arguments."""

    function: Function
    module_name: str
    arguments: dict[str, str]  # types, by name
    called_from: Place | None
    devices: int = 1  # of this process
    started: float = 0  # by time.monotonic
    seconds: float = 0


@dataclass
class Request:
    """What JAX asked for."""

    compilation: Compilation
    backend: Any
    module: Any
    devices: Any
    options: Any
    callbacks: Sequence[Callable[..., Any]]

    def compile(self, callbacks: Sequence[Callable[..., Any]]) -> Any:
        """Passes by the persistent cache, whose programs have no compile time and no lines."""
        from jax._src import compiler

        self.compilation.started = time.monotonic()
        executable = compiler.backend_compile_and_load(
            self.backend, self.module, self.devices, self.options, callbacks
        )
        self.compilation.seconds = time.monotonic() - self.compilation.started
        return executable


class Interceptor:
    """Gives `handle` each request to Pronghorn, and JAX the executable that it returns."""

    def __init__(self, handle: Callable[[Request], Any]) -> None:
        self._handle = handle
        self.other_backends: set[str] = set()

    def install(self) -> None:
        from jax._src import compiler, traceback_util
        from jax._src.interpreters import pxla

        traceback_util.register_exclusion(str(Path(__file__).parents[1]))
        from_hlo = pxla.UnloadedMeshExecutable.from_hlo
        compile_as_usual = compiler.compile_or_get_cached
        signature = inspect.signature(compile_as_usual)
        arguments_info: contextvars.ContextVar[Any] = contextvars.ContextVar("arguments_info")

        def from_hlo_noting_arguments(*args: Any, **kwargs: Any) -> Any:
            token = arguments_info.set(kwargs.get("all_args_info"))
            try:
                return from_hlo(*args, **kwargs)
            finally:
                arguments_info.reset(token)

        def compile_watched(backend: Any, module: Any, *rest: Any, **named: Any) -> Any:
            if not is_ours(backend):
                self.other_backends.add(f"XLA:{backend.platform.upper()}")
                return compile_as_usual(backend, module, *rest, **named)
            # By name, since their order depends on JAX's version.
            given = signature.bind(backend, module, *rest, **named).arguments
            options, callbacks = given["compile_options"], given["host_callbacks"]
            devices = given["executable_devices"]
            compilation = _describe(module, arguments_info.get(None))
            compilation.devices = len(devices.addressable_device_list)
            return self._handle(Request(compilation, backend, module, devices, options, callbacks))

        pxla.UnloadedMeshExecutable.from_hlo = staticmethod(from_hlo_noting_arguments)  # type: ignore[method-assign]
        compiler.compile_or_get_cached = compile_watched  # type: ignore[assignment]


def _describe(module: Any, info: Any) -> Compilation:
    module_name = module.operation.attributes["sym_name"].value
    function, arguments = Function(module_name, None), {}
    if info is not None:
        debug = info.debug_info
        file, line = debug.func_filename, debug.func_lineno
        function = Function(debug.func_name, Place(file, line) if file and line else None)
        names = debug.safe_arg_names(len(info.in_avals))
        for i, (name, aval) in enumerate(zip(names, info.in_avals, strict=True)):
            arguments[name or f"argument {i}"] = _type_of(aval)
    return Compilation(function, module_name, arguments, innermost_of_user(sys._getframe()))


def _type_of(aval: Any) -> str:
    if not hasattr(aval, "shape"):
        return str(aval)
    text = type_text(aval.dtype, aval.shape)
    return f"weak {text}" if getattr(aval, "weak_type", False) else text
