"""Runs a conformance runner so that each program reaches the plugin as text, not as bytecode.

python conformance_as_text.py RUNNER [ITS ARGUMENTS...]

If CONFORMANCE_PYTHON names another Python, such as an emulated one, its plugin runs the programs.
"""

import functools
import os
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

# The runner's child processes import this file again, without its arguments.
if __name__ == "__main__":
    os.environ["CONFORMANCE_RUNNER"] = sys.argv.pop(1)
path = Path(os.environ["CONFORMANCE_RUNNER"])
sys.path += [str(path.parent), str(Path(__file__).with_name("python"))]
runner, pjrt = import_module(path.stem), import_module("clients.pjrt")
run_case, execute = runner.run_case, runner.execute
AS_TEXT = SimpleNamespace(platform_version="pronghorn")
OTHER_PYTHON = os.environ.get("CONFORMANCE_PYTHON")
if OTHER_PYTHON:
    runner.SECONDS_PER_CASE *= 10


@functools.cache
def subject():
    return import_module("clients.remote").Remote(OTHER_PYTHON) if OTHER_PYTHON else pjrt


# The inputs and expected values come through jaxlib's parser, so ours is not its own judge.
runner.run_case = lambda text, jax_client, _: run_case(text, AS_TEXT, jax_client)
runner.execute = lambda client, text, inputs: (
    subject().run(text, *inputs) if client is AS_TEXT else execute(client, text, inputs)
)

if __name__ == "__main__":
    sys.exit(runner.main())
