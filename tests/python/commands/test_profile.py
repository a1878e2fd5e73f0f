import gzip
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

SCRIPT = """
    import jax, jax.numpy as jnp, numpy as np

    @jax.jit
    def iterate(x):
        def step(_, x):
            x = x + 0.25
            x = jnp.cos(jnp.sin(jnp.tanh(x)))  # <script>alert(1)</script> [red]
            return x * 0.75
        return jax.lax.fori_loop(0, 1_000_000, step, x)

    def layer(x):
        return jnp.sort(jnp.exp(x @ x), axis=0)
    layer.__name__ = "<b>layer"

    iterate(np.float32(1))
    jitted = jax.jit(layer)
    for side in (128, 256, 256):
        jitted(np.zeros((side, side), np.float32))
    raise SystemExit(4)
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.ids, self.links, self.text = set(), set(), set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids |= {value for name, value in attributes if name == "id"}
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data


def test_profile(pronghorn, write, folder):
    script = write("<img src=x>.py", SCRIPT)
    report = pronghorn("profile", script, "-o", "out/report.html", "--json", status=4).json

    functions = {function["name"]: function for function in report["functions"]}
    assert [functions[name]["calls"] for name in ("iterate", "<b>layer")] == [1, 3]
    (again,) = functions["<b>layer"]["recompiles"]
    assert again["cause"] == "x went from float32[128,128] to float32[256,256]"
    assert again["called_from"]["line"] == 18
    assert report["peak_array_bytes"] >= 2 * 256 * 256 * 4

    # The loop is one function, and nearly all of its instructions are from one line.
    compiled = {line["place"]["line"]: line["compiled_seconds"] for line in report["lines"]}
    assert max(range(4, 10), key=lambda line: compiled.get(line, 0)) == 7
    np.testing.assert_allclose(sum(compiled.values()), report["run_seconds"])

    def total(kind, quantity):
        kernels = [kernel for kernel in report["kernels"] if kind in kernel["name"]]
        return sum(kernel[quantity] * kernel["runs"] for kernel in kernels)

    assert total("matmul", "flops_per_run") == 2 * (128**3 + 2 * 256**3)
    assert total("sort", "bytes_per_run") == 2 * 4 * (128**2 + 2 * 256**2)
    assert total("cos", "flops_per_run") == 5 * 1_000_000
    assert any(value["place"]["line"] == 12 and value["reason"] for value in report["unfused"])

    page = Page(folder / "out/report.html")
    assert not page.tags & {"script", "img", "iframe"}
    assert {link.removeprefix("#") for link in page.links} <= {*page.ids, "data:,"}
    for text in (script, "<b>layer", "# <script>alert(1)</script>", "failed with status 4"):
        assert text in page.text


def test_tables_with_callbacks_threads_and_a_trace(pronghorn, write, folder):
    source = """
        import jax, jax.numpy as jnp, numpy as np, threading
        inner = jax.jit(jnp.cumsum)

        @jax.jit
        def outer(x):
            return jax.pure_callback(inner, x, x)  # [bold]

        x = np.ones(5000, np.float32)
        with jax.profiler.trace("trace"):
            assert outer(x)[-1] == 5000
        threads = [threading.Thread(target=outer, args=[x]) for _ in range(4)]
        for thread in threads:
            thread.start()
    """
    text = pronghorn("profile", write("a.py", source), "--all").stdout
    assert re.search(r"^a\.py:6 .* # \[bold\]$", text, re.MULTILINE)
    assert re.search(r"^outer +5 ", text, re.MULTILINE)
    assert re.search(r"^cumsum +5 ", text, re.MULTILINE)
    assert (folder / "pronghorn-profile.html").exists()


def test_a_file_of_the_scripts_is_not_taken_for_the_page(pronghorn, write, folder):
    done = pronghorn("profile", write("a.py", "pass"), "-o", write("data.npz", "kept"), status=1)
    assert "goes after `--`" in done.stderr
    assert (folder / "data.npz").read_text() == "kept"


def softplus(x):
    return jnp.log1p(jnp.exp(x))


SOFTPLUS = f"test_profile.py:{softplus.__code__.co_firstlineno + 1}"


def test_jax_traces_show_programs_and_kernels(tmp_path):
    function, x = jax.jit(softplus), np.ones(10_000, np.float32)
    function(x)
    for calls in (1, 3):
        with jax.profiler.trace(tmp_path / str(calls), create_perfetto_trace=True):
            for _ in range(calls):
                function(x)
        (path,) = (tmp_path / str(calls)).rglob("perfetto_trace.json.gz")
        events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        named = lambda name: [event for event in events if event.get("name") == name]  # noqa: B023,E731
        programs, kernels = named("jit_softplus"), named(f"10000:log1p,exp {SOFTPLUS}")
        assert len(programs) == len(kernels) == calls
        # On one clock with JAX's own events.
        outermost = min(named("PjitFunction(softplus)"), key=lambda event: event["ts"])
        assert outermost["ts"] < programs[0]["ts"] <= kernels[0]["ts"]
        assert kernels[0]["ts"] < outermost["ts"] + outermost["dur"]


def test_jax_traces_show_named_scopes(tmp_path):
    @jax.named_scope("outer")
    def steps(x):
        body = jax.named_scope("inn\u00e9r")(lambda x: jnp.sin(x) + 1)
        return jax.lax.while_loop(lambda x: x[0] < 1.9, body, x)

    function, x = jax.jit(steps), jnp.ones(3)
    with jax.profiler.trace(tmp_path):
        function(x)
    (path,) = tmp_path.rglob("*.xplane.pb")
    assert "jit(steps)/outer/while/body/inn\u00e9r".encode() in path.read_bytes()


def test_perf_is_told_names_and_lines(run_script):
    source = f"""
        import os, sys, jax, numpy
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        from test_profile import softplus
        jax.jit(softplus)(numpy.ones(10_000, "f"))
        print(f"/tmp/perf-{{os.getpid()}}.map", end="")
    """
    path = Path(run_script(source, PRONGHORN_PERF_MAP="1").stdout)
    text = path.read_text()
    path.unlink()
    assert re.search(rf"^\w+ \w+ pronghorn 10000:log1p,exp {SOFTPLUS}", text, re.MULTILINE)
