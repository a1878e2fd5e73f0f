"""Loops of the shapes that the compiler restructures, against the same steps taken in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

rng = np.random.default_rng(0)


def interior_set(u, xp):
    inner = u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] + u[1:-1, :-2]
    if xp is jnp:
        return u.at[1:-1, 1:-1].set(inner % 101)
    u = u.copy()
    u[1:-1, 1:-1] = inner % 101
    return u


def interior_add(u, xp):
    if xp is jnp:
        return u.at[1:].add(u[:-1] % 7)
    return np.concatenate([u[:1], u[1:] + u[:-1] % 7])


def rolled(u, xp):
    return (xp.roll(u, 1, 0) + 2 * xp.roll(u, -3, 0) + xp.roll(u, 2, 1)) % 103


def padded(u, xp):
    wide = xp.pad(u, 1, mode="reflect")
    return (wide[2:, 1:-1] + wide[:-2, :-2] * 3) % 107


@pytest.mark.parametrize("steps", [10, 11])
@pytest.mark.parametrize("step", [interior_set, interior_add, rolled, padded])
def test_stencils(step, steps):
    u = rng.integers(0, 99, (131, 77), dtype=np.int32)
    actual = lax.scan(lambda u, _: (step(u, jnp), u[5, 5]), u, length=steps)
    probes = []
    for _ in range(steps):
        probes.append(u[5, 5])
        u = step(u, np)
    np.testing.assert_array_equal(actual[0], u)
    np.testing.assert_array_equal(actual[1], probes)


@pytest.mark.parametrize("lanes", [7, 64, 96, 1000])
def test_each_lane_of_a_vmapped_loop_stops_by_itself(lanes):
    def collatz(n):
        def step(state):
            n, count = state
            return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), count + 1

        return lax.while_loop(lambda state: state[0] != 1, step, (n, 0))[1]

    def count(n):
        return 0 if n == 1 else 1 + count(n // 2 if n % 2 == 0 else 3 * n + 1)

    starts = np.arange(1, lanes + 1, dtype=np.int32)
    np.testing.assert_array_equal(jax.vmap(collatz)(starts), [count(int(n)) for n in starts])


def test_lanes_that_go_on_until_the_last_is_done_are_not_independent():
    x = np.arange(128, dtype=np.int32)
    actual = lax.while_loop(lambda x: jnp.any(x < 200), lambda x: x + 1, x)
    np.testing.assert_array_equal(actual, x + 200)


@pytest.mark.parametrize("batch", [(), (3,), (16,)])
def test_the_gradient_of_a_linear_recurrence(batch):
    steps, width = 12, 40
    weights = rng.integers(-1, 2, (width, width)) * (rng.random((width, width)) < 0.04)
    inputs = rng.integers(-2, 3, (steps, *batch, width))

    def total(weights, bias):
        def step(h, x):
            return h @ weights + bias + x, h

        return lax.scan(step, jnp.zeros(inputs.shape[1:]), inputs.astype(np.float32))[1].sum()

    states = [np.zeros(inputs.shape[1:])]
    for x in inputs[:-1]:
        states.append(states[-1] @ weights + x)
    adjoint, by_weights, by_bias = np.zeros_like(states[0]), 0, 0
    for h in reversed(states):
        by_weights += h.reshape(-1, width).T @ adjoint.reshape(-1, width)
        by_bias += adjoint.reshape(-1, width).sum(0)
        adjoint = adjoint @ weights.T + 1
    actual = jax.jit(jax.grad(total, (0, 1)))(weights.astype(np.float32), jnp.zeros(width))
    np.testing.assert_array_equal(actual[0], by_weights)
    np.testing.assert_array_equal(actual[1], by_bias)


@pytest.mark.parametrize(("first", "last"), [(0, 20), (0, 19), (1, 20), (0, 23)])
def test_elements_that_a_loop_does_not_reach_keep_their_values(first, last):
    def fill(x):
        return lax.fori_loop(
            first, last, lambda i, x: lax.dynamic_update_slice(x, i[None], (i,)), x
        )

    expected = np.full(20, -1, np.int32)
    for i in range(first, last):
        expected[min(i, 19)] = i
    np.testing.assert_array_equal(jax.jit(fill)(np.full(20, -1, np.int32)), expected)


def draw(key, x):
    first, second = jax.random.split(key)
    return (3 * x + jax.random.randint(first, (3,), 0, 9) + jax.random.bits(second) % 5) % 1009


@pytest.mark.parametrize("trips", [640, 1031])
@pytest.mark.parametrize("reverse", [False, True])
def test_draws_from_the_key_of_each_trip(trips, reverse):
    keys = jax.random.split(jax.random.key(1), trips)
    start = jnp.arange(3, dtype=jnp.int32)
    step = lambda x, key: (draw(key, x).astype(x.dtype), x)  # noqa: E731
    last, all_steps = lax.scan(step, start, keys, reverse=reverse)
    x, single = start, jax.jit(step)
    for i in range(trips)[:: -1 if reverse else 1]:
        np.testing.assert_array_equal(all_steps[i], x)
        x, _ = single(x, keys[i])
    np.testing.assert_array_equal(last, x)


@pytest.mark.parametrize("last", [519, 1038])
def test_draws_from_a_key_that_the_loop_carries(last):
    seen = []

    @jax.jit
    def step(i, state):
        key, used = jax.random.split(state[0])
        jax.debug.callback(seen.append, i, ordered=True)
        return key, draw(jax.random.fold_in(used, i), state[1]).astype(jnp.int32)

    expected = start = jax.random.PRNGKey(2), jnp.arange(3, dtype=jnp.int32)
    actual = jax.block_until_ready(lax.fori_loop(7, last, step, start))
    assert seen == list(range(7, last))
    for i in range(7, last):
        expected = step(i, expected)
    jax.tree.map(np.testing.assert_array_equal, actual, expected)


def test_a_table_that_a_shared_function_reads_is_not_repeated_for_each_trip():
    @jax.jit
    def look_up(table, i):
        for _ in range(40):
            i = (i * 5 + 1) % 997
        return table[i]

    def total(table):
        return lax.fori_loop(0, 512, lambda i, x: x + look_up(table, i) * look_up(table, i + 1), 0)

    compiled = jax.jit(total).lower(jnp.zeros(100_000, jnp.int32)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 100_000


def test_independent_loops_with_work_between_and_after_them():
    def sweep(xs, start, reverse):
        def step(state, x):
            return ((state[:, None] * x).max(0) + x) % 101, state

        return lax.scan(step, start, xs, reverse=reverse)

    def program(xs):
        last, forward = sweep(xs, xs[0], False)
        between = forward.sum(0) % 7
        _, backward = sweep(xs + 1, xs[-1], True)
        _, dependent = sweep(forward, last + between, False)
        _, other = sweep(backward, xs[1], True)
        return between, forward + 2 * backward, dependent - other

    xs = rng.integers(0, 99, (2000, 12), dtype=np.int32)
    # Outside jit each scan is a program of its own.
    jax.tree.map(np.testing.assert_array_equal, jax.jit(program)(xs), program(jnp.array(xs)))


@pytest.mark.parametrize("lanes", [32, 37])
def test_lanes_that_share_part_of_their_state(lanes):
    def step(state, xp=jnp):
        own, shared = state
        shared = (shared * 3 + 1) % 11
        return (own + xp.roll(own, -1, -1) + shared) % 101, shared

    state = rng.integers(0, 99, (lanes, 301), np.int32), rng.integers(0, 9, 301, np.int32)
    actual = lax.fori_loop(0, 21, lambda _, state: step(state), state)
    for _ in range(21):
        state = step(state, np)
    jax.tree.map(np.testing.assert_array_equal, actual, state)


def test_columns_that_are_read_again_and_again():
    matrix, columns = rng.integers(0, 99, (70, 19), np.int32), rng.integers(-3, 25, 90, np.int32)

    def total(matrix):
        def step(sums, j):
            column = lax.dynamic_index_in_dim(matrix, j, 1, False, allow_negative_indices=False)
            return sums * 3 % 97 + column, None

        return lax.scan(step, jnp.zeros(70, np.int32), columns)[0]

    expected = np.zeros(70, np.int32)
    for j in columns.clip(0, 18):
        expected = expected * 3 % 97 + matrix[:, j]
    np.testing.assert_array_equal(jax.jit(total)(matrix), expected)


def test_searches_and_sorts_that_no_trip_changes():
    def iterate(xp, values, grid, points):
        return (
            values[xp.searchsorted(xp.sort(grid), points) % 300] + xp.argsort(grid, stable=True)
        ) % 89

    values, grid, points = rng.integers(0, 99, (3, 300), np.int32)
    loop = jax.jit(lambda v, *rest: lax.fori_loop(0, 20, lambda _, v: iterate(jnp, v, *rest), v))
    actual = loop(values, grid, points)
    for _ in range(20):
        values = iterate(np, values, grid, points)
    np.testing.assert_array_equal(actual, values)


def test_an_endless_loop_stays_inside_one_that_does_not_run():
    def outer(trips, x):
        endless = lambda _, y: y + lax.while_loop(lambda z: z > 0, lambda z: z + 1, x)  # noqa: E731
        return lax.fori_loop(0, trips, endless, x)

    assert jax.jit(outer)(0, 1.0) == 1


def test_a_pure_callback_is_called_on_every_trip():
    numbers = iter(range(100))
    result = jax.ShapeDtypeStruct((), np.int32)

    def step(total, _):
        return total + jax.pure_callback(lambda: np.int32(next(numbers)), result), None

    assert lax.scan(step, np.int32(0), length=50)[0] == sum(range(50))
