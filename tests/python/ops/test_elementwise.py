import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, assert_text_matches_xla, run_text

SPECIAL = [0.0, -0.0, 0.49999997, 0.5, -0.5, 1.5, 2.5, -2.5, 3e9, 65520, np.inf, -np.inf, np.nan]
FLOATS = [jnp.bfloat16, np.float16, np.float32, np.float64]


def special(dtype):
    with np.errstate(over="ignore"):
        return np.array(SPECIAL).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sign_rounding_and_finiteness(dtype):
    def function(x):
        values = [lax.sign(x), lax.round(x), jnp.rint(x)]
        return values, [jnp.signbit(v[:-1]) for v in values], lax.is_finite(x)

    assert_matches_xla(function, special(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_total_order(dtype):
    x = np.concatenate([special(dtype), -special(dtype)])
    less = lambda x: jax.extend.core.primitives.lt_to_p.bind(x[:, None], x[None, :])  # noqa: E731
    assert_matches_xla(less, x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("exponent", "mantissa"), [(5, 10), (8, 7), (2, 1), (4, 0), (11, 3)])
def test_reduce_precision(dtype, exponent, mantissa):
    x = np.concatenate([special(dtype), np.geomspace(1e-4, 6e4, 200).astype(dtype)])
    assert_matches_xla(lambda x: lax.reduce_precision(x, exponent, mantissa), x)


def test_integer_power_wraps_and_truncates():
    program = """func.func @main(%x: tensor<8xi32>, %n: tensor<8xi32>) -> tensor<8xi32> {
      %0 = stablehlo.power %x, %n : tensor<8xi32>
      return %0 : tensor<8xi32> }"""
    x = np.array([2, -3, 0, 3, 1, -1, -1, 5], np.int32)
    n = np.array([10, 3, 0, 1000, -4, -3, -2, -1], np.int32)
    wrapped = np.uint32(pow(3, 1000, 2**32)).view(np.int32)
    assert run_text(program, x, n)[0].tolist() == [1024, -27, 1, wrapped, 1, -1, 1, 0]


def test_arithmetic_on_booleans_is_logic():
    program = """!t = tensor<4xi1>
    func.func @main(%a: !t, %b: !t) -> (!t, !t, !t, !t) {
      %0 = stablehlo.add %a, %b : !t
      %1 = stablehlo.multiply %a, %b : !t
      %2 = stablehlo.maximum %a, %b : !t
      %3 = stablehlo.minimum %a, %b : !t
      return %0, %1, %2, %3 : !t, !t, !t, !t }"""
    a, b = np.array([0, 0, 1, 1], bool), np.array([0, 1, 0, 1], bool)
    assert_same(run_text(program, a, b), [a | b, a & b, a | b, a & b])


@pytest.mark.parametrize(
    ("wide", "narrow"), [(np.uint64, np.int8), (np.float32, np.uint16), (np.int32, np.float16)]
)
def test_bitcast_between_widths(wide, narrow):
    x = np.arange(1, 49, dtype=np.uint8).view(wide).reshape(2, -1)
    pieces = x[..., None].view(narrow)
    assert_same(lax.bitcast_convert_type(x, narrow), pieces)
    assert_same(lax.bitcast_convert_type(pieces, wide), x)


def test_bitcast_of_nibbles_puts_the_low_one_first():
    pieces = lax.bitcast_convert_type(np.array([0x7F, 0x82], np.uint8), jnp.int4)
    assert np.asarray(pieces).tolist() == [[-1, 7], [2, -8]]
    assert lax.bitcast_convert_type(pieces, np.uint8).tolist() == [0x7F, 0x82]


@pytest.mark.parametrize("size", [1, 2, 8, 9, 17])
def test_boolean_constants_are_unpacked(size):
    for mask in (np.arange(size) % 3 == 0, np.ones(size, bool), np.zeros(size, bool)):
        assert_same(jax.jit(lambda x, mask=mask: x ^ mask)(np.zeros(size, bool)), mask)


def test_map_applies_its_region_to_each_element():
    program = """!t = tensor<2x3xf32>
    func.func @main(%x: !t, %y: !t) -> !t {
      %0 = "stablehlo.map"(%x, %y) <{dimensions = array<i64: 0, 1>}> ({
        ^bb0(%a: tensor<f32>, %b: tensor<f32>):
          %two = stablehlo.constant dense<2.0> : tensor<f32>
          %twice = stablehlo.multiply %a, %two : tensor<f32>
          %1 = stablehlo.subtract %twice, %b : tensor<f32>
          stablehlo.return %1 : tensor<f32>
      }) : (!t, !t) -> !t
      return %0 : !t }"""
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(run_text(program, x, x * x)[0], 2 * x - x * x)


def test_batch_normalization():
    program = """!x = tensor<4x3x5xf32>
    !v = tensor<3xf32>
    func.func @main(%x: !x, %scale: !v, %offset: !v, %slope: !x) -> (!x, !x, !x, !v, !v) {
      %y, %mean, %var = "stablehlo.batch_norm_training"(%x, %scale, %offset)
        {epsilon = 0.01 : f32, feature_index = 1} : (!x, !v, !v) -> (!x, !v, !v)
      %z = "stablehlo.batch_norm_inference"(%slope, %scale, %offset, %mean, %var)
        {epsilon = 0.01 : f32, feature_index = 1} : (!x, !v, !v, !v, !v) -> !x
      %g:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %var, %slope)
        {epsilon = 0.01 : f32, feature_index = 1} : (!x, !v, !v, !v, !x) -> (!x, !v, !v)
      return %y, %z, %g#0, %g#1, %g#2 : !x, !x, !x, !v, !v }"""
    rng = np.random.default_rng(0)
    shapes = [(4, 3, 5), 3, 3, (4, 3, 5)]
    arguments = [rng.standard_normal(shape, np.float32) for shape in shapes]
    assert_text_matches_xla(program, *arguments, tolerance=1e-6)


def test_folded_constants_keep_subnormals():
    tiny = np.float32(1e-20)
    assert_same(jax.jit(lambda: lax.mul(tiny, tiny))(), tiny * tiny)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("exponent", [0.5, -0.5, 1.5, -1.5])
def test_half_powers_keep_their_edges(dtype, exponent):
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, -2.0, 1e-25, 1e25]
    x = np.array([*edges, *np.linspace(0.1, 9, 99)], dtype)
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.longdouble), np.full(len(x), exponent)).astype(dtype)
    actual = np.asarray(jax.jit(lambda x: lax.pow(x, dtype(exponent)))(x))
    np.testing.assert_allclose(actual, expected, rtol=2 * np.finfo(dtype).eps)
    assert not np.signbit(actual[:4]).any()
