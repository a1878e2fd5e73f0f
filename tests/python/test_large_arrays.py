"""Arrays large and odd enough for bands, register tiles and leftover tiles, against NumPy."""

import functools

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


@pytest.mark.parametrize("shape", [(1500,), (5003,), (32767,), (61, 103)])
def test_costly_terms_reduced_to_one_number(shape):
    def statistics(xp, x):
        for divisor in (7, 11, 13, 17, 19, 23):
            x = x * 5 % divisor + x // divisor
        return xp.sum(x, initial=3), x.max(), x.argmax(), (x * x).sum(), x

    check(statistics, whole(*shape, dtype=np.int32))


def test_a_costly_formula_read_whole_by_a_short_reduction():
    def total(xp, table, rows):
        for divisor in (7, 11, 13, 17):
            table = table * 5 % divisor
        return table.reshape(-1)[rows].sum()

    check(total, whole(300, 301, dtype=np.int32), whole(100, dtype=np.int32))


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


def test_strided_operands_that_are_read_many_times():
    def overlap(xp, boxes):
        low = xp.maximum(boxes[:, None, :2], boxes[:, :2])
        return (xp.minimum(boxes[:, None, 2:], boxes[:, 2:]) - low).prod(-1)

    check(overlap, whole(203, 4))
    check(lambda xp, r, v: (r + v.T[::-1]).max(-1), whole(37, 25, 131), whole(131, 25))
    check(lambda xp, x, q: abs(q[:, None] - x).sum(-1), whole(999, 7), whole(45, 7))


def test_rolls_of_one_member_of_a_field():
    def curl(xp, field):
        return [xp.roll(field[i], 1 - 2 * (i % 2), i % 3) - field[3 - i] for i in range(4)]

    check(curl, whole(4, 9, 40, 33))
    check(lambda xp, x: xp.roll(x.T, 2, 0) + xp.roll(x[::-1, ::-1].T, -1, 0), whole(70, 50))


def test_a_loop_that_reads_a_row_and_a_column_of_its_state():
    def relax(xp, k, distances):
        return xp.minimum(distances, distances[:, k, None] + distances[k])

    start = expected = abs(whole(90, 90)) ** 2 + 1
    for k in range(90):
        expected = relax(np, k, expected)
    actual = lax.fori_loop(0, 90, lambda k, d: relax(jnp, k, d), start)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("shape", [(301, 259), (130, 2100), (3, 97, 150)])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_products_of_a_matrix_with_its_transpose(shape, dtype):
    x = whole(*shape, dtype=dtype)
    check(lambda xp, x: (x @ x.mT, x[..., :140].mT @ x[..., :140]), x)
    check(lambda xp, x, y: (x @ y.mT, x[..., 1:, :] @ x[..., :-1, :].mT), x, x[::-1].copy())


@pytest.mark.parametrize("columns", [3, 9, 20, 23, 31, 48])
def test_a_tall_matrix_times_vectors_inside_and_outside_a_loop(columns):
    def step(w, x):
        return ((x @ w) % 5 @ x + x.T @ (x @ w % 3)) % 7

    x, start = whole(1001, columns), whole(columns)
    check(lambda xp, w, x: (step(w, x), x.max(0), x.argmin(0)), start, x)
    expected = start
    for _ in range(20):
        expected = step(expected, x)
    actual = jax.jit(lambda x: lax.fori_loop(0, 20, lambda _, w: step(w, x), start))(x)
    np.testing.assert_array_equal(actual, expected)


def smooth(xp, x, mode):
    padded = xp.pad(x, [(1, 1)] * x.ndim, mode)
    middle = (slice(1, -1),) * x.ndim
    shifts = [slice(2, None), slice(None, -2)]
    sides = [padded[(*middle[:a], s, *middle[a + 1 :])] for a in range(x.ndim) for s in shifts]
    return sum((i + 1) * side for i, side in enumerate(sides))


@pytest.mark.parametrize("shape", [(97,), (100_003,), (3, 40_001), (203, 131), (17, 19, 97)])
def test_rolls_and_pads_that_are_never_stored(shape):
    def roll(xp, x, y):
        shifted = xp.roll(x, 1, -1) - 2 * xp.roll(x, -3, -1) + xp.roll(x, (2, 1), (-1, 0))
        return y + shifted, xp.stack([shifted, xp.roll(y + x, -1, -1)]), (shifted * y).sum(-1)

    x = whole(*shape)
    check(roll, x, x[::-1] + 1)
    check(lambda xp, x, y: y + xp.roll(x, 1, -1), x, x + 1, donate_argnums=1)
    check(lambda xp, x: x + xp.roll(x, 1, -1), x, donate_argnums=0)
    check(lambda xp, x: xp.roll(x, 2, -1)[..., :3] + xp.roll(x, -2, -1)[..., -3:], x)
    for mode in ("constant", "edge", "wrap", "reflect"):
        check(functools.partial(smooth, mode=mode), x)


@pytest.mark.parametrize("shape", [(515,), (65_536,), (40, 1001)])
def test_many_updates_of_a_few_elements(shape):
    indices, updates = np.sort(whole(*shape, dtype=np.int32) + 9), whole(*shape)[::-1]
    kept = indices < 17
    sums, largest = np.ones(17, np.float32), np.full(17, -5, np.float32)
    actual = jnp.array(sums).at[indices].add(updates), jnp.array(largest).at[indices].max(updates)
    np.add.at(sums, indices[kept], updates[kept])
    np.maximum.at(largest, indices[kept], updates[kept])
    jax.tree.map(np.testing.assert_array_equal, actual, (sums, largest))
