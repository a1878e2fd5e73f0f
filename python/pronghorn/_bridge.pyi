from collections.abc import Callable
from typing import Any

# Each `object` is a PyCapsule, or None for a null pointer.

def connect(
    pjrt_api: object,
    main_thread: int,
    call_with_values: Callable[[Any, Any, Any], bytes | None],
    call_with_buffers: Callable[[Any, Any, Any], bytes | None],
    /,
) -> None: ...
def register_handler(
    name: str | bytes,
    instantiate: object,
    prepare: object,
    initialize: object,
    execute: object,
    traits: int,
    /,
) -> None: ...
def register_untyped_target(name: str | bytes, function: object, /) -> None: ...
def register_type(name: str, type_id: object, type_info: object, /) -> None: ...
