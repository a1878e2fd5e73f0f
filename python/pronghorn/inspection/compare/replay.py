"""Runs each of a script's compiled calls again on XLA:CPU, with the same inputs.

The script sees only Pronghorn's results, so a difference never carries over to the next call.
"""

import contextlib
import functools
import inspect
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax._src import compiler, core, ffi, pjit, sharding_impls
from jax._src.interpreters import pxla
from jaxlib import xla_client

from pronghorn.errors import first_line
from pronghorn.inspection.compare import difference
from pronghorn.inspection.compare.results import Comparison, Row, Times
from pronghorn.inspection.compare.tape import Tape
from pronghorn.inspection.compilations import Request


class Replayer:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._twins: dict[int, _Twin] = {}  # by the id of Pronghorn's executable
        # JAX's fast paths call an executable from C++, where nothing can step in.
        pjit._get_fastpath_data = lambda *args, **kwargs: None
        pxla.MeshExecutable.create_cpp_call = lambda *args, **kwargs: None  # type: ignore[method-assign]
        initialize = pxla.ExecuteReplicated.__init__
        signature = inspect.signature(initialize)

        def initialize_with_twin(call: Any, *args: Any, **kwargs: Any) -> None:
            initialize(call, *args, **kwargs)
            if twin := self._twins.get(id(call.xla_executable)):
                call.xla_executable = twin
                effects = signature.bind(call, *args, **kwargs).arguments["unordered_effects"]
                if any(isinstance(effect, ffi.FfiEffect) for effect in effects):
                    twin.refusal = "it makes an FFI call that has side effects"

        pxla.ExecuteReplicated.__init__ = initialize_with_twin  # type: ignore[method-assign,assignment]

    def compile(self, request: Request) -> Any:
        twin = _Twin(request, self._comparison)
        self._twins[id(twin.ours)] = twin
        return twin.ours


@functools.cache
def _xla_devices(count: int) -> list[Any]:
    # Synchronous, as Pronghorn is, so that XLA's times include no hand-off to another thread.
    client: Any = xla_client.make_cpu_client(asynchronous=False, num_devices=count)
    return list(client.devices())


class _Twin:
    """One program on both backends. It stands in for Pronghorn's executable."""

    def __init__(self, request: Request, comparison: Comparison) -> None:
        self._comparison = comparison
        self._function = request.compilation.function
        # Callbacks come from any thread, so calls that have them take turns.
        self._turn = threading.RLock() if request.callbacks else contextlib.nullcontext()
        self._tapes: list[Tape] = []  # the last is the current call's
        indices = range(len(request.callbacks))
        self.ours = request.compile(
            [functools.partial(self._record, i, request.callbacks[i]) for i in indices]
        )
        row = Row("", compilations=1, pronghorn=Times(request.compilation.seconds))
        self.refusal: str | None = None  # why its calls are not replayed
        try:
            everyone = _xla_devices(request.backend.device_count())
            self._devices = [everyone[device.id] for device in request.devices]
            start = time.perf_counter()
            self._xla = compiler.backend_compile_and_load(
                everyone[0].client,
                request.module,
                xla_client.DeviceList(tuple(self._devices)),
                request.options,
                [functools.partial(self._play, i) for i in indices],
            )
            row.xla.compile_seconds = time.perf_counter() - start
            if not all(map(_is_row_major, self.ours.get_parameter_layouts())):
                self.refusal = "an argument's layout is not row-major"
        except Exception as error:
            self.refusal = f"XLA could not compile it: {first_line(error)}"
        comparison.add(self._function, row)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ours, name)

    def _record(self, index: int, callback: Callable[..., Any], *arguments: Any) -> Any:
        if not self._tapes:  # someone has called the executable itself
            return callback(*arguments)
        return self._tapes[-1].record(index, callback, arguments)

    def _play(self, index: int, *arguments: Any) -> Any:
        return self._tapes[-1].play(index, arguments)

    def execute_sharded(self, arguments: Sequence[Any], with_tokens: bool = False) -> "_Results":
        call = _Call(Row("", calls=1, why_not_replayed=self.refusal), with_tokens)
        # First, because Pronghorn may overwrite the arguments that are donated.
        call.attempt(lambda: call.inputs.extend(self._copy_to_xla(arguments)))
        with self._timed(call.tape, call.row.pronghorn):
            results = self.ours.execute_sharded(arguments, with_tokens=with_tokens)
        return _Results(results, lambda outputs: self._finish(call, outputs))

    def _finish(self, call: "_Call", outputs: list[Any]) -> None:
        call.attempt(lambda: self._replay(call, outputs))
        if call.row.why_not_replayed:
            call.row.calls_not_replayed = 1
        self._comparison.add(self._function, call.row)

    @contextlib.contextmanager
    def _timed(self, tape: Tape, times: Times) -> Iterator[None]:
        with self._turn:
            self._tapes.append(tape)
            start = time.perf_counter() - tape.seconds
            try:
                yield
                times.run_seconds = max(time.perf_counter() - tape.seconds - start, 0)
            finally:
                self._tapes.remove(tape)

    def _pieces(self, protos: Any, i: int, shape: Sequence[int]) -> tuple[Any, list[Any]]:
        """How XLA shards an array, and the part of it that each device holds."""
        if len(self._devices) == 1:
            return jax.sharding.make_single_device_sharding(self._devices[0]), [...]
        if protos is None or 0 in shape:
            sharding = sharding_impls.GSPMDSharding.get_replicated(self._devices)
        else:
            sharding = sharding_impls.GSPMDSharding(self._devices, protos[i])
        indices = sharding.devices_indices_map(tuple(shape))
        return sharding, [(*indices[device], ...) for device in self._devices]

    def _copy_to_xla(self, arguments: Sequence[Any]) -> list[Any]:
        protos = self._xla.get_parameter_shardings() if len(self._devices) > 1 else None
        copies = []
        for i, value in enumerate(map(_to_numpy, arguments)):
            sharding, indices = self._pieces(protos, i, value.shape)
            aval = core.ShapedArray(value.shape, value.dtype)
            shards = [value[index] for index in indices]
            copies.append(
                xla_client.batched_device_put(
                    aval, sharding, shards, self._devices, force_copy=True, enable_x64=True
                )
            )
        xla_client.batched_block_until_ready(copies)
        return copies

    def _replay(self, call: "_Call", outputs: list[Any]) -> None:
        with self._timed(call.tape, call.row.xla):
            results = self._xla.execute_sharded(call.inputs, with_tokens=call.with_tokens)
            references = results.disassemble_into_single_device_arrays()
            for shards in references:
                xla_client.batched_block_until_ready(shards)
            if call.with_tokens:
                results.consume_token().block_until_ready()
        protos = self._xla.get_output_shardings() if len(self._devices) > 1 else None
        row, tolerance = call.row, self._comparison.tolerance
        for i, (output, shards) in enumerate(zip(outputs, references, strict=True)):
            if not isinstance(output, jax.Array):  # a token, or the tangent of an integer
                continue
            ours = _to_numpy(output)
            for index, shard in zip(self._pieces(protos, i, ours.shape)[1], shards, strict=True):
                gap = difference.measure(ours[index], np.asarray(shard))
                row.largest_difference = max(row.largest_difference, gap.largest)
                row.relative_difference = max(row.relative_difference, gap.relative)
                if tolerance and gap.largest > tolerance.absolute + tolerance.relative * gap.scale:
                    row.calls_over_tolerance = 1


class _Call:
    def __init__(self, row: Row, with_tokens: bool) -> None:
        self.row = row
        self.with_tokens = with_tokens
        self.tape = Tape()
        self.inputs: list[Any] = []  # XLA's

    def attempt(self, step: Callable[[], None]) -> None:
        """Whatever goes wrong on XLA's side is reported, and never reaches the script."""
        if self.row.why_not_replayed is None:
            try:
                with jax.transfer_guard("allow"):
                    step()
            except Exception as error:
                self.row.why_not_replayed = f"XLA could not run it: {first_line(error)}"


class _Results:
    """Passes on a call's outputs, which can be taken only once, and shows them to `finish`."""

    def __init__(self, results: Any, finish: Callable[[list[Any]], None]) -> None:
        self._results = results
        self._finish = finish
        self._outputs: list[Any] = []
        self.consume_token = results.consume_token

    def consume_with_handlers(self, handlers: Any, strict: bool = True) -> Any:
        outputs = self._results.consume_with_handlers(handlers, strict=strict)
        self._outputs += outputs
        if strict:  # these are the last
            self._finish(self._outputs)
        return outputs


def _is_row_major(layout: Any) -> bool:
    order = list(layout._xla_layout().minor_to_major())
    return order == sorted(order, reverse=True)


def _to_numpy(array: Any) -> np.ndarray[Any, Any]:
    """A random key becomes its bits."""
    return np.asarray(getattr(array, "_base_array", array))
