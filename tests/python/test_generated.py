"""Random programs agree with NumPy at every vector width and unoptimised, under guard pages."""

from pathlib import Path

import pytest
from generator.program import Program
from generator.search import failures, generate
from generator.shrink import shrink

PROGRAMS = 100
CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
TARGETS = {"sse4": "sse4_2", "avx2": "avx2", "avx512": "avx512vl"}
SETTINGS = [
    *(
        {"PRONGHORN_TARGET": target, "PRONGHORN_GUARD": "end"}
        for target, flag in TARGETS.items()
        if flag in CPU_FLAGS
    ),
    {"PRONGHORN_DISABLE": "all", "PRONGHORN_GUARD": "start"},
    {"PRONGHORN_NUM_THREADS": "5"},
]


@pytest.mark.parametrize("environment", SETTINGS, ids=lambda e: ",".join(e.values()))
def test_programs_agree_with_numpy(environment):
    first = SETTINGS.index(environment) * PROGRAMS
    report = next(failures(range(first, first + PROGRAMS), environment), None)
    assert report is None, report


def test_shrinking_leaves_only_what_fails():
    def ops(program: Program):
        return [s.op for block in program.main.walk() for s in block.statements]

    programs = (generate(seed)[0] for seed in range(1000))
    large = next(
        p for p in programs if len(ops(p)) > 20 and "dot" in [s.op for s in p.main.statements[-1:]]
    )
    assert ops(shrink(large, lambda program: "dot" in ops(program))) == ["dot"]
