"""The package's one exception."""

import contextlib
from collections.abc import Iterator


class Error(Exception):
    """A failure whose message is meant for the user."""


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Starts the message of each Error with what it is about."""
    try:
        yield
    except Error as error:
        raise Error(f"{subject}: {error}") from None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
