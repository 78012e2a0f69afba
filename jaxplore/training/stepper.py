"""One environment as a rollout drives it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from jax import Array

from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import select

_KEPT_INFO = ("success", "death", "progress", "watching", "cell")
ACHIEVEMENT = "Achievements/"  # how Craftax names each of its own in `info`, as a percentage at an episode's end


class Step(NamedTuple):
    """One step of one environment."""

    obs: Array  # like `state`, of the next episode if this one ended
    state: Any
    reward: Array
    next_obs: Array  # the true successor
    terminated: Array
    truncated: Array
    info: dict[str, Array]
    state_ids: tuple[Array | None, Array | None]  # before and after
    real: Array | None = None  # is the policy playing the task itself, from its true start? None means always
    notes: Any = None  # anything else that a subclass wants kept

    @property
    def done(self) -> Array:
        return self.terminated | self.truncated


@dataclass(frozen=True, eq=False)
class Stepper:
    """It plays the task as it is."""

    env: AdaptedEnv
    params: Any
    task: Task

    def reset(self, key: Array, place: Array) -> tuple[Array, Any]:
        """`place` in [0, 1) is where this environment stands among the others."""
        return self.env.reset(key, self.params)

    def step(self, key: Array, state: Any, action: Array) -> Step:
        return self._told(state, *self.env.step(key, state, action, self.params))

    def most_episodes(self, steps: int) -> int:
        """How many starts to draw ahead for so many steps, if the env's are best drawn so. Otherwise 0."""
        shortest = self.env.shortest_episode
        is_plain = type(self).step is Stepper.step and type(self).reset is Stepper.reset
        return math.ceil(steps / min(shortest, self.task.horizon)) if shortest and is_plain else 0

    def step_towards(self, start: tuple[Array, Any], key: Array, state: Any, action: Array) -> Step:
        """`step`, with this as the next episode's start."""
        step = self._told(state, *self.env.step_without_reset(key, state, action, self.params))
        obs, after = select(step.done, start, (step.obs, step.state))
        return step._replace(obs=obs, state=after)

    def _told(
        self, state: Any, obs: Array, after: Any, reward: Array, terminated: Array, truncated: Array, info: Any
    ) -> Step:
        kept = {name: x for name, x in info.items() if name in _KEPT_INFO or str(name).startswith(ACHIEVEMENT)}
        ids = (self.env.state_id(state, self.params), info["state_id"]) if self.task.has_state_id else (None, None)
        return Step(obs, after, reward, info["final_observation"], terminated, truncated, kept, ids)

    def for_bonus(self, steps: Transition, notes: Any) -> Transition:
        """A rollout as the bonus is to see it."""
        return steps

    def restart(self, seed: Array, ended: Array, obs: Array, state: Any) -> tuple[Array, Any]:
        """If `ended`, the true start that 32 random bits choose."""
        return self.env.restart(ended, seed, obs, state, self.params)
