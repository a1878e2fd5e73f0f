import functools
import itertools

import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, assert_text_matches_xla, run_text

# Batches of 19 small matrices are computed inline; the largest order goes to LAPACK.
ORDERS = [1, 2, 3, 6, 20]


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


@pytest.mark.parametrize("n", [1, 3, 8])
def test_triangular_solve_reads_one_triangle(n):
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

    assert_matches_xla(
        solve_all, matrices(19, n, n) + 4 * np.eye(n), matrices(19, n, 2), tolerance=1e-13
    )


@pytest.mark.parametrize("lower", [False, True])
def test_stablehlo_cholesky(lower):
    program = f"""!t = tensor<2x20x20xcomplex<f64>>
    func.func @main(%a: !t) -> !t {{
      %0 = stablehlo.cholesky %a, lower = {str(lower).lower()} : !t
      return %0 : !t }}"""
    a = definite(2, 20, np.complex128)
    unread = np.tril(np.full((20, 20), np.nan), -1)
    (factor,) = run_text(program, a + (unread.T if lower else unread))
    assert_same(factor, np.linalg.cholesky(a, upper=not lower), 1e-13)


@pytest.mark.parametrize("left", ["false", "true"])
@pytest.mark.parametrize("transpose", ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
def test_stablehlo_triangular_solve(left, transpose):
    program = f"""!t = tensor<2x20x20xcomplex<f64>>
    func.func @main(%a: !t, %b: !t) -> !t {{
      %0 = "stablehlo.triangular_solve"(%a, %b) {{left_side = {left}, lower = false,
        unit_diagonal = false, transpose_a = #stablehlo<transpose {transpose}>}} : (!t, !t) -> !t
      return %0 : !t }}"""
    b = matrices(2, 20, 20, dtype=np.complex128)
    assert_text_matches_xla(program, b + 9 * np.eye(20), b[::-1], tolerance=1e-13)
