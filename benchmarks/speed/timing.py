"""Time a compiled function."""

import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

import hlo
from jaxplore_envs.core.platform import cores

ON_CPU = jax.default_backend() == "cpu"
REPEATS = 3


class Timing(NamedTuple):
    steps_per_second: float
    compile_seconds: float
    megabytes: float  # at the peak, by the compiler's analysis
    result: Any
    share_of_model: float = math.nan  # on a GPU: the modelled time over the measured one


def median_seconds(work: Callable[[], Any], repeats: int = REPEATS) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        jax.block_until_ready(work())
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def compile_for(function: Callable[..., Any], argument: Any) -> tuple[jax.stages.Compiled, float]:
    """Also the seconds that it took."""
    began = time.perf_counter()
    return jax.jit(function).lower(argument).compile(), time.perf_counter() - began


def time_compiled(
    compiled: jax.stages.Compiled, compile_seconds: float, arguments: list[Any], steps: int, repeats: int = REPEATS
) -> Timing:
    """Warm up, and take the median of several runs, each a call for every argument at once."""
    use = compiled.memory_analysis()
    size = use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes - use.alias_size_in_bytes
    modelled = hlo.Program(compiled.as_text()).whole().seconds if jax.default_backend() == "gpu" else math.nan

    def run() -> list[Any]:
        with ThreadPoolExecutor(len(arguments)) as pool:
            return list(pool.map(lambda argument: jax.block_until_ready(compiled(argument)), arguments))

    results = jax.device_get(run())
    speed = steps / median_seconds(run, repeats) if repeats else np.nan
    return Timing(speed, compile_seconds, len(arguments) * size / 1e6, results, modelled * speed / steps)


def measure(function: Callable[..., Any], arguments: list[Any], steps: int, repeats: int = REPEATS) -> Timing:
    return time_compiled(*compile_for(function, arguments[0]), arguments, steps, repeats)


def shares_of(seeds: int) -> int:
    """A CPU gives each core a program of its own, as a sweep does."""
    return math.gcd(seeds, cores()) if ON_CPU else 1


def measure_seeds(
    train: Callable[..., Any], seeds: int, steps: int, together: bool = False, repeats: int = REPEATS
) -> Timing:
    """`train` under `vmap`. Its result is averaged over the seeds."""
    keys = jax.random.split(jax.random.key(0), seeds)
    if seeds == 1:
        timing = measure(train, [keys[0]], steps, repeats)
    else:
        shares = 1 if together else shares_of(seeds)
        timing = measure(jax.vmap(train), list(keys.reshape(shares, -1)), seeds * steps, repeats)
    return timing._replace(result=float(np.mean(timing.result)))
