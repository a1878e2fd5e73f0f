import jax
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.uint64])
def test_bits_are_the_same_as_xlas(algorithm, dtype):
    def draw(key):
        shapes = [(), (1,), (7,), (3, 4, 2), (3, 5), (0, 2)]
        return [lax.rng_bit_generator(key, shape, dtype, algorithm) for shape in shapes]

    # The counter is about to wrap.
    assert_matches_xla(draw, np.array([0x0123456789ABCDEF, 2**64 - 2], np.uint64))


def test_rng_draws_afresh_within_its_bounds():
    draw = jax.jit(lambda low, high: [lax.rng_uniform(low, high, (4000,)) for _ in range(2)])
    floats = np.array([*draw(np.float32(2), np.float32(5)), *draw(np.float32(2), np.float32(5))])
    assert floats.min() >= 2 and floats.max() < 5
    assert abs(floats.mean() - 3.5) < 0.1
    assert np.abs(np.corrcoef(floats) - np.eye(4)).max() < 0.15
    assert np.unique(draw(np.int32(-2), np.int32(3))).tolist() == [-2, -1, 0, 1, 2]
