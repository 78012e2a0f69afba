"""How many steps a goal is away after each action, as a distribution over 1, 2, ... and "so many or more"."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.task import Task
from jaxplore.nn.layers import MLP, Dense, Network


def shifted(shares: Array) -> Array:
    """One step further. What overflows stays in the last bin."""
    return jnp.concatenate([0 * shares[..., :1], shares[..., :-2], shares[..., -2:].sum(-1, keepdims=True)], axis=-1)


def expected(logits: Array) -> Array:
    distances = jnp.broadcast_to(jnp.arange(1, logits.shape[-1] + 1), logits.shape)
    return jnp.sum(jax.nn.softmax(logits) * distances, axis=-1)


class Distances(Network):
    """Observation and goal are embedded apart, so that many pairs cost little more than their last layers."""

    task: Task
    trunk: tuple[int, ...]
    bins: int

    @nn.compact
    def __call__(self, obs: Array, goal: Array) -> Array:
        """Logits [..., action, bin]. The leading axes broadcast."""
        task, width = self.task, self.trunk[-1]
        encoder = task.encoder(self.trunk, name="Encoder_0")
        here = Dense(width, task.precision, name="Dense_0")(encoder(task.inputs(obs)))
        there = Dense(width, task.precision, name="Dense_1")(encoder(task.inputs(goal)))
        logits = MLP((), task.actions.size * self.bins, task.precision, output_gain=0.1, name="MLP_0")(
            jnp.multiply(*jnp.broadcast_arrays(here, there))
        )
        return logits.reshape(*logits.shape[:-1], -1, self.bins)
