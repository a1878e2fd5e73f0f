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


def test_switching_off_is_silent(run_script):
    done = run_script(DESCRIBE, PRONGHORN="off")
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


def test_xla_still_has_lapack_beside_us():
    matrix = np.diag(np.arange(1, 5, dtype=np.float32))
    program = jax.jit(jax.lax.linalg.lu).lower(matrix).as_text()
    xla = xla_client.make_cpu_client()
    executable = xla.compile_and_load(program, xla.devices(), get_compile_options(1, 1))
    factors, *_ = executable.execute([jax.device_put(matrix, xla.devices()[0])])
    np.testing.assert_array_equal(factors, matrix)
