#!/usr/bin/env python3
"""Time the pretrained GPT-2 and ResNet-50 of examples/ on Pronghorn and on XLA:CPU.

Ratios are XLA's time over Pronghorn's; tokens and classes must match. `limit` is Pronghorn's share
of the speed that this machine allows, as limits.py measures it.

    python models.py [--floor 1.3] [gpt2] [resnet50]
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from backends import both_devices
from limits import Limits, measure_limits
from timing import best_seconds

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import gpt2
import resnet50

TOKENS = 64
BUDGET_SECONDS = 0.5
GPT2_BYTES = 500_000_000  # read for every token
RESNET_FLOPS = 2 * 4.09e9  # for one image: the multiply-adds of its convolutions


@dataclass
class Case:
    name: str
    arguments: tuple
    answer: Callable[..., list[Any]]
    bytes_moved: float
    flops: float


def size_in_bytes(model: Any) -> int:
    return sum(leaf.nbytes for leaf in jax.tree.leaves(model))


def gpt2_cases() -> Iterator[Case]:
    model, tokenizer = gpt2.load(gpt2.MODEL)
    prompt = tokenizer.encode(gpt2.PROMPT).ids
    yield Case(
        f"gpt2, {len(prompt)} + {TOKENS} tokens",
        (model,),
        lambda model: list(gpt2.generate(model, prompt, TOKENS)),
        bytes_moved=TOKENS * size_in_bytes(model),
        flops=2 * (len(prompt) + TOKENS) * sum(leaf.size for leaf in jax.tree.leaves(model)),
    )


def resnet50_cases() -> Iterator[Case]:
    model, _ = resnet50.load(resnet50.MODEL)
    photographs = np.stack([resnet50.read_image(path) for path in resnet50.sample_photographs()])
    turned = np.concatenate([np.rot90(photographs, turns, axes=(1, 2)) for turns in range(4)])
    images = np.concatenate([turned, turned[:, :, ::-1]])
    for batch in (1, 16):
        yield Case(
            f"resnet50, batch of {batch}",
            (model, images[:batch]),
            lambda model, images: np.asarray(resnet50.classify(model, images)).argmax(1).tolist(),
            bytes_moved=size_in_bytes(model),
            flops=batch * RESNET_FLOPS,
        )


MODELS = {"gpt2": gpt2_cases, "resnet50": resnet50_cases}


def measure(device: jax.Device, case: Case) -> tuple[float, list[Any]]:
    arguments = jax.device_put(case.arguments, device)
    answers = []
    with jax.default_device(device):
        seconds = best_seconds(lambda: answers.append(case.answer(*arguments)), BUDGET_SECONDS)
    return seconds, answers[-1]


def compare(devices: tuple[jax.Device, jax.Device], limits: Limits, case: Case) -> float:
    """Print one case's row and return its ratio."""
    (ours, our_answer), (xla, xla_answer) = (measure(device, case) for device in devices)
    if our_answer != xla_answer:
        sys.exit(f"{case.name}: Pronghorn gives {our_answer}, but XLA {xla_answer}")
    share = limits.least_seconds(case.bytes_moved, case.flops) / ours
    times = f"{xla * 1e3:8.1f} /{ours * 1e3:8.1f} ms {xla / ours:5.2f}x"
    print(f"{case.name:28} run {times} limit {share:.0%}", flush=True)
    return xla / ours


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--floor", type=float, default=0, help="least ratio of any case")
    args = parser.parse_args()
    if unknown := set(args.only) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")

    devices = both_devices()
    limits = measure_limits(devices, GPT2_BYTES)
    print(limits, flush=True)
    ratios = [compare(devices, limits, case) for name in args.only for case in MODELS[name]()]
    return int(min(ratios) < args.floor)


if __name__ == "__main__":
    sys.exit(main())
