"""Axes whose extents are known only when the program runs, up to a bound."""

import re

import numpy as np
import pytest
from ops.oracle import assert_same, whole_numbers

from .pjrt import Executable, PjrtError, as_bytecode


def with_bounds(text):
    """Spells out types such as <?4x3xf32>, whose first axis has the bound 4."""

    def spell(match):
        *axes, element = match[1].split("x")
        shape = "".join("?x" if axis[0] == "?" else f"{axis}x" for axis in axes)
        bounds = ", ".join(axis[1:] if axis[0] == "?" else "?" for axis in axes)
        encoding = f", #stablehlo.bounds<{bounds}>" if "?" in shape else ""
        return f"tensor<{shape}{element}{encoding}>"

    return re.sub(r"(?<!dense)<([?\dx]*[fi]\d+)>", spell, text)


def main(result, body):
    """Its parameter's padding holds NaN, and its result is %y."""
    return with_bounds(f"""
    !x = <?5x3xf32>
    !y = {result}
    func.func @main(%whole: <5x3xf32>, %n: <i32>) -> !y {{
      %x = stablehlo.set_dimension_size %whole, %n, dim = 0 : (<5x3xf32>, <i32>) -> !x
      %one = stablehlo.constant dense<1.0> : <f32>
      {body}
      return %y : !y
    }}""")


SHAPE = """
      %three = stablehlo.constant dense<3> : <1xi32>
      %rows = stablehlo.reshape %n : (<i32>) -> <1xi32>
      %shape = stablehlo.concatenate %three, %rows, dim = 0 : (<1xi32>, <1xi32>) -> <2xi32>
"""
CASES = {
    "elementwise": ("!x", """%a = stablehlo.add %x, %x : !x
        %p = stablehlo.compare GT, %a, %x : (!x, !x) -> <?5x3xi1>
        %y = stablehlo.select %p, %a, %x : <?5x3xi1>, !x""", lambda x: np.maximum(x, 2 * x)),
    "size": ("<i32>",
        "%y = stablehlo.get_dimension_size %x, dim = 0 : (!x) -> !y", lambda x: np.int32(len(x))),
    "transpose": ("<3x?5xf32>",
        "%y = stablehlo.transpose %x, dims = [1, 0] : (!x) -> !y", np.transpose),
    "broadcast": ("<2x?5x3xf32>", "%y = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (!x) -> !y",
        lambda x: np.stack([x, x])),
    "reverse": ("!x", "%y = stablehlo.reverse %x, dims = [0, 1] : !x", np.flip),
    "reshape": ("<?15xf32>", """%t = stablehlo.transpose %x, dims = [1, 0] : (!x) -> <3x?5xf32>
        %y = stablehlo.reshape %t : (<3x?5xf32>) -> !y""", lambda x: x.T.ravel()),
    "slice": ("<?2x1xf32>",
        "%y = stablehlo.slice %x [1:5:2, 2:3] : (!x) -> !y", lambda x: x[1::2, 2:]),
    "concatenate": ("<?15x3xf32>",
        "%y = stablehlo.concatenate %x, %x, %x, dim = 0 : (!x, !x, !x) -> !y",
        lambda x: np.tile(x, (3, 1))),
    "pad": ("<?8x3xf32>",
        """%y = stablehlo.pad %x, %one, low = [1, 0], high = [2, 0], interior = [0, 0]
        : (!x, <f32>) -> !y""", lambda x: np.pad(x, ((1, 2), (0, 0)), constant_values=1)),
    "reduce": ("<3xf32>", """%y = stablehlo.reduce(%x init: %one) applies stablehlo.add
        across dimensions = [0] : (!x, <f32>) -> !y""", lambda x: 1 + x.sum(0)),
    "reduce_rows": ("<?5xf32>", """%y = stablehlo.reduce(%x init: %one) applies stablehlo.maximum
        across dimensions = [1] : (!x, <f32>) -> !y""", lambda x: x.max(1, initial=1)),
    "contract": ("<3x3xf32>",
        "%y = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0] : (!x, !x) -> !y",
        lambda x: x.T @ x),
    "outer": ("<?5x?5xf32>",
        "%y = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : (!x, !x) -> !y",
        lambda x: x @ x.T),
    "sort": ("!x", """%y = "stablehlo.sort"(%x) ({ ^bb(%a: <f32>, %b: <f32>):
        %p = stablehlo.compare GT, %a, %b, TOTALORDER : (<f32>, <f32>) -> <i1>
        stablehlo.return %p : <i1> }) {dimension = 0} : (!x) -> !y""",
        lambda x: np.sort(x, 0)[::-1]),
    "gather": ("<?5x3xf32>", """%i = stablehlo.convert %x : (!x) -> <?5x3xi32>
        %table = stablehlo.constant dense<[7.0, 8.0, 9.0]> : <3xf32>
        %y = "stablehlo.gather"(%table, %i) {slice_sizes = array<i64: 1>, dimension_numbers =
          #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0],
            index_vector_dim = 2>}
          : (<3xf32>, <?5x3xi32>) -> !y""", lambda x: 7 + x.clip(0, 2)),
    "convolution": ("<?5x2xf32>", """%w = stablehlo.constant dense<2.0> : <3x2xf32>
        %y = stablehlo.convolution(%x, %w) dim_numbers = [b, f]x[i, o]->[b, f], window = {}
          {batch_group_count = 1, feature_group_count = 1} : (!x, <3x2xf32>) -> !y""",
        lambda x: x @ np.full((3, 2), 2, np.float32)),
    "update": ("!x", """%row = stablehlo.constant dense<9.0> : <1x3xf32>
        %y = stablehlo.dynamic_update_slice %x, %row, %n, %n
          : (!x, <1x3xf32>, <i32>, <i32>) -> !y""",
        lambda x: np.concatenate([x[:-1], np.full_like(x[:1], 9)])),
    "dynamic_reshape": ("<3x?5xf32>",
        SHAPE + "%y = stablehlo.dynamic_reshape %x, %shape : (!x, <2xi32>) -> !y",
        lambda x: x.reshape(3, len(x))),
    "dynamic_iota": ("<?4x?5xi32>",
        SHAPE + "%y = stablehlo.dynamic_iota %shape, dim = 1 : (<2xi32>) -> !y",
        lambda x: np.indices((3, len(x)), np.int32)[1]),
    "dynamic_broadcast": ("<3x?5xf32>",
        SHAPE + """%y = stablehlo.dynamic_broadcast_in_dim %x, %shape,
        dims = [1, 0] : (!x, <2xi32>) -> !y""", np.transpose),
    "real_dynamic_slice": ("<?3x?5xf32>",
        SHAPE + """%t = stablehlo.transpose %x, dims = [1, 0] : (!x) -> <3x?5xf32>
        %from = stablehlo.constant dense<[1, 0]> : <2xi32>
        %by = stablehlo.constant dense<[1, 2]> : <2xi32>
        %y = stablehlo.real_dynamic_slice %t, %from, %shape, %by
          : (<3x?5xf32>, <2xi32>, <2xi32>, <2xi32>) -> !y""", lambda x: x.T[1:, ::2]),
    "while": ("!x", """%y = stablehlo.while(%s = %x) : !x cond {
        %m = stablehlo.get_dimension_size %s, dim = 0 : (!x) -> <i32>
        %two = stablehlo.constant dense<2> : <i32>
        %p = stablehlo.compare GT, %m, %two : (<i32>, <i32>) -> <i1>
        stablehlo.return %p : <i1> } do {
        %rest = stablehlo.slice %s [1:5, 0:3] : (!x) -> !x
        stablehlo.return %rest : !x }""", lambda x: x[-2:]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_padding_never_reaches_a_result(name):
    result, body, reference = CASES[name]
    executable = Executable.of(main(result, body))
    for rows in range(6):
        whole = whole_numbers((5, 3), seed=rows)
        whole[rows:] = np.nan
        assert_same(executable(whole, np.int32(rows))[0], reference(whole[:rows]))


@pytest.mark.parametrize("encode", [str, as_bytecode])
def test_buffers_carry_their_extents_in_and_out(encode):
    flip = Executable.of(
        encode(
            with_bounds("""
    func.func @main(%x: <?4x2x?3xf32> {jax.buffer_donor = true}, %n: <i32>)
        -> (<i32>, <?3x2x?4xf32>) {
      %y = stablehlo.transpose %x, dims = [2, 1, 0] : (<?4x2x?3xf32>) -> <?3x2x?4xf32>
      return %n, %y : <i32>, <?3x2x?4xf32>
    }""")
        )
    )
    x, n = whole_numbers((3, 2, 1)), np.int32(9)
    (same, y), _ = flip.start(x, n)
    assert_same(same.numpy(), n)
    assert y.integers("Dimensions") == [3, 2, 4]
    assert y.integers("UnpaddedDimensions") == [1, 2, 3]
    assert y.integers("DynamicDimensionIndices") == [0, 2]
    assert_same(y.numpy(), x.T)
    assert_same(flip(y, n)[1], x)
    with pytest.raises(PjrtError, match=r"must be at most f32\[4,2,3\], but is f32\[5,2,1\]"):
        flip(whole_numbers((5, 2, 1)), n)


def test_other_operations_are_refused_by_name():
    text = main("!x", "%y = stablehlo.cholesky %x : !x")
    with pytest.raises(PjrtError, match=r"UNIMPLEMENTED: stablehlo.cholesky .* bounded dynamic"):
        Executable.of(text)
