"""The text reader: what JAX prints, what people type, and what is said about mistakes."""

import io
import re

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P
from ops.oracle import assert_same, whole_numbers

from . import pjrt
from .pjrt import Executable, PjrtError, run

X = whole_numbers((4, 6))


def convolve(x):
    image, kernel = x.reshape(1, 2, 3, 4), x.reshape(2, 2, 2, 3)[..., :2]
    return lax.conv_general_dilated(image, kernel, (1, 2), [(1, 0), (2, -1)], (2, 1), (1, 2))


def pool_gradient(x):
    return jax.grad(
        lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (1, 2), "SAME").sum()
    )(x)


def on_a_mesh(x):
    mesh = jax.make_mesh((1, 1), ("a", "b"), (jax.sharding.AxisType.Auto,) * 2)
    x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P("a", P.UNCONSTRAINED)))
    total = lambda x: lax.psum(x, "a") + lax.all_gather(x, "b", tiled=True)  # noqa: E731
    return jax.shard_map(total, mesh=mesh, in_specs=P("a", "b"), out_specs=P("a", "b"))(x)


FUNCTIONS = {
    "movement": lambda x: jnp.pad(jnp.concatenate([x.T[::-1, 1::2], x.T], 1), ((1, 0), (0, 2))),
    "products": lambda x: jnp.einsum("ab,ac->abc", x @ x.T, x, precision="highest"),
    "algorithm": lambda x: lax.dot(x, x.T, precision=lax.DotAlgorithmPreset.F32_F32_F32),
    "convolution": convolve,
    "reductions": lambda x: (x.sum(0), x.argmax(1), x.cumsum(1), (x > 0).any()),
    "windows": pool_gradient,
    "indexing": lambda x: x.at[x[0].astype(int), 1].add(x[x[1].astype(int), 0]),
    "slices": lambda x: lax.dynamic_update_slice(
        x, lax.dynamic_slice(x, (x.argmax(), 1), (2, 2)), (0, 3)),
    "control": lambda x: lax.scan(lambda c, r: (lax.cond(c > 0, jnp.sum, jnp.max, r), c), 1.0, x),
    "sorting": lambda x: (jnp.sort(x), lax.top_k(x, 2), lax.approx_max_k(x, 2)[0]),
    "complex": lambda x: jnp.fft.irfft(jnp.fft.rfft(x) * (1 + 2j)).astype(jnp.complex64).conj(),
    "lapack": lambda x: jnp.linalg.cholesky(x @ x.T + jnp.eye(4)),
    "random": lambda x: x + jax.random.bits(jax.random.key(0, impl="rbg"), x.shape) % 7,
    "precision": lambda x: lax.optimization_barrier((lax.reduce_precision(x / 3, 5, 2), x)),
    "constants": lambda x: (x.min() > np.arange(200) % 3, (np.arange(300) % 5 == 0) | x.all()),
    "sharding": on_a_mesh,
}  # fmt: skip
FORMS = {
    "short": lambda lowered: lowered.as_text(),
    "located": lambda lowered: lowered.as_text(debug_info=True),
    "generic": lambda lowered: lowered.compiler_ir().operation.get_asm(print_generic_op_form=True),
    "inline": lambda lowered: lowered.compiler_ir().operation.get_asm(
        enable_debug_info=True, use_local_scope=True
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_form_of_text_gives_what_the_bytecode_does(name):
    lowered = jax.jit(FUNCTIONS[name]).lower(X)
    expected = jax.tree.leaves(lowered.compile()(X))
    for print_form in FORMS.values():
        for pair in zip(run(print_form(lowered), X), expected, strict=True):
            assert_same(*pair)


def spaced_out(text):
    pieces = re.split(r'("[^"]*")', text)
    pieces[::2] = [re.sub(r"[(),:=\[\]<{}]", ' \t\\g<0> // } > "\n ', p) for p in pieces[::2]]
    return "".join(pieces)


HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: ("// old\n" + text).replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "comments": lambda text: text.replace("\n", ' // naïve "%0 {\n') + "// no line end",
    "one line": lambda text: text.replace("\n", " "),
    "spaced out": spaced_out,
    "terminated": lambda text: text + "\0",
}


@pytest.mark.parametrize("habit", HABITS)
def test_how_a_file_was_saved_changes_nothing(habit):
    function = jax.jit(lambda x: [FUNCTIONS[n](x) for n in ("convolution", "control", "sharding")])
    text = HABITS[habit](function.lower(X).as_text(debug_info=True))
    for pair in zip(run(text, X), jax.tree.leaves(function(X)), strict=True):
        assert_same(*pair)


def constant(literal, trailer=""):
    kind = literal.rpartition(" : ")[2]
    body = f"%c = stablehlo.constant {literal}\n return %c : {kind}"
    return run(f"func.func @main() -> {kind} {{\n{body}\n}}\n{trailer}")[0]


LITERALS = {
    "dense<[[1, -2], [0x10, 255]]> : tensor<2x2xi8>": np.int8([[1, -2], [16, -1]]),
    "dense<18446744073709551615> : tensor<2xui64>": np.uint64([2**64 - 1] * 2),
    "dense<-9223372036854775808> : tensor<si64>": np.int64(-(2**63)),
    "dense<[-8, 7]> : tensor<2xi4>": np.array([-8, 7], ml_dtypes.int4),
    "dense<[true, false, 1]> : tensor<3xi1>": np.array([True, False, True]),
    'dense<"0x0501"> : tensor<9xi1>': np.array([1, 0, 1, 0, 0, 0, 0, 0, 1], bool),
    "dense<[1., 2, -2.5E-1, 0xFF800000, 1.0e99, 1.0e-999]> : tensor<6xf32>":
        np.float32([1, 2, -0.25, -np.inf, np.inf, 0]),
    "dense<[0.5e400, 0.5e-400, 500.0E-400, 0.005e+400]> : tensor<4xf64>":
        np.float64([np.inf, 0, 0, np.inf]),
    'dense<"0x0000803F000000c0"> : tensor<2xf32>': np.float32([1, -2]),
    'dense<"0x803F"> : tensor<3xbf16>': np.ones(3, ml_dtypes.bfloat16),
    "dense<[(1.0, -2.0), (0.0, 3.0)]> : tensor<2xcomplex<f64>>": np.array([1 - 2j, 3j]),
    "dense<(1.0,2.0)> : tensor<2xcomplex<f32>>": np.complex64([1 + 2j] * 2),
    "dense<> : tensor<0xf32>": np.float32([]),
    "dense<[[], []]> : tensor<2x0xi32>": np.int32([[], []]),
    "sparse<[[0, 1], [1, 2]], [5, 6]> : tensor<2x3xi32>": np.int32([[0, 5, 0], [0, 0, 6]]),
}  # fmt: skip


@pytest.mark.parametrize("literal", LITERALS)
def test_literals(literal):
    assert_same(constant(literal), LITERALS[literal])


def test_resources_follow_the_program():
    trailer = '{-# dialect_resources: {builtin: {w: "0x0400000007000000FFFFFFFF"}} #-}'
    assert_same(constant("dense_resource<w> : tensor<2xi32>", trailer), np.int32([7, -1]))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("f8E5M2", ml_dtypes.float8_e5m2),
        ("f8E4M3B11FNUZ", ml_dtypes.float8_e4m3b11fnuz),
        ("f4E2M1FN", ml_dtypes.float4_e2m1fn),
    ],
)
def test_decimals_round_to_narrow_floats_as_numpy_does(name, dtype):
    values = np.ldexp(np.arange(-2100, 2100, 13)[:, None], np.arange(-36, 8, 3)).ravel()
    with np.errstate(over="ignore"):
        expected = values.astype(dtype)
    actual = constant(f"dense<{values.tolist()}> : tensor<{values.size}x{name}>")
    assert_same(actual, expected)


def test_a_test_written_for_stablehlos_interpreter():
    text = """
    !pair = tuple<tensor<2xf32>, tuple<tensor<i32>>>
    #halves = dense<0.5> : tensor<2xf32>
    func.func @any_name() {
      %x = "stablehlo.constant"() {value = #halves} : () -> tensor<2xf32>
      %n = stablehlo.constant dense<3> : tensor<i32>
      %inner = stablehlo.tuple %n : tuple<tensor<i32>>
      %pair = stablehlo.tuple %x, %inner : !pair
      %first = stablehlo.get_tuple_element %pair[0] : (!pair) -> tensor<2xf32>
      %sum, %same = "stablehlo.optimization_barrier"(%first, %n)
        : (tensor<2xf32>, tensor<i32>) -> (tensor<2xf32>, tensor<i32>)
      check.expect_almost_eq_const %sum, dense<[0.50001, 0.5]> : tensor<2xf32>
      check.expect_close %sum, %x, max_ulp_difference = 0 : tensor<2xf32>, tensor<2xf32>
      check.expect_eq_const %same, dense<3> : tensor<i32>
      func.return
    }"""
    assert run(text) == []
    with pytest.raises(PjrtError, match=r"not within 0.0001 .*\n  at line 12, column 7"):
        run(text.replace("0.50001", "0.501"))


def test_groups_may_be_axes_of_a_mesh():
    groups = """all_gather_dim = 0, use_global_device_ids,
      channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
      replica_groups = #stablehlo.replica_group_mesh_axes<
        mesh = #stablehlo.mesh<axes=[#stablehlo.mesh_axis<name = "x", size = 4>],
          device_ids=dense<[3, 2, 1, 0]> : tensor<4xi64>>,
        axes = [#stablehlo.axis_ref<name = "x", sub_axis_info = (2)2>]>"""
    four_partitions = bytes([3 << 3 | 2, 2, 5 << 3, 4])
    call = f'"stablehlo.all_gather"(%part) {{{groups}}} : (tensor<1xf32>) -> tensor<GATHEREDxf32>'
    text = f"""sdy.mesh @mesh = <["a"=4]>
    func.func @main(%x: tensor<4xf32>) {{
      sdy.manual_computation(%x) in_shardings=[<@mesh, [{{"a"}}]>] out_shardings=[]
        manual_axes={{"a"}} (%part: tensor<1xf32>) {{
        %both = {call}
        sdy.return
      }} : (tensor<4xf32>) -> ()
      return
    }}"""
    topology = pjrt.call("TopologyDescription_Create", b"cpu", 3, 0, 0, 0)[4]

    def compile_gathering(count):
        program = pjrt.program(text.replace("GATHERED", str(count)))
        compiled = pjrt.call("Compile", topology, program, four_partitions, 4, 0, 0)[5]
        pjrt.call("Executable_Destroy", compiled)

    compile_gathering(2)
    with pytest.raises(PjrtError, match=r"f32\[2\] is declared as f32\[4\]"):
        compile_gathering(4)


def in_main(line):
    return f"func.func @main(%x: tensor<2xf32>) {{\n  {line}\n  return\n}}"


MISTAKES = {
    in_main("%y = stablehlo.add %x, %z : tensor<2xf32>"): "line 2, column 26: %z is not defined",
    in_main("%x = stablehlo.abs %x : tensor<2xf32>"): "line 2, column 3: %x is already defined",
    in_main("%y = stablehlo.abs %x#1 : tensor<2xf32>"): "line 2, column 22: %x has no result 1",
    in_main("%y:2 = stablehlo.abs %x : tensor<2xf32>"): "line 2, column 3: .* has 1 results",
    in_main("%y = stablehlo.abs %x : tensor<3xf32>"):
        r"line 2, column 27: operand 0 of stablehlo.abs is f32\[2\], but is declared as f32\[3\]",
    in_main("%y = stablehlo.abs %x : tensor<2xf33>"): "line 2, column 36: expected a type",
    in_main("%y = stablehlo.abs %x tensor<2xf32>"): "line 2, column 25: expected ':'",
    in_main("%y = stablehlo.abs\u00a0%x : tensor<2xf32>"): "line 2, column 21: .* the byte 0xC2",
    in_main("%y = stablehlo.compare GREATER, %x, %x"): "line 2, column 26: expected one of EQ, NE",
    in_main("%y = stablehlo.constant dense<[1, 2]> : tensor<3xi8>"):
        "line 2, column 33: this list has 2 items, but its type calls for 3",
    in_main("%y = stablehlo.constant dense<256> : tensor<i8>"): "column 33: .* of type s8",
    in_main("%y = stablehlo.constant dense_resource<__elided__> : tensor<9xf32>"): "left out",
    in_main("%y = stablehlo.cube %x : tensor<2xf32>"):
        "UNIMPLEMENTED: stablehlo.cube at line 2, column 3: this operation is not supported",
    in_main("%y = tosa.abs %x : tensor<2xf32>"): "UNIMPLEMENTED: line 2, column 8: tosa.abs is not",
    in_main("%y = stablehlo.reshape %x : (tensor<2xf32>) -> tensor<3xf32>"):
        "INVALID_ARGUMENT: stablehlo.reshape at line 2, column 3",
    in_main('%y = stablehlo.not %x : tensor<2xf32> loc(callsite(#a at "mine.py":7:1))')
    + '\n#a = loc("f"("/site-packages/jax/lax.py":3:1 to :9))': "stablehlo.not at mine.py:7: ",
    in_main("%y = stablehlo.abs %z").replace("\n", "\r\n"): "line 2, column 22: ",
    "func.func @main(%x: tensor<2xf32, #sparse_tensor.encoding<{}>>) { return }": "sparse layouts",
    "func.func @main() {\n  return": "line 2, column 9: expected .*, but the text ends",
    "func.func @f() { return } func.func @g() { return }": "no function 'main'",
    "func.func @main() { return }\n" * 2: "'main' is defined again at line 2",
    in_main("%y = stablehlo.iota dim = 0 : tensor<2xf8E5M3FNU>"): "UNIMPLEMENTED: .* f8E5M3FNU",
    in_main("%y = chlo.is_inf %x : tensor<2xf32> -> tensor<2xi1>").replace("f32", "i8"):
        "it takes floats",
    "HloModule m": "UNIMPLEMENTED: .* XLA's HLO",
    "module {}".encode("utf-16"): "UTF-16",
    "// nothing": "expected a module or a function",
    "#deep = " + "[" * 100_000: "nested more than 256 deep",
    "module {" * 100_000: "nested more than 256 deep",
    "!deep = " + "tuple<" * 100_000: "nested more than 256 deep",
}  # fmt: skip


@pytest.mark.parametrize("text", MISTAKES, ids=[m[:50] for m in MISTAKES.values()])
def test_a_mistake_is_named_with_its_place(text):
    with pytest.raises(PjrtError, match=MISTAKES[text]):
        Executable.of(text)


def test_plain_bytecode_and_hlo_are_refused_by_name():
    plain = io.BytesIO()
    jax.jit(jnp.sin).lower(X).compiler_ir().operation.write_bytecode(plain)
    with pytest.raises(PjrtError, match=r"UNIMPLEMENTED: .* plain MLIR bytecode"):
        Executable.of(plain.getvalue())
    with pytest.raises(PjrtError, match=r"UNIMPLEMENTED: .* not 'hlo'"):
        Executable.of(b"\n\x04main", kind=b"hlo")


def test_every_truncation_is_refused():
    text = jax.jit(convolve).lower(X).as_text().rstrip()
    for size in range(len(text)):
        with pytest.raises(PjrtError, match=r"INVALID_ARGUMENT|UNIMPLEMENTED"):
            Executable.of(text[:size])
