import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_missing_package_is_named(tmp_path):
    without_headers = [
        f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
        "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
    ]
    command = ["cmake", "-S", ROOT, "-B", tmp_path, *without_headers]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    named = done.stderr.partition("sudo apt-get install")[2].split()
    assert {"libabsl-dev", "libgloo-dev", "libsleef-dev", "zlib1g-dev"} <= set(named)
    assert "clang-22" not in named
