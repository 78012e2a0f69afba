"""The bonus of Never Give Up (Badia et al., "Never Give Up: Learning Directed Exploration Strategies")."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.bonuses.bonus import BonusState, IntrinsicReward, Product, Score
from jaxplore.bonuses.parts.dynamics import InverseFeatures
from jaxplore.bonuses.parts.episodic import blank_memory, neighbours, overflow, remember
from jaxplore.bonuses.rnd import RND
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition


def episodic_novelty(distances: Array, mean: Array, cluster: ArrayLike = 0.008, epsilon: ArrayLike = 1e-4) -> Array:
    """1 / (sqrt(sum_i K_i) + 0.001), with K_i = eps / (max(d_i / mean - cluster, 0) + eps).

    `distances` are squared, to the nearest neighbours along the last axis, and infinite where there is none.
    """
    kernel = epsilon / (jnp.maximum(distances / jnp.maximum(mean, 1e-8) - cluster, 0) + epsilon)
    similarity = jnp.sqrt(kernel.sum(axis=-1)) + 0.001
    return jnp.where(similarity > 8, 0, 1 / similarity)


def _running_mean(total: Array, distances: Array) -> tuple[Array, Array]:
    """The mean distance as it stands after each step, so that the length of a rollout does not matter."""
    found = jnp.isfinite(distances)
    added = jnp.stack([jnp.where(found, distances, 0), found], axis=-1).sum(axis=(1, 2))
    totals = total[None] + added.cumsum(axis=0)
    return totals[-1], (totals[:, 0] / totals[:, 1])[:, None, None]


class EpisodicNovelty(InverseFeatures):
    """Novelty within the episode, by nearest neighbours in an inverse model's embedding."""

    weight: float = 0.1
    episodic_return: bool = True
    cluster_distance: float = 0.008
    kernel_epsilon: float = 1e-4
    neighbours: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("neighbours")

    def init_stats(self, key: Array, task: Task) -> Array:
        """The sum of the distances so far, and their count."""
        return jnp.zeros(2, jnp.float32)

    def init_memory(self, task: Task) -> Array:
        return blank_memory(task, self.features)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        before, after, _ = self.network(task).apply(state.params, rollout)
        closest = neighbours(state.memory, before, rollout.age, after, self.neighbours)
        total, mean = _running_mean(state.stats, closest)
        novelty = episodic_novelty(closest, mean, self.cluster_distance, self.kernel_epsilon)
        return Score(novelty + overflow(task, rollout.age), total, remember(state.memory, before, rollout.age))


class LifelongMultiplier(RND):
    """clip(1 + (err - mean(err)) / std(err), 1, max_multiplier), of RND's error."""

    learning_rate: float = 3e-3
    max_multiplier: float = 5.0

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        rnd = super().score(task, state, rollout)
        errors = rnd.stats.errors
        return rnd._replace(bonus=jnp.clip(1 + (rnd.bonus - errors.mean) / errors.std(), 1, self.max_multiplier))


class NGU(Product):
    """Novelty within the episode, times RND's across episodes."""

    weight: float = 0.9
    episodic_return: bool = True
    first: IntrinsicReward = EpisodicNovelty()
    second: IntrinsicReward = LifelongMultiplier()
