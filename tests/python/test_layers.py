"""Includes point one way, in the order of the table in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def includes(layer):
    sources = [path for path in (ROOT / "src" / layer).rglob("*") if path.is_file()]
    found = (re.findall(r'^#include ["<](\w+)/', path.read_text(), re.M) for path in sources)
    return set().union(*found)


def test_every_folder_is_a_documented_layer():
    assert sorted(LAYERS) == sorted(path.name for path in (ROOT / "src").iterdir())


def test_no_layer_includes_a_later_one():
    for position, layer in enumerate(LAYERS):
        assert not includes(layer) & set(LAYERS[position + 1 :]), layer


def test_only_the_code_generator_includes_llvm():
    assert [layer for layer in LAYERS if "llvm" in includes(layer)] == ["codegen"]


def test_no_source_uses_a_table_that_a_failed_allocation_corrupts():
    sources = [path for path in (ROOT / "src").rglob("*") if path.is_file()]
    assert not [path for path in sources if "absl/container/flat_hash" in path.read_text()]
