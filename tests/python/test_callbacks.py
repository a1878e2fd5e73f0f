"""Python called from inside compiled programs."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import buffer_callback, io_callback


def on_host(function, x):
    return jax.pure_callback(function, x, x, vmap_method="sequential")


@pytest.mark.parametrize(
    "dtype", [bool, np.int8, np.complex64, ml_dtypes.bfloat16, ml_dtypes.int4, ml_dtypes.uint2]
)
@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (5, 5)])
def test_values_go_out_and_come_back_transposed(dtype, shape):
    x = np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)
    got = jax.jit(lambda x: on_host(lambda v: np.asarray(v).T, x))(x)
    np.testing.assert_array_equal(got, x.T, strict=True)


def test_under_vmap():
    x = np.arange(12.0, dtype=np.float32).reshape(3, 4)
    got = jax.jit(jax.vmap(lambda row: on_host(np.cumsum, row)))(x)
    np.testing.assert_array_equal(got, x.cumsum(1))


def test_ordered_callbacks_in_a_loop_may_keep_their_arguments():
    kept = []

    def step(_, x):
        io_callback(kept.append, None, x, ordered=True)
        return x + 1

    count = jax.jit(lambda x: lax.fori_loop(0, 3, step, x))
    count(count(jnp.zeros(64)))
    jax.effects_barrier()
    np.testing.assert_array_equal(kept, np.arange(6)[:, None] * np.ones(64))


def test_debug_print_in_the_branch_taken(capsys):
    def report(x):
        lax.cond(x > 0, lambda: jax.debug.print("{} > 0", x), lambda: jax.debug.print("no"))

    jax.jit(report)(3)
    jax.effects_barrier()
    assert capsys.readouterr().out == "3 > 0\n"


def test_an_exception_reaches_the_caller_with_both_places():
    def refuse(_):
        raise ValueError("no good")

    with pytest.raises(jax.errors.JaxRuntimeError) as caught:
        jax.jit(lambda x: on_host(refuse, x))(1.0).block_until_ready()
    assert "ValueError: no good" in str(caught.value)
    assert "in refuse" in str(caught.value)
    assert f"_callback' at {__file__}" in str(caught.value)
    assert jax.jit(lambda x: on_host(np.negative, x))(1.0) == -1


def test_exiting_from_a_callback_raises_system_exit():
    def leave(_):
        raise SystemExit(7)

    with pytest.raises(SystemExit, match="7"):
        jax.jit(lambda x: on_host(leave, x))(1.0)


def test_callbacks_may_compile_and_run_programs_on_many_threads():
    def factorial(n):
        def recurse(m):
            # A new function: jaxlib refuses to re-enter one that is still in its first call.
            return np.int32(1) if m == 0 else m * jax.jit(lambda k: factorial(k))(m - 1)

        return on_host(recurse, n)

    with ThreadPoolExecutor(8) as pool:
        results = pool.map(jax.jit(factorial), np.arange(8, dtype=np.int32))
    assert [int(result) for result in results] == [1, 1, 2, 6, 24, 120, 720, 5040]


def test_a_buffer_callback_writes_in_place():
    def accumulate(context, out, total, x):
        assert context.stage == buffer_callback.ExecutionStage.EXECUTE
        assert (out.writeable, x.writeable, x.shape, x.dtype) == (True, False, (4,), np.float32)
        np.asarray(out)[...] += np.from_dlpack(x)

    x = jnp.arange(4.0)
    call = buffer_callback.buffer_callback(accumulate, x, input_output_aliases={0: 0})
    np.testing.assert_array_equal(jax.jit(call)(x * 10, x), np.arange(4) * 11)


def test_a_process_exits_while_a_daemon_thread_is_in_callbacks(run_script):
    done = run_script("""
        import threading, jax
        started = threading.Event()
        def step(x):
            jax.debug.callback(started.set)
            return x * x
        spin = jax.jit(lambda x: jax.lax.while_loop(lambda x: x > 0, step, x))
        threading.Thread(target=spin, args=(1.0,), daemon=True).start()
        started.wait()
        print("leaving")
    """)
    assert done.stdout == "leaving\n"
