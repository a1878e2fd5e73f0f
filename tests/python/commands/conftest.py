import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, whose name needs quoting."""
    path = tmp_path / "my work, v2"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def write(folder):
    def write_file(name, text):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    return write_file


@pytest.fixture
def pronghorn(folder):
    """Runs the installed command, checks its exit status, and parses what --json prints."""

    def run(*words, status=0, **env):
        command = [Path(sys.executable).with_name("pronghorn"), *map(str, words)]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "pronghorn/cli" not in done.stderr, "a traceback"
        ours = words[: words.index("--")] if "--" in words else words
        done.json = json.loads(done.stdout) if "--json" in ours else None
        return done

    return run
