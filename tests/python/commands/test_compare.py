import math

import ml_dtypes
import numpy as np
import pytest

from pronghorn.inspection.compare import difference


def by_name(report):
    return {function["name"]: function for function in report["functions"]}


def test_a_script_runs_as_python_would_run_it(pronghorn, write, folder):
    write("src/helper.py", "VALUE = 7")
    source = """
        import os, pickle, sys, threading, time
        from concurrent.futures import ThreadPoolExecutor
        import helper

        class Saved: pass

        def late():
            time.sleep(0.05)
            print("thread")

        if __name__ == "__main__":
            assert not {"jax", "numpy"} & set(sys.modules), "it may still set their variables"
            pickle.loads(pickle.dumps(Saved()))
            print(sys.argv, helper.VALUE, os.path.basename(__file__))
            never_shut_down = ThreadPoolExecutor()
            never_shut_down.submit(int)
            threading.Thread(target=late).start()
            os.chdir("/")
            sys.exit(5)
    """
    script = write("src/my script.py", source)
    words = [script, "-x", "--all", "a b", "--help", "--", "--json"]
    lines = pronghorn("compare", *words, status=5).stdout.splitlines()
    assert lines[0] == f"{[script, '-x', 'a b', '--help', '--json']} 7 my script.py"
    assert lines[1] == "thread"
    assert lines[-1] == "The script failed with status 5."


def test_an_exception_shows_only_the_scripts_frames(pronghorn, write):
    script = write("a.py", "def f():\n    raise ValueError('bad')\nf()")
    errors = pronghorn("compare", script, status=1).stderr
    assert errors.count('File "') == errors.count('a.py"') == 2
    assert "ValueError: bad" in errors


def test_every_call_is_compared_and_side_effects_happen_once(pronghorn, write, folder):
    source = """
        import os
        os.environ["JAX_ENABLE_X64"] = "1"
        import jax, jax.numpy as jnp, numpy as np
        from jax.experimental import io_callback
        from jax.experimental.buffer_callback import buffer_callback

        @jax.jit(donate_argnums=0)
        def step(x, key):
            key, use = jax.random.split(key)
            return x + jax.random.uniform(use, x.shape), key

        calls, reused = [], np.zeros(())
        def count(x):
            calls.append(float(x))
            reused[...] = len(calls)
            return reused

        def fill(context, out, x):
            calls.append("fill")
            np.asarray(out)[...] = np.random.rand()

        @jax.jit
        def effects(x):
            jax.debug.print("printed {}", x)
            body = lambda x, _: (x + io_callback(count, x, x, ordered=True), None)
            return jax.lax.scan(body, x, length=3)[0], buffer_callback(fill, x)(x)

        def solve(a):
            return jnp.linalg.inv(a), a.astype(jnp.bfloat16), a > 0

        x, key = jnp.zeros(100), jax.random.key(0)
        for _ in range(5):
            before, (x, key) = x, step(x, key)
            assert before.is_deleted() and x.dtype == np.float64
        assert effects(jnp.array(1.0))[0] == 7
        assert [call for call in calls if call != "fill"] == [1, 2, 4] and len(calls) == 4
        compiled = jax.jit(solve).lower(np.eye(9)).compile()
        for _ in range(3):
            compiled(np.eye(9) * 2)
    """
    done = pronghorn("compare", "--json", write("a.py", source), "--rtol=1e-12")
    assert done.stderr.count("printed 1.0") == 1
    functions = by_name(done.json)
    assert [functions[name]["calls"] for name in ("step", "effects", "solve")] == [5, 1, 3]
    assert done.json["total"]["calls_not_replayed"] == 0
    assert functions["effects"]["largest_difference"] == 0
    assert functions["step"]["defined_at"] == {"file": str(folder / "a.py"), "line": 7}
    for backend in ("pronghorn", "xla"):
        assert all(seconds > 0 for seconds in functions["step"][backend].values())


def test_a_difference_in_one_call_fails_the_tolerance(pronghorn, write):
    # XLA:CPU flushes subnormal numbers to zero, and Pronghorn keeps them.
    source = """
        import jax, numpy as np
        halve = jax.jit(lambda x: x / 2)
        for value in (1, 2e-38, 1):
            halve(np.float32(value))
    """
    text = pronghorn("compare", write("a.py", source), "--atol", "0", status=3).stdout
    row = next(line for line in text.splitlines() if line.startswith("<lambda>")).split()
    assert (row[1], row[2], row[-2], row[-1]) == ("a.py:2", "3", "1.0e-38", "inf")
    assert "<lambda> (a.py:2) is over the tolerance in 1 of 3 calls." in text


@pytest.mark.parametrize(
    ("ours", "reference", "expected"),
    [
        ([np.nan, np.inf, 1.5], [np.nan, np.inf, 1.0], (0.5, 1)),
        ([np.nan, 2.0], [1.0, 2.0], (math.inf, 2)),
        ([np.inf], [-np.inf], (math.inf, 0)),
        ([0.0], [-0.0], (0, 0)),
        ([2**62 + 1], [2**62], (1, 2.0**62)),
        (np.uint8([0]), np.uint8([255]), (255, 255)),
        ([True], [False], (1, 0)),
        ([3 + 5j], [1j], (5, 1)),
        (ml_dtypes.bfloat16(3), ml_dtypes.bfloat16(2), (1, 2)),
        ([], [], (0, 0)),
    ],
)
def test_difference(ours, reference, expected):
    assert difference.measure(np.asarray(ours), np.asarray(reference)) == expected


def test_several_devices_and_a_layout(pronghorn, write):
    source = """
        import os
        os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
        import jax, numpy as np
        from jax.experimental.layout import Format, Layout
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

        mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
        x = jax.device_put(np.arange(64).reshape(8, 8), NamedSharding(mesh, P("a", "b")))

        @jax.jit
        def gram(x):
            return x @ x.T

        @jax.jit
        @jax.shard_map(mesh=mesh, in_specs=P("a", "b"), out_specs=P(None, "b"))
        def total(x):
            return jax.lax.psum(jax.pure_callback(np.negative, x, x), "a")

        def by_columns(x):
            return x + 1

        gram(x), total(x)
        columns = Format(Layout((1, 0)), jax.sharding.make_single_device_sharding(jax.devices()[0]))
        jax.jit(by_columns, in_shardings=columns)(np.arange(6).reshape(2, 3))
    """
    script = write("a.py", source)
    report = pronghorn("compare", script, "--atol", "0", "--json").json
    reasons = [
        by_name(report)[name]["why_not_replayed"] for name in ("gram", "total", "by_columns")
    ]
    assert reasons == [None, None, "an argument's layout is not row-major"]
    assert by_name(pronghorn("profile", script, "--json").json)["total"]["calls"] == 1
