import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, assert_text_matches_xla, whole_numbers

X = whole_numbers((4, 5, 6), limit=50)


@pytest.mark.parametrize("config", [(1, 2, 0), (-1, 2, 1), (-3, -2, 2), (-9, 10, 0), (0, -5, 0)])
def test_pad(config):
    assert_matches_xla(lambda x: lax.pad(x, np.float32(7), [(1, 0, 1), config, (0, 0, 0)]), X)


@pytest.mark.parametrize("start", [-7, 0, 1, 100])
@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64])
def test_dynamic_slices_clamp(start, dtype):
    def function(x, i):
        options = {"allow_negative_indices": False}
        window = lax.dynamic_slice(x, (i, i, i), (2, 5, 3), **options)
        return window, lax.dynamic_update_slice(x, -window[:, :2], (i, i, i), **options)

    assert_matches_xla(function, X, np.array(start).astype(dtype))


def test_gather_with_batch_and_window_axes():
    numbers = lax.GatherDimensionNumbers((0, 3), (), (2, 0), (1,), (0,))
    gather = lambda x, i: lax.gather(x, i, numbers, (2, 1, 3), mode="promise_in_bounds")  # noqa: E731
    assert_matches_xla(gather, X, whole_numbers((5, 3, 2), np.int32, limit=7))


@pytest.mark.parametrize("scatter", [lax.scatter_add, lax.scatter_mul, lax.scatter_min])
def test_scatter_drops_a_window_that_does_not_fit(scatter):
    numbers = lax.ScatterDimensionNumbers((0, 3), (), (2, 0), (1,), (0,))
    indices = whole_numbers((5, 9, 2), np.uint32, limit=5).astype(np.int32) - 1
    function = lambda x, i, u: scatter(x, i, u, numbers, mode="drop")  # noqa: E731
    assert_matches_xla(function, X, indices, whole_numbers((2, 5, 9, 3), limit=2))


def test_scatter_of_two_arrays_with_index_vectors_first():
    program = """!a = tensor<3x4xf32>
    !b = tensor<3x4xi32>
    func.func @main(%a: !a, %b: !b, %i: tensor<2x5xi32>, %u: tensor<5xf32>, %v: tensor<5xi32>)
        -> (!a, !b) {
      %0:2 = "stablehlo.scatter"(%a, %b, %i, %u, %v) <{scatter_dimension_numbers =
          #stablehlo.scatter<inserted_window_dims = [0, 1], scatter_dims_to_operand_dims = [1, 0],
                             index_vector_dim = 0>}> ({
        ^bb0(%p: tensor<f32>, %q: tensor<i32>, %r: tensor<f32>, %s: tensor<i32>):
          %1 = stablehlo.subtract %p, %r : tensor<f32>
          %2 = stablehlo.maximum %q, %s : tensor<i32>
          stablehlo.return %1, %2 : tensor<f32>, tensor<i32>
      }) : (!a, !b, tensor<2x5xi32>, tensor<5xf32>, tensor<5xi32>) -> (!a, !b)
      return %0#0, %0#1 : !a, !b }"""
    indices = np.array([[3, 0, 3, 4, 1], [2, 0, 2, 0, -1]], np.int32)
    arrays = whole_numbers((3, 4)), whole_numbers((3, 4), np.int32)
    assert_text_matches_xla(program, *arrays, indices, whole_numbers(5), whole_numbers(5, np.int32))


def test_empty_arrays():
    def function(empty, x):
        nowhere = jnp.zeros(0, int)
        moved = jnp.pad(empty, 1), jnp.concatenate([empty, x]), x[nowhere], x.at[nowhere].add(empty)
        return moved, empty.sum(0), empty.T @ empty, jnp.sort(empty, 0), empty.cumsum(0)

    assert_matches_xla(function, np.zeros((0, 3), np.float32), whole_numbers((2, 3)))


def test_high_rank():
    x = whole_numbers((2, 1) * 10)
    assert_same(jax.jit(lambda x: x.T[::-1].sum((0, 3, 5)))(x), x.T[::-1].sum((0, 3, 5)))
