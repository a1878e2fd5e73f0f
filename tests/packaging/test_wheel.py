"""The wheel that `./dev wheel` left in dist/, installed as a user would install it."""

import json
import re
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SYSTEM_LIBRARY = re.compile(r"lib(c|m|z|gcc_s|stdc\+\+)\.so")
EXPORTS = {
    "libpronghorn.so": ["GetPjrtApi"],
    "libpronghorn_standalone.so": ["pronghorn_standalone_error", "pronghorn_standalone_run"],
    "_bridge.abi3.so": ["PyInit__bridge"],
}
SINES = """\
func.func @main(%x: tensor<40xf32>) -> tensor<40xf32> {
  %y = stablehlo.sine %x : tensor<40xf32>
  return %y : tensor<40xf32>
}
"""
PRINT_A_SINE = r"""
#include <stdio.h>
#include "sines.h"
int main(void) {
  float x[40] = {[39] = 1}, y[40];
  int status = sines_run((const void*[]){x}, (void*[]){y});
  printf("%d %.5f\n", status, y[39]);
}
"""


def output_of(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def loaded_from_elsewhere(binary, folder):
    found = re.findall(r"(\S+) => (\S+)", output_of("ldd", binary))
    outside = [name for name, path in found if not Path(path).resolve().is_relative_to(folder)]
    return [name for name in outside if not SYSTEM_LIBRARY.match(name)]


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/pronghorn-*.whl")
    return path


@pytest.fixture(scope="module")
def prefix(wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, with_pip=True)
    pinned = ("--constraint", ROOT / "requirements-dev.txt")
    output_of(prefix / "bin/pip", "install", "--no-compile", *pinned, wheel)
    return prefix


@pytest.fixture(scope="module")
def package(prefix):
    (path,) = prefix.glob("lib/*/site-packages/pronghorn")
    return path


def test_one_small_wheel_serves_every_python(wheel):
    assert "-cp311-abi3-manylinux_2_35_" in wheel.name
    assert wheel.stat().st_size < 35e6


def test_the_plugin_is_the_one_that_the_other_tests_ran_on(package):
    def build_id(folder):
        notes = output_of("readelf", "--notes", folder / "libpronghorn.so")
        return re.search(r"Build ID: (\w+)", notes)[1]

    assert build_id(package) == build_id(ROOT / "build/dev")


@pytest.mark.parametrize("library", EXPORTS)
def test_only_entry_points_are_exported(package, library):
    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", package / library)
    assert exported.split() == EXPORTS[library]


@pytest.mark.parametrize("library", EXPORTS)
def test_it_holds_the_libraries_that_it_needs(prefix, package, library):
    assert loaded_from_elsewhere(package / library, prefix) == []


def test_it_carries_the_licence_of_all_that_it_holds(wheel):
    files = zipfile.ZipFile(wheel)
    paths = [Path(name) for name in files.namelist()]
    licences = {path.name for path in paths if "licenses" in path.parts}
    (inventory,) = (path for path in paths if path.name == "auditwheel.cdx.json")
    _, *bundled = json.loads(files.read(str(inventory)))["components"]
    names = [component["name"] for component in bundled]
    sources = output_of("dpkg-query", "-W", "-f", "${source:Package} ", *names).split()
    assert "gloo" in sources
    assert {"LICENSE", "llvm-toolchain-22", "xla-ffi", "LGPL-2.1", *sources} <= licences


def test_an_example_agrees_with_xla(prefix, tmp_path):
    example = shutil.copy(ROOT / "examples/galaxy.py", tmp_path)
    assert "JAX is using Pronghorn" in output_of(prefix / "bin/pronghorn", "info")
    output_of(prefix / "bin/pronghorn", "compare", example, cwd=tmp_path)


@pytest.mark.parametrize("suffix", ["so", "o"])
def test_a_compiled_program_needs_only_its_folder(prefix, tmp_path, suffix):
    (tmp_path / "sines.mlir").write_text(SINES)
    (tmp_path / "main.c").write_text(PRINT_A_SINE)
    words = ("compile", "sines.mlir", "-o", f"out/sines.{suffix}", "--json")
    artifact = json.loads(output_of(prefix / "bin/pronghorn", *words, cwd=tmp_path))
    output_of("cc", "main.c", *artifact["link_flags"], cwd=tmp_path)
    assert loaded_from_elsewhere(tmp_path / "a.out", tmp_path) == []
    assert output_of(tmp_path / "a.out") == "0 0.84147\n"
