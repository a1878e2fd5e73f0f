"""Passes the FFI handlers and types that libraries register with JAX on to the plugin.

JAX keeps one recipient for each platform. We take its place and tell XLA too, so that an XLA client
in the same process still works.
"""

import threading
from collections.abc import Mapping

from jaxlib import _jax, xla_client

from pronghorn import _bridge, callbacks

_STAGES = ("instantiate", "prepare", "initialize", "execute")


def connect(pjrt_api: object) -> None:
    """Give the plugin JAX's callbacks, Ctrl-C, and all that is registered now or later."""
    main_thread = threading.main_thread().ident or 0
    _bridge.connect(pjrt_api, main_thread, callbacks.call_with_values, callbacks.call_with_buffers)
    xla_client.register_custom_type_handler("cpu", _register_type)
    xla_client.register_custom_call_handler("cpu", _register_target)


def _register_target(
    name: str, target: object, platform: str, /, api_version: int = 0, traits: int = 0
) -> None:
    _jax.register_custom_call_target(name, target, platform, api_version, traits)
    if api_version == 0:
        _bridge.register_untyped_target(name, target)
    else:
        stages = target if isinstance(target, dict) else {"execute": target}
        instantiate, prepare, initialize, execute = map(stages.get, _STAGES)
        _bridge.register_handler(name, instantiate, prepare, initialize, execute, traits)


def _register_type(name: str, capsules: Mapping[str, object], /) -> None:
    # XLA goes first: it gives the type an id, in the library's own variable, which we then share.
    _jax.register_custom_type(name, capsules)
    _bridge.register_type(name, capsules["type_id"], capsules.get("type_info"))
