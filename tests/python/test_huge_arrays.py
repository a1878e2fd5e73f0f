"""Arrays of more than 2^31 elements, one byte each."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_array_equal

ROWS, COLUMNS = 2**16 + 3, 2**15 + 1
SIZE = ROWS * COLUMNS
PLACES = np.array([0, 2**31 - 1, 2**31, 2**31 + 77, SIZE - 1])


def pattern(index):
    return (((index >> 28) + index) & 63).astype(np.uint8)


@pytest.fixture(autouse=True)
def wide_indices():
    with jax.enable_x64(True):
        yield


def test_elementwise_ops_reductions_gather_and_scatter():
    x = jax.jit(lambda: pattern(lax.iota(np.int64, SIZE)))()
    assert_array_equal(np.asarray(x[PLACES]), pattern(PLACES))

    in_place = lambda function: jax.jit(function, donate_argnums=0)  # noqa: E731
    x = in_place(lambda x: x + 1)(x)
    x = in_place(lambda x, at: x.at[at].add(100).at[at[3]].set(255))(x, PLACES)
    x = in_place(lambda x, at: lax.dynamic_update_slice(x, x[:2] * 0, [at]))(x, 2**31 + 5)
    expected = np.where(PLACES == 2**31 + 77, 255, pattern(PLACES) + 101)
    assert_array_equal(x[PLACES], expected)

    @jax.jit
    def reduce(x):
        matrix = x.reshape(ROWS, COLUMNS)
        return x.argmax(), (x > 0).sum(), matrix.max(0), matrix.max(1), x[::-1][:3], matrix.T[-2]

    place, count, down, across, backwards, column = reduce(x)
    assert (place, count) == (2**31 + 77, SIZE - 2)
    assert (across.argmax(), down.argmax()) == divmod(2**31 + 77, COLUMNS)
    assert_array_equal(backwards[1:], pattern(SIZE - np.array([2, 3])) + 1)
    assert_array_equal(column, pattern(np.arange(ROWS) * COLUMNS + COLUMNS - 2) + 1)


def test_narrow_indices_reach_the_far_rows():
    x = jax.jit(lambda: pattern(lax.iota(np.int64, SIZE)).reshape(ROWS, COLUMNS))()
    rows, columns = np.array(np.divmod(PLACES, COLUMNS), np.int32)
    with jax.enable_x64(False):
        x = jax.jit(lambda x, i, j: x.at[i, j].add(9), donate_argnums=0)(x, rows, columns)
        assert_array_equal(x[rows, columns], pattern(PLACES) + 9)
        assert_array_equal(jnp.take(x, rows, 0)[np.arange(5), columns], pattern(PLACES) + 9)


def test_tiles_are_chosen_for_an_axis_far_larger_than_memory():
    rows = jax.ShapeDtypeStruct(((1 << 40) + 15, 64), jnp.float32)
    compiled = jax.jit(jax.nn.softmax).lower(rows).compile()
    assert compiled.memory_analysis().output_size_in_bytes == 4 * rows.size
