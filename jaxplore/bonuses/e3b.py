"""Elliptical episodic bonuses (Henaff et al., "Exploration via Elliptical Episodic Bonuses")."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts.dynamics import InverseFeatures
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.loops import unrolled_scan
from jaxplore_envs.core.trees import select


def apply(inverse_covariance: Array, embedding: Array) -> Array:
    """u = M h."""
    return jnp.sum(inverse_covariance * embedding[None], axis=-1)


def ellipse(direction: Array, embedding: Array) -> Array:
    """h^T M h, from u."""
    return jnp.maximum(jnp.sum(embedding * direction), 0)


def include(inverse_covariance: Array, direction: Array, embedding: Array) -> Array:
    """M - u u^T / (1 + h.u): Sherman and Morrison's inverse after adding h h^T."""
    return inverse_covariance - jnp.outer(direction / (1 + ellipse(direction, embedding)), direction)


class E3B(InverseFeatures):
    """phi(o')^T (ridge I + sum_i phi(o_i) phi(o_i)^T)^-1 phi(o'), over the episode so far."""

    weight: float = 0.1
    episodic_return: bool = True
    learning_rate: float = 1e-3
    ridge: float = 0.1

    def init_memory(self, task: Task) -> Array:
        return jnp.eye(self.features, dtype=jnp.float32) / self.ridge

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        def step(carry: tuple[Array, Array], now: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array], Array]:
            """Within an episode, the u that scored one step's successor serves to include it in the next."""
            before, after, first = now
            memory, direction = select(first, (self.init_memory(task), before / self.ridge), carry)
            memory = include(memory, direction, before)
            direction = apply(memory, after)
            return (memory, direction), ellipse(direction, after)

        before, after, _ = self.network(task).apply(state.params, rollout)
        # At unit length, `ridge` means what it does for one-hot features.
        before, after = before * self.features**-0.5, after * self.features**-0.5
        carry = state.memory, jax.vmap(apply)(state.memory, before[0])
        (memory, _), bonus = unrolled_scan(jax.vmap(step), carry, (before, after, rollout.age == 0))
        return Score(bonus, memory=memory)
