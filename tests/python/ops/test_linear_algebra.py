import functools
import itertools

import jax
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, assert_text_matches_xla, run_text

# Batches of 19 small matrices are written out. Larger ones go to the kernels, and then are halved.
ORDERS = [1, 2, 3, 6, 20, 49, 211]


def matrices(*shape, dtype=np.float64):
    parts = np.random.default_rng(0).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if dtype == np.complex128 else parts[0]).astype(dtype)


def definite(batch, n, dtype=np.float64):
    x = matrices(batch, n, n, dtype=dtype)
    return x @ x.conj().mT + np.eye(n)


@pytest.mark.parametrize("n", ORDERS)
def test_cholesky_and_its_failures(n):
    a = definite(19, n) + np.triu(np.full((n, n), np.nan), 1)
    a[1, -1, -1] = -1
    a[2] = 0
    factor = functools.partial(lax.linalg.cholesky, symmetrize_input=False)
    assert_matches_xla(factor, a, tolerance=1e-13)
    # Builds of LAPACK differ on whether a NaN fails the whole matrix.
    a[3, -1, -1] = np.nan
    assert np.isnan(factor(a)[3, -1, -1])


@pytest.mark.parametrize("n", ORDERS)
def test_lu_with_ties_and_singular_matrices(n):
    a = matrices(19, n, n)
    a[1, :, 0] = (-1.0) ** np.arange(n)
    a[2, :, n // 2] = 0
    a[3] = 0
    assert_matches_xla(lax.linalg.lu, a, tolerance=1e-13)


@pytest.mark.parametrize("shape", [(1, 5), (5, 1), (30, 300), (300, 30), (70, 301), (150, 149)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lu_of_oblong_matrices(shape, dtype):
    a = matrices(*shape, dtype=dtype)
    with jax.enable_x64():
        factors, _, order = map(np.asarray, lax.linalg.lu(a))
    steps = min(shape)
    lower = np.tril(factors, -1)[:, :steps] + np.eye(shape[0], steps)
    assert np.abs(lower).max() <= 1
    product = lower @ np.triu(factors)[:steps]
    np.testing.assert_allclose(product, a[order], rtol=0, atol=500 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("n", "columns"), [(1, 2), (3, 2), (8, 2), (37, 61), (101, 1), (67, 263)])
def test_triangular_solve_reads_one_triangle(n, columns):
    def solve_all(a, b):
        return [
            lax.linalg.triangular_solve(
                a,
                b if left else b.mT,
                left_side=left,
                lower=lower,
                transpose_a=flip,
                unit_diagonal=unit,
            )
            for left, lower, flip, unit in itertools.product([False, True], repeat=4)
        ]

    batch = 19 if n <= 8 else 2
    a = matrices(batch, n, n) / n + 4 * np.eye(n)
    assert_matches_xla(solve_all, a, matrices(batch, n, columns), tolerance=1e-13)


ELEMENTS = {"f64": np.float64, "complex<f64>": np.complex128}


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("lower", [False, True])
def test_stablehlo_cholesky(lower, element):
    program = f"""!t = tensor<2x20x20x{element}>
    func.func @main(%a: !t) -> !t {{
      %0 = stablehlo.cholesky %a, lower = {str(lower).lower()} : !t
      return %0 : !t }}"""
    a = definite(2, 20, ELEMENTS[element])
    unread = np.tril(np.full((20, 20), np.nan), -1)
    (factor,) = run_text(program, a + (unread.T if lower else unread))
    assert_same(factor, np.linalg.cholesky(a, upper=not lower), 1e-13)
    assert np.isnan(run_text(program, -a)[0]).any(axis=(1, 2)).all()


@pytest.mark.parametrize("element", ELEMENTS)
@pytest.mark.parametrize("left", ["false", "true"])
@pytest.mark.parametrize("transpose", ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
def test_stablehlo_triangular_solve(left, transpose, element):
    program = f"""!t = tensor<2x20x20x{element}>
    func.func @main(%a: !t, %b: !t) -> !t {{
      %0 = "stablehlo.triangular_solve"(%a, %b) {{left_side = {left}, lower = false,
        unit_diagonal = false, transpose_a = #stablehlo<transpose {transpose}>}} : (!t, !t) -> !t
      return %0 : !t }}"""
    b = matrices(2, 20, 20, dtype=ELEMENTS[element])
    assert_text_matches_xla(program, b + 9 * np.eye(20), b[::-1], tolerance=1e-13)
