"""Passes the FFI handlers and types that libraries register with JAX on to the plugin.

JAX keeps one recipient for each platform. We take its place and tell XLA too, so that an XLA client
in the same process still works.
"""

import functools
import threading
from collections.abc import Callable, Mapping

from jaxlib._jax import register_custom_call_target, register_custom_type  # type: ignore[import-not-found]
from jaxlib.xla_client import register_custom_call_handler, register_custom_type_handler

from pronghorn import _bridge
from pronghorn.backend import callbacks

_STAGES = ("instantiate", "prepare", "initialize", "execute")


def connect(pjrt_api: object) -> None:
    """Give the plugin JAX's callbacks, Ctrl-C, and all that is registered now or later."""
    main_thread = threading.main_thread().ident or 0
    _bridge.connect(pjrt_api, main_thread, callbacks.call_with_values, callbacks.call_with_buffers)
    recipient = _Recipient()
    register_custom_type_handler("cpu", recipient.take_type)
    register_custom_call_handler("cpu", recipient.take_target)
    recipient.start_passing_on()


class _Recipient:
    """JAX hands over what it has saved up only once, and stops at the first error. So XLA gets all
    of that before the plugin has the chance to refuse any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held_back: list[Callable[[], None]] | None = []

    def take_target(
        self, name: str, target: object, platform: str, /, api_version: int = 0, traits: int = 0
    ) -> None:
        register_custom_call_target(name, target, platform, api_version, traits)
        if api_version == 0:
            self._pass_on(_bridge.register_untyped_target, name, target)
        else:
            stages = target if isinstance(target, dict) else {"execute": target}
            self._pass_on(_bridge.register_handler, name, *map(stages.get, _STAGES), traits)

    def take_type(self, name: str, capsules: Mapping[str, object], /) -> None:
        # XLA gives the type an id, in the library's own variable, which we then share.
        register_custom_type(name, capsules)
        self._pass_on(_bridge.register_type, name, capsules["type_id"], capsules.get("type_info"))

    def start_passing_on(self) -> None:
        with self._lock:
            for register in self._held_back or ():
                register()
            self._held_back = None

    def _pass_on(self, register: Callable[..., None], *arguments: object) -> None:
        with self._lock:
            if self._held_back is None:
                register(*arguments)
            else:
                self._held_back.append(functools.partial(register, *arguments))
