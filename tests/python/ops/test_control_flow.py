import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jax.sharding import NamedSharding, PartitionSpec
from jaxlib.mlir.dialects import stablehlo

from .oracle import assert_matches_xla, assert_same, run_text


def test_regions_capture_through_several_levels():
    def function(x, y, index):
        def body(_, total):
            branches = [lambda: total + x, lambda: total * y, lambda: total - np.arange(3)]
            return lax.switch(index, branches)

        return lax.while_loop(
            lambda t: t.sum() < y[0], lambda t: abs(lax.fori_loop(0, 2, body, t)), x
        )

    for index in range(2):
        assert_matches_xla(function, np.arange(1, 4), np.array([50, 2, 3]), np.int32(index))


def test_tuples_and_if():
    program = """!s = tensor<i32>
    !t = tuple<!s, tuple<!s, !s>>
    func.func @main(%p: tensor<i1>, %a: !s, %b: !s) -> (!s, !s) {
      %pair = stablehlo.tuple %a, %b : tuple<!s, !s>
      %0 = "stablehlo.if"(%p) ({ stablehlo.return %a : !s }, { stablehlo.return %b : !s })
        : (tensor<i1>) -> !s
      %all = stablehlo.tuple %0, %pair : !t
      %first = stablehlo.get_tuple_element %all[0] : (!t) -> !s
      %rest = stablehlo.get_tuple_element %all[1] : (!t) -> tuple<!s, !s>
      %last = stablehlo.get_tuple_element %rest[1] : (tuple<!s, !s>) -> !s
      return %first, %last : !s, !s }"""
    assert run_text(program, np.True_, np.int32(1), np.int32(2)) == [1, 2]
    assert run_text(program, np.False_, np.int32(1), np.int32(2)) == [2, 2]


def test_sharding_and_collectives_on_one_device():
    mesh = jax.make_mesh((1,), ("i",), (jax.sharding.AxisType.Auto,))
    spec = PartitionSpec("i")

    @jax.shard_map(mesh=mesh, in_specs=spec, out_specs=spec)
    def local(x):
        shifted = lax.ppermute(x, "i", [(0, 0)]) + lax.axis_index("i")
        return lax.psum(x, "i") + lax.all_gather(shifted, "i", tiled=True)

    function = jax.jit(lambda x: local(lax.with_sharding_constraint(x, NamedSharding(mesh, spec))))
    assert_same(function(np.arange(4.0)), 2 * np.arange(4.0))


def test_an_unsupported_op_is_named_with_the_users_line():
    primitive = Primitive("unsupported")
    primitive.def_abstract_eval(lambda x: x)
    mlir.register_lowering(
        primitive,
        lambda _, x: [stablehlo.dynamic_pad(x.type, x, mlir.ir_constant(np.int32(0)), x, x, x)],
    )
    function = jax.jit(lambda x: primitive.bind(x))
    line = inspect.currentframe().f_lineno - 1
    with pytest.raises(jax.errors.JaxRuntimeError, match=f"dynamic_pad at {__file__}:{line}: "):
        function(np.zeros(1, np.int32))


def main_calling(count, last):
    call = "func.func @{}() {{ func.call @{}() : () -> () \n return }}\n".format
    names = ["main", *(f"f{i}" for i in range(count)), last]
    return "".join(map(call, names, names[1:])) + "func.func @end() { return }"


def identity_on(type):
    return f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (main_calling(2, "f0"), "function 'f0' is recursive"),
        (main_calling(300, "end"), "nested more than 256 deep"),
        (identity_on("tensor<?xf32>"), r"f32\[\?\] has no bound"),
        (identity_on("tensor<2x!quant.uniform<i8:f32, 0.5>>"), "cannot return a quantized array"),
        (identity_on(f"tensor<{'1x' * 65}f32>"), "rank 65, and the limit is 64"),
        (identity_on(f"tensor<{2**25}x{2**25}xf32>"), "over the limit"),
    ],
    ids=["recursion", "nesting", "dynamic", "quantized", "rank", "size"],
)
def test_refusals_say_why(program, reason):
    with pytest.raises(jax.errors.JaxRuntimeError, match=reason):
        run_text(program)


def test_a_combiner_may_hold_a_loop():
    def function(x, index):
        tripled = x.at[index].apply(
            lambda a: lax.fori_loop(0, a % 4, lambda _, b: 3 * b, a), mode="drop"
        )
        pooled = lax.reduce_window(x, 0, jnp.gcd, (1, 2), (1, 2), "VALID")
        return tripled, pooled, lax.reduce(x, 0, jnp.gcd, [0])

    x = np.array([[6, 9, 10, 4], [15, 3, 14, 7], [21, 6, 2, 8]])
    tripled, pooled, reduced = jax.jit(function)(x, np.array([2, 5, 0]))
    assert_same(tripled, np.where([[True], [False], [True]], x * 3 ** (x % 4), x))
    assert_same(pooled, np.gcd(x[:, ::2], x[:, 1::2]))
    assert_same(reduced, np.gcd.reduce(x))
