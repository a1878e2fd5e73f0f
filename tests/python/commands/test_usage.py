import pytest

import pronghorn as package


@pytest.mark.parametrize("command", ["compare", "profile", "compile", "run", "info"])
def test_help_has_examples_and_exit_statuses(pronghorn, command):
    text = pronghorn(command, "--help").stdout
    assert f"examples:\n  pronghorn {command}" in text
    assert "exit status" in text
    assert "--json" in text


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["frobnicate"], 2, "invalid choice"),
        (["compare"], 2, "required: script"),
        (["compare", "--atoll", "1", "a.py"], 2, "unrecognized arguments: --atoll"),
        (["compare", "a.py", "--atol", "nan"], 2, "not a number from 0 up"),
        (["compare", "missing.py"], 1, "missing.py: No such file"),
        (["profile", "."], 1, "Is a directory"),
        (["compile", "missing.mlir", "-o", "a.so"], 1, "missing.mlir: No such file"),
        (["compile", "a.mlir", "-o", "a.exe"], 1, "NAME.so or NAME.o"),
        (["compile", "a.mlir", "-o", "a.so", "--name", "a-b"], 1, "try a_b"),
        (["compile", "a.mlir", "-o", "a.so", "--target", "arm"], 2, "invalid choice"),
    ],
)
def test_mistakes_are_explained(pronghorn, words, status, message):
    assert message in pronghorn(*words, status=status).stderr


def test_an_error_is_json_too(pronghorn):
    assert "missing.py" in pronghorn("compare", "missing.py", "--json", status=1).json["error"]


def test_xla_is_never_passed_off_as_pronghorn(pronghorn, write):
    assert "PRONGHORN=off" in pronghorn("compare", "a.py", status=1, PRONGHORN="off").stderr
    source = """
        import os
        os.environ["PRONGHORN"] = "off"
        import jax
        jax.numpy.ones(3)
    """
    assert "ran on XLA:CPU" in pronghorn("compare", write("a.py", source), status=1).stderr


def test_info(pronghorn):
    facts = pronghorn("info", "--json", PRONGHORN_NUM_THREADS="3", PRONGHORN_TARGET="sse4").json
    assert facts["jax_uses_pronghorn"]
    assert (facts["threads"], facts["target"]) == (3, "sse4")
    assert facts["plugin"] == str(package.library_path())
    assert "sse4_2" in facts["cpu_features"]


def test_info_says_why_not(pronghorn):
    assert "not using Pronghorn: PRONGHORN=off" in pronghorn("info", PRONGHORN="off").stdout
    assert "use sse4, avx2 or" in pronghorn("info", status=1, PRONGHORN_TARGET="mmx").stdout
