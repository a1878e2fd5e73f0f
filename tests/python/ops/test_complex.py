import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from .oracle import assert_matches_xla, assert_same, whole_numbers

TYPES = [np.complex64, np.complex128]

# The references are evaluated in extended precision. jaxlib writes some of these out in real
# operations before we see them, so special values are left to tests/unit/transform.
FUNCTIONS = {
    "abs": (lax.abs, np.abs),
    "tan": (lax.tan, np.tan),
    "tanh": (lax.tanh, np.tanh),
    "expm1": (lax.expm1, lambda z: 2 * np.sinh(z / 2) * np.exp(z / 2)),
    "log1p": (lax.log1p, lambda z: 2 * np.arctanh(z / (2 + z))),
    "logistic": (lax.logistic, lambda z: 1 / (1 + np.exp(-z))),
    "reciprocal": (lambda z: (2 - 3j) / z, lambda z: (2 - 3j) / z),
    "rsqrt": (lax.rsqrt, lambda z: 1 / np.sqrt(z)),
    "sign": (lax.sign, lambda z: z / np.abs(z)),
    "square_root_by_power": (lambda z: lax.pow(z, z * 0 + 0.5), np.sqrt),
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def grid(parts, dtype):
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(name, dtype):
    function, reference = FUNCTIONS[name]
    sizes = np.array([1e-9, 1e-3, 0.3, 0.6, 0.8, 1.1, 2.5, 12, 30])
    z = grid([*sizes, *-sizes], dtype)
    exact = reference(z.astype(np.clongdouble))
    assert (
        np.abs(np.asarray(function(z)) - exact) <= 6 * np.finfo(dtype).eps * np.abs(exact)
    ).all()


@pytest.mark.parametrize("dtype", TYPES)
def test_division_at_the_limits(dtype):
    big, inf = np.finfo(dtype).max / 4, np.inf
    top = np.array([complex(big, big), 1 + 1j, complex(inf, inf), 1 + 1j], dtype)
    bottom = np.array([complex(big, -big), 0, 2, complex(inf, inf)], dtype)
    assert_same(
        lax.div(top, bottom), np.array([1j, complex(inf, inf), complex(inf, inf), 0], dtype)
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_movement_reductions_and_control_flow(dtype):
    table = whole_numbers((3, 4), dtype, limit=1, seed=1)

    def function(z, index):
        looped = lax.fori_loop(0, index[0], lambda i, w: w * table + z[i], z)
        chosen = lax.cond(index[1] > 0, jnp.conj, jnp.negative, looped)
        moved = jnp.pad(chosen.T, 1, constant_values=2j).reshape(-1)[index]
        updated = z.at[index].add(1j).at[index].multiply(table[:2]).at[0].set(table[1])
        reduced = z.sum(0), z.prod(1), z.max(), z.cumsum(1), z.cumprod(0)
        return moved, updated, reduced, z @ z.T, z @ z.real.T, jnp.sort(z), z == table

    assert_matches_xla(function, whole_numbers((3, 4), dtype, limit=2), np.array([2, 1]))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_fourier_transforms(name):
    x = whole_numbers((2, 5, 6), np.float64 if name == "rfftn" else np.complex128)
    transform = lambda module: getattr(module.fft, name)(x, axes=(1, 2))  # noqa: E731
    assert_same(jax.jit(lambda: transform(jnp))(), transform(np), 1e-14)
