"""Call an object in each of several processes, from inside a compiled program.

Emulators hold Python's global lock, so threads would use one core. `multiprocessing` would either fork JAX's threads or
run the user's script again in each process.
"""

import math
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
import jax
import numpy as np

from jaxplore_envs.core.platform import cores
from jaxplore_envs.hosted import worker

_CLOSING_SECONDS = 20


class WorkerError(RuntimeError):
    """An environment failed in its worker, or the worker ended."""


def _send(process: Any, message: Any, pickler: Any = pickle) -> None:
    pickler.dump(message, process.stdin, pickle.HIGHEST_PROTOCOL)
    process.stdin.flush()


def _end(processes: list[Any]) -> None:
    for process in processes:
        with suppress(BrokenPipeError):
            process.stdin.close()
        process.stdout.close()
    while processes:
        with suppress(subprocess.TimeoutExpired):
            processes[-1].wait(_CLOSING_SECONDS)
        processes[-1].kill()
        processes.pop().wait()


@dataclass(eq=False)
class Workers:
    """One for each core. Each starts when it is first needed, and holds what `build` makes, which has a `close`."""

    build: Callable[[], Any]

    def __post_init__(self) -> None:
        self._count, self._processes = cores(), list[Any]()
        self._calling, self._turn = threading.RLock(), threading.Lock()
        weakref.finalize(self, _end, self._processes)

    def _start(self) -> None:
        # In a session of its own it is spared Ctrl-C, after which a sweep still finishes its steps.
        command = [sys.executable, "-P", worker.__file__]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._processes.append(process)
        _send(process, sys.path)
        _send(process, self.build, cloudpickle)

    def _call(self, method: str, shares: list[tuple[Any, ...]]) -> list[Any]:
        with self._calling:
            try:
                while len(self._processes) < len(shares):
                    self._start()
                for process, arguments in zip(self._processes, shares, strict=False):
                    _send(process, (method, arguments))
                answers = [pickle.load(process.stdout) for process in self._processes[: len(shares)]]
            except BaseException as error:
                self.close()  # or the next call would read this one's answers
                if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                    raise WorkerError("a worker ended: its own error, if it had one, is printed above") from error
                raise
        if failure := next((failure for _, failure in answers if failure), None):
            raise WorkerError(f"an environment failed in its worker:\n{failure}")
        return [result for result, _ in answers]

    def ask(self, method: str, *arguments: Any) -> Any:
        """Of the first worker alone."""
        return self._call(method, [arguments])[0]

    def map(self, method: str, size: int, *batches: Any, shared: tuple[Any, ...] = ()) -> Any:
        """Share out a batch along its first axis, alike whenever it has this size, and join the answers."""
        count = min(self._count, size)
        parts = [slice(size * part // count, size * (part + 1) // count) for part in range(count)]
        answers = self._call(method, [(*shared, *jax.tree.map(lambda x, at=at: x[at], batches)) for at in parts])
        return answers[0] if count == 1 else jax.tree.map(lambda *shares: np.concatenate(shares), *answers)

    def close(self) -> None:
        with self._calling:
            _end(self._processes)

    @contextmanager
    def leased(self) -> Iterator[None]:
        """For one user at a time, after whom the processes end."""
        with self._turn:
            try:
                yield
            finally:
                self.close()


def on_host(function: Callable[..., Any], types: Any, scalar: jax.Array, *operands: Any) -> Any:
    """`function` of a whole batch, however many `vmap`s deep, as NumPy arrays with one leading axis.

    `types` and the operands are those of one env.
    """

    def on_batch(*operands: Any) -> Any:
        batch = operands[0].shape
        flat = jax.tree.map(lambda x: np.asarray(x).reshape(math.prod(batch), *x.shape[len(batch) :]), operands)
        return jax.tree.map(
            lambda kind, x: np.asarray(x, kind.dtype).reshape(batch + kind.shape), types, function(*flat)
        )

    return jax.pure_callback(on_batch, types, scalar, *operands, vmap_method="broadcast_all")
