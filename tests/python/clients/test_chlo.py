"""CHLO's operations, which reach the plugin only in text."""

import ml_dtypes
import mpmath as mp
import numpy as np
import pytest
from ops.oracle import assert_same, whole_numbers
from scipy import special

from .pjrt import run
from .programs import one_operation

RNG = np.random.default_rng(0)
SPECIAL_VALUES = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, 1e-30, 1e30, np.inf, -np.inf, np.nan]


def chlo(name, result, *operands, attributes=""):
    return run(one_operation(f"chlo.{name}", result, operands, attributes), *operands)[0]


def spread(low, high):
    """Evenly in value, and evenly in exponent towards the lower end."""
    near_low = low + (high - low) * np.logspace(-12, 0, 500, endpoint=False)
    return np.concatenate([RNG.uniform(low, high, 2000), near_low])


# The function, its arguments, and its limits in ulp for f32 and f64.
ACCURACY = {
    "erfc": (mp.erfc, [(-3, 9)], 5, 5),
    "erf_inv": (mp.erfinv, [(-1 + 1e-7, 1 - 1e-7)], 4, 4),
    "bessel_i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), [(-12, 40)], 6, 6),
    "lgamma": (mp.loggamma, [(0, 12)], 1, 5),
    "digamma": (mp.digamma, [(0, 12)], 1, 5),
    "zeta": (mp.zeta, [(1.01, 9), (0.01, 20)], 1, 10),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ACCURACY)
def test_special_functions_are_accurate(name, dtype):
    function, ranges, *limits = ACCURACY[name]
    operands = [RNG.permutation(spread(*span))[:400].astype(dtype) for span in ranges]
    actual = chlo(name, operands[0], *operands)
    with mp.workdps(30):
        exact = [function(*map(mp.mpf, map(float, point))) for point in zip(*operands, strict=True)]
        errors = np.array([float(abs(float(a) - e)) for a, e in zip(actual, exact, strict=True)])
    assert np.max(errors / np.spacing(np.abs(actual))) <= limits[dtype is np.float64]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("erfc", special.erfc),
        ("erf_inv", special.erfinv),
        ("bessel_i1e", special.i1e),
        ("lgamma", lambda x: np.where(np.isinf(x), np.inf, special.gammaln(x))),
        ("digamma", lambda x: np.where(x == 0, np.nan, special.digamma(x))),
        ("atan", np.arctan),
    ],
)
def test_special_and_negative_arguments(name, reference, dtype):
    x = np.array([*SPECIAL_VALUES, -0.3, -1.75, -7.25, -100.5, -1e-20]).astype(dtype)
    expected = reference(x.astype(np.float64)).astype(dtype).astype(np.float64)
    rtol = 16 * float(ml_dtypes.finfo(dtype).eps)
    np.testing.assert_allclose(chlo(name, x, x).astype(np.float64), expected, rtol=rtol)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_polygamma_and_the_poles_of_zeta(dtype):
    n, x = (a.ravel().astype(dtype) for a in np.meshgrid(range(5), [0.25, 3, 70, -0.75, -40.25]))
    expected = [float(mp.polygamma(int(a), float(b))) for a, b in zip(n, x, strict=True)]
    np.testing.assert_allclose(chlo("polygamma", x, n, x), expected, rtol=16 * np.finfo(dtype).eps)
    s, q = np.array([[1, 0.5, 2, 3, 2.5, 2, np.inf], [2, 2, -1, -1, -0.5, np.inf, 1]], dtype)
    expected = np.array([np.inf, np.nan, np.inf, np.nan, np.nan, 0, 1], dtype)
    assert_same(chlo("zeta", s, s, q), expected)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "name",
    ["asin", "acos", "atan", "asinh", "acosh", "atanh", "sinh", "cosh", "tan", "square", "conj"],
)
def test_complex_functions_agree_with_numpy_on_both_sides_of_their_cuts(name, dtype):
    parts = [0.0, 1e-20, 0.3, 0.999, 1.25, 30] + ([1e25, np.inf] if name[0] == "a" else [])
    parts = np.array([*parts, *np.negative(parts)])
    z = np.empty((parts.size, parts.size), dtype)
    z.real, z.imag = np.meshgrid(parts, parts)
    expected = getattr(np, name)(z.astype(np.clongdouble)).astype(dtype)
    actual, limits = chlo(name, z, z), np.finfo(dtype)
    for part in (np.real, np.imag):
        np.testing.assert_allclose(part(actual), part(expected), 8 * limits.eps, limits.tiny)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_next_after_and_tests_for_infinity(dtype):
    values = [0.0, -0.0, 1, -1, np.finfo(dtype).smallest_subnormal, np.inf, -np.inf, np.nan]
    x, y = np.array(np.meshgrid(values, values), dtype)
    assert_same(chlo("next_after", x, x, y), np.nextafter(x, y))
    for name, test in {
        "is_inf": np.isinf,
        "is_pos_inf": np.isposinf,
        "is_neg_inf": np.isneginf,
    }.items():
        assert_same(chlo(name, x > 0, x), test(x))


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.uint64])
def test_high_halves_of_products(dtype):
    limits = np.iinfo(dtype)
    x, y = RNG.integers(limits.min, limits.max, (2, 200), dtype, endpoint=True)
    expected = (x.astype(object) * y.astype(object)) >> limits.bits
    assert_same(chlo("mulhi", x, x, y), expected.astype(dtype))


def test_broadcasting():
    x, row, column = whole_numbers((3, 4)), whole_numbers(4, seed=1), whole_numbers((3, 1), seed=2)
    assert_same(chlo("broadcast_subtract", x, column, row), column - row)
    placed = "broadcast_dimensions = array<i64: 0>"
    assert_same(
        chlo("broadcast_maximum", x, x, column[:, 0], attributes=placed), np.maximum(x, column)
    )
    less = "comparison_direction = #chlo<comparison_direction LT>"
    assert_same(chlo("broadcast_compare", x > 0, x, row, attributes=less), x < row)
    assert_same(chlo("broadcast_select", x, row > 0, column, x), np.where(row > 0, column, x))
    assert_same(chlo("broadcast_next_after", x, column, row), np.nextafter(column, row))
    assert_same(chlo("constant_like", x, x, attributes="value = 2.5 : f32"), np.full_like(x, 2.5))


@pytest.mark.parametrize("is_contracted", [False, True])
def test_ragged_dot(is_contracted):
    x, sizes = whole_numbers((2, 6, 6)), np.int32([[1, 0, 4], [2, 2, 2]])
    ends, index = sizes.cumsum(1)[..., None], np.arange(6)
    member = ((index >= ends - sizes[..., None]) & (index < ends)).astype(np.float32)
    if is_contracted:
        y, axes = whole_numbers((2, 6, 5), seed=1), (0, 1, 2, "")
        expected = np.einsum("bmk,bkn,bgk->gbmn", x, y, member)
    else:
        y, axes = whole_numbers((3, 2, 6, 5), seed=1), (1, 2, 1, 0)
        expected = np.einsum("bmk,gbkn,bgm->bmn", x, y, member)
    numbers = """ragged_dot_dimension_numbers = #chlo.ragged_dot<
        lhs_batching_dimensions = [0], rhs_batching_dimensions = [{}],
        lhs_contracting_dimensions = [2], rhs_contracting_dimensions = [{}],
        lhs_ragged_dimensions = [{}], rhs_group_dimensions = [{}]>""".format(*axes)
    assert_same(chlo("ragged_dot", expected, x, y, sizes, attributes=numbers), expected)


def test_scan():
    text = """
    func.func @main(%x: tensor<2x5xf32>, %start: tensor<2xf32>)
        -> (tensor<2x5xf32>, tensor<2xf32>) {
      %sums, %total = chlo.scan(%x) inits (%start) dimension=1 attributes {is_reverse = true} {
      ^bb0(%input: tensor<2xf32>, %carry: tensor<2xf32>):
        %sum = stablehlo.add %input, %carry : tensor<2xf32>
        stablehlo.return %sum, %sum : tensor<2xf32>, tensor<2xf32>
      } : (tensor<2x5xf32>, tensor<2xf32>) -> (tensor<2x5xf32>, tensor<2xf32>)
      return %sums, %total : tensor<2x5xf32>, tensor<2xf32>
    }"""
    x, start = whole_numbers((2, 5)), np.float32([10, 20])
    sums, total = run(text, x, start)
    assert_same(sums, x[:, ::-1].cumsum(1)[:, ::-1] + start[:, None])
    assert_same(total, sums[:, 0])
