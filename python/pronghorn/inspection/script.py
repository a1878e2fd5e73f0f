"""Runs a script as `python script.py` would."""

import builtins
import importlib.abc
import importlib.machinery
import os
import sys
import threading
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

INTERRUPTED = 130


def run_script(path: Path, arguments: Sequence[str], on_jax_import: Callable[[], None]) -> int:
    """Returns its exit status. JAX is left for it to import, since it may set variables first."""
    file = str(path.absolute())
    source = path.read_bytes()
    main = types.ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", file)
    vars(main).update(__file__=file, __cached__=None, __builtins__=builtins, __loader__=loader)
    sys.modules["__main__"] = main
    sys.argv = [str(path), *arguments]
    # In the place of the folder that Python put there for us.
    sys.path[: 0 if sys.flags.safe_path else 1] = [str(path.resolve().parent)]
    sys.meta_path.insert(0, _AfterImport("jax", on_jax_import))

    process = os.getpid()
    status = _status_of(lambda: exec(compile(source, file, "exec", dont_inherit=True), vars(main)))
    # As the interpreter does, this ends idle executors and waits for the other threads.
    status = _status_of(threading._shutdown) or status  # type: ignore[attr-defined]
    if os.getpid() != process:
        sys.exit(status)  # a child that the script forked has nothing to report
    return status


def _status_of(work: Callable[[], object]) -> int:
    try:
        work()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) % 256
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


class _AfterImport(importlib.abc.MetaPathFinder):
    """Calls `then` once the module has been imported."""

    def __init__(self, module: str, then: Callable[[], None]) -> None:
        self._module = module
        self._then = then

    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname != self._module:
            return None
        specs = (f.find_spec(fullname, None) for f in sys.meta_path if f is not self)
        spec: Any = next(filter(None, specs), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_tell(module: types.ModuleType) -> None:
                execute(module)
                self._then()

            spec.loader.exec_module = execute_and_tell
        return spec  # type: ignore[no-any-return]
