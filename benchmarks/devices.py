#!/usr/bin/env python3
"""Time programs on several devices and in several processes, on Pronghorn and on XLA:CPU.

Each figure comes from fresh processes, which talk over loopback.

    python devices.py [psum chains data_parallel tensor_parallel dispatch processes]
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import P, lax
from timing import best_seconds

Figures = dict[str, float]
BUDGET_SECONDS = 0.5
WIDTH, DEPTH = 512, 4


def sharding(*spec: str | None) -> jax.NamedSharding:
    return jax.NamedSharding(jax.sharding.Mesh(jax.devices(), "x"), P(*spec))


def steady(job: Callable[[], object]) -> Figures:
    jax.block_until_ready(job())
    return {"seconds": best_seconds(job, BUDGET_SECONDS)}


def psum() -> Figures:
    """1,000 sums of 16 floats, in a loop on 8 devices"""

    def loop(x: jax.Array) -> jax.Array:
        return lax.fori_loop(0, 1000, lambda _, x: x / 2 + lax.psum(x, "x") / 16, x)

    x = jax.device_put(np.ones((8, 16), np.float32), sharding("x"))
    run = jax.jit(jax.shard_map(loop, mesh=x.sharding.mesh, in_specs=P("x"), out_specs=P("x")))
    return steady(lambda: run(x))


def dispatch() -> Figures:
    """One small elementwise op on 8 devices"""
    x, run = jax.device_put(np.ones(64, np.float32), sharding("x")), jax.jit(jnp.sin)
    return steady(lambda: run(x))


def chains() -> Figures:
    """NumPyro's four parallel chains, tracing and compiling included"""
    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    from eight_schools import model
    from numpyro.infer import MCMC, NUTS

    start = time.perf_counter()
    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=2000, num_chains=4, progress_bar=False)
    mcmc.run(jax.random.key(0))
    jax.block_until_ready(mcmc.get_samples())
    return {"seconds": time.perf_counter() - start}


@jax.jit
def train_step(weights: list[jax.Array], x: jax.Array) -> list[jax.Array]:
    def loss(weights: list[jax.Array]) -> jax.Array:
        hidden = x
        for w in weights:
            hidden = jnp.tanh(hidden @ w)
        return jnp.mean(hidden**2)

    return [w - 0.1 * g for w, g in zip(weights, jax.grad(loss)(weights), strict=True)]


def filled(shape: tuple[int, int], spec: tuple[str | None, ...]) -> jax.Array:
    def fill() -> jax.Array:
        return jax.random.normal(jax.random.key(0), shape) / WIDTH**0.5

    return jax.jit(fill, out_shardings=sharding(*spec))()


def data_parallel() -> Figures:
    """A training step with 4,096 rows divided between 8 devices"""
    weights, x = [filled((WIDTH, WIDTH), ())] * DEPTH, filled((4096, WIDTH), ("x",))
    return steady(lambda: train_step(weights, x))


def tensor_parallel() -> Figures:
    """The same with the weights divided, by columns and rows in turn"""
    pair = [filled((WIDTH, WIDTH), (None, "x")), filled((WIDTH, WIDTH), ("x",))]
    weights, x = pair * (DEPTH // 2), filled((4096, WIDTH), ())
    return steady(lambda: train_step(weights, x))


def job_share() -> Figures:
    """One process's figures for a data-parallel step on 8,192 rows."""
    weights = [filled((WIDTH, WIDTH), ())] * DEPTH
    small = filled((64, WIDTH), ("x",))
    figures = {"small step": timed_steps(weights, small, 20)[0]}
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures["step"], figures["cpu"] = timed_steps(weights, filled((8192, WIDTH), ("x",)), 2)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return figures | {"memory": added / 1024}


def timed_steps(weights: list[jax.Array], x: jax.Array, count: int) -> tuple[float, float]:
    """The least wall and CPU time. Every process must make the same number of calls."""
    times = []
    for _ in range(count + 1):
        start = np.array([time.perf_counter(), time.process_time()])
        jax.block_until_ready(train_step(weights, x))
        times.append([time.perf_counter(), time.process_time()] - start)
    return tuple(np.min(times[1:], axis=0))


CASES = {psum: 8, dispatch: 8, chains: 4, data_parallel: 8, tensor_parallel: 8}


def join(address: str, processes: int, rank: int) -> None:
    jax.distributed.initialize(
        address,
        processes,
        rank,
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    if os.environ.get("PRONGHORN") == "off":  # XLA would listen at the machine's own name
        from jax._src import distributed, xla_bridge
        from jaxlib import _jax

        gloo = _jax.make_gloo_tcp_collectives(distributed.global_state.client, "127.0.0.1")
        xla_bridge.register_backend_factory("cpu", lambda: xla_bridge.make_cpu_client(gloo))


def measure(name: str, backend: str, devices: int = 1, processes: int = 1) -> Figures:
    """The first process's figures."""
    env = os.environ | {"PRONGHORN": backend, "JAX_NUM_CPU_DEVICES": str(devices)}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, __file__, "--worker", name, address, str(processes)]
    workers = [
        subprocess.Popen([*command, str(rank)], env=env, stdout=subprocess.PIPE, text=True)
        for rank in range(processes)
    ]
    outputs = [worker.communicate()[0] for worker in workers]
    if any(worker.returncode for worker in workers):
        sys.exit(f"{name} failed")
    figures: Figures = json.loads(outputs[0].splitlines()[-1])
    return figures


def work(name: str, address: str, processes: str, rank: str) -> None:
    if int(processes) > 1:
        join(address, int(processes), int(rank))
    is_ours = "pronghorn" in jax.devices()[0].client.platform_version
    if is_ours != (os.environ["PRONGHORN"] != "off"):
        sys.exit("JAX is running on the wrong backend")
    print(json.dumps(globals()[name]()))


def report_processes() -> None:
    print("\nEach process of a data-parallel job: Pronghorn (XLA)")
    print(f"{'processes':>9} {'CPU ms':>14} {'added MB':>14} {'step ms':>14} {'64 rows, ms':>14}")
    for processes in (1, 2, 4):
        ours, xla = (measure("job_share", backend, 1, processes) for backend in ("on", "off"))
        columns = [("cpu", 1e3, 0), ("memory", 1, 0), ("step", 1e3, 0), ("small step", 1e3, 1)]
        cells = (f"{ours[k] * by:.{n}f} ({xla[k] * by:.{n}f})" for k, by, n in columns)
        print(f"{processes:9} " + " ".join(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    names = [case.__name__ for case in CASES] + ["processes"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--worker", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        return work(*args.worker)
    if unknown := set(args.cases) - set(names):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    print(f"{'':64} {'Pronghorn ms':>12} {'XLA ms':>10} {'ratio':>6}")
    for case, devices in CASES.items():
        if case.__name__ in args.cases:
            ours, xla = (measure(case.__name__, b, devices)["seconds"] for b in ("on", "off"))
            row = f"{case.__doc__:64} {ours * 1e3:12.3f} {xla * 1e3:10.3f} {xla / ours:6.2f}"
            print(row, flush=True)
    if "processes" in args.cases:
        report_processes()


if __name__ == "__main__":
    main()
