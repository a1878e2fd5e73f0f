"""Keeping compiled programs for a later process."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import serialize_executable

X = np.arange(12.0, dtype=np.float32).reshape(3, 4)


def test_round_trip():
    def gram(x):
        return jnp.linalg.cholesky(x @ x.T + jnp.eye(3)), jnp.sort(jnp.sin(x))

    compiled = jax.jit(gram).lower(X).compile()
    loaded = serialize_executable.deserialize_and_load(*serialize_executable.serialize(compiled))
    jax.tree.map(np.testing.assert_array_equal, loaded(X), compiled(X))
    assert loaded.as_text() == compiled.as_text()


def test_a_damaged_executable_is_refused():
    device = jax.devices()[0]
    executable = jax.jit(jnp.sin).lower(X).compile().runtime_executable()
    good = device.client.serialize_executable(executable)
    for bad in (good[:-1], good[:-9] + bytes([good[-9] ^ 1]) + good[-8:]):
        with pytest.raises(jax.errors.JaxRuntimeError, match="damaged"):
            device.client.deserialize_executable(bad, [device], None)


def test_an_executable_for_another_cpu_is_refused(run_script, tmp_path):
    prelude = f"""
        import jax, pathlib
        device, saved = jax.devices()[0], pathlib.Path({str(tmp_path / "executable")!r})
    """
    save = """
        executable = jax.jit(abs).lower(1.0).compile().runtime_executable()
        saved.write_bytes(device.client.serialize_executable(executable))
    """
    load = """
        try:
            device.client.deserialize_executable(saved.read_bytes(), [device], None)
        except jax.errors.JaxRuntimeError as error:
            print(error)
    """
    run_script(prelude, save, PRONGHORN_TARGET="sse4")
    assert "sse4), but this is" in run_script(prelude, load, PRONGHORN_TARGET="avx2").stdout


def test_the_persistent_cache_serves_a_later_process(run_script, tmp_path):
    script = """
        import jax, numpy as np
        events = []
        jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
        def solve(x):
            return jax.numpy.linalg.solve(2 * jax.numpy.eye(2), x)
        print(jax.jit(solve)(np.ones(2)), "/jax/compilation_cache/cache_hits" in events)
    """
    env = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    assert run_script(script, **env).stdout == "[0.5 0.5] False\n"
    assert run_script(script, **env).stdout == "[0.5 0.5] True\n"
