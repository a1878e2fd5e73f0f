"""Fits the polynomials of the elementary functions and prints src/maths/coefficients.h."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import erf, erfc

Function = Callable[[np.ndarray], np.ndarray]


@dataclass
class Fit:
    """P(x) approximates `target`; an error in P times `weight` is the result's relative error."""

    name: str
    formula: str
    low: float
    high: float
    terms: dict[type, int]
    target: Function
    weight: Function


def series(term: Callable[[int], float]) -> Function:
    """A power series in extended precision, which has none of a closed form's cancellation."""
    return lambda x: np.polynomial.polynomial.polyval(x, [term(k) for k in range(20)])


def over(numerator: float, denominator: int) -> float:
    return np.longdouble(numerator) / np.longdouble(denominator)


def factorial_series(sign: int, step: int, first: int) -> Function:
    return series(lambda k: over(sign ** (k + 1), math.factorial(step * k + first)))


def coth_remainder(z: np.ndarray) -> np.ndarray:
    """(h coth(h) - 1) / h^2 for z = h^2, by Lambert's continued fraction."""
    fraction = np.zeros_like(z)
    for odd in range(41, 1, -2):
        fraction = 1 / (odd + z * fraction)
    return fraction


LN2 = np.log(np.longdouble(2))
F32, F64 = np.float32, np.float64
LARGEST_RATIO = (3 - 2 * math.sqrt(2)) ** 2  # of ((m - 1) / (m + 1))^2, for m within sqrt(2) of 1

FITS = [
    Fit("Expm1", "expm1(r) = r + r^2 P(r)", -0.694, 0.694, {F32: 7, F64: 13},
        factorial_series(1, 1, 2), lambda r: r * r / np.expm1(r)),
    Fit("Exp2", "2^r = 1 + r P(r), to the accuracy of f32", -0.5, 0.5, {F64: 6},
        lambda r: np.expm1(r * LN2) / r, lambda r: r / np.exp2(r)),
    Fit("Log", "log((1 + s) / (1 - s)) = 2 s + s^3 P(s^2)", 0, LARGEST_RATIO, {F32: 3, F64: 7},
        series(lambda k: over(2, 2 * k + 3)), lambda z: z / 2),
    Fit("Log2", "log2((1 + s) / (1 - s)) = s P(s^2), to the accuracy of f32", 0, LARGEST_RATIO,
        {F64: 4}, series(lambda k: over(2, 2 * k + 1) / LN2), lambda z: np.full_like(z, LN2 / 2)),
    Fit("Coth", "h coth(h) = 1 + h^2 P(h^2)", 0, 0.174**2, {F32: 2, F64: 5},
        coth_remainder, lambda z: z),
    Fit("Sinh", "sinh(x) = x + x^3 P(x^2)", 0, 1.5**2, {F32: 4, F64: 8},
        factorial_series(1, 2, 3), lambda z: z),
    Fit("Sin", "sin(r) = r + r^3 P(r^2)", 0, 0.8**2, {F32: 3, F64: 6},
        factorial_series(-1, 2, 3), lambda z: z),
    Fit("Cos", "cos(r) = 1 + r^2 P(r^2)", 0, 0.8**2, {F32: 4, F64: 7},
        factorial_series(-1, 2, 2), lambda z: z),
    Fit("Asin", "asin(s) = s + s^3 P(s^2)", 0, 0.25, {F32: 5},
        series(lambda k: over(math.comb(2 * k + 2, k + 1), 4 ** (k + 1) * (2 * k + 3))),
        lambda z: z),
    Fit("Erf", "erf(x) = 1 - exp(-x - x P(x))", 0, 4, {F32: 8},
        lambda x: -np.log(erfc(F64(x))) / x - 1, lambda x: x * erfc(F64(x)) / erf(F64(x))),
]  # fmt: skip


def minimax(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Lawson's iteration: least squares, with more weight each time where the error is largest."""
    emphasis = np.ones(len(values))
    for _ in range(300):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], values * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - values)
        emphasis = emphasis / emphasis.max() + 1e-12
    return solution


def solve(fit: Fit, dtype: type, terms: int) -> tuple[np.ndarray, float]:
    """Rounds one coefficient at a time, and fits the later ones to make up for it."""
    nodes = np.cos(np.pi * (np.arange(1000, dtype=np.longdouble) + 0.5) / 1000)
    x = fit.low + (fit.high - fit.low) * (nodes + 1) / 2
    basis = fit.weight(x)[:, None] * x[:, None] ** np.arange(terms)
    values = fit.weight(x) * fit.target(x)
    scale = np.abs(basis).max(axis=0)
    coefficients = np.zeros(terms, np.longdouble)
    for first in (0, *range(terms)):
        residual = values - basis @ coefficients
        coefficients[first:] += (
            minimax(F64(basis / scale)[:, first:], F64(residual)) / scale[first:]
        )
        coefficients[first] = dtype(coefficients[first])
    return coefficients, float(np.abs(values - basis @ coefficients).max())


def main() -> None:
    print("#pragma once\n\n#include <array>\n")
    print("// Written by tools/fit_polynomials.py. Coefficients start from the constant term.")
    print("namespace pronghorn::maths {\n")
    for fit in FITS:
        print(f"// {fit.formula}, for an argument of P in [{fit.low:.3g}, {fit.high:.3g}].")
        for dtype, terms in fit.terms.items():
            coefficients, error = solve(fit, dtype, terms)
            digits = ", ".join(repr(float(c)) for c in coefficients)
            print(f"// Relative error {error:.1e}.")
            print(f"inline constexpr std::array k{fit.name}F{np.finfo(dtype).bits} = {{{digits}}};")
        print()
    print("}  // namespace pronghorn::maths")


if __name__ == "__main__":
    main()
