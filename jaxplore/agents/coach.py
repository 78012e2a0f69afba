"""Between an environment and a policy: where episodes begin, what the policy is shown, and what it learns from.

`Coach` itself leaves the task as it is. Go-Explore, the curricula and self-play are subclasses, which is how they all
train the one PPO.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.training.metrics import Metrics
from jaxplore.training.policy import Policy
from jaxplore.training.stepper import Step, Stepper
from jaxplore_envs.core import bits
from jaxplore_envs.core.checks import InputError, check_range
from jaxplore_envs.core.trees import replaced

_OWN_STREAM = 2**16  # the environments salt a key's bits with small numbers


class Review(NamedTuple):
    coach_state: Any
    transitions: Transition  # the rollout as the policy is to learn from it
    mask: Array | None  # bool[time, env], or [time, env, player]: which steps are learnt from. None means all
    metrics: Metrics


def check_real_share(share: float, num_envs: int) -> None:
    """That share of the envs, rounded up, plays the task itself."""
    check_range("real_share", share, 0, 1)
    if not isinstance(share, jax.core.Tracer) and np.any(np.ceil(share * num_envs) >= num_envs):
        raise InputError(f"a real_share of {share} leaves none of {num_envs} envs to explore: lower it, or add envs")


def own_bits(key: Array, count: int) -> list[Array]:
    """Random words for a coach, unrelated to those that the environment takes from the same key."""
    noise = bits.from_key(key)
    return [bits.mix(noise, _OWN_STREAM + salt) for salt in range(count)]


@dataclass(frozen=True, eq=False)
class Coach(Stepper):
    """Decides where PPO's episodes begin, what the policy sees, and what it learns from.

    `reset` and `step` are of one environment. Its `state` is shared by all, and changes only between rollouts.
    """

    settings: Any = None
    state: Any = None

    def init(self, key: Array) -> Any:
        """Its first state."""
        return None

    def with_state(self, state: Any) -> Self:
        return dataclasses.replace(self, state=state)

    @property
    def policy_task(self) -> Task:
        """What the policy sees and can do."""
        return self.task

    def review(self, key: Array, steps: Transition, notes: Any) -> Review:
        """Learn from a rollout, whose leading axes are [time, env]. `notes` are those of its `step`."""
        return Review(self.state, steps, None, {})

    def rehearse(self, key: Array, policy: Policy) -> Any:
        """Its state after any learning that must ask the policy, as that is after the update."""
        return self.state

    def acting_state(self) -> Any:
        """The part of its state that the trained policy needs."""
        return None

    def wrap_policy(self, policy: Policy, acting_state: Any) -> Policy:
        """The policy, made to play the task itself."""
        return policy


class BesideControl(Coach):
    """Plays the control in step with the task, and shows the bonus that. A distractor moves nothing, so they agree."""

    @property
    def _control(self) -> Any:
        return replaced(self.params, strength=0 * self.params.strength)

    def reset(self, key: Array, place: Array) -> tuple[Array, Any]:
        obs, state = super().reset(key, place)
        return obs, (state, self.env.reset(jax.random.clone(key), self._control))

    def step(self, key: Array, state: Any, action: Array) -> Step:
        state, (calm_obs, calm_state) = state
        step = super().step(key, state, action)
        calm = self.env.step(jax.random.clone(key), calm_state, action, self._control)
        return step._replace(state=(step.state, calm[:2]), notes=(calm_obs, calm.info["final_observation"]))

    def for_bonus(self, steps: Transition, notes: Any) -> Transition:
        return steps.replace(obs=notes[0], next_obs=notes[1])
