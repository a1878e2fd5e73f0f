"""Wrong values and crashes from users' public bug reports against XLA:CPU and other plugins."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest


def test_shifting_rows_within_an_array():
    x = np.random.default_rng(5).integers(0, 999, (12, 7), dtype=np.int32)

    def shift(x):
        tripled = x * 3
        return tripled.at[2:].set(tripled[:-2])[None]

    np.testing.assert_array_equal(jax.jit(shift)(x), np.concatenate([x[:2], x[:-2]])[None] * 3)


@pytest.mark.parametrize("size", [7, 1000, 5000, 300_000])
@pytest.mark.parametrize("reduce", [jnp.max, jnp.min])
def test_max_and_min_propagate_nan_at_every_size(reduce, size):
    x = np.random.default_rng(size).random(size, dtype=np.float32)
    x[size // 3] = np.nan
    assert np.isnan(np.asarray(reduce(x)))


def test_subnormal_inputs_are_not_zero():
    bits = np.array([1, 37, 4096, 0x7FFFFF], np.uint32)
    exact = bits.astype(np.float64) * 2.0**-149
    positive, log, root = jax.jit(lambda x: (x > 0, jnp.log(x), jnp.sqrt(x)))(bits.view(np.float32))
    np.testing.assert_allclose(log, np.log(exact), rtol=1e-6)
    np.testing.assert_allclose(root, np.sqrt(exact), rtol=1e-6)
    assert np.asarray(positive).all()


def test_summing_a_product_of_rank_seven_with_an_axis_of_one():
    a, b = np.random.default_rng(8).normal(size=(2, 5, 1, 3, 2, 6, 7, 8)).astype(np.float32)
    got = jax.jit(lambda a, b: (a * b).sum(3))(a, b)
    np.testing.assert_allclose(got, (a.astype(float) * b).sum(3), atol=1e-5)


def test_float64_factorisations_fft_and_callback_in_one_program():
    rng = np.random.default_rng(11)
    m, b = rng.normal(size=(9, 9)), rng.normal(size=9)
    a = m @ m.T + 9 * np.eye(9)

    def pipeline(a, b):
        x = jnp.linalg.solve(a, b)
        single = x.astype(np.float32)
        flipped = jax.pure_callback(lambda v: np.asarray(v)[::-1].copy(), single, single)
        return jnp.linalg.cholesky(a), jnp.fft.fft(x), flipped

    with jax.enable_x64(True):
        cholesky, spectrum, flipped = jax.device_get(jax.jit(pipeline)(a, b))
    x = np.linalg.solve(a, b)
    np.testing.assert_allclose(cholesky, np.linalg.cholesky(a), atol=1e-12)
    np.testing.assert_allclose(spectrum, np.fft.fft(x), atol=1e-12)
    np.testing.assert_allclose(flipped, x[::-1], atol=1e-6)
