"""Action values, from plain or noisy layers, feed-forward or recurrent."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxplore.core.task import Task
from jaxplore.nn import vectors
from jaxplore.nn.gru import GRU
from jaxplore.nn.layers import RELU_GAIN, Network
from jaxplore.nn.one_hot import as_array
from jaxplore.nn.value_layers import NoisyDense, duelling
from jaxplore_envs.core import bits


class QNetwork(Network):
    task: Task
    trunk: tuple[int, ...]
    memory: int = 0  # the GRU's width, or 0 for none
    output_gain: float = 0.1
    sigma: Any = None

    @nn.compact
    def __call__(self, carry: Array | None, obs: Array, noise: Array | None = None) -> tuple[Array | None, Array]:
        """The next carry and the values, for one step of observations [batch, ...]."""
        task = self.task

        def layer(number: int, x: Array, width: int, gain: float, activation: Any = None) -> Array:
            own_noise = None if noise is None else bits.mix(noise, number)
            return NoisyDense(width, task.precision, gain, self.sigma, activation, name=f"Layer_{number}")(x, own_noise)

        x = task.encoder((), name="Encoder_0")(task.inputs(obs))
        for number, width in enumerate(self.trunk):
            x = layer(number, x, width, RELU_GAIN, nn.relu)
        if carry is not None:
            x = as_array(x)
            carry = GRU(self.memory, task.precision, name="GRU_0")(carry, x[None], jnp.zeros((1, len(x)), bool))[0]
            x = vectors.concatenate(x, carry)
        # With a part that all actions share, one that is seldom taken keeps up as a bonus raises the others' values.
        return carry, duelling(layer(len(self.trunk), x, 1 + task.actions.size, self.output_gain))
