"""Runs programs in another process, so that a crash or a hang is a failure like any other."""

import functools
import multiprocessing
import os
import warnings
from multiprocessing.connection import Connection
from typing import Self

import numpy as np

from . import reference
from .program import Program, call

TIMEOUT_SECONDS = 120


def _difference(what: str, actual: np.ndarray, expected: np.ndarray) -> str | None:
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return f"type: {what} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    wrong = (actual != expected) & ((actual == actual) | (expected == expected))
    if not wrong.any():
        return None
    index = tuple(np.argwhere(wrong)[0].tolist())
    count = f"{wrong.sum()} of {wrong.size} are wrong"
    return f"value: {what} has {actual[index]} at {index}, not {expected[index]}; {count}"


def _misaligned(x: np.ndarray) -> np.ndarray:
    """A copy that JAX cannot borrow, so that the argument is in the backend's own memory."""
    room = np.empty(x.size + 1, x.dtype)
    copy = (room[1:] if room.ctypes.data % 64 == 0 else room[:-1]).reshape(x.shape)
    copy[...] = x
    return copy


def _check_here(program: Program, expected: list[np.ndarray] | None) -> str | None:
    import jax

    from . import traced

    inputs = program.arguments()
    try:
        expected = expected or call(program.main, inputs, reference)
    except reference.Inexact:
        return None  # a shrinking step went too far
    donated = program.donated_positions()
    arguments = [jax.device_put(_misaligned(x), may_alias=False) for x in inputs]
    function = jax.jit(lambda *xs: call(program.main, xs, traced), donate_argnums=donated)
    try:
        actual = jax.block_until_ready(function(*arguments))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    pairs = {f"result {i}": pair for i, pair in enumerate(zip(actual, expected, strict=True))}
    pairs |= {f"input {i}": (arguments[i], x) for i, x in enumerate(inputs) if i not in donated}
    differences = (_difference(what, *map(np.asarray, pair)) for what, pair in pairs.items())
    return next(filter(None, differences), None)


def _serve(connection: Connection, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    import jax
    from jax._src.interpreters import mlir

    is_ours = "pronghorn" in jax.devices()[0].client.platform_version
    assert is_ours or os.environ.get("PRONGHORN") == "off", "JAX is not running on Pronghorn"
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_enable_compilation_cache", False)
    jax.config.update("jax_traceback_in_locations_limit", 0)
    mlir.make_ir_context = functools.cache(mlir.make_ir_context)  # each takes 3 ms to make
    warnings.simplefilter("ignore")
    while True:
        connection.send(_check_here(*connection.recv()))


class Checker:
    # JAX's caches grow with every program.
    PROGRAMS_PER_PROCESS = 1000

    def __init__(self, environment: dict[str, str] | None = None) -> None:
        self._environment = environment or {}
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(["jax", "scipy.special"])

    def __enter__(self) -> Self:
        self._connection, theirs = self._context.Pipe()
        self._process = self._context.Process(target=_serve, args=(theirs, self._environment))
        self._process.start()
        theirs.close()
        self._checked = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def check(self, program: Program, expected: list[np.ndarray] | None = None) -> str | None:
        """What goes wrong, with its kind before the first colon, or None."""
        if self._checked == self.PROGRAMS_PER_PROCESS:
            self._restart()
        self._checked += 1
        try:
            self._connection.send((program, expected))
            if self._connection.poll(TIMEOUT_SECONDS):
                return self._connection.recv()
            failure = f"hang: no result in {TIMEOUT_SECONDS} seconds"
        except (EOFError, ConnectionError):
            self._process.join()
            failure = f"crash: exit status {self._process.exitcode}"
        self._restart()
        return failure

    def _restart(self) -> None:
        self.__exit__()
        self.__enter__()
