"""Writes each fuzzer's first inputs into a folder of its name, from the programs of the tests."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import jax
from clients import test_bounded, test_constraints, test_host, test_quantized, test_text
from devices import clients, test_collectives, test_sharded_jit
from jax._src import compiler
from jaxlib import _jax
from jaxlib.mlir.dialects import stablehlo

READER = Path(__file__).parents[2] / "src/stablehlo"
VERSION = "1.13.0"


def lowered_programs() -> Iterator[jax.stages.Lowered]:
    for function in test_text.FUNCTIONS.values():
        yield jax.jit(function).lower(test_text.X)
    mesh = clients.mesh(clients.xla(), x=4, y=2)
    for body in test_collectives.BODIES.values():
        yield test_collectives.manual(body, mesh).lower(test_collectives.X)
    for function, *arguments in test_sharded_jit.PROGRAMS.values():
        yield jax.jit(function).lower(*(clients.put(x, mesh, *spec) for x, spec in arguments))


def written_programs() -> Iterator[str]:
    for result, body, _ in test_bounded.CASES.values():
        yield test_bounded.main(result, body)
    yield from (test_quantized.LAYER, test_host.DOUBLER, test_host.ROUND_TRIP)


def faulty_programs() -> Iterator[str]:
    yield from (test_text.in_main(f"%c = stablehlo.constant {x}") for x in test_text.LITERALS)
    yield from (text for text in test_text.MISTAKES if isinstance(text, str) and len(text) < 999)
    yield from (text for _, text in test_constraints.BROKEN)


def dictionary() -> str:
    """Every name that the reader's source spells out, in libFuzzer's format."""
    sources = "".join(path.read_text() for path in READER.rglob("*.cc"))
    return "\n".join(sorted(set(re.findall(r'"[A-Za-z][\w.]{2,60}"', sources))))


def main(corpus: Path) -> None:
    texts = list(written_programs())
    bytecode = [_jax.mlir.serialize_portable_artifact(text, VERSION) for text in texts]
    for number, lowered in enumerate(lowered_programs()):
        forms = list(test_text.FORMS.values())
        texts += {lowered.as_text(), forms[number % len(forms)](lowered)}
        module = lowered.compiler_ir()
        bytecode.append(stablehlo.serialize_portable_artifact(module, VERSION, True))
    encoded = [text.encode() for text in (*texts, *faulty_programs())]
    options = [
        compiler.get_compile_options(replicas, partitions).SerializeAsString()
        for replicas, partitions in [(1, 1), (2, 3)]
    ]
    seeds = {
        "bytecode": bytecode,
        "text": encoded,
        "compiler": bytecode + encoded,
        "options": options,
        "executable": [bytes(4)],
    }
    for fuzzer, inputs in seeds.items():
        (corpus / fuzzer).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (corpus / fuzzer / f"seed{number}").write_bytes(content)
    (corpus / "names.dict").write_text(dictionary())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
