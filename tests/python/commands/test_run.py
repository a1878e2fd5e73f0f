import io
from pathlib import Path

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

ADD = """
    func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.add %a, %b : tensor<2xf32>
      return %0 : tensor<2xf32>
    }
"""


def test_text_as_windows_saves_it(pronghorn):
    Path("prog.mlir").write_text(ADD, encoding="utf-8-sig", newline="\r\n")
    np.save("a.npy", np.float32([1, np.inf]))
    np.save("b.npy", np.array([2, 3], ">f4"))
    (result,) = pronghorn("run", "prog.mlir", "a.npy", "--json", "b.npy").json["outputs"]
    assert result == {"name": "arr_0", "dtype": "float32", "shape": [2], "values": [3, "inf"]}


def test_bytecode_with_lapack_and_wide_and_narrow_types(pronghorn):
    a = np.asfortranarray(np.random.default_rng(0).random((12, 12)))
    b = np.ones(3, ml_dtypes.bfloat16)
    with jax.enable_x64(True):
        module = jax.jit(lambda a, b: (jnp.linalg.inv(a), b * 3)).lower(a, b).compiler_ir()
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    Path("prog.mlirbc").write_bytes(bytecode.getvalue())
    np.savez("inputs.npz", a, b)
    text = pronghorn("run", "prog.mlirbc", "inputs.npz", "-o", "out/out.npz").stdout
    assert "arr_0  float64[12,12]" in text
    with np.load("out/out.npz") as results:
        np.testing.assert_allclose(results["arr_0"], np.linalg.inv(a), rtol=1e-9)
        np.testing.assert_array_equal(results["arr_1"].view(b.dtype), b * 3)


def test_inputs_fix_an_exports_symbolic_shapes(pronghorn):
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2"), np.int32)
    Path("model").write_bytes(jax.export.export(jax.jit(lambda x: x.sum(1)))(rows).serialize())
    np.save("x.npy", np.int32([[1, 2], [3, 4], [5, 6]]))
    pronghorn("run", "model", "x.npy", "-o", "sums.npy")
    np.testing.assert_array_equal(np.load("sums.npy"), [3, 7, 11])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["a.npy"], "takes 2 inputs (float32[2], float32[2]), but got 1"),
        (["a.npy", "wide.npy"], "input 1 must be float32[2], but wide.npy is float64[2]"),
        (["a.npy", "prog.mlir"], "prog.mlir is not a .npy or .npz file"),
        (["a.npy", "cut.npy"], "cut.npy cannot be read"),
    ],
)
def test_wrong_inputs_are_named(pronghorn, write, inputs, message):
    np.save("a.npy", np.float32([1, 2]))
    np.save("wide.npy", np.float64([1, 2]))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
    assert message in pronghorn("run", write("prog.mlir", ADD), *inputs, status=1).stderr


def test_results_can_be_thrown_away(pronghorn, write):
    np.save("a.npy", np.float32([1, 2]))
    assert (
        "ran in"
        in pronghorn("run", write("a.mlir", ADD), "a.npy", "a.npy", "-o", "/dev/null").stdout
    )
