"""Florensa et al., "Automatic Goal Generation for Reinforcement Learning Agents"."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.agents.coach import Coach, Review, check_real_share, own_bits
from jaxplore.agents.curricula.gan import GAN, Networks
from jaxplore.agents.curricula.reverse import is_good
from jaxplore.agents.goal_conditioning import vector_conditioned_task, with_vector
from jaxplore.agents.ppo.method import PPO
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.training.metrics import Average
from jaxplore.training.policy import Policy
from jaxplore.training.stepper import Step
from jaxplore_envs.core import bits
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import select

_POOL = 96  # goals that are drawn for each rollout
_FEWEST_TRIES = 1.5  # to label a goal by
_NOWHERE = -100.0


class GoalGAN(PPO):
    """A generator learns to propose the places that the policy reaches sometimes, but not always."""

    needs = ("cell", "success")
    takes_bonus = False

    preset: str | None = "light"
    trunk: tuple[int, ...] = (64, 64)
    discount: float = 0.97

    lowest_rate: float = 0.1
    highest_rate: float = 0.9
    old_share: float = 1 / 3
    real_share: float = 1 / 8
    goal_noise: float = 1.0
    tolerance: float = 1.0
    forgetting: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_shares("lowest_rate", "highest_rate", "old_share", "forgetting")
        self.check_not_negative("goal_noise", "tolerance")
        check_real_share(self.real_share, self.num_envs)

    def coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        return GoalSetter(env, params, task, self)


class Goals(NamedTuple):
    gan: Networks
    pool: Array  # [goal, 2]
    tries: Array  # [cell], lately
    wins: Array
    ever_won: Array
    prize: Array  # where the task last succeeded


class Errand(NamedTuple):
    state: Any
    goal: Array
    real: Array


class Notes(NamedTuple):
    goal: Array
    place: Array
    reached: Array
    success: Array
    real: Array


@dataclass(frozen=True, eq=False)
class GoalSetter(Coach):
    """Places are (row, column). The envs that play the task are sent to where it last succeeded."""

    settings: GoalGAN

    @cached_property
    def shape(self) -> tuple[int, int]:
        return jax.eval_shape(lambda: self.env.open_cells(self.params)).shape

    @property
    def places(self) -> np.ndarray:
        return np.indices(self.shape, np.float32).reshape(2, -1).T

    @property
    def gan(self) -> GAN:
        return GAN(self.places, self.task.precision)

    @property
    def policy_task(self) -> Task:
        return vector_conditioned_task(self.task, sum(self.shape))

    def shown(self, obs: Array, goal: Array) -> Array:
        """A goal is a soft mark on its row, and one on its column."""
        offsets = [jnp.arange(size, dtype=jnp.float32) - goal[axis] for axis, size in enumerate(self.shape)]
        return with_vector(self.task, obs, jnp.exp(-(jnp.concatenate(offsets) ** 2) / 2) / 2)

    def init(self, key: Array) -> Goals:
        gan_key, pool_key = jax.random.split(key)
        gan, nothing = self.gan.init(gan_key), jnp.zeros(len(self.places), jnp.float32)
        pool = self._pool(pool_key, gan, nothing > 0)
        return Goals(gan, pool, nothing, nothing, nothing > 0, jnp.full(2, _NOWHERE, jnp.float32))

    def _begin(self, noise: Array, real: Array, state: Any) -> Errand:
        return Errand(state, select(real, self.state.prize, self.state.pool[bits.below(noise, _POOL)]), real)

    def reset(self, key: Array, place: Array) -> tuple[Array, Errand]:
        obs, state = super().reset(key, place)
        errand = self._begin(own_bits(key, 1)[0], place < self.settings.real_share, state)
        return self.shown(obs, errand.goal), errand

    def step(self, key: Array, errand: Errand, action: Array) -> Step:
        step, (noise, seed) = super().step(key, errand.state, action), own_bits(key, 2)
        place = jnp.asarray(self.places)[step.info["cell"]]
        reached = ~errand.real & (jnp.linalg.norm(place - errand.goal) <= self.settings.tolerance)
        obs, state = self.restart(seed, reached & ~step.done, step.obs, step.state)
        after = select(reached | step.done, self._begin(noise, errand.real, state), errand._replace(state=state))
        return step._replace(
            obs=self.shown(obs, after.goal),
            state=after,
            next_obs=self.shown(step.next_obs, errand.goal),
            terminated=step.terminated | reached,
            real=errand.real,
            notes=Notes(errand.goal, place, reached, step.info["success"].astype(bool), errand.real),
        )

    def _tally(self, places: Array, where: Array) -> Array:
        rows, columns = jnp.moveaxis(places.astype(jnp.int32), -1, 0)
        return jnp.zeros(self.shape, jnp.float32).at[rows, columns].add(where, mode="clip").ravel()

    def _pool(self, key: Array, gan: Networks, ever_won: Array) -> Array:
        """Goals are whole cells. Between two, one would be reached sometimes however well the policy played."""
        keys, settings = jax.random.split(key, 4), self.settings
        noise = settings.goal_noise * jax.random.normal(keys[0], (_POOL, 2), jnp.float32)
        new = jnp.clip(self.gan.generate(gan, keys[1], _POOL) + noise, 0, self.places[-1:]).round()
        old = jax.random.choice(keys[2], self.places, (_POOL,), p=jnp.float32(ever_won))
        return jnp.where(ever_won.any() & jax.random.bernoulli(keys[3], settings.old_share, (_POOL, 1)), old, new)

    def review(self, key: Array, steps: Transition, notes: Notes) -> Review:
        """While no goal is of middle difficulty, the generator learns where the policy goes."""
        settings, goals, tried = self.settings, self.state, steps.done & ~notes.real
        tries = (1 - settings.forgetting) * goals.tries + self._tally(notes.goal, tried)
        wins = (1 - settings.forgetting) * goals.wins + self._tally(notes.goal, notes.reached)
        labelled = tries >= _FEWEST_TRIES
        good = labelled & is_good(wins / jnp.maximum(tries, 1), settings.lowest_rate, settings.highest_rate)
        wanted = jnp.where(good.any(), good, self._tally(notes.place, ~notes.real) > 0)
        gan_key, pool_key = jax.random.split(key)
        gan, ever_won = self.gan.fit(goals.gan, gan_key, wanted, labelled & ~wanted), goals.ever_won | (wins > 0)
        prize = select(notes.success.any(), notes.place.reshape(-1, 2)[notes.success.argmax()], goals.prize)
        goals = Goals(gan, self._pool(pool_key, gan, ever_won), tries, wins, ever_won, prize)
        metrics = {
            "goals_reached": Average.of(notes.reached, tried),
            "goal_steps": Average.of(steps.age + 1, notes.reached),
        }
        return Review(goals, steps.replace(reward=jnp.where(notes.real, steps.reward, notes.reached)), None, metrics)

    def acting_state(self) -> Array:
        return self.state.prize

    def wrap_policy(self, policy: Policy, acting_state: Array) -> Policy:
        return policy.shown(lambda obs: self.shown(obs, acting_state))
