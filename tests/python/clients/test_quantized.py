"""Quantized types, against the formulas of the specification."""

import numpy as np
import pytest
from ops.oracle import assert_same, run_text, whole_numbers

from .pjrt import PjrtError, run
from .programs import one_operation


def quantize(x, scale, zero, dtype=np.int8, low=None, high=None):
    limits = np.iinfo(dtype)
    steps = np.float32(x) / np.float32(scale) + np.float32(zero)
    return np.clip(np.round(steps), low or limits.min, high or limits.max).astype(dtype)


def dequantize(q, scale, zero):
    return np.float32(q.astype(np.int64) - zero) * np.float32(scale)


def test_arguments_and_results_are_their_integers():
    x = np.float32([-100, -0.75, -0.25, 0.25, 1.3, 100])
    kind = "tensor<6x!quant.uniform<i8<-120:110>:f32, 0.5:-3>>"
    q = run(one_operation("stablehlo.uniform_quantize", kind, [x]), x)[0]
    assert_same(q, quantize(x, 0.5, -3, low=-120, high=110))
    back = run(one_operation("stablehlo.uniform_dequantize", x, [kind]), q)[0]
    assert_same(back, dequantize(q, 0.5, -3))
    wider = "tensor<6x!quant.uniform<u16:f32, 0.125:1000>>"
    requantized = run(one_operation("stablehlo.uniform_quantize", wider, [kind]), q)[0]
    assert_same(requantized, quantize(back, 0.125, 1000, np.uint16))


LAYER = """
!input = tensor<4x3x!quant.uniform<u8:f32, 0.25:128>>
!weights = tensor<3x2x!quant.uniform<i8:f32:1, {0.5, 0.125}>>
!product = tensor<4x2x!quant.uniform<i32:f32, 0.03125>>
!small = !quant.uniform<i8:f32, 2.0:5>
!large = !quant.uniform<i16:f32, 0.5:-7>
func.func @main(%x: tensor<4x3xf32>) -> (tensor<4xf32>, tensor<4x2xf32>) {
  %q = stablehlo.uniform_quantize %x : (tensor<4x3xf32>) -> !input
  %w = stablehlo.constant() {value = dense<[[1, -20], [3, 40], [-5, 60]]> : tensor<3x2xi8>}
    : () -> !weights
  %p = stablehlo.dot_general %q, %w, contracting_dims = [1] x [0] : (!input, !weights) -> !product
  %n = stablehlo.uniform_quantize %p : (!product) -> tensor<4x2x!small>
  %t = stablehlo.transpose %n, dims = [1, 0] : (tensor<4x2x!small>) -> tensor<2x4x!small>
  %zero = stablehlo.constant() {value = dense<5> : tensor<i8>} : () -> tensor<!small>
  %s = stablehlo.reduce(%t init: %zero) across dimensions = [0]
    : (tensor<2x4x!small>, tensor<!small>) -> tensor<4x!large>
    reducer(%a: tensor<!large>, %b: tensor<!large>) {
      %sum = stablehlo.add %a, %b : tensor<!large>
      stablehlo.return %sum : tensor<!large>
    }
  %y = stablehlo.uniform_dequantize %s : (tensor<4x!large>) -> tensor<4xf32>
  %hybrid = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<4x3xf32>, !weights) -> tensor<4x2xf32>
  return %y, %hybrid : tensor<4xf32>, tensor<4x2xf32>
}"""


@pytest.mark.parametrize("run", [run, run_text], ids=["text", "bytecode"])
def test_a_quantized_layer(run):
    x = whole_numbers((4, 3), limit=40) / 8
    weights = dequantize(np.int8([[1, -20], [3, 40], [-5, 60]]), [0.5, 0.125], 0)
    product = dequantize(quantize(x, 0.25, 128, np.uint8), 0.25, 128) @ weights
    sums, hybrid = run(LAYER, x)
    assert_same(sums, dequantize(quantize(product, 2, 5), 2, 5).sum(1))
    assert_same(hybrid, x @ weights)


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        ("i8:f32:0, {0.5, 0.25}", "2 scales do not fit axis 0"),
        ("i8:f32, 0.0", "positive, finite scale"),
        ("i8<-200:3>:f32, 1.0", "range does not fit s8"),
    ],
)
def test_parameters_must_fit(element, reason):
    x = np.zeros(3, np.float32)
    with pytest.raises(PjrtError, match=reason):
        run(
            one_operation(
                "stablehlo.uniform_quantize", f"tensor<3x!quant.uniform<{element}>>", [x]
            ),
            x,
        )
