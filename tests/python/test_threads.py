"""Thread caps, results that do not depend on them, and many callers at once."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

WORK = """
import hashlib, pathlib, jax, jax.numpy as jnp, numpy as np

@jax.jit
def work(x):
    bins = (x * 50).astype(np.int32).ravel()
    step = lambda v, _: (jnp.tanh(v @ x[:300]), v.sum())
    return (x.sum(), x.sum(0), x.T @ x, x[:, :3].T @ x[:, :2], jax.nn.softmax(x), x.cumsum(0),
            jnp.zeros(99).at[bins].add(x.ravel()), bins.argsort(), jnp.fft.rfft2(x),
            jax.lax.scan(step, x[:64], length=20))

x = np.random.default_rng(0).normal(size=(2000, 300)).astype(np.float32)
digest = lambda: hashlib.sha1(b"".join(y.tobytes() for y in jax.tree.leaves(work(x)))).hexdigest()
"""
COUNT_THREADS = """
    bits = digest()
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(bits, 1 + names.count("pronghorn\\n"))
"""


def test_caps_are_obeyed_in_order_and_change_no_bit(run_script, monkeypatch):
    for name in ("PRONGHORN_NUM_THREADS", "PJRT_NPROC", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    one_cpu = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    runs = [
        run_script(one_cpu, WORK, COUNT_THREADS),
        run_script(WORK, COUNT_THREADS, OMP_NUM_THREADS="2,1", PJRT_NPROC="none"),
        run_script(WORK, COUNT_THREADS, PRONGHORN_NUM_THREADS="7", PJRT_NPROC="3"),
    ]
    bits, threads = zip(*(run.stdout.split() for run in runs), strict=True)
    assert threads == ("1", "2", "7")
    assert len(set(bits)) == 1


def test_a_small_stack_and_the_callers_rounding_mode(run_script):
    body = """
        import ctypes, threading
        UPWARD, libm, expected = 0x800, ctypes.CDLL("libm.so.6"), digest()

        def call():
            libm.fesetround(UPWARD)
            same = digest() == expected
            print(same, np.float32(1) + np.float32(1e-20) > 1)

        threading.stack_size(512 << 10)
        threading.Thread(target=call).start()
    """
    assert run_script(WORK, body).stdout == "True True\n"


@pytest.mark.filterwarnings("ignore:Some donated buffers")
def test_sixteen_threads_compile_run_delete_and_donate():
    host = np.arange(70_000, dtype=np.int32)
    shared, double = jnp.asarray(host), jax.jit(lambda v: 2 * v)
    same = jax.jit(lambda v: v[::-1][::-1] + 0, donate_argnums=0)
    contested = [shared + 0]
    start = threading.Barrier(16)

    def worker(number):
        start.wait()
        own = jax.jit(lambda v: v + number)
        for _ in range(40):
            assert_array_equal(own(double(shared)), 2 * host + number)
            victim = contested[0]
            try:
                if number % 4 == 0:
                    contested[0] = same(victim)
                elif number % 8 == 1:
                    # Deleting an array in use races inside jaxlib; concurrency_test.cc covers it.
                    double(victim).delete()
                else:
                    assert_array_equal(double(victim), 2 * host)
            except (RuntimeError, ValueError) as error:
                assert "deleted" in str(error)
                contested[0] = shared + 0

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(worker, range(16)))
