"""Writes each fuzzer's first inputs into a folder of its name, from the programs of the tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import jax
from clients import test_constraints, test_text
from jax._src import compiler
from jaxlib.mlir.dialects import stablehlo

texts, bytecode = [], []
for function in test_text.FUNCTIONS.values():
    lowered = jax.jit(function).lower(test_text.X)
    texts += [test_text.FORMS[form](lowered) for form in ("short", "generic", "located")]
    bytecode.append(stablehlo.serialize_portable_artifact(lowered.compiler_ir(), "1.13.0", True))
for literal in test_text.LITERALS:
    texts.append(test_text.in_main(f"%c = stablehlo.constant {literal}"))
texts += [text for text in test_text.MISTAKES if isinstance(text, str) and len(text) < 999]
texts += [text for _, text in test_constraints.BROKEN]
texts = [text.encode() for text in texts]

options = [
    compiler.get_compile_options(replicas, partitions).SerializeAsString()
    for replicas, partitions in [(1, 1), (2, 3)]
]
seeds = {"bytecode": bytecode, "text": texts, "compiler": bytecode + texts, "options": options}
seeds["executable"] = [bytes(4)]
for fuzzer, inputs in seeds.items():
    folder = Path(sys.argv[1], fuzzer)
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed{number}").write_bytes(content)
