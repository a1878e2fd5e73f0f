"""Trains a classifier with each batch divided between several processes.

python data_parallel.py --processes 2      # on this machine
srun python data_parallel.py --cluster     # or mpirun; JAX finds the other processes
"""

import argparse
import socket
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np

FEATURES, HIDDEN, CLASSES, BATCH = 64, 256, 10, 1024
Layers = list[tuple[jax.Array, jax.Array]]


def make_rows(step: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """Noisy points around ten centres. Real code would read just these rows from its files."""
    centres = np.random.default_rng(0).normal(size=(CLASSES, FEATURES))
    rng = np.random.default_rng(step + 1)
    labels = rng.integers(CLASSES, size=BATCH, dtype=np.int32)
    points = centres[labels] + 3 * rng.normal(size=(BATCH, FEATURES))
    return points[rows].astype(np.float32), labels[rows]


def loss(layers: Layers, points: jax.Array, labels: jax.Array) -> jax.Array:
    (w1, b1), (w2, b2) = layers
    scores = jax.nn.log_softmax(jnp.tanh(points @ w1 + b1) @ w2 + b2)
    return -jnp.take_along_axis(scores, labels[:, None], axis=1).mean()


@jax.jit
def train_step(layers: Layers, points: jax.Array, labels: jax.Array) -> tuple[Layers, jax.Array]:
    """Written for whole arrays. The compiler divides it, and sums the gradients."""
    value, gradients = jax.value_and_grad(loss)(layers, points, labels)
    return jax.tree.map(lambda x, gradient: x - 0.2 * gradient, layers, gradients), value


def train(steps: int) -> None:
    mesh = jax.sharding.Mesh(jax.devices(), "batch")
    by_rows = jax.NamedSharding(mesh, jax.P("batch"))
    share = BATCH // jax.process_count()
    my_rows = slice(jax.process_index() * share, (jax.process_index() + 1) * share)

    rng = np.random.default_rng(0)
    shapes = [(FEATURES, HIDDEN), (HIDDEN, CLASSES)]
    layers = [(jnp.array(0.05 * rng.normal(size=shape)), jnp.zeros(shape[1])) for shape in shapes]
    for step in range(steps + 1):
        batch = jax.make_array_from_process_local_data(by_rows, make_rows(step, my_rows))
        layers, value = train_step(layers, *batch)
        if step % 10 == 0 and jax.process_index() == 0:
            print(f"step {step}: loss {value:.5f}", flush=True)


def launch(processes: int, steps: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, __file__, f"--steps={steps}", f"--processes={processes}"]
    workers = [
        subprocess.Popen([*command, f"--coordinator=127.0.0.1:{port}", f"--rank={rank}"])
        for rank in range(processes)
    ]
    return max(abs(worker.wait()) for worker in workers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--processes", type=int, default=2, help="to start on this machine")
    parser.add_argument("--cluster", action="store_true", help="join a Slurm or Open MPI job")
    parser.add_argument("--coordinator", help="HOST:PORT of rank 0, to join a job by hand")
    parser.add_argument("--rank", type=int, help="of this process in that job")
    args = parser.parse_args()
    if args.cluster:
        jax.distributed.initialize()
    elif args.coordinator:
        jax.distributed.initialize(
            args.coordinator,
            args.processes,
            args.rank,
            cluster_detection_method="deactivate",
            coordinator_bind_address=args.coordinator,
        )
    elif args.processes > 1:
        return launch(args.processes, args.steps)
    train(args.steps)
    return 0


if __name__ == "__main__":
    sys.exit(main())
