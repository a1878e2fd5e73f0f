"""Checks random programs against NumPy. PRONGHORN=off checks the generator itself, on XLA:CPU."""

import argparse
import os
import sys
from collections.abc import Iterator


def with_progress(seeds: range) -> Iterator[int]:
    for done, seed in enumerate(seeds, 1):
        yield seed
        if done % 250 == 0:
            print(f"{done} checked", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="generator", description=__doc__)
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--seed", type=int, default=0, help="the first program's")
    parser.add_argument("--no-shrink", action="store_true", help="list failures and go on")
    args = parser.parse_args()
    # Before NumPy loads: the idle threads of its BLAS would spin away a quarter of the time.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from .search import failures

    seeds = with_progress(range(args.seed, args.seed + args.count))
    failed = 0
    for report in failures(seeds, shrinks=not args.no_shrink):
        print(report, flush=True)
        failed += 1
    print(f"{failed} of {args.count} programs failed")
    sys.exit(failed != 0)


if __name__ == "__main__":
    main()
