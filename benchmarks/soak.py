"""Shows whether memory and mappings stay flat over many compiles, or grow with live executables."""

import argparse
from pathlib import Path
from typing import Any

import jax
import numpy as np

# Text spares the time of tracing, and JAX's own caches. The constant makes each one's code new.
PROGRAM = """
func.func @main(%x: tensor<4096xi32>) -> tensor<4096xi32> {{
  %c = stablehlo.constant dense<{}> : tensor<4096xi32>
  %y = stablehlo.add %x, %c : tensor<4096xi32>
  return %y : tensor<4096xi32>
}}"""


def compile_and_run(number: int, zeros: jax.Array) -> Any:
    device = zeros.device
    executable = device.client.compile_and_load(PROGRAM.format(number), [device])
    assert np.asarray(executable.execute([zeros])[0])[-1] == number
    return executable


def report(label: str) -> None:
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096
    mappings = len(Path("/proc/self/maps").read_text().splitlines())
    print(f"{label:>24}: {resident / 2**20:7.1f} MiB, {mappings:6} mappings", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", type=int, default=20_000, help="to compile, run and drop")
    parser.add_argument("--live", type=int, default=10_000, help="executables to keep after those")
    args = parser.parse_args()
    zeros = jax.device_put(np.zeros(4096, np.int32))
    print(zeros.device.client.platform_version)
    for done in range(1, args.cycles + 1):
        compile_and_run(done, zeros)
        if done % max(args.cycles // 5, 1) == 0:
            report(f"{done} cycles")
    live = [compile_and_run(-1 - number, zeros) for number in range(args.live)]
    report(f"{len(live)} live executables")


if __name__ == "__main__":
    main()
