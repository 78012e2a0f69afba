"""A worker process. It answers calls on its standard input, and ends when that closes, however its parent ended."""

import os
import pickle
import signal
import sys
import traceback
from contextlib import closing, suppress
from typing import Any


def serve() -> None:
    # Games print, and must not do so into the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # A machine that shuts down signals every process, and the parent needs its workers to reach a checkpoint.
    signal.signal(signal.SIGTERM, lambda *_: None)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        sys.path[:] = pickle.load(sys.stdin.buffer)
        with closing(pickle.load(sys.stdin.buffer)()) as served:
            while True:
                method, arguments = pickle.load(sys.stdin.buffer)
                try:
                    answer: tuple[Any, str | None] = getattr(served, method)(*arguments), None
                except Exception:
                    answer = None, traceback.format_exc()
                pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
                answers.flush()


if __name__ == "__main__":
    serve()
