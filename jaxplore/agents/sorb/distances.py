"""How many steps a goal is away after each action, as a distribution over 1, 2, ... and "so many or more"."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.layers import MLP, Dense, Network
from jaxplore.core.task import Task


def shifted(shares: Array) -> Array:
    """One step further. What overflows stays in the last bin."""
    return jnp.concatenate([0 * shares[..., :1], shares[..., :-2], shares[..., -2:].sum(-1, keepdims=True)], axis=-1)


def expected(logits: Array) -> Array:
    return jnp.sum(jax.nn.softmax(logits) * jnp.arange(1, logits.shape[-1] + 1), axis=-1)


class Distances(Network):
    """Observation and goal are embedded apart, so that many pairs cost little more than their last layers."""

    task: Task
    trunk: tuple[int, ...]
    bins: int

    @nn.compact
    def __call__(self, obs: Array, goal: Array) -> Array:
        """Logits [..., action, bin]. The leading axes broadcast."""
        task, width = self.task, self.trunk[-1]
        encoder = task.encoder(self.trunk)
        here, there = (Dense(width, task.dtype)(encoder(task.features(x))) for x in (obs, goal))
        logits = MLP((), task.actions.size * self.bins, task.dtype, output_gain=0.1)(here * there)
        return logits.reshape(*logits.shape[:-1], -1, self.bins)
