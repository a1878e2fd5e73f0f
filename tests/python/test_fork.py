"""Children that are forked after JAX has computed."""

PRELUDE = """
import multiprocessing, os, signal, sys, threading, jax, jax.numpy as jnp, numpy as np
from numpy.testing import assert_array_equal

host = np.arange(300_000, dtype=np.int32)
x, committed = jnp.asarray(host) + 0, jax.device_put(host, jax.devices()[0])
double = jax.jit(lambda v: 2 * v)
double(x)

def in_child(work):
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        work()
        sys.exit()  # with all of Python's clean-up
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_child_and_its_child_mix_old_and_new_arrays_and_programs(run_script, tmp_path):
    body = """
        from jax.experimental.serialize_executable import deserialize_and_load, serialize

        def compute(step):
            add = jax.jit(lambda v: v + step)
            for _ in range(3):  # later calls take another path through jaxlib
                assert_array_equal(double(add(double(x))), 2 * (2 * host + step))
                assert_array_equal(add(committed) + committed, 2 * host + step)
                assert add(committed).device == committed.device
                assert_array_equal(jax.device_put(add(x), jax.devices()[0]), host + step)
                assert_array_equal(np.from_dlpack(add(host)), host + step)
            assert_array_equal(jax.jit(lambda v: v - step, donate_argnums=0)(add(x)), host)
            assert jax.pure_callback(lambda v: v + step, x[0], x[1]) == 1 + step
            assert_array_equal(jnp.linalg.inv(step * jnp.eye(40)), np.eye(40) / step)
            jax.jit(lambda: jax.debug.print("{}", step, ordered=True))()
            key = jax.random.fold_in(jax.random.key(step), 1)
            assert_array_equal(jnp.sort(jax.random.permutation(key, step)), range(step))
            assert_array_equal((x[:step] + 1).astype(jnp.int4), range(1, step + 1))
            saved = serialize(add.lower(x).compile())
            assert_array_equal(deserialize_and_load(*saved)(x), host + step)

        shuffle = jax.jit(jax.random.permutation, static_argnums=1).lower(jax.random.key(0), 9)

        def child():
            assert shuffle.compile()(jax.random.key(0)).sum() == 36
            compute(2)
            in_child(lambda: compute(4))

        in_child(child)
        in_child(lambda: compute(2))  # from the persistent cache
        assert_array_equal(x - 1, host - 1)
    """
    cache = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    run_script(PRELUDE, body, JAX_COMPILATION_CACHE_DIR=str(tmp_path), **cache)


def test_a_pool_of_workers(run_script):
    body = """
        def load(i):
            return jnp.sort(x[: 5 + i] * -1)[0]

        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map_async(load, range(4)).get(120))
    """
    assert run_script(PRELUDE, body).stdout == "-4 -5 -6 -7\n"


def test_forking_while_another_thread_compiles_and_runs(run_script):
    body = """
        programs = [jax.jit(lambda v, n=n: (v * n).sum() * n).lower(x[:9]) for n in range(2, 20)]
        done = threading.Event()

        def keep_busy():
            for program in programs[4:]:
                program.compile()(x[:9])
            while not done.is_set():
                double(x)

        thread = threading.Thread(target=keep_busy)
        thread.start()
        try:
            for n, program in enumerate(programs[:4], 2):
                in_child(lambda: assert_array_equal(program.compile()(host[:9]), 36 * n * n))
        finally:
            done.set()
    """
    run_script(PRELUDE, body)
