"""PRONGHORN_GUARD, on which the random programs of test_generated.py depend."""

import pytest

SCRIPT = """
import ctypes, os, jax, jax.numpy as jnp, numpy as np
from jax.experimental.buffer_callback import buffer_callback

_, pipe = os.pipe()

def is_readable(address):
    return ctypes.CDLL(None).write(pipe, ctypes.c_void_p(address), 1) == 1

def probe(context, out, *operands):
    for array in map(np.asarray, (out, *operands)):
        start, end = array.ctypes.data, array.ctypes.data + array.nbytes
        assert is_readable(start) and is_readable(end - 1)
        print("start" * (not is_readable(start - 1)) + "end" * (not is_readable(end)))

@jax.jit
def program(argument):
    constant = np.arange(77, dtype=np.int8)
    return buffer_callback(probe, argument)(argument, constant, argument + 1, argument[3:] * 2)

program(jnp.ones(1001, np.float32))
"""


@pytest.mark.parametrize("edge", ["start", "end"])
def test_results_arguments_constants_and_temporaries_touch_a_guard(run_script, edge):
    assert run_script(SCRIPT, PRONGHORN_GUARD=edge).stdout.split("\n") == [edge] * 5 + [""]
