"""What JAX can ask of a compiled program, and keeping one for later."""

from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

X = np.arange(12.0, dtype=np.float32).reshape(3, 4)


def gram(x):
    return jnp.linalg.cholesky(x @ x.T + jnp.eye(3)), jnp.sort(-x)


def compile_for_x(function, **options):
    return jax.jit(function, **options).lower(X).compile()


def test_as_text_shows_the_program():
    assert "f32[3,4]{1,0} sine(" in compile_for_x(jnp.sin).as_text()
    assert "sort(" in compile_for_x(gram).as_text()


def test_cost_analysis_before_and_after_compiling():
    square = jax.ShapeDtypeStruct((64, 64), np.float32)
    lowered = jax.jit(jnp.matmul).lower(square, square)
    assert lowered.cost_analysis()["flops"] == 2 * 64**3
    assert lowered.compile().cost_analysis()["bytes accessed"] >= 3 * 4 * 64**2


def test_the_cost_before_compiling_is_of_the_program_as_written():
    x, w = np.ones((1, 700), np.float32), np.ones((700, 900), np.float32)
    lowered = jax.jit(lambda x, w: (x @ w) * 3).lower(x, w)
    assert lowered.cost_analysis()["flops"] == 2 * 700 * 900 + 900
    np.testing.assert_array_equal(lowered.compile()(x, w), x @ w * 3)


def test_memory_analysis():
    stats = compile_for_x(lambda x: (x + 1, x.sum()), donate_argnums=0).memory_analysis()
    assert stats.argument_size_in_bytes == stats.alias_size_in_bytes == X.nbytes
    assert stats.output_size_in_bytes == X.nbytes + 4
    assert stats.generated_code_size_in_bytes > 0


def test_fingerprints_tell_programs_apart():
    programs = [compile_for_x(function) for function in (jnp.sin, jnp.cos)]
    assert len({program.runtime_executable().fingerprint for program in programs}) == 2


def test_xla_flags_are_ignored_but_unknown_options_are_not():
    lowered = jax.jit(jnp.negative).lower(X)
    np.testing.assert_array_equal(lowered.compile({"xla_cpu_enable_fast_math": True})(X), -X)
    with pytest.raises(jax.errors.JaxRuntimeError, match="No such compile option: 'fast'"):
        lowered.compile({"fast": True})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "takes 1 arguments, but was given 0"), ([X.T], r"must be f32\[3,4\], but is f32\[4,3\]")],
)
def test_wrong_arguments_are_refused(arguments, message):
    executable = compile_for_x(jnp.sin).runtime_executable()
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        executable.execute(jax.device_put(arguments))


def test_threads_share_an_executable_and_its_argument():
    compiled, x = compile_for_x(gram), jnp.asarray(X)
    expected = compiled(x)
    with ThreadPoolExecutor(16) as pool:
        for results in pool.map(compiled, [x] * 200):
            jax.tree.map(np.testing.assert_array_equal, results, expected)


def test_export_round_trip():
    exported = jax.export.deserialize(jax.export.export(jax.jit(gram))(X).serialize())
    jax.tree.map(np.testing.assert_array_equal, exported.call(X), jax.jit(gram)(X))
