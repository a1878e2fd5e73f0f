"""The plugin's commands (src/plugin/calls/commands_extension.cc). They need no JAX."""

import ctypes
import functools
import json
from dataclasses import dataclass
from typing import Any

from pronghorn import library_path
from pronghorn.errors import Error

_EXTENSION_TYPE = 0x50524F4F
_COMMANDS = (
    "describe_plugin",
    "load_program",
    "run_program",
    "compile",
    "start_profile",
    "running_program",
    "read_profile",
    "measure_machine",
)


class _Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t))


_Reply = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_char), ctypes.c_size_t)
_Command = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_Text), _Reply)
_BriefCommand = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.POINTER(_Text), _Reply)


class _Api(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("extensions", ctypes.c_void_p))


class _Extension(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("type", ctypes.c_int32),
        ("next", ctypes.c_void_p),
        ("commands", _Command * len(_COMMANDS)),
    )


@functools.cache
def load() -> _Extension:
    """Loading reads no variables, so a script may still set them."""
    try:
        get_api = ctypes.CDLL(str(library_path())).GetPjrtApi
    except OSError as error:
        raise Error(f"the plugin could not be loaded: {error}") from None
    get_api.restype = ctypes.POINTER(_Api)
    extension = _Extension.from_address(get_api().contents.extensions)
    while extension.type != _EXTENSION_TYPE:
        extension = _Extension.from_address(extension.next)
    return extension


@dataclass
class Answer:
    value: Any
    file: bytes


def call(command: str, *arguments: bytes, is_brief: bool = False) -> Answer:
    """Other Python threads run meanwhile, unless it is too brief to be worth handing over."""
    function: Any = load().commands[_COMMANDS.index(command)]
    if is_brief:
        function = ctypes.cast(function, _BriefCommand)
    parts: list[bytes] = []
    texts = (_Text * len(arguments))(*(_Text(text, len(text)) for text in arguments))
    reply = _Reply(lambda data, size: parts.append(data[:size]))
    if function(texts, reply) != 0:
        raise Error(parts[0].decode(errors="replace"))
    return Answer(json.loads(parts[0]), parts[1])
