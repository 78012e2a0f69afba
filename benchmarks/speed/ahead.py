"""Measure many tables at once on an accelerator, where compiling a program takes far longer than timing it.

Each of several processes goes through all the tables, and compiles the programs that no other has taken. When all have
ended, this process times the programs, each alone on the device.
"""

import itertools
import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any
from unittest import mock

import jax
from jax.experimental.serialize_executable import deserialize_and_load, serialize

import timing
import work
from jaxplore_envs.core.platform import cores
from timing import Timing

Table = Callable[[], Iterable[dict[str, Any]]]
_NOT_YET, _REFUSED = Timing(1.0, 0.0, 0.0, [0.0]), Timing(math.nan, math.nan, math.nan, [math.nan])


def _unless_refused(step: Callable[[], Any], instead: Any) -> Any:
    """A peer that outgrows the device's memory leaves a gap in its row, and costs no other."""
    try:
        return step()
    except jax.errors.JaxRuntimeError as error:
        print(str(error).partition("\n")[0], file=sys.stderr)
        return instead


def _rows(tables: list[Table], outcome: Callable[..., Timing]) -> list[list[dict[str, Any]]]:
    """`outcome` stands in for each measurement, and is also given its number."""
    numbers = itertools.count()
    work.ceilings.cache_clear()
    with mock.patch.object(timing, "measure", lambda *program: outcome(next(numbers), *program)):
        return [list(table()) for table in tables]


def _compile_share(tables: list[Table], takers: Any) -> dict[int, Any]:
    programs, name = {}, multiprocessing.current_process().name

    def take(number: int, function: Callable[..., Any], arguments: list[Any], *_: Any) -> Timing:
        if takers.setdefault(number, name) == name:
            compiled, seconds = _unless_refused(lambda: timing.compile_for(function, arguments[0]), (None, None))
            programs.update({number: (serialize(compiled), seconds)} if compiled else {})
        return _NOT_YET

    _rows(tables, take)
    return programs


def measured_together(tables: list[Table]) -> list[list[dict[str, Any]]]:
    """The rows of each table. All their timings must come from `timing.measure_seeds`."""
    context, count, programs = multiprocessing.get_context("spawn"), max(cores() - 1, 2), {}
    # The compiler tries kernels on the device, and JAX's usual allocator would keep their memory from the others.
    with (
        mock.patch.dict(os.environ, XLA_PYTHON_CLIENT_ALLOCATOR="platform"),
        context.Manager() as manager,
        ProcessPoolExecutor(count, context) as pool,
    ):
        takers = manager.dict()
        for share in [pool.submit(_compile_share, tables, takers) for _ in range(count)]:
            programs |= share.result()

    def time(number: int, _: Callable[..., Any], *how: Any) -> Timing:
        if number not in programs:
            return _REFUSED
        program, seconds = programs.pop(number)
        return _unless_refused(lambda: timing.time_compiled(deserialize_and_load(*program), seconds, *how), _REFUSED)

    return _rows(tables, time)
