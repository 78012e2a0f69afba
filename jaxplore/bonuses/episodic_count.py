"""Counts that start afresh in each episode."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import Bonus, BonusState, Score
from jaxplore.bonuses.count import count_visits
from jaxplore.bonuses.parts.episodic import overflow
from jaxplore.bonuses.parts.hashing import count_key
from jaxplore.bonuses.parts.visits import Table, blank_visits, count_in_episode
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs.core import bits

_STATE_SLOTS = 2**16


class EpisodicCount(Bonus):
    """1[N_ep(o') = 1], or 1 / sqrt(N_ep(o')) without `first_visit`. The key is the whole observation."""

    weight: float = 0.05
    normaliser: str = "none"
    episodic_return: bool = True
    first_visit: bool = True
    simhash_bits: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("simhash_bits")

    def keys(self, task: Task, rollout: Transition) -> tuple[Array, Array]:
        """What is counted, before and after each step."""
        return count_key(task, rollout.obs, self.simhash_bits), count_key(task, rollout.next_obs, self.simhash_bits)

    def init_memory(self, task: Task) -> Array | Table:
        return blank_visits(task)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        earlier, memory = count_in_episode(state.memory, *self.keys(task, rollout), rollout.age)
        bonus = earlier == 0 if self.first_visit else jax.lax.rsqrt(1 + earlier)
        return Score(bonus + overflow(task, rollout.age), memory=memory)


class Oracle(EpisodicCount):
    """1[N_ep(s') = 1] / N(s')^0.6 of the true state. It shows that a task is fair, and is no method to compete with.

    The episodic count alone is content with any walk that fills the horizon, and a branching maze has many.
    """

    privileged = True

    weight: float = 0.3
    normaliser: str = "return-std"
    lifelong_power: float = 0.6

    def init_stats(self, key: Array, task: Task) -> Array:
        return jnp.zeros(_STATE_SLOTS, jnp.float32)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        episodic = super().score(task, state, rollout)
        table, visits = count_visits(state.stats, bits.mix(0, self.keys(task, rollout)[1]))
        return episodic._replace(bonus=episodic.bonus * visits**-self.lifelong_power, stats=table)

    def keys(self, task: Task, rollout: Transition) -> tuple[Array, Array]:
        return jnp.uint32(rollout.state_id), jnp.uint32(rollout.next_state_id)
