"""Operations that break the specification's constraints, and programs past the limits."""

import re

import numpy as np
import pytest

from .pjrt import Executable, PjrtError, run

TYPES = {
    "s": "f32", "v": "3xf32", "one": "1xf32", "m": "3x3xf32", "wide": "3x3xf64", "i": "i32",
    "l": "i64", "p": "i1", "iv": "3xi32", "at": "2x1xi32", "long": "3000000000xi8",
    "cube": "2x3x3xf32", "bar": "1x3x3xf32", "hall": "8388608x8388608xf32",
    "q": "3x!quant.uniform<i8:f32, 0.5>", "some": "?xf32, #stablehlo.bounds<3>",
}  # fmt: skip


def program(op, operands, result, attributes="", regions=()):
    def kind(name):
        return f"tensor<{TYPES[name]}>"

    names = operands.split()
    bodies = f"({', '.join(regions)})" if regions else ""
    return f"""func.func @main({", ".join(f"%{name}: {kind(name)}" for name in TYPES)}) {{
      %r = "stablehlo.{op}"({", ".join(f"%{name}" for name in names)}) {bodies} {{{attributes}}}
        : ({", ".join(map(kind, names))}) -> tensor<{result}>
      return
    }}"""


def second(dtype="f32"):
    return (
        f"{{^b(%a: tensor<{dtype}>, %b: tensor<{dtype}>): stablehlo.return %b : tensor<{dtype}>}}"
    )


def gather(numbers, sizes):
    return f"dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = array<i64: {sizes}>"


BRANCH = "{stablehlo.return %s : tensor<f32>}"
IDENTITY = "{^b(%a: tensor<f32>): stablehlo.return %a : tensor<f32>}"
AXIS = "dimensions = array<i64: 0>"
ROWS = "start_index_map = [0], index_vector_dim = 1"
SOLVE = "left_side = true, lower = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>"
CONVOLVE = """dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
    feature_group_count = 1, batch_group_count = 1"""
BROKEN = [
    ("it has 3 operands, and takes 2", program("add", "v v v", "3xf32")),
    ("it has 1 regions, and takes 0", program("negate", "v", "3xf32", "", [BRANCH])),
    ("f32[3] and f32[] differ", program("multiply", "v s", "3xf32")),
    ("f32[] and f32[3] differ", program("select", "p s v", "3xf32")),
    ("f32[] and f32[3] differ", program("clamp", "v s v", "3xf32")),
    ("it has 1 operands, and takes 3", program("batch_norm_training", "q", TYPES["q"])),
    ("f32[3] and f32[] differ", program("add", "some s", TYPES["some"])),
    ("element types differ", program("add", "m wide", "3x3xf32")),
    ("it does not take s32", program("is_finite", "i", "i1")),
    ("it does not take s32", program("imag", "i", "i32")),
    ("must be one boolean", program("if", "i", "f32", "", [BRANCH] * 2)),
    ("it has 3 regions", program("if", "p", "f32", "", [BRANCH] * 3)),
    ("broadcast_sizes", program("broadcast", "v", "2x3xf32", "broadcast_sizes = array<i64: 5>")),
    ("32-bit", program("get_dimension_size", "long", "i32", "dimension = 0")),
    ("all of the axes", program("map", "m", "3x3xf32", AXIS, [IDENTITY])),
    ("mix s32 and s64", program("dynamic_update_slice", "m m i l", "3x3xf32")),
    ("slice_sizes", program("dynamic_slice", "v i", "2xf32", "slice_sizes = array<i64: 1>")),
    ("mix f32 and s32", program("reduce", "v i", "f32", AXIS, [second()])),
    ("takes f16 in place of f32", program("reduce", "v s", "f16", AXIS, [second("f16")])),
    ("takes s32 in place of f32", program("reduce", "v s", "i32", AXIS, [second("i32")])),
    ("must be positive",
     program("reduce_window", "v s", "4xf32", "window_dimensions = array<i64: 0>", [second()])),
    ("offset_dims must be sorted",
     program("gather", "m at", "2x1x3xf32", gather(f"offset_dims = [2, 1], {ROWS}", "3, 1"))),
    ("slice size 2 does not fit axis 0", program("gather", "m at", "2x3xf32",
     gather(f"offset_dims = [1], collapsed_slice_dims = [0], {ROWS}", "2, 3"))),
    ("differ along a batch axis", program("gather", "m at", "2xf32", gather(
     "collapsed_slice_dims = [0], operand_batching_dims = [1], "
     f"start_indices_batching_dims = [0], {ROWS}", "1, 1"))),
    ("one number per feature", program("batch_norm_inference", "m one v v v", "3x3xf32",
     "epsilon = 0.1 : f32, feature_index = 0")),
    ("mix f32 and f64", program("triangular_solve", "m wide", "3x3xf64", SOLVE)),
    ("do not fit each other", program("triangular_solve", "bar cube", "2x3x3xf32", SOLVE)),
    ("f32[2,3,3] is declared as f32[2,0,3]",
     program("convolution", "cube bar", "2x0x3xf32", CONVOLVE)),
    ("multiplications, and the limit", program("dot", "hall hall", TYPES["hall"])),
    ("over the limit of", program("broadcast_in_dim", "s", "4294967296x4294967296xf32")),
    ("rank 65, and the limit is 64", program("broadcast_in_dim", "s", "1x" * 65 + "f32")),
]  # fmt: skip


@pytest.mark.parametrize(("cause", "text"), BROKEN, ids=[cause for cause, _ in BROKEN])
def test_the_cause_is_named(cause, text):
    with pytest.raises(PjrtError, match=re.escape(cause)):
        Executable.of(text)


def test_too_many_values():
    types = ", ".join(["!t"] * (2**21 + 1))
    text = f'!t = tensor<f32> func.func @main() {{ "stablehlo.tuple"() : () -> ({types}) return }}'
    with pytest.raises(PjrtError, match="more than 2097152 values"):
        Executable.of(text)


def test_calls_that_double_inside_a_region_are_not_written_out():
    functions = [
        f"""func.func @f{n + 1}(%x: !s) -> !s {{
          %y = call @f{n}(%x) : (!s) -> !s
          %z = call @f{n}(%y) : (!s) -> !s
          return %z : !s }}"""
        for n in range(60)
    ]
    text = f"""!s = tensor<i32> !v = tensor<2xi32>
    func.func @f0(%x: !s) -> !s {{
      %y = stablehlo.multiply %x, %x : !s
      %z = stablehlo.not %y : !s
      return %z : !s }}
    {"".join(functions)}
    func.func @main(%v: !v) -> !v {{
      %r = "stablehlo.map"(%v) ({{^b(%x: !s):
        %y = func.call @fN(%x) : (!s) -> !s
        stablehlo.return %y : !s }}) {{{AXIS}}} : (!v) -> !v
      return %r : !v }}"""
    Executable.of(text.replace("@fN", "@f60"))
    expected = x = np.int32([2, 3])
    for _ in range(2**14):
        expected = ~(expected * expected)
    np.testing.assert_array_equal(run(text.replace("@fN", "@f14"), x)[0], expected)


def test_bitcasts_between_complex_types():
    text = """!w = tensor<2xcomplex<f64>> !n = tensor<2x2xcomplex<f32>>
    func.func @main(%x: !w) -> (!n, !w) {
      %y = stablehlo.bitcast_convert %x : (!w) -> !n
      %z = stablehlo.bitcast_convert %y : (!n) -> !w
      return %y, %z : !n, !w }"""
    narrow = np.complex64([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]])
    wide = narrow.view(np.complex128).ravel()
    np.testing.assert_equal(run(text, wide), [narrow, wide])
