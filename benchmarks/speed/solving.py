"""Train one run until it solves its task."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax

import jaxplore as jx
from jaxplore.sweep.run.devices import cores
from jaxplore_envs.core import platform

EPISODES, SUCCESS = 200, 0.9
_STEPS_BETWEEN_LOOKS = 4096


class Outcome(NamedTuple):
    solved: bool  # did 90% of the latest 200 or more training episodes succeed?
    steps: int
    seconds: float  # of training alone


def solver(agent: jx.Agent) -> Callable[..., Outcome]:
    """Compile as a sweep does. The result takes a seed, and the steps or seconds after which to give up."""
    updates = agent.settings.updates_for(_STEPS_BETWEEN_LOOKS)

    def advance(state: Any) -> tuple[Any, Any]:
        state, metrics = jax.lax.scan(lambda state, _: agent.update(state), state, length=updates)
        return state, jax.tree.map(lambda values: values.sum(), metrics["success"])

    with platform.forced(platform.path_of_devices()):
        start = jax.jit(agent.init).lower(jax.random.key(0)).compile(platform.compiler_options(runs_once=True))
        lowered = jax.jit(advance, donate_argnums=0).lower(start(jax.random.key(0)))
        compiled = lowered.compile(platform.compiler_options(runs_once=False))

    def solve(seed: int, most_steps: float = math.inf, most_seconds: float = math.inf) -> Outcome:
        state, latest, outcome = start(jax.random.key(seed)), deque(), Outcome(False, 0, 0.0)
        began = time.perf_counter()
        while not outcome.solved and outcome.steps < most_steps and outcome.seconds < most_seconds:
            state, success = compiled(state)
            latest.append(jax.device_get(success))
            while sum(period.weight for period in latest) - latest[0].weight >= EPISODES:
                latest.popleft()
            successes, episodes = map(sum, zip(*latest, strict=True))
            is_solved = bool(episodes >= EPISODES and successes >= SUCCESS * episodes)
            steps = outcome.steps + updates * agent.settings.steps_per_update
            outcome = Outcome(is_solved, steps, time.perf_counter() - began)
        return outcome

    return solve


def median_to_solve(agent: jx.Agent, seeds: Sequence[int], most_steps: float) -> tuple[float, float, list[float]]:
    """The median steps and seconds, and each seed's steps. They are infinite for a seed that gave up."""
    with ThreadPoolExecutor(cores() if jax.default_backend() == "cpu" else 1) as pool:
        outcomes = list(pool.map(partial(solver(agent), most_steps=most_steps), seeds))
    steps, seconds = zip(*(x[1:] if x.solved else (math.inf, math.inf) for x in outcomes), strict=True)
    return statistics.median(steps), statistics.median(seconds), list(steps)
