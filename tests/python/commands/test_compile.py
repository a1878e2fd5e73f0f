import ctypes
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import pronghorn as package

SCALE_AND_SUM = """
    func.func @main(%x: tensor<2x3xf32>, %scale: tensor<f32>) -> tensor<2xf32> {
      %0 = stablehlo.broadcast_in_dim %scale, dims = [] : (tensor<f32>) -> tensor<2x3xf32>
      %1 = stablehlo.multiply %x, %0 : tensor<2x3xf32>
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [1]
        : (tensor<2x3xf32>, tensor<f32>) -> tensor<2xf32>
      return %2 : tensor<2xf32>
    }
"""
MAIN = r"""
    #include <stdio.h>
    #include "2 sums.h"
    int main(void) {
      float x[PROGRAM_2_SUMS_INPUT0_SIZE] = {1, 2, 3, 4, 5, 6}, scale = 2, sums[2];
      const void* inputs[] = {x, &scale};
      void* outputs[] = {sums};
      int status = program_2_sums_run(inputs, outputs);
      if (status) printf("%d %s", status, program_2_sums_error());
      else printf("%g %g", sums[0], sums[1]);
      return 0;
    }
"""
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]


def output_of(*command, **env):
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def load(artifact):
    """The compiled function, on NumPy arrays."""
    run = getattr(ctypes.CDLL(artifact.path.absolute()), artifact.function)

    def pointers(arrays):
        return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))

    def call(*inputs, status=0):
        outputs = [np.empty(array.shape, array.numpy_name) for array in artifact.outputs]
        assert run(pointers(inputs), pointers(outputs)) == status
        return outputs

    return call


@pytest.mark.parametrize("suffix", ["so", "o"])
def test_the_printed_link_line_builds_a_c_program(pronghorn, write, suffix):
    write("main.c", MAIN)
    program = write("prog.mlir", SCALE_AND_SUM)
    text = pronghorn("compile", program, "-o", f"out/2 sums.{suffix}", "--target", "sse4").stdout
    assert "inputs[0]   float32[2,3]" in text
    subprocess.run([*shlex.split(text.splitlines()[-1]), *STRICT], check=True)
    assert output_of("./a.out") == "12 30"


def test_the_folder_is_all_that_must_be_shipped(pronghorn, write, folder):
    pronghorn("compile", write("prog.mlir", SCALE_AND_SUM), "-o", "out/2 sums.so")
    shipped = shutil.move("out", folder / "shipped")
    for line in output_of(shutil.which("ldd"), shipped / "2 sums.so").splitlines():
        system = ("linux-vdso", "ld-linux", "libc.", "libm.", "libstdc++.", "libgcc_s.")
        assert str(shipped) in line or any(name in line for name in system)
    assert sum(path.stat().st_size for path in shipped.iterdir()) < 8 << 20


def test_a_cpu_without_the_target_gets_an_error(pronghorn, write):
    write("main.c", MAIN)
    words = [write("prog.mlir", SCALE_AND_SUM), "-o", "2 sums.so", "--target", "avx512", "--json"]
    subprocess.run(shlex.split(pronghorn("compile", *words).json["link_line"]), check=True)
    refusal = "9 the program was compiled for avx512, which this CPU lacks"
    assert output_of("./a.out", PRONGHORN_TARGET="sse4") == refusal


def test_only_a_shared_library_needs_a_c_compiler(pronghorn, write, folder):
    program = write("prog.mlir", SCALE_AND_SUM)
    errors = pronghorn("compile", program, "-o", "a.so", status=1, CC="no-such-cc").stderr
    assert "needs a C compiler" in errors
    assert list(folder.iterdir()) == [folder / program]
    pronghorn("compile", program, "-o", "a.o", CC="no-such-cc")


def test_a_syntax_error_has_its_place(pronghorn, write):
    program = write("prog.mlir", SCALE_AND_SUM.replace("%x, %0", "%x %0"))
    errors = pronghorn("compile", program, "-o", "a.so", status=1).stderr
    assert "prog.mlir: " in errors
    assert "line 3" in errors


WEIGHTS = np.random.default_rng(0).standard_normal((96, 96), np.float32) / 10


def medley(x, key_bits):
    """Threads, tiles, a loop, constants, maths functions and every routine."""
    x = jax.lax.fori_loop(0, 9, lambda _, x: jnp.tanh(x @ WEIGHTS + jnp.arctan2(x, 2)), x)
    noise = jax.random.normal(jax.random.wrap_key_data(key_bits), x.shape)
    halves = (x.astype(jnp.float16) * 3).astype(jnp.float32)
    return jnp.sort(jax.nn.softmax(x + noise)), jnp.fft.rfft(x), jnp.cbrt(2 + x) ** x, halves


@pytest.mark.parametrize("target", ["native", "sse4"])
def test_results_match_jit_on_many_threads_at_once(folder, target):
    x = np.random.default_rng(1).standard_normal((300, 96), np.float32)
    arguments = (x, np.uint32([1, 2]))
    call = load(package.compile(medley, *arguments, output="medley.so", target=target))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: call(*arguments), range(16))
    for actual, expected in zip(first, jax.jit(medley)(*arguments), strict=True):
        np.testing.assert_allclose(actual, expected, atol=0 if target == "native" else 4e-3, rtol=0)
    np.testing.assert_equal(others, [first] * 15)


def test_pytrees_and_static_unused_and_donated_arguments(folder):
    @jax.jit(static_argnames="power", donate_argnames="state")
    def update(state, unused, *, power):
        return {"total": state["*/ x\n"] ** power + state["y"], "y": state["y"]}

    x, y = np.float32([1, 2, 3]), np.float32([10, 20, 30])
    unused = jax.ShapeDtypeStruct((0, 2), np.int8)
    artifact = package.compile(update, {"*/ x\n": x, "y": y}, unused, power=2, output="a.so")
    assert [array.name for array in artifact.inputs[1:]] == ["state['y']", "unused"]
    assert artifact.outputs[0].may_overwrite == 0
    np.testing.assert_array_equal(load(artifact)(x, y, np.zeros((0, 2))), [[11, 24, 39], y])
    np.testing.assert_array_equal(x, [1, 2, 3])
    for language in ("c", "c++"):
        subprocess.run(["cc", "-x", language, "-fsyntax-only", "-Werror", "a.h"], check=True)
    load(artifact)(np.zeros(16, np.uint8)[1:], y, y, status=3)


def test_objects_can_be_linked_together(write):
    x = np.ones(1000, np.float32)
    first, second = (package.compile(jnp.sin, x, output=f"{name}.o") for name in "ab")
    main = """
        #include "a.h"
        #include "b.h"
        int main(void) { return a_run(0, 0) * 10 + b_run(0, 0); }
    """
    subprocess.run(["cc", write("main.c", main), first.path, *second.link_flags], check=True)
    assert subprocess.run("./a.out").returncode == 33


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: jax.pure_callback(np.sin, x, x), "python_cpu_callback' .* a Python callback"),
        (lambda x: jax.ffi.ffi_call("my_kernel", x)(x), "'my_kernel' .* an outside handler"),
        (lambda x: jnp.linalg.eigh(x), r"'lapack_ssyevd_ffi' at .*test_compile.py:\d+"),
    ],
)
def test_outside_calls_are_refused_by_name(folder, function, message):
    with pytest.raises(package.Error, match=message):
        package.compile(function, np.eye(20, dtype=np.float32), output="a.so")
    assert not list(folder.iterdir())


def test_an_exported_function_keeps_its_types_and_arguments(pronghorn, folder):
    with jax.enable_x64(True):
        function = jax.jit(lambda unused, x: x + 1e-12)
        exported = jax.export.export(function, platforms=["cuda", "cpu"])(np.int8(0), np.ones(2))
    Path("model.bin").write_bytes(exported.serialize())
    report = pronghorn("compile", "model.bin", "-o", "model.so", "--json").json
    assert [array["dtype"] for array in report["inputs"]] == ["s8", "f64"]
    x, result = (ctypes.c_double * 2)(1, 2), (ctypes.c_double * 2)()
    inputs = (ctypes.c_void_p * 2)(ctypes.addressof(x), ctypes.addressof(x))
    outputs = (ctypes.c_void_p * 1)(ctypes.addressof(result))
    assert ctypes.CDLL("./model.so").model_run(inputs, outputs) == 0
    assert list(result) == [1 + 1e-12, 2 + 1e-12]


def test_the_example_classifies_a_digit(run_script, folder):
    examples = Path(__file__).parents[3] / "examples"
    run_script(f"import sys; sys.path.insert(0, {str(examples)!r}); import digits_to_c")
    subprocess.run(["cc", *STRICT, examples / "classify_digit.c", "-Iout", "out/digits.so"])
    assert "That is a 3" in output_of("./a.out")
