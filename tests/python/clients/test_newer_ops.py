"""Operations that only the newer versions of JAX emit."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import special

from .pjrt import run
from .programs import one_operation


def apply(name, *operands):
    return run(one_operation(f"stablehlo.{name}", operands[0], operands), *operands)[0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_powers_of_two_are_exact(dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    powers = np.ldexp(dtype(1), exponents)
    np.testing.assert_array_equal(apply("exp2", exponents.astype(dtype)), powers)
    np.testing.assert_array_equal(apply("log2", powers), exponents)


def test_complex_base_two():
    z = np.array([1 + 2j, -3 - 0.5j, 0.25j], np.complex64)
    np.testing.assert_allclose(apply("exp2", z), np.exp2(z), rtol=1e-6)
    np.testing.assert_allclose(apply("log2", z), np.log2(z), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fma_rounds_once(dtype):
    x = np.random.default_rng(0).uniform(1, 2, 37).astype(dtype)
    errors = [Fraction(float(a)) ** 2 - Fraction(float(a * a)) for a in x]
    assert apply("fma", x, x, -(x * x)).tolist() == errors


def test_fma_rounds_once_without_the_instruction(run_script, request):
    script = f"""
        import sys; sys.path.append({str(request.path.parents[1])!r})
        from clients.test_newer_ops import np, test_fma_rounds_once
        test_fma_rounds_once(np.float32), test_fma_rounds_once(np.float64)
    """
    run_script(script, PRONGHORN_TARGET="sse4")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "exact"), [("lgamma", special.gammaln), ("digamma", special.psi)])
def test_the_gamma_handlers_of_jaxlib(name, exact, dtype):
    x = np.array([0.0, -0.0, 1, 2, -1, -2.5, 0.3, 7, 1e20, np.inf, np.nan], dtype)
    element = "f32" if dtype == np.float32 else "f64"
    program = f"""!t = tensor<{len(x)}x{element}>
    func.func @main(%x: !t) -> !t {{
      %0 = stablehlo.custom_call @cpu_{name}_ffi(%x) : (!t) -> !t
      return %0 : !t }}"""
    (actual,), expected = run(program, x), exact(x.astype(np.float64)).astype(dtype)
    np.testing.assert_allclose(actual, expected, rtol=16 * np.finfo(dtype).eps)
    assert not np.signbit(actual[expected == 0]).any()
