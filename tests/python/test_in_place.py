"""A loop that changes a few elements of a large array a step must never copy the array.

The array lives in the result's memory, so any copy of it shows as scratch memory.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

SIZE, STEPS = 1 << 16, 12


@jax.jit
def bump(x, i):
    return x.at[i].add(1)


def read_then_update(x, i):
    return lax.dynamic_update_slice(x, lax.dynamic_slice(x, (i + 2,), (3,)) + 1, (i,)), x[i]


def swap(x, i):
    return x.at[i].set(x[2 * i + 1]).at[2 * i + 1].set(x[i]), i


def read_old_and_new(x, i):
    y = x.at[i + 1].mul(3)
    return y, x[i + 1] - y[i + 1]


def one_branch(x, i):
    return lax.cond(x[i] % 2 == 0, lambda x: x.at[i + 1].add(7), lambda x: x, x), x[i]


def every_branch(x, i):
    branches = [lambda k=k: x.at[i + k].set(x[i] + k) for k in range(3)]
    return lax.switch(i % 3, branches), i


def branch_that_only_reads(x, i):
    peek = lax.cond(i % 2 == 0, lambda: x[i], lambda: x[i + 1])
    return x.at[i].set(-1), peek


def inner_loop(x, i):
    return lax.fori_loop(0, i, lambda j, x: x.at[j].add(x[j + 1]), x), x[0]


def inner_loop_that_only_reads(x, i):
    return x.at[i].set(0), lax.fori_loop(0, i, lambda j, total: total + x[j], 0)


def through_a_reshape(x, i):
    rows = x.reshape(-1, 16)
    return rows.at[i].set(rows[i + 1] * 2).reshape(-1), rows[i].sum()


def through_a_helper(x, i):
    return bump(bump(x, i), i + 1), i


def by_index_array(x, i):
    places = jnp.array([0, 5, 5, 9]) + i
    return x.at[places].add(x[places + 1]), x[places].max()


def chosen_by_where(x, i):
    return jnp.where(i % 3 == 0, x, x.at[i].set(x[i + 1]).at[i + 2].add(4)), i


def in_a_vmapped_branch(x, i):
    def row(x):
        return lax.cond(x[i] % 2 == 0, lambda: x.at[i + 1].set(x[i]), lambda: x)

    return jax.vmap(row)(x.reshape(4, -1)).reshape(-1), i


@pytest.mark.parametrize(
    "step",
    [
        read_then_update,
        swap,
        read_old_and_new,
        one_branch,
        every_branch,
        branch_that_only_reads,
        inner_loop,
        inner_loop_that_only_reads,
        through_a_reshape,
        through_a_helper,
        by_index_array,
        chosen_by_where,
        in_a_vmapped_branch,
    ],
)
def test_the_array_is_never_copied(step):
    x = np.random.default_rng(0).integers(0, 99, SIZE, dtype=np.int32)
    compiled = jax.jit(lambda x: lax.scan(step, x, jnp.arange(STEPS))).lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < x.nbytes / 8

    expected, outputs = jnp.asarray(x), []
    for i in range(STEPS):
        expected, output = step(expected, jnp.int32(i))
        outputs.append(output)
    np.testing.assert_array_equal(compiled(x)[0], expected)
    np.testing.assert_array_equal(compiled(x)[1], outputs)


def test_independent_histograms_share_their_scratch():
    x = np.random.default_rng(1).random((64, 1 << 16), np.float32)
    histograms = jax.jit(lambda x: [jnp.histogram(row, 32, (0, 1))[0] for row in x])
    compiled = histograms.lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 8 * x[0].nbytes
    np.testing.assert_array_equal(compiled(x), [np.histogram(row, 32, (0, 1))[0] for row in x])
