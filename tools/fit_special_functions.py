"""Fits the polynomials of the special functions and prints src/maths/special_coefficients.h."""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 80
Function = Callable[[mp.mpf], mp.mpf]
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)
TOLERANCES = {32: 2.0**-26, 64: 2.0**-55}


@dataclass
class Fit:
    """P(x - centre) approximates `target`. `scale` is what an error in it is relative to."""

    name: str
    formula: str
    low: float
    high: float
    centre: float
    target: Function
    scale: Function | None = None


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 4 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)


def scaled_erf_inv(w: mp.mpf) -> mp.mpf:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def stirling_remainder(r: mp.mpf) -> mp.mpf:
    x = 1 / mp.sqrt(r)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


FITS = [
    Fit("Erfc", "erfc(x) = exp(-x^2) P(t) / (1 + 2 x), where t = (x - 4) / (x + 4)", -1, 0.75, 0,
        scaled_erfc),
    Fit("ErfInvCentre", "erf_inv(x) = x P(w - 3), where w = -log(1 - x^2)", 0, 6.25, 3,
        scaled_erf_inv),
    Fit("ErfInvTail", "erf_inv(x) = x P(s - 4), where s = sqrt(w)", 2.5, 6.01, 4,
        lambda s: scaled_erf_inv(s * s)),
    Fit("BesselNear", "I1(x) = x P(z), where z = x^2", 0, 64, 0,
        lambda z: mp.besseli(1, mp.sqrt(z)) / mp.sqrt(z)),
    Fit("BesselFar", "I1(x) exp(-x) = P(r) / sqrt(x), where r = 1 / x", 0, 0.125, 0,
        lambda r: mp.besseli(1, 1 / r) * mp.exp(-1 / r) / mp.sqrt(r)),
    Fit("LgammaNear", "lgamma(x) = (x - 1) (x - 2) P(x - 2.5)", 1, 4, 2.5,
        lambda x: mp.loggamma(x) / ((x - 1) * (x - 2))),
    Fit("LgammaFar",
        "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(r) / x, where r = 1 / x^2",
        0, 1 / 16, 0, stirling_remainder, lambda r: 1.7 / mp.sqrt(r)),
    Fit("DigammaNear", "digamma(x) = (x - root) P(x - 2.5) / x", 1, 4, 2.5,
        lambda x: x * mp.digamma(x) / (x - DIGAMMA_ROOT)),
    Fit("DigammaFar", "digamma(x) = log(x) - 1 / (2 x) - r P(r), where r = 1 / x^2", 0, 1 / 16, 0,
        lambda r: (-mp.log(r) / 2 - mp.sqrt(r) / 2 - mp.digamma(1 / mp.sqrt(r))) / r,
        lambda r: 1.2 / r),
]  # fmt: skip


def interpolate(fit: Fit, span: list[mp.mpf], terms: int) -> list[mp.mpf]:
    """Through Chebyshev's nodes."""
    fractions = (mp.sinpi(mp.mpf(i + 0.5) / (2 * terms)) ** 2 for i in range(terms))
    nodes = [span[0] + (span[1] - span[0]) * fraction for fraction in fractions]
    powers = mp.matrix([[t**k for k in range(terms)] for t in nodes])
    return list(mp.lu_solve(powers, [fit.target(t + fit.centre) for t in nodes]))


def solve(fit: Fit, tolerance: float) -> list[float]:
    """The shortest interpolant that is within the tolerance, constant term first."""
    span = [mp.mpf(fit.low) - fit.centre, mp.mpf(fit.high) - fit.centre]
    width = span[1] - span[0]
    points = [span[0] + width * mp.sinpi(mp.mpf(i + 0.37) / 400) ** 2 for i in range(200)]
    values = [fit.target(t + fit.centre) for t in points]
    scales = [fit.scale(t + fit.centre) for t in points] if fit.scale else values
    for terms in range(2, 50):
        powers = interpolate(fit, span, terms)
        errors = (
            abs((mp.fsum(c * t**k for k, c in enumerate(powers)) - value) / scale)
            for t, value, scale in zip(points, values, scales, strict=True)
        )
        if max(errors) < tolerance:
            return [float(c) for c in powers]
    raise ArithmeticError(f"{fit.name} does not converge")


def main() -> None:
    print("#pragma once\n\n#include <array>\n")
    print("// Written by tools/fit_special_functions.py. The constant term comes first.")
    print("namespace pronghorn::maths {\n")
    high = float(DIGAMMA_ROOT)
    low = float(DIGAMMA_ROOT - high)
    print("// As the sum of two numbers.")
    print(f"inline constexpr std::array kDigammaRoot = {{{high!r}, {low!r}}};\n")
    for fit in FITS:
        print(f"// {fit.formula}, on [{fit.low:.3g}, {fit.high:.3g}].")
        for bits, tolerance in TOLERANCES.items():
            digits = ", ".join(map(repr, solve(fit, tolerance)))
            print(f"inline constexpr std::array k{fit.name}F{bits} = {{{digits}}};")
        print()
    print("}  // namespace pronghorn::maths")


if __name__ == "__main__":
    main()
