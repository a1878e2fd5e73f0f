"""Lines of source, and which of them are the user's."""

import functools
import sysconfig
from pathlib import Path
from types import FrameType
from typing import NamedTuple

from pronghorn.inspection.script import run_script

_NOT_USERS = ("<", f"{sysconfig.get_path('stdlib')}/", f"{Path(__file__).parents[1]}/")


class Place(NamedTuple):
    file: str
    line: int

    @classmethod
    def parse(cls, text: str) -> "Place | None":
        file, _, line = text.rpartition(":")
        return cls(file, int(line)) if file and line.isdecimal() else None

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


@functools.cache
def is_users(file: str) -> bool:
    """As the compiler judges, which takes both site-packages and dist-packages as installed."""
    return "-packages/" not in file and not file.startswith(_NOT_USERS)


def innermost_of_user(frame: FrameType | None) -> Place | None:
    """Frames outside the script's own are the command's."""
    while frame is not None and frame.f_code is not run_script.__code__:
        if is_users(frame.f_code.co_filename):
            return Place(frame.f_code.co_filename, frame.f_lineno or 0)
        frame = frame.f_back
    return None
