"""Layouts, tuples and executables as a client of the C API sees them."""

import ctypes

import jax
import ml_dtypes
import numpy as np
import pytest
from jax.experimental.layout import Format, Layout
from ops.oracle import assert_same, whole_numbers

from . import pjrt
from .pjrt import OUT, Buffer, Executable, PjrtError, call, host_array, run, sized, wait, words
from .programs import one_operation


def tiled(array, minor_to_major, tiles):
    """XLA's definition: pad the last axes to whole tiles, split them, and move the insides last."""
    array = array.transpose(minor_to_major[::-1])
    for tile in tiles:
        array = array.reshape((1,) * (len(tile) - array.ndim) + array.shape)
        kept = array.ndim - len(tile)
        array = np.pad(
            array, [(0, -n % t) for n, t in zip(array.shape, (1,) * kept + tile, strict=True)]
        )
        split = [(n // t, t) for n, t in zip(array.shape[kept:], tile, strict=True)]
        array = array.reshape(array.shape[:kept] + sum(split, ()))
        array = array.transpose(
            *range(kept), *range(kept, array.ndim, 2), *range(kept + 1, array.ndim, 2)
        )
    return array.flatten()


def memory_layout(minor_to_major, tiles):
    order, ranks = words(*minor_to_major), words(*map(len, tiles))
    return sized(0, 0, order, len(minor_to_major), words(*sum(tiles, ())), ranks, len(tiles), 0)


def raw_bytes(buffer):
    data = np.empty(call("Buffer_OnDeviceSizeInBytes", buffer.handle, OUT)[1], np.uint8)
    wait(call("Buffer_CopyRawToHost", buffer.handle, data, 0, data.size, OUT)[4])
    return data


def layout_text(buffer):
    layout = call("Layouts_Buffer_MemoryLayout", buffer.handle, OUT)[1]
    _, address, size, owner, deleter = call("Layouts_MemoryLayout_Serialize", layout, *[OUT] * 4)
    text = ctypes.string_at(address, size).decode()
    pjrt.Function(deleter)(owner)
    call("Layouts_MemoryLayout_Destroy", layout)
    return text


LAYOUTS = {
    "{1,0:T(2,2)}": ((3, 5), (1, 0), [(2, 2)]),
    "{0,1:T(8,128)(2,1)}": ((130, 9), (0, 1), [(8, 128), (2, 1)]),
    "{2,0,1:T(4)(2,3)}": ((2, 3, 7), (2, 0, 1), [(4,), (2, 3)]),
    "{0:T(2,4)}": ((5,), (0,), [(2, 4)]),
    "{1,0:T(4,4)}": ((0, 3), (1, 0), [(4, 4)]),
}


@pytest.mark.parametrize("text", LAYOUTS)
def test_tiles_apply_to_each_kind_of_transfer(text):
    shape, order, tiles = LAYOUTS[text]
    x = np.arange(1, np.prod(shape) + 1, dtype=np.int16).reshape(shape)
    expected, layout = tiled(x, order, tiles), memory_layout(order, tiles)
    assert_same(Buffer.of(x).host_bytes(layout).view(np.int16), expected)

    fields = *pjrt.shape_fields(x)[1:], pjrt.shape_fields(x)[0], layout, pjrt.device()
    view = call(
        "Client_CreateViewOfDeviceBuffer", pjrt.client(), expected, *fields, 0, 0, 0, OUT, 0
    )
    named = call("Host_BufferFromLayout", pjrt.device(), *host_array(x, text, expected), OUT)
    for buffer in (Buffer.of(x, layout), Buffer(view[-2]), Buffer(named[-1])):
        assert layout_text(buffer) == text
        assert_same(raw_bytes(buffer).view(np.int16), expected)
        assert_same(run(one_operation("stablehlo.negate", x, [x]), buffer)[0], -x)


@pytest.mark.parametrize(("dtype", "bits"), [(ml_dtypes.int4, 4), (ml_dtypes.uint2, 2)])
def test_packed_elements(dtype, bits):
    x, text = whole_numbers((3, 5), dtype, limit=3), f"{{0,1:T(2,4)E({bits})}}"
    elements = tiled(x.view(np.uint8) % (1 << bits), (0, 1), [(2, 4)]).reshape(-1, 8 // bits)
    expected = (elements << np.arange(0, 8, bits)).sum(1).astype(np.uint8)
    packed, source = np.empty_like(expected), Buffer.of(x)
    call("Host_BufferToLayout", source.handle, *host_array(x, text, packed))
    assert_same(packed, expected)
    buffer = Buffer(
        call("Host_BufferFromLayout", pjrt.device(), *host_array(x, text, packed), OUT)[-1]
    )
    assert_same(raw_bytes(buffer), expected)
    wide = x.astype(np.int32)
    assert_same(run(one_operation("stablehlo.convert", wide, [x]), buffer)[0], wide)


def test_a_bitcast_takes_narrow_elements_as_packed():
    def bitcast(buffer, like):
        return Buffer(call("Buffer_Bitcast", buffer.handle, *pjrt.shape_fields(like), 0, OUT)[-1])

    octets, nibbles = np.uint8([0xE1, 0x07]), np.array([[1, -2], [7, 0]], ml_dtypes.int4)
    narrow = bitcast(Buffer.of(octets), nibbles)
    assert_same(narrow.numpy(), nibbles)
    assert_same(bitcast(narrow, np.uint16(0)).numpy(), np.uint16(0x07E1))
    with pytest.raises(PjrtError, match="do not have the same number of bytes"):
        bitcast(narrow, np.float32(0))


def test_a_client_describes_itself():
    def text(name):
        return ctypes.string_at(*call(f"Client_Platform{name}", pjrt.client(), OUT, OUT)[1:])

    assert text("Name") == b"cpu"
    assert text("Version").startswith(b"pronghorn ")
    assert call("Client_ProcessIndex", pjrt.client(), OUT)[1] == 0


def test_options_for_a_gpu_are_ignored_and_others_refused():
    def create(name):
        option = sized(name, len(name), 4, 0, 1)  # the boolean false
        call("Client_Destroy", call("Client_Create", option, 1, *[0] * 4, OUT)[6])

    create(b"preallocate")
    with pytest.raises(PjrtError, match="no option 'prealocate'"):
        create(b"prealocate")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{1,0:T(2,2)}", "takes 32 bytes in the layout .*, but was given 24"),
        ("{1,1}", "does not fit an array of rank 2"),
        ("{1,0:T(0)}", "must be positive"),
        ("{1,0:E(4)}", "f32 cannot take 4 bits"),
        ("{1,0:D(D,C)}", "UNIMPLEMENTED: .* only dense and tiled"),
    ],
)
def test_a_layout_must_fit(text, reason):
    with pytest.raises(PjrtError, match=reason):
        call(
            "Host_BufferFromLayout",
            pjrt.device(),
            *host_array(np.zeros((2, 3), np.float32), text),
            OUT,
        )


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.int4])
@pytest.mark.parametrize("tiling", [(), ((2, 4),)])
def test_jax_may_ask_for_tiles(tiling, dtype):
    x = whole_numbers((3, 5), dtype)
    wanted = Format(
        Layout((1, 0), tiling), jax.sharding.make_single_device_sharding(jax.devices()[0])
    )
    y = jax.jit(lambda x: x + x // 4, out_shardings=wanted)(x)
    assert y.format.layout == wanted.layout
    assert_same(y, x + x // np.array(4, dtype))
    assert_same(jax.jit(lambda y: -y)(y), (-np.asarray(y)).astype(dtype))


def test_a_tuple_is_passed_as_its_arrays():
    text = """
    !inner = tuple<tensor<i32>, tuple<>>
    !outer = tuple<tensor<2xf32>, !inner>
    func.func @main(%t: !outer) -> tuple<!inner, tensor<2xf32>> {
      %x = stablehlo.get_tuple_element %t[0] : (!outer) -> tensor<2xf32>
      %rest = stablehlo.get_tuple_element %t[1] : (!outer) -> !inner
      %swapped = stablehlo.tuple %rest, %x : tuple<!inner, tensor<2xf32>>
      return %swapped : tuple<!inner, tensor<2xf32>>
    }"""
    n, x = run(text, np.float32([1, 2]), np.int32(7))
    assert_same(n, np.int32(7))
    assert_same(x, np.float32([1, 2]))


def test_an_argument_may_differ_in_axes_of_extent_one():
    x = whole_numbers((2, 1, 3))
    negate = Executable.of(one_operation("stablehlo.negate", x, [x]))
    assert_same(negate(x.reshape(1, 2, 3))[0], -x)
    with pytest.raises(PjrtError, match=r"must be f32\[2,1,3\], but is f32\[3,2\]"):
        negate(x.reshape(3, 2))


def test_compiling_needs_a_topology_and_no_client():
    x = whole_numbers(4)
    topology = call("TopologyDescription_Create", b"cpu", 3, 0, 0, OUT)[4]
    program = pjrt.program(one_operation("stablehlo.abs", x, [x]))
    compiled = call("Compile", topology, program, 0, 0, 0, OUT)[5]
    _, data, size, owner, deleter = call("Executable_Serialize", compiled, *[OUT] * 4)
    call("Executable_Destroy", compiled)
    call("TopologyDescription_Destroy", topology)
    loaded = call("Executable_DeserializeAndLoad", pjrt.client(), data, size, OUT)[3]
    pjrt.Function(deleter)(owner)
    assert_same(Executable(loaded)(x)[0], np.abs(x))


def test_automatic_sharding_and_streams_are_refused_by_name():
    x = whole_numbers(4)
    automatic = bytes([3 << 3 | 2, 2, 7 << 3, 1])  # build options { use_auto_spmd_partitioning }
    with pytest.raises(PjrtError, match="UNIMPLEMENTED: automatic SPMD partitioning"):
        Executable.of(one_operation("stablehlo.abs", x, [x]), automatic)
    kind, *dims = pjrt.shape_fields(x)
    with pytest.raises(PjrtError, match=r"UNIMPLEMENTED: .* no streams"):
        call(
            "Client_CreateViewOfDeviceBuffer",
            pjrt.client(),
            x,
            *dims,
            kind,
            0,
            pjrt.device(),
            0,
            0,
            1,
            OUT,
            0,
        )


def test_a_result_of_any_layout_keeps_the_order_of_its_source():
    x = whole_numbers((2, 3, 4))
    function = jax.jit(lambda x: (x.transpose(1, 2, 0), -x), out_shardings=Format(Layout.AUTO))
    moved, negated = function(x)
    assert moved.format.layout.major_to_minor == (2, 0, 1)
    assert negated.format.layout.major_to_minor == (0, 1, 2)
    assert_same(moved, x.transpose(1, 2, 0))
    assert_same(moved + 1, x.transpose(1, 2, 0) + 1)
