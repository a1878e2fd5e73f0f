import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, run_text, whole_numbers


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float16, np.float32, np.float64])
def test_zeros_tie_and_nans_come_last(dtype):
    x = np.array([0.0, np.nan, -0.0, 1, -np.nan, -np.inf, 0.0, np.inf, -0.0], dtype)
    assert jnp.argsort(x).tolist() == [5, 0, 2, 6, 8, 3, 7, 1, 4]
    assert np.signbit(jnp.sort(x)[1:5]).tolist() == [False, True, False, True]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.complex64])
def test_several_keys(dtype, axis):
    keys = [whole_numbers((20, 30), dtype, limit=1, seed=seed) for seed in range(3)]
    assert_matches_xla(lambda *keys: lax.sort(keys, axis, num_keys=2), *keys)


def sort_with(comparison, size):
    return f"""!t = tensor<2x{size}xi32>
    func.func @main(%x: !t) -> !t {{
      %0 = "stablehlo.sort"(%x) <{{is_stable = true}}> ({{
        ^bb0(%a: tensor<i32>, %b: tensor<i32>):
          %p = stablehlo.abs %a : tensor<i32>
          %q = stablehlo.abs %b : tensor<i32>
          %difference = stablehlo.subtract %p, %q : tensor<i32>
          %zero = stablehlo.constant dense<0> : tensor<i32>
          %1 = stablehlo.compare {comparison} : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %1 : tensor<i1>
      }}) : (!t) -> !t
      return %0 : !t }}"""


@pytest.mark.parametrize("size", [1, 2, 7, 64, 100])
@pytest.mark.parametrize("comparison", ["GT, %p, %q", "GT, %difference, %zero"])
def test_any_comparator_sorts_stably(comparison, size):
    x = whole_numbers((2, size), np.int32)
    expected = np.take_along_axis(x, np.argsort(-abs(x), kind="stable"), 1)
    assert_same(run_text(sort_with(comparison, size), x)[0], expected)


def test_an_inconsistent_comparator_still_permutes():
    x = whole_numbers((2, 50), np.int32)
    assert_same(np.sort(run_text(sort_with("LT, %a, %q", 50), x)[0]), np.sort(x))


@pytest.mark.parametrize("dtype", [np.int8, jnp.bfloat16, np.float32])
@pytest.mark.parametrize("k", [0, 1, 7])
def test_top_k(dtype, k):
    assert_matches_xla(lambda x: lax.top_k(x, k), whole_numbers((3, 40), dtype))


def test_approximate_top_k_is_exact():
    x = np.random.default_rng(0).permutation(120).reshape(40, 3).astype(np.float32)
    for function, sign in ((lax.approx_max_k, -1), (lax.approx_min_k, 1)):
        values, positions = function(x, 5, reduction_dimension=0)
        assert_same(positions, np.argsort(sign * x, 0)[:5].astype(np.int32))
        assert_same(values, sign * np.sort(sign * x, 0)[:5])
