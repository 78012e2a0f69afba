"""Novelty of the changes that the agent could foresee."""

from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts.episodic import blank_memory, matches, overflow, remember
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.bonuses.parts.symbols import as_symbols, in_symbols
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn import vectors
from jaxplore.nn.actions import Discrete
from jaxplore.nn.layers import Dense
from jaxplore.nn.one_hot import as_array
from jaxplore.nn.precision import einsum
from jaxplore_envs.core.checks import check_range
from jaxplore_envs.core.trees import merge_axes

_FIRST_LOGIT = -3.0  # most symbols do not arrive on most steps
_RAREST = 0.02  # without a floor, a symbol that was foreseen by chance would outweigh the rest
_SAMPLES = 32  # of each rollout
_MOST_ALIKE = 0.99  # a change must match itself, however a device rounds


class Foresight(Model):
    @nn.compact
    def __call__(self, transition: Transition) -> tuple[Array, Array, Array]:
        """For each one-hot symbol: the logit that it arrives, whether it could, and whether it did."""
        task, each = in_symbols(self.task), vectors.elementwise
        inputs = [task.inputs(as_symbols(self.task, obs)) for obs in (transition.obs, transition.next_obs)]
        seen, (before, after) = as_array(task.encoder(self.hidden)(inputs[0])), map(as_array, inputs)
        # What a move brings into a cell is what stood beside it, so the action must multiply the view, not add to it.
        gate = Dense(seen.shape[-1], task.precision)(task.actions.encode(transition.action))
        logits = Dense(task.num_features, task.precision, 0.3)(each(lambda x, gate: x * (1 + 2 * gate), seen, gate))
        absent = each(lambda before: 1 - before, before)
        return each(lambda logits: logits + _FIRST_LOGIT, logits), absent, each(jnp.multiply, absent, after)


class Experience(NamedTuple):
    rollouts: Array
    frequency: Array  # with which each symbol has been foreseen to arrive
    tally: Array  # [2, action]: how many symbols were foreseen after it, and how many arrived
    samples: Array  # [rollout, sample, features]: a uniform draw from the changes that were new to their episodes


class ForeseenChange(ModelBonus):
    """trust(a) 1[N_ep(c) = 1] / (1 + N(c))^power, where c is the change in the view that a model foresaw.

    A change is the set of symbols that arrive, so a still screen is no part of it, and a step differs from the step
    back. Noise is no part of it either, since no model foresees it. `docs/bonuses.md` explains each setting.
    """

    weight: float = 0.25
    normaliser: str = "none"
    episodic_return: bool = True
    learning_rate: float = 1e-2
    features: int = 64
    confidence: float = 0.3
    hit_rate: float = 0.65
    distrust: float = 4.0
    credit: float = 10_000.0
    alike: float = 0.75
    rarity: float = 0.5
    power: float = 0.5
    repeat_share: float = 0.0
    remembered_rollouts: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("remembered_rollouts")
        self.check_shares("confidence", "hit_rate", "repeat_share")
        self.check_not_negative("distrust", "rarity", "power")
        check_range("credit", self.credit, 1)
        check_range("alike", self.alike, 0, _MOST_ALIKE)

    def network(self, task: Task) -> Foresight:
        return Foresight(task, self.hidden, self.features)

    def init_stats(self, key: Array, task: Task) -> Experience:
        actions = task.actions.size if isinstance(task.actions, Discrete) else 1
        shapes = in_symbols(task).num_features, (2, actions), (self.remembered_rollouts, _SAMPLES, self.features)
        return Experience(jnp.int32(0), *(jnp.zeros(shape, jnp.float32) for shape in shapes))

    def init_memory(self, task: Task) -> Array:
        return blank_memory(task, self.features)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        (rollouts, frequency, tally, samples), shape = state.stats, rollout.age.shape
        product, transitions = partial(einsum, task.precision), shape[0] * shape[1]
        logits, absent, arrived = merge_axes(self.network(task).apply(state.params, rollout))
        foreseen = self.foreseen(absent * (logits >= jax.scipy.special.logit(self.confidence)), arrived)
        frequency += (foreseen.mean(axis=0) - frequency) / (rollouts + 1)
        taken = merge_axes(task.actions.encode(rollout.action)) if tally.shape[1] > 1 else jnp.ones((transitions, 1))
        tally += product("ks,sa->ka", jnp.stack([vectors.total(foreseen), vectors.total(arrived)]), taken)

        changes = vectors.unit_length(vectors.project(task.precision, self.projection(frequency), foreseen))
        by_time = changes.reshape(*shape, self.features)
        episode = state.memory, by_time, rollout.age
        # A change meets itself too, unless it is empty.
        in_episode = matches(*episode, lambda seen: product("tef,esf->ets", by_time, seen) > self.alike).ravel()
        in_training = vectors.count_above(task.precision, samples.reshape(-1, self.features), changes, self.alike)

        share = jnp.where(in_episode > 1, self.repeat_share, in_episode == 1)
        bonus = product("a,sa->s", self.trust(tally), taken) * share * (1 + in_training) ** -self.power
        samples = _resampled(state.key, samples, rollouts, changes, in_episode == 1)
        experience = Experience(rollouts + 1, frequency, tally, samples)
        return Score(bonus.reshape(shape) + overflow(task, rollout.age), experience, remember(*episode))

    def foreseen(self, expected: Array, arrived: Array) -> Array:
        """The expected symbols that arrived, or none where so few did that it was luck."""
        hits = expected * arrived
        return hits * (vectors.total(hits) >= self.hit_rate * vectors.total(expected))[:, None]

    def trust(self, tally: Array) -> Array:
        """Of each action. A model can learn a few pictures of a chaotic TV by heart, but never most."""
        share = (tally[0] + self.credit) / (tally[1] + self.credit)
        return (share / share.max()) ** self.distrust

    def projection(self, frequency: Array) -> Array:
        """Rare symbols weigh more. Random signs keep cosines, in far fewer features."""
        signs = np.random.RandomState(0).choice(np.array([-1, 1], np.float32), (self.features, len(frequency)))
        return signs * (frequency[None] + _RAREST) ** -self.rarity

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        """Binary cross-entropy, summed over the symbols that could arrive."""
        logits, absent, arrived = self.network(task).apply(state.params, batch)
        errors = vectors.elementwise(lambda x, could, did: could * nn.softplus(x) - did * x, logits, absent, arrived)
        return vectors.total(errors).mean()


def _resampled(key: Array, samples: Array, rollouts: Array, changes: Array, eligible: Array) -> Array:
    """Reservoir sampling, with a reservoir for each of a rollout's samples."""
    choice_key, place_key = jax.random.split(key)
    places, count = samples.shape[:2]
    chosen = jax.random.choice(choice_key, len(eligible), (count,), p=eligible.astype(jnp.float32))
    place = jnp.where(rollouts < places, rollouts, jax.random.randint(place_key, (count,), 0, rollouts + 1, jnp.int32))
    return jnp.where(
        (jnp.arange(places)[:, None] == place[None])[..., None], (changes * eligible[:, None])[chosen][None], samples
    )
