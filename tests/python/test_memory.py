"""Programs and arrays that are too large."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.errors import JaxRuntimeError


def distances(x):
    table = jnp.sort(jnp.sort(abs(x[:, None] - x), 1), 0)
    return x + table.max(0)


def test_the_error_names_the_size_and_the_lines_and_spares_a_donated_input():
    x = jnp.arange(2.0**22)
    with pytest.raises(JaxRuntimeError, match=r"^RESOURCE_EXHAUSTED: .* \d+ bytes") as caught:
        jax.jit(distances, donate_argnums=0)(x)
    place = f"{__file__}:{distances.__code__.co_firstlineno + 1}"
    assert re.search(rf"64.0 TiB +f32\[4194304,4194304\] at {re.escape(place)}", str(caught.value))
    assert x[-1] == 2**22 - 1


def test_an_array_too_large_to_transfer():
    with pytest.raises(JaxRuntimeError, match=r"RESOURCE_EXHAUSTED: .*\(64.0 TiB\)"):
        jax.device_put(np.broadcast_to(np.float32(1), (2**22, 2**22)))


REFUSED = """
import re, resource, jax, jax.numpy as jnp, numpy as np

def refused(work):
    try:
        work()
    except jax.errors.JaxRuntimeError as error:
        print(str(error).splitlines()[0])
"""


def test_a_stated_limit_holds_and_the_copy_of_a_shared_donor_comes_before_its_donation(run_script):
    body = """
        small, large = jnp.ones(9), jnp.ones(15 << 20)
        exported = np.asarray(large)
        refused(lambda: jax.jit(lambda x, y: (x + 1, y + 1), donate_argnums=(0, 1))(small, large))
        del exported, large
        print(small.sum(), jnp.ones(20 << 20)[-1])
    """
    error, after = run_script(REFUSED, body, PRONGHORN_MEMORY_LIMIT="0.1 GiB").stdout.splitlines()
    assert "(60.0 MiB): PRONGHORN_MEMORY_LIMIT is 102.4 MiB, and arrays already hold 60.0" in error
    assert after == "9.0 1.0"


def test_a_limit_on_address_space(run_script):
    body = """
        x = jnp.ones(1000) + 1
        used = int(open("/proc/self/statm").read().split()[0]) * 4096
        resource.setrlimit(resource.RLIMIT_AS, (used + (500 << 20),) * 2)
        refused(lambda: jnp.ones(1 << 28))
        print(x.sum())
    """
    error, after = run_script(REFUSED, body, MALLOC_ARENA_MAX="1").stdout.splitlines()
    assert error.startswith("RESOURCE_EXHAUSTED: Out of memory allocating 1073741824 bytes")
    assert after == "2000.0"


def test_values_of_one_line_are_listed_once_whatever_their_scopes():
    def layers(x):
        outer = lambda x: x[:, None] * x  # noqa: E731
        return [jax.named_scope(f"layer{i}")(outer)(x + i) for i in range(3)]

    with pytest.raises(JaxRuntimeError, match=r"test_memory.py:\d+, 3 times"):
        jax.jit(layers)(np.ones(1 << 22, np.float32))
