"""A PJRT client on ctypes. Unlike JAX, it hands the plugin a program exactly as it is given."""

import ctypes
import functools
import re
from pathlib import Path

import ml_dtypes
import numpy as np

import pronghorn

SLOTS = (Path(__file__).parents[3] / "src/plugin/abi/slots.h").read_text().replace("\\\n", "")
# By PJRT's number.
TYPES = """- bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 bfloat16
    complex64 complex128 float8_e5m2 float8_e4m3fn float8_e4m3b11fnuz float8_e5m2fnuz
    float8_e4m3fnuz int4 uint4 token int2 uint2 float8_e4m3 float8_e3m4 float8_e8m0fnu
    float4_e2m1fn""".split()  # noqa: SIM905
CODES = {1: "CANCELLED", 3: "INVALID_ARGUMENT", 12: "UNIMPLEMENTED", 13: "INTERNAL"}
OUT = 0  # the place of a result among a function's arguments
Function = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


class PjrtError(Exception):
    pass


def words(*fields):
    """A struct of eight-byte fields. An array or another struct stands for its address."""
    arrays = [np.frombuffer(x, np.uint8) if isinstance(x, bytes) else x for x in fields]
    values = [
        x.ctypes.data if isinstance(x, np.ndarray) else ctypes.addressof(x)
        if isinstance(x, ctypes.Array) else x
        for x in arrays
    ]  # fmt: skip
    struct = (ctypes.c_int64 * len(values))(*values)
    struct.owned = arrays
    return struct


def sized(*fields):
    """A struct that starts with its size and an empty list of extensions."""
    return words(8 * (len(fields) + 2), 0, *fields)


def read_words(address, count):
    return list((ctypes.c_int64 * count).from_address(address)) if count else []


@functools.cache
def functions():
    library = ctypes.CDLL(str(pronghorn.library_path()))
    library.GetPjrtApi.restype = ctypes.c_void_p
    api = library.GetPjrtApi()
    tables = {"CORE": api + 40}
    extension = read_words(api, 2)[1]
    while extension:
        _, kind, following = read_words(extension, 3)
        tables[{4: "LAYOUTS", 0x50524F48: "HOST"}.get(kind & 0xFFFFFFFF)] = extension + 24
        extension = following
    found = {}
    for table, listed in re.findall(r"#define PRONGHORN_(\w+)_SLOTS\(X\)(.*)", SLOTS):
        if table in tables:
            names = re.findall(r"X\((\w+)\)", listed)
            found |= zip(names, map(Function, read_words(tables[table], len(names))), strict=True)
    return found


def call(name, *fields):
    """The fields after the call, which has filled in its results."""
    args = sized(*fields)
    if error := functions()[name](args):
        message = sized(error, OUT, OUT)
        functions()["Error_Message"](message)
        text = ctypes.string_at(*message[3:]).decode()
        code = call("Error_GetCode", error, OUT)[1]
        functions()["Error_Destroy"](sized(error))
        raise PjrtError(f"{CODES.get(code, code)}: {text}")
    return args[2:]


def wait(event):
    try:
        call("Event_Await", event)
    finally:
        call("Event_Destroy", event)


@functools.cache
def client():
    return call("Client_Create", *[0] * 6, OUT)[6]


def device():
    return read_words(*call("Client_AddressableDevices", client(), OUT, OUT)[1:])[0]


def shape_fields(array):
    return TYPES.index(array.dtype.name), words(*array.shape), array.ndim


def host_array(array, layout="", data=None):
    """As the host extension takes one. Its memory is `data`, if that is not the array itself."""
    data = array if data is None else data
    return data, data.nbytes, *shape_fields(array), layout.encode(), len(layout)


class Buffer:
    def __init__(self, handle):
        self.handle = handle

    def __del__(self):
        call("Buffer_Destroy", self.handle)

    @classmethod
    def of(cls, array, layout=0):
        array = np.array(array, order="C")
        fields = client(), array, *shape_fields(array), 0, 0, 0, device(), 0, layout, OUT, OUT
        *_, done, handle = call("Client_BufferFromHostBuffer", *fields)
        wait(done)
        return cls(handle)

    def integers(self, function):
        return read_words(*call(f"Buffer_{function}", self.handle, OUT, OUT)[1:])

    def host_bytes(self, layout=0):
        size = call("Buffer_ToHostBuffer", self.handle, layout, 0, OUT, OUT)[3]
        data = np.empty(size, np.uint8)
        wait(call("Buffer_ToHostBuffer", self.handle, layout, data, size, OUT)[4])
        return data

    def numpy(self):
        name = TYPES[call("Buffer_ElementType", self.handle, OUT)[1]]
        if name == "token":
            return None
        dtype = np.dtype(getattr(ml_dtypes, name, name))
        return self.host_bytes().view(dtype).reshape(self.integers("UnpaddedDimensions"))


def as_bytecode(text):
    # The rest of this module runs on CPUs that jaxlib does not.
    from jax.extend.mlir import ir
    from jax.extend.mlir.dialects import stablehlo
    from jax.interpreters.mlir import make_ir_context

    with make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), "1.13.0")


def program(code, kind=b"mlir"):
    code = code.encode() if isinstance(code, str) else code
    return sized(code, len(code), kind, len(kind))


class Executable:
    def __init__(self, handle):
        self.handle = handle
        inner = call("LoadedExecutable_GetExecutable", handle, OUT)[1]
        self.result_count = call("Executable_NumOutputs", inner, OUT)[1]
        call("Executable_Destroy", inner)

    def __del__(self):
        call("LoadedExecutable_Destroy", self.handle)

    @classmethod
    def of(cls, code, options=b"", kind=b"mlir"):
        fields = client(), program(code, kind), options, len(options), OUT
        return cls(call("Client_Compile", *fields)[4])

    def start(self, *arguments, sends=(), receives=(), launch_id=0, context=0):
        """The results' buffers and the event of the run. A callback is (channel, 0, function)."""
        buffers = [x if isinstance(x, Buffer) else Buffer.of(x) for x in arguments]
        callbacks = [words(words(*sum(infos, ()))) for infos in (sends, receives)]
        options = sized(*callbacks, len(sends), len(receives), launch_id, 0, 0, context)
        inputs = words(words(*(buffer.handle for buffer in buffers)))
        results, done = words(*[OUT] * self.result_count), words(OUT)
        fields = self.handle, options, inputs, 1, len(buffers), words(results), done, 0
        call("LoadedExecutable_Execute", *fields)
        return [Buffer(handle) for handle in results], done[0]

    def __call__(self, *arguments, **options):
        results, done = self.start(*arguments, **options)
        wait(done)
        return [result.numpy() for result in results]


def run(code, *arguments):
    return Executable.of(code)(*arguments)
