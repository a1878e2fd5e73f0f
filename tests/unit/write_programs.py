"""Writes the programs that the unit tests read, as JAX serializes them, into a folder."""

import os
import sys
from pathlib import Path

os.environ["PRONGHORN"] = "off"

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax
from jaxlib.mlir.dialects import stablehlo

MATRIX = jax.ShapeDtypeStruct((4, 6), jnp.float32)


def pool(x, size):
    return lax.reduce_window(x, -jnp.inf, lax.max, (size, size), (2, 2), "VALID")


def upsample(x):
    kernel = np.arange(9, dtype=np.float32).reshape(1, 1, 3, 3)
    return lax.conv_general_dilated(x[None, None], kernel, (1, 1), [(1, 1)] * 2, (2, 2))


def medley(x):
    def step(carry, row):
        carry = lax.cond(row[0] > 0, lambda: carry + row, lambda: jnp.sort(carry))
        return carry, jnp.argmax(carry)

    carry, picks = lax.scan(step, x[0], x)
    return (
        jnp.fft.rfft(carry),
        x.at[picks].add(x[picks] * np.array([True, False] * 3)),
        upsample(x).astype(jnp.float8_e4m3fn),
        jax.grad(lambda x: pool(x, 3).sum())(jnp.cumsum(x, 1)),
        jnp.linalg.cholesky(x @ x.T),
        lax.rng_bit_generator(picks.astype(jnp.uint32), (3,)),
    )


PROGRAMS = {
    "argmax": lambda x: jnp.argmax(x, 1),
    "argsort": lambda x: jnp.argsort(x, 1),
    "cumsum": lambda x: lax.cumsum(x, 1, reverse=True),
    "donation": jax.jit(lambda x: (x.sum(), x + 1), donate_argnums=0),
    "medley": medley,
    "pool_grad": jax.grad(lambda x: pool(x, 2).sum()),
    "upsample": upsample,
}

COMPLEX_FUNCTIONS = """!z = tensor<225xcomplex<{}>>
func.func @main(%z: !z) -> (!z, !z, !z, !z, !z, !z, !z) {{
  %0 = stablehlo.cosine %z : !z
  %1 = stablehlo.exponential %z : !z
  %2 = stablehlo.log %z : !z
  %3 = stablehlo.sine %z : !z
  %4 = stablehlo.sqrt %z : !z
  %5 = stablehlo.tan %z : !z
  %6 = stablehlo.tanh %z : !z
  return %0, %1, %2, %3, %4, %5, %6 : !z, !z, !z, !z, !z, !z, !z }}"""

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for part in ("f32", "f64"):
    artifact = stablehlo.serialize_portable_artifact_str(COMPLEX_FUNCTIONS.format(part), "1.13.0")
    (folder / f"complex_{part}").write_bytes(artifact)
for name, function in PROGRAMS.items():
    exported = export.export(function if hasattr(function, "lower") else jax.jit(function))(MATRIX)
    (folder / name).write_bytes(exported.mlir_module_serialized)
