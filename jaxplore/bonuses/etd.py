"""ETD (Jiang et al., "Episodic Novelty Through Temporal Distance")."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts import pairs
from jaxplore.bonuses.parts.episodic import blank_memory, closest, overflow, remember
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.draws import flat_draw
from jaxplore_envs.core.checks import InputError, check_range


def quasimetric(origins: Array, ends: Array) -> Array:
    """d(x, y) = max_j relu(p_x - p_y)_j + sqrt(|q_x - q_y|^2 + 1e-8), for halves (p, q) of the first axis."""
    (p_x, q_x), (p_y, q_y) = jnp.split(origins, 2), jnp.split(ends, 2)
    return nn.relu((p_x - p_y).max(axis=0)) + jnp.sqrt(jnp.sum((q_x - q_y) ** 2, axis=0) + 1e-8)


def geometric_gap(uniform: Array, left: Array, discount: ArrayLike) -> Array:
    """j = ceil(log(1 - (1 - g^n) U) / log g): geometric, cut off at the n steps that are left."""
    gap = jnp.ceil(jnp.log1p(-(1 - discount**left) * uniform) / jnp.log(discount))
    return jnp.clip(gap.astype(jnp.int32), 1, left)


def contrastive_loss(logits: Array) -> Array:
    """The mean of the cross-entropies by row and by column, with the diagonal as the label."""
    return (nn.logsumexp(logits, axis=0).mean() + nn.logsumexp(logits, axis=1).mean()) / 2 - logits.diagonal().mean()


class TemporalDistance(Model):
    @nn.compact
    def __call__(self, transition: Transition) -> tuple[Array, Array, Array]:
        """z(o), z(o') and the potential c(o')."""
        both = self.task.inputs(jnp.stack([transition.obs, transition.next_obs]))
        before, after = self.task.encoder(self.hidden, self.features + 1, name="encoder")(both)
        return before[..., 1:], after[..., 1:], after[..., 0]


class ETD(ModelBonus):
    """min_i d(o_i, o') over the episode, where d learns how many steps lead from one observation to another."""

    weight: float = 0.03
    normaliser: str = "z-score"
    episodic_return: bool = True
    pair_discount: float = 0.99
    contrasted: int = 128  # pairs in each training step; the cost grows with the square

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("contrasted")
        check_range("pair_discount", self.pair_discount, 0.001, 0.9999)
        if self.features % 2:
            raise InputError(f"ETD splits its features in halves, so they must be even, not {self.features}")

    def network(self, task: Task) -> TemporalDistance:
        return TemporalDistance(task, self.hidden, self.features)

    def init_memory(self, task: Task) -> Array:
        return blank_memory(task, self.features)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        before, after, _ = self.network(task).apply(state.params, rollout)

        def distances(seen: Array) -> Array:
            return quasimetric(seen.transpose(2, 0, 1)[:, :, None], after.T[..., None])

        bonus = closest(state.memory, before, rollout.age, distances)
        return Score(bonus + overflow(task, rollout.age), memory=remember(state.memory, before, rollout.age))

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        left, keys = pairs.steps_left(batch.done), jax.random.split(state.key)
        gap = geometric_gap(flat_draw(jax.random.uniform, keys[0], left.shape), left, self.pair_discount)
        batch = batch.replace(next_obs=pairs.observations_after(batch.next_obs, gap))
        chosen = jnp.unravel_index(jax.random.randint(keys[1], (self.contrasted,), 0, left.size), left.shape)
        origins, ends, potential = self.network(task).apply(state.params, jax.tree.map(lambda x: x[chosen], batch))
        return contrastive_loss(potential[None] - quasimetric(origins.T[:, :, None], ends.T[:, None]))
