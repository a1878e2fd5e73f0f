"""Runs programs in another Python, which may be one for an emulated CPU."""

import pickle
import subprocess
import sys
from pathlib import Path

from clients import pjrt


class Remote:
    def __init__(self, python):
        self.process = subprocess.Popen(
            [python, "-m", __name__],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def run(self, code, *arguments):
        """As `pjrt.run`. Raises EOFError if the process dies."""
        send((code, *arguments), self.process.stdin)
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer


def send(value, stream):
    pickle.dump(value, stream)
    stream.flush()


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        try:
            answer = pjrt.run(*pickle.load(sys.stdin.buffer))
        except pjrt.PjrtError as error:
            answer = error
        send(answer, sys.stdout.buffer)
