import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, whole_numbers

FLOATS = [
    jnp.float4_e2m1fn,
    jnp.float8_e3m4,
    jnp.float8_e4m3,
    jnp.float8_e4m3fn,
    jnp.float8_e4m3fnuz,
    jnp.float8_e4m3b11fnuz,
    jnp.float8_e5m2,
    jnp.float8_e5m2fnuz,
    jnp.float8_e8m0fnu,
    jnp.float16,
    jnp.bfloat16,
]
INTEGERS = [jnp.int2, jnp.uint2, jnp.int4, jnp.uint4]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(dtype):
    bits = (ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits, dtype=np.uint16 if bits > 8 else np.uint8).view(dtype)


def assert_same_bits(actual, expected):
    assert_same(actual, expected)
    numbers = ~np.isnan(expected)
    assert np.asarray(actual)[numbers].tobytes() == expected[numbers].tobytes()


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_float_widens_exactly(dtype):
    x = every_value(dtype)
    assert_same_bits(lax.convert_element_type(jnp.asarray(x), np.float32), x.astype(np.float32))


@pytest.mark.parametrize("dtype", FLOATS)
def test_narrowing_rounds_to_nearest_even(dtype):
    values = np.unique(every_value(dtype).astype(np.float32))
    values = values[np.isfinite(values)]
    ties = values[:-1] / 2 + values[1:] / 2
    beyond = values[-1] * np.array(
        [1.001, 1.03, 1.07, 1.13, 1.5, np.inf, -np.inf, -0.0], np.float32
    )
    x = np.concatenate([values, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties), beyond])
    assert_same_bits(lax.convert_element_type(jnp.asarray(x), dtype), x.astype(dtype))


@pytest.mark.parametrize("dtype", [jnp.float8_e4m3fn, jnp.float16, jnp.bfloat16])
def test_f64_is_rounded_only_once(dtype):
    step = float(ml_dtypes.finfo(dtype).eps)
    x = jnp.array([1 + step / 2 + 2**-40, 1 + step / 2, 1 + 3 * step / 2 - 2**-40], np.float64)
    assert np.asarray(x.astype(dtype), np.float64).tolist() == [1 + step, 1, 1 + step]


@pytest.mark.parametrize("dtype", [jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float16, jnp.bfloat16])
def test_each_operation_rounds(dtype):
    x = np.random.default_rng(0).uniform(0.5, 3, (3, 100)).astype(dtype)
    formula = lambda x: (x[0] * x[1] + x[2]) / x[0] - dtype(0.3)  # noqa: E731
    assert_same(jax.jit(formula)(x), formula(x))


@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_sums_accumulate_in_f32(dtype):
    def sums(x):
        pair = lax.reduce(
            (x, x), (dtype(0), dtype(0)), lambda a, b: (a[0] + b[0], a[1] + b[1]), [0]
        )
        return lax.reduce_sum(x, [0]), lax.cumsum(x)[-1], x @ x, *pair

    assert [float(total) for total in jax.jit(sums)(np.ones(4096, dtype))] == [4096] * 5


@pytest.mark.parametrize("dtype", [jnp.int4, jnp.uint4])
def test_integer_operations(dtype):
    def function(x):
        a, b = jnp.broadcast_arrays(x[:, None], x)
        binary = [lax.add, lax.sub, lax.mul, lax.max, lax.lt, lax.bitwise_xor, lax.shift_left]
        binary += [lax.shift_right_logical, lax.shift_right_arithmetic, lax.div, lax.rem]
        unary = [lax.bitwise_not, lax.neg]
        return [op(a, b) for op in binary], [op(x) for op in unary]

    assert_matches_xla(function, every_value(dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_bit_counts_see_only_the_types_own_bits(dtype):
    x, bits = every_value(dtype), ml_dtypes.iinfo(dtype).bits
    patterns = range(2**bits)
    assert_same(lax.population_count(x), np.array([p.bit_count() for p in patterns]).astype(dtype))
    assert_same(lax.clz(x), np.array([bits - p.bit_length() for p in patterns]).astype(dtype))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_floats_saturate(dtype):
    limits = ml_dtypes.iinfo(dtype)
    x = np.arange(-20, 20)
    wrapped = (x - limits.min) % 2**limits.bits + limits.min
    assert_same(jnp.asarray(x).astype(dtype).astype(x.dtype), wrapped)
    saturated = np.clip(x, limits.min, limits.max)
    assert_same(jnp.asarray(x, np.float32).astype(dtype).astype(x.dtype), saturated)


@pytest.mark.parametrize("dtype", [jnp.int4, jnp.float8_e5m2, jnp.bfloat16])
def test_narrow_arrays_pass_through_loops_and_routines(dtype):
    table = whole_numbers(6, dtype, seed=1)

    def function(x):
        step = lambda i, x: lax.add(x, jnp.asarray(table))[::-1].at[i].set(x[0])  # noqa: E731
        return lax.fori_loop(0, 2, step, lax.sort(x)), lax.dot(x, x), lax.reduce_max(x, [0])

    assert_matches_xla(function, whole_numbers(6, dtype, limit=1))
