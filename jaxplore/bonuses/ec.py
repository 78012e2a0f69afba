"""Episodic curiosity (Savinov et al., "Episodic Curiosity through Reachability")."""

from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts import episodic, pairs
from jaxplore.bonuses.parts.episodic import blank_memory, squared_distances
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs.core.checks import InputError, check_range

_STORED_BELOW = 0.5
_SHARPNESS = 16.0


def reachability(similarities: Array, stored: Array, percentile: int) -> Array:
    """A percentile of C(m, E(o')) over the stored memories m, along the last axis."""
    if percentile == 100:
        return jnp.where(stored, similarities, 0).max(axis=-1)
    ordered, last = jnp.sort(jnp.where(stored, similarities, 2)), stored.sum(axis=-1, keepdims=True) - 1
    place = last * (percentile / 100)
    low, high = (
        jnp.take_along_axis(ordered, end(place).astype(jnp.int32), -1, mode="clip") for end in (jnp.floor, jnp.ceil)
    )
    return (low + (place % 1) * (high - low))[..., 0]


class Comparator(Model):
    def setup(self) -> None:
        self.embed = self.embedding()
        self.offset = self.param("offset", nn.initializers.constant(2.0), (), jnp.float32)

    def logits(self, squared_distance: Array) -> Array:
        """Of being within reach. A function of distance alone compares a rollout with its memory in one product."""
        return self.offset - _SHARPNESS * squared_distance / self.features

    def __call__(self, transition: Transition) -> tuple[Array, ...]:
        return self.embed.ends(transition)

    def compare(self, obs: Array, *others: Array) -> list[Array]:
        anchor, *embeddings = self.embed(obs, *others)
        return [self.logits(jnp.sum((anchor - other) ** 2, axis=-1)) for other in embeddings]


class ECMemory(NamedTuple):
    embeddings: Array
    stored: Array  # which of them were novel when they were seen
    novel: Array  # is the latest `next_obs`?


class EC(ModelBonus):
    """offset - s, where s says how surely o' lies within `reach` steps of something stored in this episode.

    An observation is stored only if s < 0.5.
    """

    weight: float = 0.033
    normaliser: str = "none"
    episodic_return: bool = True
    offset: float = 0.5
    reach: int = 2  # steps apart, at most, in a positive pair
    far: int = 10  # a negative pair is further apart than this
    percentile: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("reach", "far", "percentile")
        check_range("far", self.far, self.reach)
        check_range("percentile", self.percentile, 1, 100)

    def network(self, task: Task) -> Comparator:
        return Comparator(task, self.hidden, self.features)

    def init_memory(self, task: Task) -> ECMemory:
        return ECMemory(blank_memory(task, self.features), blank_memory(task, dtype=bool), jnp.bool_(True))

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        network, memory, age = self.network(task), state.memory, rollout.age
        before, after = network.apply(state.params, rollout)

        def similarity(entries: Array) -> Array:
            return nn.sigmoid(network.apply(state.params, squared_distances(after, entries), method="logits"))

        past, is_past = self._before_rollout(memory, age, similarity)
        similarities = jnp.concatenate([past, similarity(before.swapaxes(0, 1))], axis=-1)
        visible = episodic.in_rollout(age)

        def visit(carry: tuple[Array, Array], time: Array) -> tuple[tuple[Array, Array], Array]:
            stored, novel = carry
            stored = stored.at[:, time].set(novel | (age[time] == 0))
            counted = jnp.concatenate([is_past[:, time], stored & visible[:, time]], axis=-1)
            reached = reachability(similarities[:, time], counted, self.percentile)
            return (stored, reached < _STORED_BELOW), reached

        start = jnp.zeros(age.T.shape, bool), memory.novel
        (stored, novel), reached = jax.lax.scan(visit, start, jnp.arange(len(age)))
        embeddings, stored = episodic.remember(memory[:2], (before, stored.T), age)
        return Score(self.offset - reached + episodic.overflow(task, age), memory=ECMemory(embeddings, stored, novel))

    def _before_rollout(self, memory: ECMemory, age: Array, similarity: Callable[[Array], Array]) -> tuple[Array, ...]:
        """Similarities [env, time, slot] to what earlier rollouts stored, and which count. A maximum needs only one."""
        if self.percentile < 100:
            is_own = episodic.is_earlier(jnp.arange(memory.stored.shape[1]), age)
            return similarity(memory.embeddings), memory.stored[:, None] & is_own

        def greatest(entries: tuple[Array, Array], visible: Array) -> Array:
            return reachability(similarity(entries[0]), entries[1][:, None] & visible, 100)

        found = episodic.recall_earlier(memory[:2], age, greatest, jnp.maximum, jnp.zeros(age.T.shape, jnp.float32))
        return found[..., None], episodic.steps_before(age)[..., None] > 0

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        """Binary cross-entropy, with near and far pairs weighing the same."""
        if (longest := min(len(batch.done), task.horizon)) <= self.far:
            raise InputError(f"EC needs rollouts and episodes of over far={self.far} steps, not {longest}: lower far")
        left, keys = pairs.steps_left(batch.done), jax.random.split(state.key)
        gaps = pairs.uniform_gap(keys[0], 1, left.clip(max=self.reach)), pairs.uniform_gap(keys[1], self.far + 1, left)
        others = (pairs.observations_after(batch.next_obs, gap) for gap in gaps)
        near, far = self.network(task).apply(state.params, batch.obs, *others, method="compare")
        # Both classes come from the same steps, so that where a step stands in its episode tells nothing.
        usable = left > self.far
        return jnp.sum(usable * (nn.softplus(-near) + nn.softplus(far))) / (2 * usable.sum().clip(1))
