import subprocess
from pathlib import Path

import numpy as np

import pronghorn

SOURCE = Path(__file__).parents[3] / "examples/pjrt_client.c"


def test_a_c_program_compiles_text_and_runs_it(tmp_path):
    program = tmp_path / "pjrt_client"
    strict = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["cc", *strict, SOURCE, "-o", program], check=True)
    printed = subprocess.check_output([program, pronghorn.library_path()], text=True, env={})
    assert printed == "tanh(w x) = [{:.4f}, {:.4f}]\n".format(*np.tanh([-1, 0.5]))
