"""Signals that arrive during a computation that would last for minutes, or for ever."""

import pytest

PRELUDE = """
import os, signal, threading, jax, jax.numpy as jnp
signal.signal(signal.SIGINT, signal.default_int_handler)

# The signal is sent from another thread, once the loop is about to begin.
def send(number):
    threading.Timer(0.05, os.kill, (os.getpid(), int(number))).start()

def spin(number, x):
    jax.debug.callback(send, number)
    return jax.lax.while_loop(lambda v: v.sum() > -100, jnp.cos, x)

x = jnp.ones(4)
compiled = jax.jit(spin).lower(0, x).compile()

def spin_and_send(number):
    compiled(int(number), x)
"""


def test_ctrl_c_raises_keyboard_interrupt_and_the_process_goes_on(run_script):
    body = """
        for _ in range(2):
            try:
                spin_and_send(signal.SIGINT)
            except KeyboardInterrupt:
                print(jax.lax.fori_loop(0, 5, lambda i, x: x + i, 0))
    """
    assert run_script(PRELUDE, body).stdout == "10\n10\n"


def test_a_users_handler_runs_and_stops_the_loop_only_by_raising(run_script):
    body = """
        def handler(*_):
            print("handled")
            signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
            signal.setitimer(signal.ITIMER_REAL, 0.3)

        signal.signal(signal.SIGUSR1, handler)
        try:
            spin_and_send(signal.SIGUSR1)
        except ZeroDivisionError:
            print("stopped")
    """
    assert run_script(PRELUDE, body).stdout == "handled\nstopped\n"


def test_ctrl_c_works_in_a_forked_child(run_script):
    body = """
        if os.fork() == 0:
            try:
                spin_and_send(signal.SIGINT)
            except KeyboardInterrupt:
                os._exit(42)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_script(PRELUDE, body).stdout == "42\n"


ENDLESS = """
def after_signal(work):
    def program(x):
        zero = io_callback(lambda: send(signal.SIGINT) or np.float32(0), x)
        return work(x + zero)
    return jax.jit(program)

def last_lane_spins(one):
    spin = lambda v: jax.lax.while_loop(lambda v: v.sum() > -100, jnp.cos, v)
    return jax.vmap(spin)(jnp.full((16384, 8), -99.0).at[-1].set(one))

def one_kernel(one):
    v = jnp.arange(2.0**20) * one
    return jax.lax.optimization_barrier(jnp.sin(v[:, None] * v).max(1))

def one_product(one):
    image, kernel = jnp.full((1, 16, 1024, 1024), one), jnp.full((64, 16, 200, 200), one)
    return jax.lax.conv(*jax.lax.optimization_barrier((image, kernel)), (1, 1), "VALID")

def interrupt(work):
    try:
        after_signal(work)(np.float32(1))
    except KeyboardInterrupt:
        print(jnp.ones(100_000).sum())
"""


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_stops_tiles_on_other_threads_and_one_long_kernel_or_routine(run_script, threads):
    body = """
        import numpy as np
        from jax.experimental import io_callback
        signal.alarm(60)
        for work in (last_lane_spins, one_kernel, one_product):
            interrupt(work)
    """
    done = run_script(PRELUDE, ENDLESS, body, PRONGHORN_NUM_THREADS=threads)
    assert done.stdout == "100000.0\n" * 3
