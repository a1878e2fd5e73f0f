"""Programs that the generator found, shrunk. They stay the same when the generator changes."""

import jax
import numpy as np
from generator import reference, traced


def check(program, *types):
    inputs = [reference.constant(seed, shape, dtype) for seed, (dtype, *shape) in enumerate(types)]
    with jax.enable_x64():
        actual = jax.jit(lambda *xs: program(traced, *xs))(*inputs)
    for got, expected in zip(actual, program(reference, *inputs), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


def test_a_small_array_is_filled_out_of_order_and_read_whole():
    def program(ops, x, fill):
        y = ops.apply("max", x, 3)
        padded = ops.pad(y, fill, ((0, 0, 0), (0, 4, 0)))
        return [ops.dot(padded, x, ((0,), (0,)), ((), ())), ops.apply("mul", y, y)]

    check(program, ("f4", 2, 2), ("f4",))


def test_the_last_of_overlapping_updates_wins():
    def program(ops, x, starts, updates):
        return [ops.scatter("set", x, starts, updates, (0, 1), "clip")]

    for rows in (2, 5, 9):
        check(program, ("i4", 2, 3), ("i4", 2, rows, 2), ("i4", 2, rows, 1, 2))
        check(program, ("i4", 4, 4), ("i4", rows, 8, 2), ("i4", rows, 8, 2, 2))


def test_a_long_chain_of_perfect_shuffles():
    def program(ops, x):
        for _ in range(40):
            x = ops.reshape(ops.transpose(x, (1, 0)), (3, 1024))
        return [x]

    check(program, ("i4", 3, 1024))
