"""Shapes that are operands, and the operations that are leaving StableHLO."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from ops.oracle import assert_same, run_text, whole_numbers

from .pjrt import PjrtError, run
from .programs import one_operation

# What arrives through jaxlib is bytecode.
each_encoding = pytest.mark.parametrize("run", [run, run_text], ids=["text", "bytecode"])

POLYMORPHIC = {
    "reshape": lambda x: x.reshape(-1, 2).sum(1) + jnp.arange(3 * x.shape[0]),
    "slices": lambda x: jnp.concatenate([x[1:, ::2], x[::2, :3]]),
    "pad": lambda x: jnp.pad(x, ((x.shape[0], 1), (0, 0))) @ x.T,
    "gather": lambda x: x[:, x[0].astype(int)],
    "dynamic_slice": lambda x: lax.dynamic_slice(x, (x[0].argmax(), 1), (x.shape[0] - 1, 2)),
    "convolution": lambda x: lax.conv(x[None, None], x[None, None, :2, :2], (2, 2), "SAME"),
    "control": lambda x: lax.fori_loop(0, 3, lambda i, y: lax.cond(i, jnp.sort, jnp.flip, y), x),
    "call": lambda x: jax.jit(lambda y: y - y.max(0))(x) + jax.jit(jnp.abs)(x),
}  # fmt: skip


@pytest.mark.parametrize("name", POLYMORPHIC)
def test_shapes_are_worked_out_from_the_arguments(name):
    x, function = whole_numbers((5, 6)), POLYMORPHIC[name]
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("n + 2, 6"), x.dtype)
    text = export.export(jax.jit(function))(spec).mlir_module()
    head, body = text.split("func.func public @main(%arg0: tensor<?x6xf32>")
    # The cast stands for a caller that knows the shape.
    cast = "%cast = stablehlo.convert %fixed : (tensor<5x6xf32>) -> tensor<?x6xf32>"
    signature, rest = body.split("\n", 1)
    rest = rest.replace("%arg0", "%cast")
    text = f"{head}func.func public @main(%fixed: tensor<5x6xf32>{signature}\n{cast}\n{rest}"
    assert_same(run(text, x)[0], function(jnp.asarray(x)))
    with pytest.raises(PjrtError, match="Input shapes do not match the polymorphic shapes"):
        run(text.replace("tensor<5x6xf32>", "tensor<2x6xf32>"), x[:2])


@each_encoding
def test_operations_whose_shapes_are_constants(run):
    text = """
    func.func @main(%x: tensor<2x3xi32>) -> (tensor<3x2xi32>, tensor<2x6xi32>, tensor<2x2xi32>) {
      %shape = stablehlo.constant dense<[3, 2]> : tensor<2xi64>
      %ones = stablehlo.constant dense<1> : tensor<2xi64>
      %none = stablehlo.constant dense<0> : tensor<2xi64>
      %gaps = stablehlo.constant dense<[0, 1]> : tensor<2xi64>
      %nine = stablehlo.constant dense<9> : tensor<i32>
      %a = stablehlo.dynamic_reshape %x, %shape
        : (tensor<2x3xi32>, tensor<2xi64>) -> tensor<3x2xi32>
      %i = stablehlo.dynamic_iota %shape, dim = 1 : (tensor<2xi64>) -> tensor<3x2xi32>
      %n = stablehlo.dynamic_broadcast_in_dim %nine, %shape, dims = []
        : (tensor<i32>, tensor<2xi64>) -> tensor<3x2xi32>
      %b = stablehlo.multiply %i, %n : tensor<3x2xi32>
      %c = stablehlo.add %a, %b : tensor<3x2xi32>
      %padded = stablehlo.dynamic_pad %x, %nine, %none, %gaps, %gaps
        : (tensor<2x3xi32>, tensor<i32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)
          -> tensor<2x6xi32>
      %rows = stablehlo.constant dense<[1, 0]> : tensor<2xi32>
      %sizes = stablehlo.add %ones, %gaps : tensor<2xi64>
      %picked = "stablehlo.dynamic_gather"(%x, %rows, %sizes)
        {dimension_numbers = #stablehlo.gather<
        offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
        : (tensor<2x3xi32>, tensor<2xi32>, tensor<2xi64>) -> tensor<2x2xi32>
      return %c, %padded, %picked : tensor<3x2xi32>, tensor<2x6xi32>, tensor<2x2xi32>
    }"""
    x = np.arange(6, dtype=np.int32).reshape(2, 3)
    shifted, padded, picked = run(text, x)
    assert_same(shifted, x.reshape(3, 2) + np.int32([0, 9]))
    assert_same(padded, np.int32([[0, 9, 1, 9, 2, 9], [3, 9, 4, 9, 5, 9]]))
    assert_same(picked, x[::-1, :2])


def test_a_shape_that_depends_on_data_needs_a_bound():
    text = one_operation(
        "stablehlo.dynamic_iota", "tensor<?xf32>", [np.int32([3])], "iota_dimension = 0"
    )
    with pytest.raises(
        PjrtError, match=r"UNIMPLEMENTED: .*dynamic_iota at line 2.*cannot be worked out"
    ):
        run(text, np.int32([3]))


@each_encoding
@pytest.mark.parametrize(
    ("formula", "shapes"),
    [
        ("ab,bc->ca", [(2, 3), (3, 4)]),
        ("bij,kjb->ibk", [(2, 3, 4), (5, 4, 2)]),
        ("ab,cd->ad", [(2, 3), (4, 5)]),
        ("...ij,...j->i...", [(2, 3, 4, 5), (2, 3, 5)]),
        ("iji,jk->ki", [(3, 2, 3), (2, 4)]),
        ("abb->ba", [(2, 3, 3)]),
        ("ii->", [(4, 4)]),
    ],
)
def test_einsum(formula, shapes, run):
    operands = [whole_numbers(shape, seed=i) for i, shape in enumerate(shapes)]
    expected = np.einsum(formula, *operands)
    name = "stablehlo.einsum" if len(shapes) == 2 else "stablehlo.unary_einsum"
    text = one_operation(name, expected, operands, f'einsum_config = "{formula}"')
    assert_same(run(text, *operands)[0], expected)


@each_encoding
def test_torch_index_select(run):
    x, index = whole_numbers((2, 3, 5, 2)), np.int32([[[4, 0, 1]], [[2, 2, 9]]])
    expected = np.stack([np.take(x[b], index[b], 1, mode="clip") for b in range(2)])
    text = one_operation(
        "stablehlo.torch_index_select", expected, [x, index], "dim = 2, batch_dims = 1"
    )
    assert_same(run(text, x, index)[0], expected)


def test_an_asynchronous_operation_runs_at_once():
    text = """
    func.func @main(%x: tensor<4xf32>) -> tensor<2xf32> {
      %future = "stablehlo.async_start"(%x) ({
        %part = stablehlo.slice %x [1:3] : (tensor<4xf32>) -> tensor<2xf32>
        stablehlo.return %part : tensor<2xf32>
      }) : (tensor<4xf32>) -> !stablehlo.future<tensor<2xf32>>
      %y = "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<2xf32>>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    assert_same(run(text, np.float32([1, 2, 3, 4]))[0], np.float32([2, 3]))


def test_a_failed_shape_assertion_fills_in_each_field():
    text = """func.func @main() {
      %holds = stablehlo.constant dense<false> : tensor<i1>
      %n = stablehlo.constant dense<7> : tensor<i32>
      stablehlo.custom_call @shape_assertion(%holds, %n) {error_message = "{0} is not {0} + 1"}
        : (tensor<i1>, tensor<i32>) -> ()
      return
    }"""
    with pytest.raises(PjrtError, match=r"7 is not 7 \+ 1"):
        run(text)
