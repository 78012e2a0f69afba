"""Oh et al., "Self-Imitation Learning": learn again from past episodes that went better than expected."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.ppo.network import ActorCritic
from jaxplore.agents.ppo.settings import PPOSettings
from jaxplore.agents.ppo.value_scale import ValueScale, as_values
from jaxplore.core.replay import Replay
from jaxplore.core.transition import Transition
from jaxplore.nn.learner import Learner
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.returns import gae
from jaxplore_envs.core.trees import select, take

_FEWEST_SAMPLES = 1 / 8  # of a batch: the loss is divided by no fewer


class ImitationSettings(PPOSettings):
    """`docs/replay.md` explains each."""

    imitation_learning_rate: float = 1e-3
    imitation_value_weight: float = 0.01
    imitation_entropy_weight: float = 0.01
    priority_exponent: float = 0.6
    correction_exponent: float = 0.1

    imitation_updates: int = 4
    imitation_batch: int = 128
    capacity: int = 2**13

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("imitation_updates", "imitation_batch", "capacity")
        self.check_not_negative("imitation_learning_rate", "imitation_value_weight", "imitation_entropy_weight")
        self.check_shares("priority_exponent", "correction_exponent")


class Sample(NamedTuple):
    carry: Any  # a recurrent policy's memory before the step, as it was then
    obs: Array
    first: Array
    choice: Array


class Recent(NamedTuple):
    """A step whose episode may still be under way."""

    sample: Sample
    reward: Array
    prized: Array  # was the task's own reward positive?
    done: Array
    eligible: Array


class Memory(NamedTuple):
    sample: Sample
    outcome: Array  # the discounted return
    priority: Array


class ImitationState(struct.PyTreeNode):
    optimiser: Any
    recent: Recent  # [horizon, env]
    replay: Replay


def imitation_terms(outcome: Array, value: Array, log_probability: Array) -> tuple[Array, Array, Array]:
    """With A = max(R - V, 0): the policy's loss -sg(min(A, 1)) log pi, the value's 0.5 A^2, and sg(A)."""
    chex.assert_equal_shape([outcome, value, log_probability])
    surplus = jax.nn.relu(outcome - value)
    fixed = jax.lax.stop_gradient(surplus)
    return -jnp.minimum(fixed, 1) * log_probability, 0.5 * surplus**2, fixed


def _sum_to_the_end(reward: Array, done: Array, discount: Any) -> Array:
    nothing = jnp.zeros(reward.shape, jnp.float32)
    return gae(reward.astype(jnp.float32), nothing, nothing, done, done, discount, 1.0)


@dataclass(frozen=True, eq=False)
class Imitator:
    settings: ImitationSettings
    network: ActorCritic

    def init(self, params: Any, carry: Any) -> ImitationState:
        settings, task = self.settings, self.network.task
        blank, no = task.blank_transition(), jnp.bool_(False)
        assert blank.decision
        sample = Sample(take(carry, 0), blank.obs, no, blank.decision.choice)
        recent = jax.tree.map(
            lambda leaf: jnp.zeros((task.horizon, settings.num_envs, *leaf.shape), leaf.dtype),
            Recent(sample, blank.reward, no, no, no),
        )
        replay = Replay.empty(Memory(sample, blank.reward, blank.reward), settings.capacity)
        return ImitationState(Learner.of(params).optimiser, recent, replay)

    def remember(
        self, state: ImitationState, carries: Any, steps: Transition, reward: Array, mask: Array | None
    ) -> ImitationState:
        """Store each episode that ended in this rollout, up to its last positive reward."""
        assert steps.decision
        samples = Sample(carries, steps.obs, steps.age == 0, steps.decision.choice)
        eligible = jnp.ones_like(steps.done) if mask is None else mask
        new = Recent(samples, reward, steps.reward > 0, steps.done, eligible)
        window = jax.tree.map(lambda *parts: jnp.concatenate(parts), state.recent, new)

        ended = _sum_to_the_end(window.done, window.done, 1.0) > 0
        prize_ahead = _sum_to_the_end(window.prized, window.done, 1.0) > 0
        keep = window.eligible & ended & prize_ahead
        outcome = _sum_to_the_end(window.reward, window.done, self.settings.discount)
        priority = jnp.maximum(state.replay.items.priority.max(), 1e-6)
        replay = state.replay.add(Memory(window.sample, outcome, jnp.full_like(outcome, priority)), keep)
        window = window._replace(eligible=window.eligible & ~ended)
        return state.replace(recent=jax.tree.map(lambda leaf: leaf[len(reward) :], window), replay=replay)

    def imitate(
        self, key: Array, state: ImitationState, params: Any, scale: ValueScale | None = None
    ) -> tuple[ImitationState, Any, Metrics]:
        """Memories are drawn in proportion to A^0.6, as last seen, and weighted to correct for that in part."""
        settings, replay = self.settings, state.replay
        priorities, shape = replay.items.priority, (settings.imitation_updates, settings.imitation_batch)
        slots = jax.random.choice(key, replay.capacity, shape, p=priorities)
        weights = jnp.where(priorities[slots] > 0, priorities[slots] ** -settings.correction_exponent, 0)
        weights /= jnp.maximum(weights.max(), 1e-12)

        def descend(learner: Learner, batch: tuple[Memory, Array]) -> tuple[Learner, Array]:
            return learner.descend(
                lambda params: self.loss(params, *batch, scale),
                settings.imitation_learning_rate,
                settings.max_grad_norm,
            )

        batches = take(replay.items, slots), weights
        learner, surplus = jax.lax.scan(descend, Learner(params, state.optimiser), batches)
        learner = select(replay.size > 0, learner, Learner(params, state.optimiser))
        renewed = jnp.where(weights > 0, (surplus + 1e-6) ** settings.priority_exponent, 0)
        priorities = priorities.at[slots].set(0).at[slots].max(renewed)
        state = state.replace(
            optimiser=learner.optimiser, replay=replay.replace(items=replay.items._replace(priority=priorities))
        )
        return state, learner.params, {"imitated": Average.of((surplus > 0) & (weights > 0))}

    def loss(
        self, params: Any, memories: Memory, weights: Array, scale: ValueScale | None = None
    ) -> tuple[Array, Array]:
        settings, actions, sample = self.settings, self.network.task.actions, memories.sample
        _, logits, values = self.network.step(params, sample.carry, sample.obs, sample.first)
        chosen = actions.log_probability(logits, sample.choice)
        policy_loss, value_loss, surplus = imitation_terms(memories.outcome, as_values(scale, values)[:, 0], chosen)
        used = (surplus > 0) & (weights > 0)
        losses = policy_loss + settings.imitation_value_weight * value_loss
        losses -= settings.imitation_entropy_weight * used * actions.entropy(logits)
        return jnp.sum(weights * losses) / jnp.maximum(used.sum(), _FEWEST_SAMPLES * len(used)), surplus
