"""Runs one program on Pronghorn and on XLA:CPU, in the same process."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.backend import get_compile_options
from jaxlib import xla_client

xla = functools.cache(xla_client.make_cpu_client)


def run_text(program, *arguments, client=None):
    """The results of a StableHLO module, on Pronghorn unless another client is given."""
    client = client or jax.devices()[0].client
    device = client.devices()[0]
    executable = client.compile_and_load(program, [device], get_compile_options(1, 1))
    return [np.array(x) for x in executable.execute(jax.device_put(list(arguments), device))]


def assert_same(actual, expected, tolerance=0.0):
    """Equal in type and value; floats to `tolerance` of the largest finite magnitude."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if not jnp.issubdtype(actual.dtype, jnp.inexact):
        np.testing.assert_array_equal(actual, expected)
        return
    with np.errstate(invalid="ignore"):  # signalling NaNs
        actual, expected = actual.astype(np.complex128), expected.astype(np.complex128)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0.0)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(actual), part(expected), rtol=0, atol=tolerance * largest)


def assert_text_matches_xla(program, *arguments, tolerance=0.0):
    expected = run_text(program, *arguments, client=xla())
    for pair in zip(run_text(program, *arguments), expected, strict=True):
        assert_same(*pair, tolerance)


def assert_matches_xla(function, *arguments, tolerance=0.0):
    program = jax.jit(function, keep_unused=True).lower(*arguments).as_text()
    assert_text_matches_xla(program, *arguments, tolerance=tolerance)


def whole_numbers(shape, dtype=np.float32, limit=4, seed=0):
    """Small integers, whose sums are exact in any order and which often tie."""
    rng = np.random.default_rng(seed)
    low = 0 if jnp.issubdtype(dtype, jnp.unsignedinteger) else -limit
    values = rng.integers(low, limit + 1, shape)
    if jnp.issubdtype(dtype, jnp.complexfloating):
        values = values + 1j * rng.integers(low, limit + 1, shape)
    return np.asarray(values).astype(dtype)
