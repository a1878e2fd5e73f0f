import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, whole_numbers


@pytest.mark.parametrize("seed", range(40))
def test_convolution(seed):
    rng = np.random.default_rng(seed)
    rank = rng.integers(0, 4)
    per_axis = lambda *choices: rng.choice(choices, rank).tolist()  # noqa: E731
    features, batches = [(1, 1), (2, 1), (1, 2)][seed % 3]
    layouts = [tuple(rng.permutation(rank + 2).tolist()) for _ in range(3)]
    x = whole_numbers((2 * batches, 2 * features, *per_axis(3, 4, 7)))
    kernel = whole_numbers((4, 2, *per_axis(1, 2, 3, 4)), seed=1)
    options = {
        "window_strides": per_axis(1, 1, 2),
        "padding": list(zip(per_axis(-1, 0, 1, 4), per_axis(-1, 0, 2, 5), strict=True)),
        "lhs_dilation": per_axis(1, 2, 3),
        "rhs_dilation": per_axis(1, 1, 2),
        "dimension_numbers": lax.ConvDimensionNumbers(*layouts),
        "feature_group_count": features,
        "batch_group_count": batches,
    }
    arrays = x.transpose(np.argsort(layouts[0])), kernel.transpose(np.argsort(layouts[1]))
    assert_matches_xla(lambda x, k: lax.conv_general_dilated(x, k, **options), *arrays)


def test_transposed_convolution_keeps_an_infinity_inside_its_window():
    x = np.array([[[1, np.inf, 2, 3]]], np.float32)
    y = lax.conv_general_dilated(x, np.ones((1, 1, 3), np.float32), (1,), [(2, 2)], (2,))
    assert y.ravel().tolist() == [1, 1, np.inf, np.inf, np.inf, 2, 5, 3, 3]


@pytest.mark.parametrize(
    ("operands", "result"),
    [(np.int8, np.int32), (jnp.bfloat16, np.float32), (np.float16, None), (np.complex64, None)],
)
def test_product_types(operands, result):
    def function(x, k):
        return (
            lax.conv(x, k, (1,), "SAME", preferred_element_type=result),
            jnp.einsum("bfx,ofy->fbo", x[..., :2], k, preferred_element_type=result),
        )

    assert_matches_xla(
        function, whole_numbers((2, 3, 5), operands), whole_numbers((4, 3, 2), operands)
    )


@pytest.mark.parametrize(("op", "initial"), [(lax.add, 0), (lax.max, -np.inf)])
def test_reduce_window(op, initial):
    def function(x):
        padding = [(2, 1), (0, 0), (-1, 3)]
        return lax.reduce_window(
            x, np.float32(initial), op, (2, 1, 3), (1, 2, 2), padding, (2, 1, 1), (1, 1, 2)
        )

    assert_matches_xla(function, whole_numbers((4, 5, 6)))


@pytest.mark.parametrize("padding", ["VALID", "SAME"])
@pytest.mark.parametrize(
    ("sizes", "strides"), [((2, 2), (2, 2)), ((3, 3), (2, 2)), ((2, 1), (3, 2)), ((1, 3), (1, 1))]
)
def test_pooling_gradient(sizes, strides, padding):
    def loss(x):
        pooled = lax.reduce_window(x, -np.inf, lax.max, (1, *sizes), (1, *strides), padding)
        return (pooled * jnp.arange(pooled.size).reshape(pooled.shape)).sum()

    assert_matches_xla(jax.grad(loss), whole_numbers((2, 7, 8), limit=2))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("scan", [lax.cumsum, lax.cumprod, lax.cummin, lax.cumlogsumexp])
def test_cumulative(scan, reverse):
    x = np.random.default_rng(0).uniform(0.5, 1.5, (3, 37, 2))
    assert_matches_xla(lambda x: scan(x, 1, reverse), x, tolerance=1e-14)


@pytest.mark.parametrize("size", [5, 5000])
@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_extreme_or_nan_wins(name, size):
    x = whole_numbers((4, size), limit=1)
    x[1, size // 2 :] = np.nan
    x[2], x[3] = np.inf, -np.inf
    assert_same(getattr(jnp, name)(x, 1), getattr(np, name)(x, 1))


def test_a_combiner_may_call_and_branch():
    larger = jax.jit(lambda a, b: lax.cond(abs(a) > abs(b), lambda: a, lambda: b))
    x = np.array([[1, -7, 3], [2, 5, -4]], np.float32)
    assert lax.reduce(x, np.float32(0), lambda a, b: larger(a, b), [1]).tolist() == [-7, 5]
