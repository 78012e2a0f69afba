"""Train one run until it solves its task."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxplore as jx
from jaxplore.sweep.plan import dialled
from jaxplore.training.agent import bind
from jaxplore_envs.core import platform

EPISODES, SUCCESS = 200, 0.9
_STEPS_BETWEEN_LOOKS = 4096


class Outcome(NamedTuple):
    solved: bool  # did 90% of the latest 200 or more training episodes succeed?
    steps: int
    seconds: float  # of training alone
    success: float  # among those episodes


def solver(agent: jx.Agent) -> Callable[..., Outcome]:
    """Compile as a sweep does. The result takes a seed, and the steps or seconds after which to give up.

    It also takes `settings` and `params` that differ from the agent's only in their floats. The seed picks the layout.
    """
    updates = agent.settings.updates_for(_STEPS_BETWEEN_LOOKS)

    def inputs(seed: int, settings: Any, params: Any) -> Any:
        params = dialled(agent.env, params, {"seed": seed}, None)
        return jax.device_put((jax.tree.map(np.float32, settings), params))

    def begin(key: jax.Array, settings: Any, params: Any) -> Any:
        return bind(settings, agent.env, params, agent.task).init(key)

    def advance(state: Any, settings: Any, params: Any) -> tuple[Any, Any]:
        update = bind(settings, agent.env, params, agent.task).update
        state, metrics = jax.lax.scan(lambda state, _: update(state), state, length=updates)
        return state, jax.tree.map(lambda values: values.sum(), metrics["success"])

    with platform.forced(platform.path_of_devices()):
        key, example = jax.random.key(0), inputs(0, agent.settings, agent.params)
        start = jax.jit(begin).lower(key, *example).compile(platform.compiler_options(runs_once=True))
        lowered = jax.jit(advance, donate_argnums=0).lower(start(key, *example), *example)
        compiled = lowered.compile(platform.compiler_options(runs_once=False))

    def solve(
        seed: int,
        most_steps: float = math.inf,
        most_seconds: float = math.inf,
        settings: Any = agent.settings,
        params: Any = agent.params,
    ) -> Outcome:
        given = inputs(seed, settings, params)
        state, latest, outcome = start(jax.random.key(seed), *given), deque(), Outcome(False, 0, 0.0, 0.0)
        began = time.perf_counter()
        while not outcome.solved and outcome.steps < most_steps and outcome.seconds < most_seconds:
            state, success = compiled(state, *given)
            latest.append(jax.device_get(success))
            while sum(period.weight for period in latest) - latest[0].weight >= EPISODES:
                latest.popleft()
            successes, episodes = map(sum, zip(*latest, strict=True))
            is_solved = bool(episodes >= EPISODES and successes >= SUCCESS * episodes)
            steps = outcome.steps + updates * agent.settings.steps_per_update
            outcome = Outcome(is_solved, steps, time.perf_counter() - began, float(successes / max(episodes, 1)))
        return outcome

    return solve
