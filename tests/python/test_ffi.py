"""Foreign handlers: the library in tests/ffi, jaxlib's LAPACK, and a published package."""

import ctypes
import gc
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import ShapeDtypeStruct
from jax.errors import JaxRuntimeError
from jax.ffi import ffi_call, pycapsule, register_ffi_target

SOURCE = Path(__file__).parents[1] / "ffi/handlers.cc"
FLOAT, INT = ShapeDtypeStruct((), np.float32), ShapeDtypeStruct((), np.int32)
TYPED = ["PrintAttributes", "CopyBytes", "DoubleInPlace", "Refuse", "ReverseThroughScratch"]
TYPED += ["RootsInTasks", "DescribeRun"]
UNTYPED = ["SumAndDifference", "CheckedNegate", "ParseOpaque"]


@pytest.fixture(scope="module")
def library_file(tmp_path_factory):
    """Built for the running jaxlib's version of the FFI."""
    file = tmp_path_factory.mktemp("ffi") / "handlers.so"
    flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()]
    subprocess.run(["c++", *flags, SOURCE, "-o", file], check=True)
    return file


@pytest.fixture(scope="module", autouse=True)
def library(library_file):
    library = ctypes.CDLL(library_file)
    for name in TYPED + UNTYPED:
        register_ffi_target(name, pycapsule(library[name]), api_version=int(name in TYPED))
    library.CounterTypeId.restype = library.CounterTypeInfo.restype = ctypes.c_void_p
    type_id, type_info = pycapsule(library.CounterTypeId()), pycapsule(library.CounterTypeInfo())
    jax.ffi.register_ffi_type("Counter", {"type_id": type_id, "type_info": type_info})
    stages = {"instantiate": pycapsule(library.MakeCounter), "execute": pycapsule(library.Count)}
    register_ffi_target("Count", stages)
    return library


def counter(start):
    return jax.jit(lambda: ffi_call("Count", INT, has_side_effect=True)(start=np.int32(start)))


def test_every_kind_of_attribute():
    line = ffi_call("PrintAttributes", ShapeDtypeStruct((80,), np.uint8))(
        text="héllo",
        flag=True,
        small=np.int8(-3),
        large=np.uint64(2**63 - 1),
        real=np.float64(0.25),
        list=np.array([1, 20, 300], np.int32),
        nested={"b": "inner", "a": np.float32(1.5)},
    )
    assert line.tobytes().decode().strip() == f"1 -3 {2**63 - 1} 0.25 héllo 321 1.5 inner"


def test_operands_and_results_have_the_layouts_asked_for():
    x = np.arange(6.0, dtype=np.float32).reshape(2, 3)
    flat = ffi_call("CopyBytes", x.ravel(), input_layouts=[(1, 0)])(x)
    np.testing.assert_array_equal(flat, x.T.ravel())
    np.testing.assert_array_equal(ffi_call("CopyBytes", x, output_layouts=(1, 0))(flat), x)


def test_narrow_elements_are_packed_as_xla_packs_them():
    nibbles = np.array([1, 2, 3, 15], ml_dtypes.uint4)
    packed = ffi_call("CopyBytes", ShapeDtypeStruct((2,), np.uint8))(nibbles)
    assert packed.tolist() == [0x21, 0xF3]
    np.testing.assert_array_equal(ffi_call("CopyBytes", nibbles)(packed), nibbles)


def test_an_aliased_operand_is_overwritten_only_in_a_copy():
    x = jnp.arange(5.0)
    double = ffi_call("DoubleInPlace", x, input_output_aliases={0: 0})
    np.testing.assert_array_equal(jax.jit(lambda x: double(double(x)) + x)(x), np.arange(5) * 5)
    np.testing.assert_array_equal(x, np.arange(5))


@pytest.mark.parametrize(
    ("by_throwing", "message"), [(False, "OUT_OF_RANGE: returned"), (True, "UNKNOWN: thrown")]
)
def test_errors_reach_the_caller(by_throwing, message):
    with pytest.raises(JaxRuntimeError, match=f"{message} by the handler\n.*Refuse' at .*test_ffi"):
        jax.jit(lambda: ffi_call("Refuse", FLOAT)(by_throwing=by_throwing))().block_until_ready()


def test_a_missing_handler_is_refused_when_compiling():
    lowered = jax.jit(lambda: ffi_call("Missing", FLOAT)()).lower()
    with pytest.raises(JaxRuntimeError, match=r"registered for Missing.*\n.*test_ffi\.py:\d+"):
        lowered.compile()


def test_state_lives_as_long_as_its_executable(library):
    first, second = counter(10), counter(20)
    assert [int(f()) for f in (first, first, second, first)] == [10, 11, 20, 12]
    assert library.LiveCounters() == 2
    del first, second
    jax.clear_caches()
    gc.collect()
    assert library.LiveCounters() == 0


def test_a_failure_to_instantiate_fails_compiling():
    with pytest.raises(JaxRuntimeError, match="INVALID_ARGUMENT: negative start"):
        counter(-1).lower().compile()


def test_scratch_memory():
    x = jnp.arange(1000.0)
    np.testing.assert_array_equal(ffi_call("ReverseThroughScratch", x)(x), x[::-1])


def test_tasks_and_futures():
    x = jnp.arange(100.0)
    np.testing.assert_array_equal(ffi_call("RootsInTasks", x)(x * x), x)
    with pytest.raises(JaxRuntimeError, match="negative"):
        jax.jit(ffi_call("RootsInTasks", x))(x - 1).block_until_ready()


def test_each_run_has_its_own_id():
    describe = ffi_call("DescribeRun", ShapeDtypeStruct((3,), np.int32))
    (first, device, threads), (second, *_) = describe().tolist(), describe().tolist()
    assert first != second
    assert device == 0
    assert threads >= 1


@pytest.fixture
def later_ffi(library):
    if not hasattr(library, "UseLaterServices"):
        pytest.skip("this jaxlib's FFI is older than 0.6")


def test_each_run_has_its_own_custom_options(later_ffi, library):
    register_ffi_target("PrintOptions", pycapsule(library.PrintOptions))
    call = jax.jit(ffi_call("PrintOptions", ShapeDtypeStruct((40,), np.uint8)))
    for flag, count in [(True, -(2**40)), (False, 7)]:
        options = {"text": "héllo", "flag": flag, "count": count, "real": 0.25, "list": [1, 20]}
        with jax.execution_options(custom_options=options):
            assert call().tobytes().decode().strip() == f"{flag:d} {count} 0.25 héllo 20"


def test_the_services_of_later_versions(later_ffi, library_file, run_script):
    script = f"""
        import ctypes, jax, numpy as np
        handler = ctypes.CDLL({str(library_file)!r}).UseLaterServices
        jax.ffi.register_ffi_target("Ask", jax.ffi.pycapsule(handler))
        ask = jax.ffi.ffi_call("Ask", jax.ShapeDtypeStruct((1, 6), np.int32))
        mesh = jax.sharding.Mesh(jax.devices()[:0:-1], "x")
        each = jax.shard_map(ask, mesh=mesh, in_specs=(), out_specs=jax.P("x"), check_vma=False)
        print(jax.jit(each)().tolist())
    """
    answers = run_script(script, JAX_NUM_CPU_DEVICES="3").stdout
    # Replica and count, partition and count, custom options, and whether an extension was found.
    assert answers == "[[0, 1, 0, 2, 0, 0], [0, 1, 1, 2, 0, 0]]\n"


def test_untyped_calls_in_each_convention():
    both = ffi_call("SumAndDifference", [FLOAT, FLOAT], custom_call_api_version=1)
    assert list(both(5.0, 3.0)) == [8, 2]
    negate = ffi_call("CheckedNegate", FLOAT, custom_call_api_version=2)
    assert negate(4.0) == -4
    with pytest.raises(JaxRuntimeError, match="INTERNAL: zero"):
        jax.jit(lambda x: negate(x))(0.0).block_until_ready()
    parse = ffi_call("ParseOpaque", FLOAT, custom_call_api_version=3, legacy_backend_config="2.5")
    assert parse() == 2.5


def test_mixing_up_conventions_is_refused():
    with pytest.raises(JaxRuntimeError, match="the target is untyped"):
        ffi_call("CheckedNegate", FLOAT)(1.0)


def test_a_malformed_lapack_call_is_left_to_its_handler():
    call = jax.jit(lambda: ffi_call("lapack_sgetrf_ffi", FLOAT)()).lower().compile()
    with pytest.raises(JaxRuntimeError, match="Wrong number of arguments"):
        call()


def test_batched_lapack_on_several_threads():
    a = np.random.default_rng(0).normal(size=(64, 40, 40)).astype(np.float32)
    q, r = jnp.linalg.qr(a)
    np.testing.assert_allclose(np.asarray(q) @ np.asarray(r), a, atol=1e-5)
    np.testing.assert_allclose(jnp.linalg.svdvals(a), np.linalg.svdvals(a), atol=1e-4)


def test_a_published_package_that_registers_before_the_backend_exists(run_script):
    script = """
        import klujax, jax, numpy as np
        rows, columns = np.int32([0, 0, 1]), np.int32([0, 1, 1])
        def solve(b):
            return klujax.solve(rows, columns, np.array([2.0, 1.0, 4.0]), b)
        b = np.array([4.0, 8.0])
        print(jax.jit(solve)(b), jax.grad(lambda b: solve(b)[0])(b))
        print("pronghorn" in jax.devices()[0].client.platform_version)
    """
    assert run_script(script).stdout == "[1. 2.] [ 0.5   -0.125]\nTrue\n"
