"""Elementary functions in generated code, where they are vectors, tails and scalars."""

import jax
import numpy as np
import pytest
from jax import lax
from scipy.special import erf

EXACT = {
    "rsqrt": lambda x: 1 / np.sqrt(x), "cbrt": np.cbrt, "exp": np.exp, "expm1": np.expm1,
    "log": np.log, "log1p": np.log1p, "erf": lambda x: erf(x.astype(float)),
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh, "acosh": np.arccosh,
    "atanh": np.arctanh, "pow": np.power, "atan2": np.arctan2, "rem": np.fmod,
}  # fmt: skip
# Usual arguments beside ones that take the rare branch to the library.
ARGUMENTS = [0.0, -0.0, 1e-40, 0.3, -0.7, 1, -2, 3, 9.5, -95, 1e6, -1e30, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", EXACT)
def test_every_width_gives_the_same_right_answer(name, dtype):
    operands = [np.array(ARGUMENTS, dtype)]
    if name in ("pow", "atan2", "rem"):
        operands = [grid.ravel() for grid in np.meshgrid(*operands * 2)]
    function = jax.jit(getattr(lax, name))
    with jax.enable_x64(), np.errstate(all="ignore"):
        together = np.asarray(function(*operands))
        apart = np.array([function(*scalars) for scalars in zip(*operands, strict=True)])
        exact = EXACT[name](*(x.astype(np.longdouble) for x in operands)).astype(dtype)
    np.testing.assert_array_equal(together, apart)
    numbers = ~np.isnan(exact)
    np.testing.assert_array_equal(np.isnan(together), ~numbers)
    np.testing.assert_array_equal(np.signbit(together[numbers]), np.signbit(exact[numbers]))
    np.testing.assert_array_max_ulp(together[numbers], exact[numbers], maxulp=3)
