"""Manual regions and replicated programs."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax
from jax.extend.backend import get_compile_options
from ops.oracle import whole_numbers

from .clients import assert_same_pieces, mesh, ours, put, xla

X = whole_numbers((32, 8))
RING = [(0, 1), (1, 2), (2, 0)]

BODIES = {
    "psum": lambda x: lax.psum(x, "x"),
    "several sums": lambda x: lax.psum(x, "x") + lax.psum(x[0], "x") * lax.psum(x.T, "y").T,
    "long sum": lambda x: lax.psum(jnp.tile(x.ravel(), 701)[1:], ("x", "y"))[None],
    "narrow and complex": lambda x: (lax.psum(x.astype(jnp.bfloat16), "y"), lax.psum(x * 1j, "x")),
    "extremes": lambda x: lax.pmax(x, ("y", "x")) - lax.pmin(x.astype(jnp.int8), "x"),
    "all_gather": lambda x: lax.all_gather(x, "x", axis=1, tiled=True),
    "all_to_all": lambda x: lax.all_to_all(x, "x", 1, 0, tiled=True),
    "psum_scatter": lambda x: lax.psum_scatter(x, "y", scatter_dimension=1, tiled=True),
    "ppermute": lambda x: lax.ppermute(x, "x", RING),
    "axis_index": lambda x: x * lax.axis_index("x") + lax.axis_index("y"),
    "in a loop": lambda x: lax.fori_loop(
        0, 9, lambda _, x: lax.pmax(x, "y") - lax.ppermute(x, "x", RING), x
    ),
    "in some groups only": lambda x: lax.cond(
        lax.axis_index("x") == 1, lambda: lax.psum(x, "y"), lambda: x
    ),
}


def manual(body, on, spec=("x", "y"), **options):
    specs = {"in_specs": P(spec), "out_specs": P(spec)}
    return jax.jit(jax.shard_map(body, mesh=on, check_vma=False, **specs, **options))


@pytest.mark.parametrize("name", BODIES)
def test_collectives_agree_with_xla(name):
    def run(client):
        return manual(BODIES[name], mesh(client, x=4, y=2))(X)

    assert_same_pieces(run(ours()), run(xla()))


def test_nested_and_partly_manual_regions():
    def run(client):
        on = mesh(client, x=4, y=2)
        inner = jax.shard_map(
            lambda x: lax.psum(x, "y"), in_specs=P(None, "y"), out_specs=P(), axis_names={"y"}
        )
        outer = manual(lambda x: (lax.psum(x, "x") * 2, inner(x)), on, "x", axis_names={"x"})
        return outer(put(X, on, "x", "y"))

    assert_same_pieces(run(ours()), run(xla()))


def test_sixty_four_devices_add_in_one_order():
    x = np.random.default_rng(0).standard_normal((64, 1000), np.float32)
    total = jax.pmap(lambda x: lax.psum(x, "i"), "i", devices=ours(64).devices())
    runs = np.array([total(x) for _ in range(5)])
    np.testing.assert_allclose(runs[0, 0], x.sum(0, np.float64), atol=1e-5)
    assert (runs == runs[0, 0]).all()


def test_a_callback_runs_on_each_device_with_a_deep_stack():
    seen = []

    def nest(depth):
        return depth and sum(map(nest, [depth - 1])) + 1

    def body(x):
        jax.debug.callback(lambda i: seen.append((int(i), nest(300))), lax.axis_index("x"))
        return lax.psum(x, "x")

    manual(body, mesh(x=8), "x")(X)
    assert sorted(seen) == [(i, 300) for i in range(8)]


@pytest.mark.parametrize("wrap", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_a_callback_does_not_see_the_callers_mesh(wrap):
    @jax.shard_map(in_specs=P("x"), out_specs=P("x"))
    def add_one(x):
        return jax.pure_callback(lambda x: x + 1, jax.ShapeDtypeStruct.like(x), x)

    on = mesh(x=2)
    with jax.set_mesh(on):
        np.testing.assert_array_equal(wrap(add_one)(put(X, on, "x")), X + 1)


@pytest.mark.parametrize("others", ["wait", "loop"])
def test_an_error_on_one_device_ends_the_others(others):
    def check(index):
        if index == 0:
            raise ValueError("the first device objects")
        return index

    def body(x):
        index = lax.axis_index("x")
        x += jax.pure_callback(check, index, index)
        return (
            lax.psum(x, "x")
            if others == "wait"
            else lax.while_loop(lambda x: x[0, 0] < np.inf, jnp.cos, x)
        )

    with pytest.raises(jax.errors.JaxRuntimeError, match="the first device objects"):
        manual(body, mesh(x=8), "x")(X)


def test_devices_that_disagree_get_an_error():
    def body(x):
        return lax.cond(lax.axis_index("x") == 3, lambda: x, lambda: lax.psum(x, "x"))

    with pytest.raises(jax.errors.JaxRuntimeError, match="rest of its group never reaches"):
        manual(body, mesh(x=8), "x")(X)


def run_replicated(operation, result="tensor<2xi32>", rest=""):
    """On four replicas, of which number r has [r + 1, 10 * (r + 1)]."""
    program = f"""func.func @main(%x: tensor<2xi32>) -> {result} {{
      %y = {operation} : (tensor<2xi32>) -> {result}
      return %y : {result}
    }} {rest}"""
    on = mesh(x=4)
    devices = list(on.devices)
    executable = ours().compile_and_load(program, devices, get_compile_options(4, 1))
    x = put(np.outer(np.arange(1, 5), [1, 10]).astype(np.int32).ravel(), on, "x")
    (shards,) = executable.execute_sharded([x]).disassemble_into_single_device_arrays()
    return [shard.tolist() for shard in shards]


TWICE_PLUS = """({^bb0(%a: tensor<i32>, %b: tensor<i32>):
  %c = stablehlo.add %a, %a : tensor<i32>
  %d = stablehlo.add %c, %b : tensor<i32>
  stablehlo.return %d : tensor<i32>})"""


def groups(rows):
    return f"replica_groups = dense<{rows}> : tensor<{len(rows)}x{len(rows[0])}xi64>"


def test_any_combiner_in_groups_of_any_size():
    reduce = f'"stablehlo.all_reduce"(%x) {TWICE_PLUS}'
    assert run_replicated(f"{reduce} {{{groups([[2, 0], [1, 3]])}}}") == [[7, 70], [8, 80]] * 2
    uneven = run_replicated(f"{reduce} {{{groups([[0, 1, 3], [2, -1, -1]])}}}")
    assert uneven == [[12, 120], [12, 120], [3, 30], [12, 120]]
    attributes = f"scatter_dimension = 0 : i64, {groups([[2, 0], [1, 3]])}"
    scatter = f'"stablehlo.reduce_scatter"(%x) {TWICE_PLUS} {{{attributes}}}'
    assert run_replicated(scatter, "tensor<1xi32>") == [[70], [8], [7], [80]]


PAIRS = {"replica_groups": [[2, 0], [1, 3]]}
STARTED = {
    "all-reduce": (PAIRS, [[4, 40], [6, 60]] * 2),
    "reduce-scatter": (PAIRS | {"scatter_dimension": 0, "tiled": True}, [[40], [6], [4], [60]]),
    "all-gather": (PAIRS | {"all_gather_dimension": 0}, [[3, 30, 1, 10], [2, 20, 4, 40]] * 2),
    "all-to-all": (
        PAIRS | {"split_dimension": 0, "concat_dimension": 0, "split_count": 2},
        [[30, 10], [2, 4], [3, 1], [20, 40]],
    ),
    "collective-permute": ({"permutation": [[0, 3], [3, 1]]}, [[0, 0], [4, 40], [0, 0], [1, 10]]),
}


def run_started(kind, configuration, result):
    quoted = json.dumps(json.dumps(configuration))
    functions = f"""
    func.func private @add(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {{
      %sum = stablehlo.add %a, %b : tensor<i32>
      return %sum : tensor<i32>
    }}
    func.func private @both(%x: tensor<2xi32>) -> {result} {{
      %future = stablehlo.custom_call @"{kind}-start"(%x) {{
        called_computations = [{"@add" if "reduce" in kind else ""}],
        mhlo.frontend_attributes = {{async_collective_config = {quoted}}}
      }} : (tensor<2xi32>) -> {result}
      %y = stablehlo.custom_call @"{kind}-done"(%future) : ({result}) -> {result}
      return %y : {result}
    }}"""
    return run_replicated("call @both(%x)", result, functions)


@pytest.mark.parametrize("kind", STARTED)
def test_asynchronous_collectives_as_jax_writes_them(kind):
    configuration, expected = STARTED[kind]
    assert run_started(kind, configuration, f"tensor<{len(expected[0])}xi32>") == expected


@pytest.mark.parametrize(
    "configuration", [[], {"replica_groups": [[0, 1], [2]]}, {"channel_id": "1"}]
)
def test_a_faulty_configuration_is_refused(configuration):
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"INVALID_ARGUMENT.* its configuration"):
        run_started("all-reduce", configuration, "tensor<2xi32>")


def test_empty_arrays_pass_through_a_manual_region():
    total = manual(lambda x: lax.psum(x.reshape(0, 4), "x"), mesh(x=4, y=2))
    assert total(np.zeros((8, 0), np.float32)).shape == (0, 4)


def test_broadcast_leaves_zeros_outside_its_groups():
    broadcast = f'"stablehlo.collective_broadcast"(%x) {{{groups([[2, 1]])}}}'
    assert run_replicated(broadcast) == [[0, 0], [3, 30], [3, 30], [0, 0]]


def test_groups_must_hold_each_device_once():
    with pytest.raises(jax.errors.JaxRuntimeError, match="must hold each device once"):
        run_replicated(f'"stablehlo.all_reduce"(%x) {TWICE_PLUS} {{{groups([[0, 1]])}}}')


def test_ctrl_c_ends_every_device(run_script):
    script = """
    import os, signal, threading, jax, numpy as np
    from jax import lax

    def forever(x):
        return lax.while_loop(lambda x: x < np.inf, lambda x: lax.pmean(x, "i") + 0 * x, x)

    run = jax.pmap(forever, "i").lower(np.ones(4)).compile()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        jax.block_until_ready(run(np.ones(4)))
    except KeyboardInterrupt:
        print(jax.pmap(lambda x: lax.psum(x, "i"), "i")(np.ones(4)))
    """
    assert run_script(script, JAX_NUM_CPU_DEVICES="4").stdout == "[4. 4. 4. 4.]\n"
