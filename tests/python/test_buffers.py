"""Transfers, sharing with other libraries, donation and layouts."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax.experimental.layout import Format, Layout
from jax.sharding import make_single_device_sharding

DTYPES = [bool, np.int8, np.uint16, np.float32, np.complex64, ml_dtypes.bfloat16]
DTYPES += [ml_dtypes.int2, ml_dtypes.uint4, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e5m2]
VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "reversed": lambda x: x[::-1, :, ::-2],
    "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
    "empty": lambda x: x[:, :0],
    "scalar": lambda x: x[1, 1, 1, ...],
}

add_one = jax.jit(lambda x: x + 1, donate_argnums=0)


def array_at(offset, size=64):
    """Consecutive floats, at this many bytes past a multiple of 64."""
    memory = np.empty(4 * size + 128, np.uint8)
    start = -memory.ctypes.data % 64 + offset
    array = memory[start : start + 4 * size].view(np.float32)
    array[:] = np.arange(size)
    return array


def in_layout(*major_to_minor):
    return Format(Layout(major_to_minor), make_single_device_sharding(jax.devices()[0]))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_of_any_strides_round_trip(dtype, view):
    host = VIEWS[view](np.random.default_rng(0).integers(0, 2, (3, 35, 67)).astype(dtype))
    np.testing.assert_array_equal(np.asarray(jax.device_put(host)), host, strict=True)


def test_unused_bits_of_narrow_elements_are_ignored():
    host = np.array([0xF3, 0x03], np.uint8).view(ml_dtypes.uint4)
    assert jax.device_put(host).astype(np.int32).tolist() == [3, 3]


def test_a_host_array_is_borrowed_only_when_xla_would_borrow_it():
    aligned, unaligned = array_at(0), array_at(16)
    assert jax.device_put(aligned).unsafe_buffer_pointer() == aligned.ctypes.data
    copied = jax.device_put(unaligned)
    unaligned[:] = -1
    np.testing.assert_array_equal(copied, np.arange(64))


def test_numpy_reads_without_copying_and_outlives_deletion():
    x = jnp.arange(1000.0)
    view = np.asarray(x)
    assert view.ctypes.data == x.unsafe_buffer_pointer()
    x.delete()
    jnp.zeros(1000).block_until_ready()  # would be given the same memory, were it free
    np.testing.assert_array_equal(view, np.arange(1000))


def test_a_donated_array_is_updated_in_place():
    x = jnp.arange(100.0)
    address = x.unsafe_buffer_pointer()
    y = add_one(x)
    assert x.is_deleted()
    assert y.unsafe_buffer_pointer() == address
    np.testing.assert_array_equal(y, np.arange(100) + 1)


def test_donation_never_overwrites_what_numpy_sees():
    host = array_at(0)
    x = jnp.arange(64.0)
    view = np.asarray(x)
    for donated in (jax.device_put(host), jnp.from_dlpack(host), x):
        np.testing.assert_array_equal(add_one(donated), np.arange(64) + 1)
    np.testing.assert_array_equal([host, view], [np.arange(64)] * 2)


def test_donating_a_buffer_that_is_passed_twice_is_refused_and_keeps_it():
    x = jnp.arange(4.0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="same buffer"):
        jax.jit(lambda a, b: a + b, donate_argnums=0)(x, x)
    np.testing.assert_array_equal(x, np.arange(4))


@pytest.mark.parametrize("offset", [0, 1, 4])
@pytest.mark.parametrize("transposed", [False, True])
def test_dlpack_takes_any_alignment_and_order(offset, transposed):
    host = array_at(offset).reshape(4, 16)
    host = host.T if transposed else host
    x = jnp.from_dlpack(host)
    np.testing.assert_array_equal(x * 2, host * 2)
    np.testing.assert_array_equal(np.from_dlpack(x), host)


def test_dlpack_copies_only_when_asked():
    host = array_at(0)
    shared, copied = jnp.from_dlpack(host, copy=False), jnp.from_dlpack(host, copy=True)
    assert np.from_dlpack(shared).ctypes.data == host.ctypes.data
    host[:] = -1
    np.testing.assert_array_equal(copied, np.arange(64))


@pytest.mark.parametrize("kind", ["pinned_host", "unpinned_host"])
def test_host_memory_kinds(kind):
    sharding = make_single_device_sharding(jax.devices()[0], memory_kind=kind)
    moved = jax.device_put(jnp.arange(5), sharding)
    assert moved.sharding.memory_kind == kind
    np.testing.assert_array_equal(moved, np.arange(5))


def test_programs_take_and_give_the_layouts_asked_for():
    host = np.arange(24.0, dtype=np.float32).reshape(2, 3, 4)
    given, wanted = in_layout(2, 0, 1), in_layout(1, 2, 0)
    x = jax.device_put(host, given)
    y = jax.jit(lambda x: x + 1, in_shardings=given, out_shardings=wanted)(x)
    assert x.format.layout.major_to_minor == (2, 0, 1)
    assert y.format.layout.major_to_minor == (1, 2, 0)
    assert np.from_dlpack(y).transpose(1, 2, 0).flags.c_contiguous
    np.testing.assert_array_equal(y, host + 1)


def test_an_automatic_layout_is_the_default():
    automatic = Format(Layout.AUTO)
    double = jax.jit(lambda x: x * 2, in_shardings=automatic, out_shardings=automatic)
    compiled = double.lower(jax.ShapeDtypeStruct((2, 3), np.float32)).compile()
    assert compiled.input_formats[0][0].layout.major_to_minor == (0, 1)
    assert compiled.output_formats.layout.major_to_minor == (0, 1)


def test_memory_stats_follow_arrays():
    def in_use():
        return jax.devices()[0].memory_stats()["bytes_in_use"]

    x = jnp.ones(1 << 20)
    with_array = in_use()
    x.delete()
    assert with_array - in_use() >= 4 << 20
