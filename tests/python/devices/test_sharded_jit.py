"""Sharded programs give XLA's values, divided as XLA divides them, and divide their work."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import AxisType, Mesh
from ops.oracle import whole_numbers

from .clients import assert_same_pieces, mesh, ours, put, xla

A, B = whole_numbers((16, 8)), whole_numbers((8, 8), seed=1)
ROWS = np.array([3, 15, 0, 3, 99, -7, 8, 12], np.int32)
IMAGES = whole_numbers((8, 8, 8, 4))
KERNEL = whole_numbers((3, 3, 4, 8), seed=2)


def convolve(x, kernel):
    return lax.conv(x.transpose(0, 3, 1, 2), kernel.transpose(3, 2, 0, 1), (1, 1), "SAME")


def training_step(x, w):
    return w - jax.grad(lambda w: jnp.sum(jax.nn.relu(x @ w) @ w.T))(w)


# name: (function, (argument, its spec)...)
PROGRAMS = {
    "elementwise": (lambda a, b: a * 2 + b[0], (A, P("x")), (B, P(None, "y"))),
    "sums": (lambda a: (a.sum(0), a.sum(1), a.sum()), (A, P("x", "y"))),
    "other reductions": (lambda a: (a.max(0), a.argmin(0), (a > 3).any(1)), (A, P("x", "y"))),
    "data parallel": (training_step, (A, P(("x", "y"))), (B, P())),
    "tensor parallel": (training_step, (A, P("x")), (B, P(None, "y"))),
    "fully sharded": (training_step, (A, P("x")), (B, P("x"))),
    "contracted": (jnp.matmul, (A, P(None, "x")), (B, P("x", "y"))),
    "reshapes": (lambda a: (a.reshape(4, 4, 8), a.ravel(), a.T), (A, P(("x", "y")))),
    "slices": (lambda a: (a[4:12], a[::2], a[::-1], a[5], a[1:] - a[:-1]), (A, P("x"))),
    "joins": (lambda a: (jnp.vstack([a, -a]), jnp.pad(a, 4), jnp.roll(a, 1, 0)), (A, P("x", "y"))),
    "lookup": (lambda a, i: a[i], (A, P("x", "y")), (ROWS, P())),
    "batched lookup": (lambda a, i: a[i], (A, P()), (ROWS, P("x"))),
    "scatter": (lambda a, i, b: a.at[i].add(b), (A, P("x")), (ROWS, P("y")), (B, P("y"))),
    "update": (
        lambda a, b: lax.dynamic_update_slice(a, b, (b[0, 0].astype(int) + 6, 0)),
        (A, P("x")),
        (B, P()),
    ),
    "batch convolution": (convolve, (IMAGES, P("x")), (KERNEL, P(None, None, None, "y"))),
    "spatial convolution": (convolve, (IMAGES, P(None, "x", None, "y")), (KERNEL, P())),
    "sort and cumsum": (lambda a: (jnp.sort(a, 0), jnp.cumsum(a, 1)), (A, P("x", "y"))),
    "scan": (lambda a: lax.scan(lambda c, x: (c + x, c), a[0], a), (A, P(None, "x"))),
    "cond": (lambda a: lax.cond(a.sum() > 0, jnp.abs, jnp.negative, a), (A, P("x"))),
    "random": (
        lambda a: a + jax.random.randint(jax.random.key(0), a.shape, 0, 9),
        (A, P("y", "x")),
    ),
}


def assert_as_on_xla(function, *arguments):
    def run(client):
        on = mesh(client, x=4, y=2)
        return jax.jit(function)(*(put(x, on, *spec) for x, spec in arguments))

    assert_same_pieces(run(ours()), run(xla()))


@pytest.mark.parametrize("name", PROGRAMS)
def test_values_and_shardings_are_xlas(name):
    assert_as_on_xla(*PROGRAMS[name])


def test_a_sharding_group():
    alike = pytest.importorskip("jax.experimental.shard_alike", reason="JAX 0.12 has removed it")
    assert_as_on_xla(lambda a: alike.shard_alike(a, jnp.zeros(a.shape))[1], (A, P("x", "y")))


def test_every_sharding_converts_to_every_other():
    devices = np.array(ours().devices())
    grid = Mesh(devices.reshape(2, 2, 2), ("x", "y", "z"))
    specs = [P(), P("x"), P(None, "x"), P("y", "x"), P(("z", "x"), "y"), P(None, ("y", "z", "x"))]
    shardings = [jax.NamedSharding(grid, spec) for spec in specs]
    shardings.append(jax.NamedSharding(Mesh(devices.reshape(4, 2), ("a", "b")), P("b", "a")))
    for source in shardings:
        spread = jax.jit(lambda x: [x] * len(shardings), out_shardings=shardings)
        expected = [jax.device_put(A, target) for target in shardings]
        assert_same_pieces(spread(jax.device_put(A, source)), expected)


def test_meshes_that_share_no_axes():
    devices = np.array(ours().devices()[:6])
    x = whole_numbers((6, 6))
    shardings = [
        jax.NamedSharding(Mesh(devices.reshape(shape), ("a", "b")), spec)
        for shape, spec in itertools.product([(2, 3), (3, 2)], [P("a", "b"), P("b", "a")])
    ]
    for source, target in itertools.permutations(shardings, 2):
        moved = jax.jit(jnp.negative, out_shardings=target)(jax.device_put(x, source))
        assert_same_pieces(moved, jax.device_put(-x, target))


def test_unreduced_arrays_hold_terms():
    def terms(a, b):
        product = jnp.matmul(a, b, out_sharding=P("x", unreduced={"y"}))
        return product + product, jax.reshard(product, P("x"))

    def run(client):
        on = mesh(client, AxisType.Explicit, x=4, y=2)
        with jax.set_mesh(on):
            return jax.jit(terms)(put(A, on, "x", "y"), put(B, on, "y"))

    for got, wanted in zip(run(ours()), run(xla()), strict=True):
        for mine, theirs in zip(got.addressable_shards, wanted.addressable_shards, strict=True):
            np.testing.assert_array_equal(mine.data, theirs.data)


@pytest.mark.parametrize(
    ("x_spec", "w_spec"), [(P("x"), P()), (P(), P(None, "x"))], ids=["data", "tensor"]
)
def test_work_and_memory_divide(x_spec, w_spec):
    def cost(devices):
        on = mesh(x=devices)
        x = jax.ShapeDtypeStruct((4096, 64), np.float32, sharding=jax.NamedSharding(on, x_spec))
        w = jax.ShapeDtypeStruct((64, 2048), np.float32, sharding=jax.NamedSharding(on, w_spec))
        compiled = jax.jit(lambda x, w: jnp.tanh(x @ w)).lower(x, w).compile()
        return np.array(
            [compiled.cost_analysis()["flops"], compiled.memory_analysis().output_size_in_bytes]
        )

    np.testing.assert_array_equal(cost(8) * 8, cost(1))


def test_lapack_is_divided_along_its_batch():
    matrices = np.eye(40, dtype=np.float32) * np.arange(1, 9).reshape(8, 1, 1) ** 2
    factors = jax.jit(jnp.linalg.cholesky)(put(matrices, mesh(x=8), "x"))
    assert factors.sharding.shard_shape(factors.shape) == (1, 40, 40)
    np.testing.assert_array_equal(factors, np.sqrt(matrices))


def test_lapack_gets_whole_matrices():
    matrix = np.tril(np.ones((64, 64), np.float32))
    on, right = mesh(x=4, y=2), whole_numbers((64, 32))
    solve = jax.jit(lambda a, b: jax.scipy.linalg.solve_triangular(a, b, lower=True))
    solved = solve(put(matrix, on, "x", "y"), put(right, on, "y", "x"))
    np.testing.assert_array_equal(matrix @ np.asarray(solved), right)


def test_a_callback_runs_once_on_the_whole_array():
    seen = []

    def negate(x):
        seen.append(x.shape)
        return -np.asarray(x)

    result = jax.jit(lambda x: jax.pure_callback(negate, x, x) + x * 2)(put(A, mesh(x=8), "x"))
    np.testing.assert_array_equal(result, A)
    assert seen == [A.shape]


def test_custom_partitioning_is_told_the_shardings_and_obeyed():
    on, told = mesh(x=4, y=2), []

    def partition(mesh, shapes, result):
        told.append(shapes[0].sharding.spec)
        rows, both = jax.NamedSharding(mesh, P("x")), jax.NamedSharding(mesh, P("x", "y"))
        return mesh, lambda x: lax.pmax(x.max(1), "y"), rows, (both,)

    largest = custom_partitioning(lambda x: x.max(1))
    largest.def_partition(partition, sharding_rule="i j -> i")
    result = jax.jit(largest)(put(A, on, "x", None))
    assert told == [P("x", None)]
    assert_same_pieces(result, put(A.max(1), on, "x"))


def test_shardings_can_be_inspected():
    seen = []
    look = jax.jit(lambda a: jax.debug.inspect_array_sharding(a.T, callback=seen.append))
    look(put(A, mesh(x=4, y=2), "x", "y"))
    assert [sharding.spec for sharding in seen] == [P("y", "x")]


def test_donation_reuses_each_piece():
    x = jax.jit(jnp.negative)(put(A, mesh(x=8), "x"))
    before = [shard.data.unsafe_buffer_pointer() for shard in x.addressable_shards]
    y = jax.jit(jnp.negative, donate_argnums=0)(x)
    assert [shard.data.unsafe_buffer_pointer() for shard in y.addressable_shards] == before
    np.testing.assert_array_equal(y, A)


def test_without_shardy():
    def run(client):
        on = mesh(client, x=4, y=2)
        total = jax.shard_map(
            lambda a: lax.psum(a, "x"), mesh=on, in_specs=P("x", "y"), out_specs=P(None, "y")
        )
        return jax.jit(lambda a: (total(a), a.T * 2))(put(A, on, "y", "x"))

    with jax._src.config.use_shardy_partitioner(False):
        assert_same_pieces(run(ours()), run(xla()))
