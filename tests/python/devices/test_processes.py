"""Jobs of several processes, on loopback."""

import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/data_parallel.py"

JOIN = """
import os, signal, sys, time
import jax, jax.numpy as jnp, numpy as np
from jax import P, lax

address, processes, rank = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
jax.distributed.initialize(
    address, processes, rank, cluster_detection_method="deactivate",
    coordinator_bind_address=address,
)
assert "pronghorn" in jax.devices()[0].client.platform_version
mesh = jax.sharding.Mesh(jax.devices(), "x")
count = jax.device_count()

def spread(x):
    return jax.make_array_from_callback(x.shape, jax.NamedSharding(mesh, P("x")), x.__getitem__)

def manual(body):
    specs = {"in_specs": P("x"), "out_specs": P("x")}
    return jax.jit(jax.shard_map(body, mesh=mesh, check_vma=False, **specs))
"""

COLLECTIVES = """
def check(body, x, expected):
    for shard in manual(body)(spread(x)).addressable_shards:
        np.testing.assert_array_equal(shard.data, expected[shard.index])

x = np.arange(count * count * 3, dtype=np.float32).reshape(count, count, 3)
long = np.random.default_rng(0).standard_normal((count, 100_003), np.float32)
ring = [(i, (i + 1) % count) for i in range(count)]
ends = [[0, count - 1], list(range(1, count - 1))]
check(lambda x: lax.psum(x, "x"), x, np.stack([x.sum(0)] * count))
check(lambda x: lax.psum(x, "x"), long, np.stack([sum(long)] * count))  # in the devices' order
check(lambda x: lax.pmax(x, "x", axis_index_groups=ends), x, x[[-1, -2, -2, -1]])
check(lambda x: lax.all_gather(x[0], "x")[None], x, np.stack([x] * count))
check(lambda x: lax.all_to_all(x, "x", 1, 1), x, x.swapaxes(0, 1))
check(lambda x: lax.psum_scatter(x, "x", scatter_dimension=1), x, x.sum(0))
check(lambda x: lax.ppermute(x, "x", ring), x, np.roll(x, 1, 0))
# Its result is broadcast from the one device that makes the call.
doubled = jax.jit(lambda x: jax.pure_callback(lambda x: 2 * x, x, x))(spread(x))
np.testing.assert_array_equal(doubled, 2 * x)
print(jax.process_index(), [device.id for device in jax.local_devices()])
"""

# The coordinator would wait for the missing process at exit.
REPORT = """
try:
    total(ones)
except (jax.errors.JaxRuntimeError, ValueError) as error:  # the latter from a cached call
    print(error, flush=True)
jax._src.distributed.global_state.client.wait_at_barrier("reported", 60_000, survivors)
os._exit(0)
"""


@pytest.fixture
def start_job():
    started = []

    def start(processes, *pieces, **env):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        command = [sys.executable, "-c", "".join(map(textwrap.dedent, (JOIN, *pieces))), address]
        for rank in range(processes):
            arguments = [*command, str(processes), str(rank)]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            started.append(subprocess.Popen(arguments, env=os.environ | env, text=True, **pipes))
        return started

    yield start
    for worker in started:
        worker.kill()
        worker.communicate()


def output_of(worker):
    out, err = worker.communicate(timeout=120)
    assert worker.returncode == 0, err
    return out


@pytest.mark.parametrize(("processes", "devices"), [(2, 2), (4, 1)])
def test_each_collective(start_job, processes, devices):
    workers = start_job(processes, COLLECTIVES, JAX_NUM_CPU_DEVICES=str(devices))
    for rank, worker in enumerate(workers):
        assert output_of(worker) == f"{rank} {[2048 * rank + i for i in range(devices)]}\n"


def test_training_matches_one_process():
    def losses(processes):
        command = [sys.executable, EXAMPLE, "--steps=20", f"--processes={processes}"]
        lines = subprocess.check_output(command, text=True, timeout=120).splitlines()
        return [float(line.split()[-1]) for line in lines]

    alone = losses(1)
    assert alone[-1] < alone[0] / 2
    for processes in (2, 4):
        np.testing.assert_allclose(losses(processes), alone, atol=2e-5)


WARM_UP = """
total, ones = manual(lambda x: lax.psum(x, "x")), spread(np.ones(count))
total(ones)
"""


def test_a_killed_worker_is_an_error_for_the_others(start_job):
    dies = """
    survivors = [0, 1]
    jax._src.distributed.global_state.client.wait_at_barrier("warm", 60_000)
    if rank == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    """
    for worker in start_job(3, WARM_UP, dies, REPORT)[:2]:
        assert "has failed, or did not reach this collective" in worker.communicate(timeout=120)[0]


def test_a_silent_worker_is_an_error_after_the_timeout(start_job):
    sleeps = """
    survivors = [0]
    total, ones = manual(lambda x: lax.psum(x, "x")), spread(np.ones(count))
    if rank == 1:
        time.sleep(600)
    """
    first, _ = start_job(2, sleeps, REPORT, PRONGHORN_PEER_TIMEOUT="3")
    assert "process 1 has failed, or did not reach this collective within 3 s" in output_of(first)


def test_ctrl_c_ends_a_wait_for_a_peer(start_job):
    interrupted = """
    import threading
    if rank == 1:
        time.sleep(600)
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        total(ones).block_until_ready()
    except KeyboardInterrupt:
        print(jnp.arange(4).sum(), flush=True)
    os._exit(0)
    """
    assert output_of(start_job(2, WARM_UP, interrupted)[0]) == "6\n"


def test_a_late_worker_is_waited_for(start_job):
    is_late = """
    time.sleep(rank)
    print(total(ones).addressable_data(0))
    """
    assert [output_of(w) for w in start_job(2, WARM_UP, is_late)] == ["[2.]\n"] * 2


def test_an_error_in_one_process_ends_the_others(start_job):
    objects = """
    survivors = [0, 1]

    def check(x):
        assert rank == 0, "the second process objects"
        return x

    total = manual(lambda x: lax.psum(jax.pure_callback(check, x, x), "x"))
    ones = spread(np.ones(count))
    """
    first, second = (w.communicate(timeout=120)[0] for w in start_job(2, objects, REPORT))
    assert "process 1 has failed" in first
    assert "the second process objects" in second
