"""Random programs agree with NumPy however their arguments and results are divided."""

import math
import random

import jax
import numpy as np
import pytest
from generator import traced
from generator.program import call
from generator.search import generate

from .clients import mesh, ours


def random_sharding(rng, on, shape):
    spec = [()] * len(shape)
    for name in rng.sample(on.axis_names, len(on.axis_names)):
        fitting = [
            axis
            for axis, extent in enumerate(shape)
            if extent and extent % math.prod(on.shape[n] for n in (*spec[axis], name)) == 0
        ]
        if fitting and rng.random() < 0.8:
            spec[rng.choice(fitting)] += (name,)
    return jax.NamedSharding(on, jax.P(*spec))


def check(seed):
    program, expected = generate(seed)
    rng, on = random.Random(seed), mesh(ours(12), x=2, y=3, z=2)
    arguments = [jax.device_put(x, random_sharding(rng, on, x.shape)) for x in program.arguments()]
    results = [rng.choice([None, random_sharding(rng, on, x.shape)]) for x in expected]
    with jax.set_mesh(on):
        run = jax.jit(lambda *xs: list(call(program.main, xs, traced)), out_shardings=results)
        for actual, wanted in zip(run(*arguments), expected, strict=True):
            for shard in actual.addressable_shards:
                np.testing.assert_array_equal(shard.data, wanted[shard.index], strict=True)


@pytest.mark.parametrize("seed", range(60))
def test_sharded_programs_agree_with_numpy(seed):
    with jax.enable_x64():
        check(seed)
