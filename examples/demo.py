"""Run the examples on Pronghorn and on XLA:CPU, and compare their results and times."""

import importlib
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table

# How far results may differ. Markov chains part ways at the first difference in rounding, so their
# means agree only to within sampling error, which is about 0.05 here.
TOLERANCES = {"eight_schools": 0.3, "digits": 0.005}


@dataclass
class Outcome:
    title: str
    results: dict[str, float]
    compile_seconds: float
    run_seconds: float


def measure_here(example: str, on_pronghorn: bool) -> Outcome:
    os.environ["PRONGHORN"] = "on" if on_pronghorn else "off"
    import jax

    if ("pronghorn" in jax.devices()[0].client.platform_version) != on_pronghorn:
        raise RuntimeError("JAX is running on the wrong backend")
    jax.config.update("jax_enable_compilation_cache", False)
    compile_times = []

    def record(event: str, seconds: float, **_: object) -> None:
        if event == "/jax/core/compile/backend_compile_duration":
            compile_times.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(record)
    module = importlib.import_module(example)
    results = module.run()
    start = time.perf_counter()
    module.run()  # again, now that everything is compiled
    return Outcome(module.__doc__, results, sum(compile_times), time.perf_counter() - start)


def measure(example: str, on_pronghorn: bool) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(measure_here, example, on_pronghorn).result()


def compare(example: str, console: Console) -> bool:
    """Print one example's table, and return whether the backends agree."""
    with console.status(f"Running examples/{example}.py on both backends"):
        xla, ours = measure(example, on_pronghorn=False), measure(example, on_pronghorn=True)

    table = Table("", box=None, padding=(0, 2))
    for heading in ("XLA:CPU", "Pronghorn", ""):
        table.add_column(heading, justify="right")
    all_agree = True
    for name, expected in xla.results.items():
        agrees = abs(ours.results[name] - expected) <= TOLERANCES[example]
        all_agree &= agrees
        verdict = "[green]agree" if agrees else "[red]DIFFER"
        table.add_row(name, f"{expected:.3f}", f"{ours.results[name]:.3f}", verdict)
    for name, theirs, mine in (
        ("compile time", xla.compile_seconds, ours.compile_seconds),
        ("run time", xla.run_seconds, ours.run_seconds),
    ):
        speed = f"[bold]{theirs / mine:.1f}x the speed"
        table.add_row(name, f"{theirs * 1e3:,.0f} ms", f"{mine * 1e3:,.0f} ms", speed)
    console.print(f"\n[bold]examples/{example}.py[/]\n{ours.title}\n", table, highlight=False)
    return all_agree


if __name__ == "__main__":
    agreements = [compare(example, Console()) for example in TOLERANCES]
    sys.exit(0 if all(agreements) else 1)
