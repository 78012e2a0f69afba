"""Between an environment and a policy: where episodes begin, what the policy is shown, and what it learns from.

`Coach` itself leaves the task as it is. Go-Explore, the curricula and self-play are subclasses, which is how they all
train the one PPO.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.agents.goals import GOALS
from jaxplore.agents.metrics import Metrics
from jaxplore.agents.policy import Policy
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs import Env, bits, fresh
from jaxplore_envs.checks import InputError, check_range
from jaxplore_envs.foreign import Foreign
from jaxplore_envs.sparse_cartpole import SparseCartPole
from jaxplore_envs.trees import select

_KEPT_INFO = ("success", "death", "progress", "watching", "cell")
_OWN_STREAM = 2**16  # the environments salt a key's bits with small numbers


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
    notes: Any = None  # for `Coach.review`

    @property
    def done(self) -> Array:
        return self.terminated | self.truncated


class Review(NamedTuple):
    plan: Any
    lesson: Transition  # the rollout as the policy is to learn from it
    learnt: Array | None  # bool[time, env], or [time, env, player]: which steps are learnt from. None means all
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
class Coach:
    """`reset` and `step` are of one environment. The `plan` is shared by all, and changes only between rollouts."""

    env: Any
    params: Any
    task: Task
    settings: Any = None
    plan: Any = None

    def following(self, plan: Any) -> Self:
        return dataclasses.replace(self, plan=plan)

    @property
    def plain(self) -> "Coach":
        return Coach(self.env, self.params, self.task)

    @property
    def policy_task(self) -> Task:
        """What the policy sees and can do."""
        return self.task

    def first_plan(self, key: Array) -> Any:
        return None

    def reset(self, key: Array, place: Array) -> tuple[Array, Any]:
        """`place` in [0, 1) is where this environment stands among the others."""
        return self.env.reset(key, self.params)

    def step(self, key: Array, state: Any, action: Array) -> Step:
        env = self.env
        if type(env).__module__.startswith("gymnax.environments.") or type(env) is SparseCartPole:
            # They split their key and draw a start on every step. On a CPU, Threefry is a loop, and Philox is not.
            key = jax.random.wrap_key_data(jax.random.key_data(key)[:2], impl="philox4x32")
        obs, after, reward, terminated, truncated, info = env.step(key, state, action, self.params)
        # Some of gymnax's environments give these as numbers, or with an axis of length 1.
        reward, terminated = reward.reshape(()).astype(jnp.float32), terminated.reshape(()).astype(bool)
        kept = {name: info[name] for name in _KEPT_INFO if name in info}
        if type(env) in GOALS:
            kept["success"] = GOALS[type(env)](reward, terminated)
        ids = (env.engine.state_id(state, self.params), info["state_id"]) if isinstance(env, Env) else (None, None)
        return Step(obs, after, reward, info["final_observation"], terminated, truncated, kept, ids)

    def restart(self, seed: Array, ended: Array, obs: Array, state: Any) -> tuple[Array, Any]:
        """If `ended`, the true start that 32 random bits choose."""
        if getattr(type(self.env), "reset", None) is Env.reset:
            # An engine draws a level only where one is wanted.
            state = self.env.engine.restart(ended, seed, state, self.params)
            return self.env.get_obs(state, self.params), state
        if isinstance(self.env, Foreign):
            return fresh.restart(self._reset_by_seed, ended, seed, (obs, state), self.params)
        return select(ended, self._reset_by_seed(seed, self.params), (obs, state))

    def _reset_by_seed(self, seed: Array, params: Any) -> tuple[Array, Any]:
        return self.env.reset(jax.random.key(seed), params)

    def review(self, key: Array, steps: Transition, notes: Any) -> Review:
        """Learn from a rollout, whose leading axes are [time, env]."""
        return Review(self.plan, steps, None, {})

    def briefing(self) -> Any:
        """The part of the plan that the trained policy needs."""
        return None

    def guide(self, policy: Policy, briefing: Any) -> Policy:
        """The policy, made to play the task itself."""
        return policy
