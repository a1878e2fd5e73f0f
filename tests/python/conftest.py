import os
import signal
import subprocess
import sys
import textwrap

import jax
import pytest

# A shell's background job ignores Ctrl-C, and so would the scripts that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def on_pronghorn():
    """JAX carries on with XLA when a plugin fails to load; that must not pass as Pronghorn."""
    if os.environ.get("PRONGHORN") != "off":
        assert "pronghorn" in jax.devices()[0].client.platform_version


@pytest.fixture
def run_script():
    """Runs pieces of Python source in one fresh process, which must succeed."""

    def run(*pieces, **env):
        command = [sys.executable, "-c", "".join(map(textwrap.dedent, pieces))]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run
