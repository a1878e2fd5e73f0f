"""Which backend a process gets, and that it is told whenever that is not Pronghorn."""

import subprocess

import jax
import numpy as np
import pytest
from jax.extend.backend import get_compile_options
from jaxlib import xla_client

import pronghorn

DESCRIBE = """
import jax
print("pronghorn" in jax.devices()[0].client.platform_version, jax.device_count())
"""


def test_pronghorn_is_the_cpu_backend():
    (device,) = jax.devices("cpu")
    assert (device.platform, device.id) == ("cpu", 0)
    assert device.default_memory().kind == "device"


def test_the_library_exports_one_symbol():
    command = ["nm", "--dynamic", "--defined-only", "-j", pronghorn.library_path()]
    assert subprocess.check_output(command, text=True).split() == ["GetPjrtApi"]


@pytest.mark.parametrize("word", ["off", "False"])
def test_switching_off_is_silent(run_script, word):
    done = run_script(DESCRIBE, PRONGHORN=word)
    assert (done.stdout, done.stderr) == ("False 1\n", "")


@pytest.mark.parametrize(
    "env",
    [{"JAX_NUM_CPU_DEVICES": "3"}, {"XLA_FLAGS": "--xla_force_host_platform_device_count=3"}],
)
def test_the_device_count_is_jaxs(run_script, env):
    done = run_script(DESCRIBE, **env)
    assert (done.stdout, done.stderr) == ("True 3\n", "")


def test_falling_back_on_xla_warns_once(run_script):
    done = run_script(DESCRIBE, PRONGHORN_TARGET="vax")
    assert done.stdout == "False 1\n"
    assert done.stderr.count("JAX is running on XLA:CPU") == 1
    assert "PRONGHORN_TARGET is 'vax'" in done.stderr


# Each stands for a later JAX, and fails at another stage of the takeover.
CHANGES = {
    "a missing module": "sys.modules['jaxlib._profiler'] = None",
    "a missing name": "del xla_client.encode_inspect_sharding_callback",
    "another signature": "xla_client.make_c_api_client = lambda name: None",
    "a handler that the plugin refuses": "_bridge.register_handler = refuse",
    "a backend that JAX refuses": "xla_bridge.register_backend_factory = refuse",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_jax_whose_hooks_have_changed_is_left_as_it_was(run_script, change):
    prelude = """
        import os, sys, jax, jax.numpy as jnp
        from jax._src import xla_bridge
        from jax._src.interpreters import mlir, pxla
        from jaxlib import _jax, xla_client
        from pronghorn import _bridge

        def refuse(*args, **kwargs):
            raise RuntimeError("refused")

        def internals():
            owners = _jax, _jax.Client, xla_client, mlir, pxla, pxla.MeshComputation
            return [{name: id(value) for name, value in vars(owner).items()} for owner in owners]
    """
    check = """
        before = internals()
        print(jax.devices()[0].client.platform_version, internals() == before, flush=True)
        print(jnp.linalg.inv(jnp.eye(1) / 4), jax.pure_callback(abs, jnp.ones(()), -2.0))
        if os.fork() == 0:
            os._exit(internals() != before)
        print(os.wait()[1])
    """
    done = run_script(prelude, CHANGES[change], check)
    assert done.stdout == "cpu True\n[[4.]] 2.0\n0\n"
    assert done.stderr.count(f"could not be loaded into JAX {jax.__version__}") == 1
    assert "Traceback" not in done.stderr


def test_xla_still_has_lapack_beside_us():
    matrix = np.diag(np.arange(1, 5, dtype=np.float32))
    program = jax.jit(jax.lax.linalg.lu).lower(matrix).as_text()
    xla = xla_client.make_cpu_client()
    executable = xla.compile_and_load(program, xla.devices(), get_compile_options(1, 1))
    factors, *_ = executable.execute([jax.device_put(matrix, xla.devices()[0])])
    np.testing.assert_array_equal(factors, matrix)
