"""Arrays large and odd enough for bands, register tiles and leftover tiles, against NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax


def whole(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def check(function, *arguments, **options):
    expected = function(np, *arguments)
    actual = jax.jit(lambda *xs: function(jnp, *xs), **options)(*map(jnp.array, arguments))
    jax.tree.map(np.testing.assert_array_equal, actual, expected)


@pytest.mark.parametrize("shape", [(17, 8191), (301, 1013), (2000, 130), (20, 61, 257)])
def test_reductions_down_columns(shape):
    def reduce(xp, x):
        return xp.sum(x, -2, initial=5), x.argmax(-2), (x > 8).all(-2), x.min(-2), 2 * x

    check(reduce, whole(*shape))
    check(lambda xp, v, x: v @ x, whole(shape[-2]), whole(*shape))


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("members", range(2, 10))
def test_short_records(members, dtype):
    records = whole(3001, members, dtype=dtype)
    check(lambda xp, x: (x.T, x[:, -1], x[1:, 0] + x[:-1, 1]), records)
    check(lambda xp, x: x.T, records.T.copy())
    check(lambda xp, x: xp.roll(x, 1, 1) * xp.roll(x, -1, 1), records)


@pytest.mark.parametrize("shape", [(256, 1024), (531, 512), (512, 531)])
def test_transposes_of_rows_a_power_of_two_apart(shape):
    check(lambda xp, x: x.T, whole(*shape))


def centre(xp, x):
    shifted = x - x.max(1, keepdims=True)
    weights = shifted.sum(1, keepdims=True) % 7
    return shifted * weights, (shifted * weights).sum(0), weights


@pytest.mark.parametrize("rows", [1009, 2 * 1013, 3 * 997])
@pytest.mark.parametrize("donated", [(), 0])
def test_rows_left_over_after_the_last_tile(rows, donated):
    check(centre, whole(rows, 1031), donate_argnums=donated)


def test_leftover_rows_of_products_and_of_loop_state():
    def layers(xp, x, w):
        hidden = xp.maximum(x @ w, 0) % 3
        return hidden @ w.T, x.T @ hidden

    check(layers, whole(9973, 48), whole(48, 96))
    x = expected = whole(1009, 1031)
    for _ in range(20):
        expected = centre(np, expected)[0] % 11
    actual = lax.fori_loop(0, 20, lambda _, x: centre(jnp, x)[0] % 11, x)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("lanes", [257, 997, 3 * 1009])
def test_a_vmapped_loop_over_a_prime_number_of_lanes(lanes):
    def collatz(n, loop):
        def step(state):
            n, steps = state
            return n % 2 * (3 * n + 1) + (1 - n % 2) * (n // 2), steps + 1

        return loop(lambda state: state[0] != 1, step, (n, 0))[1]

    def python_loop(goes_on, step, state):
        while goes_on(state):
            state = step(state)
        return state

    actual = jax.vmap(lambda n: collatz(n, lax.while_loop))(jnp.arange(1, lanes + 1))
    assert actual.tolist() == [collatz(n, python_loop) for n in range(1, lanes + 1)]
