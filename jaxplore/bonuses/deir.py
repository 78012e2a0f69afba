"""DEIR.

Wan et al., "DEIR: Efficient and Robust Exploration through Discriminative-Model-Based Episodic Intrinsic Rewards".
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts.dynamics import with_action
from jaxplore.bonuses.parts.episodic import blank_memory, closest, overflow, remember, squared_distances
from jaxplore.bonuses.parts.hashing import fingerprint
from jaxplore.bonuses.parts.moments import Moments
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.core.replay import Replay
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.draws import flat_draw
from jaxplore.nn.gru import GRU


def scaled_novelty(squared_view_distance: Array, squared_history_distance: Array) -> Array:
    """|e_i - e_t+1|^2 / (|h_i-1 - h_t| + 1e-6)."""
    return squared_view_distance / (jnp.sqrt(squared_history_distance) + 1e-6)


class Discriminator(Model):
    def setup(self) -> None:
        self.embed, self.judge = self.embedding(), self.head(1)
        self.history = GRU(self.features, self.task.precision)

    def follow(self, carry: Array, rollout: Transition) -> tuple[Array, Array, Array]:
        """e_t, e_t+1 and h_t."""
        before, after = self.embed.ends(rollout)
        return before, after, self.history(carry, before, rollout.age == 0)

    def _step(self, carry: Array, embedding: Array) -> Array:
        rows = embedding.reshape(1, -1, self.features)
        return self.history(carry.reshape(rows.shape[1:]), rows, jnp.zeros(rows.shape[:2], bool)).reshape(carry.shape)

    def __call__(self, earlier: Array, transition: Transition, fake: Array) -> list[Array]:
        """Logits that the true next observation, and the fake one, follow. Gradients go back to `earlier`, h_t-1."""
        before, *candidates = self.embed(transition.obs, transition.next_obs, fake)
        now = self._step(earlier, before)
        inputs = [with_action(self.task, transition.action, now, self._step(now, view)) for view in candidates]
        return list(self.judge(jnp.stack(inputs))[..., 0])


class Fakes(NamedTuple):
    """A ring of novel observations."""

    ring: Replay
    bonuses: Moments

    def admit(self, observations: Array, bonus: Array) -> "Fakes":
        bonuses = self.bonuses.add(bonus)
        return Fakes(self.ring.add(observations, (bonus >= bonuses.mean) | (self.ring.size == 0)), bonuses)


class DEIRMemory(NamedTuple):
    views: Array  # e_i
    histories: Array  # h_i-1
    carry: Array


class DEIR(ModelBonus):
    """min_i |e_i - e_t+1|^2 / (|h_i-1 - h_t| + 1e-6) over the episode, in a model that tells true steps from fakes."""

    weight: float = 0.0033
    normaliser: str = "z-score"
    episodic_return: bool = True
    fakes: int = 4096

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("fakes")

    def network(self, task: Task) -> Discriminator:
        return Discriminator(task, self.hidden, self.features)

    def init_params(self, key: Array, task: Task) -> Any:
        blank = task.blank_transition()
        return self.network(task).init(key, self.init_memory(task).carry, blank, blank.obs)

    def init_stats(self, key: Array, task: Task) -> Fakes:
        return Fakes(Replay.empty(task.blank_transition().obs, self.fakes), Moments.empty())

    def init_memory(self, task: Task) -> DEIRMemory:
        window = blank_memory(task, self.features)
        return DEIRMemory(window, window, window[0])

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        memory = state.memory
        before, after, history = self.network(task).apply(state.params, memory.carry, rollout, method="follow")
        earlier = jnp.where(rollout.age[..., None] == 0, 0, jnp.concatenate([memory.carry[None], history[:-1]]))

        def novelty(seen: tuple[Array, Array]) -> Array:
            return scaled_novelty(squared_distances(after, seen[0]), squared_distances(history, seen[1]))

        episode = (memory.views, memory.histories), (before, earlier), rollout.age
        bonus = closest(*episode, novelty) + overflow(task, rollout.age)
        views, histories = remember(*episode)
        memory = DEIRMemory(views, histories, history[-1])
        return Score(bonus, state.stats.admit(rollout.next_obs, bonus), memory, earlier)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Array) -> Array:
        """Binary cross-entropy. The fake is the first of two draws that differs from o', and counts if one does."""
        noise = flat_draw(jax.random.bits, state.key, (2, *batch.done.shape), dtype=jnp.uint32)
        differs = fingerprint(task, state.stats.ring.draw(noise)) != fingerprint(task, batch.next_obs)[None]
        fake = state.stats.ring.draw(jnp.where(differs[0], *noise))
        true_logits, fake_logits = self.network(task).apply(state.params, targets, batch, fake)
        return jnp.mean(nn.softplus(-true_logits) + differs.any(axis=0) * nn.softplus(fake_logits)) / 2
