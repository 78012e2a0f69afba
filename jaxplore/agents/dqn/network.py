"""Action values, from plain or noisy layers, feed-forward or recurrent."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.columns import joined
from jaxplore.core.gru import GRU
from jaxplore.core.layers import RELU_GAIN, Dense, Network
from jaxplore.core.task import Task
from jaxplore_envs import bits


def factor(normal: Array) -> Array:
    """f(e) = sign(e) sqrt(|e|)."""
    return jnp.sign(normal) * jnp.sqrt(jnp.abs(normal))


def perturbation(x: Array, kernel: Array, bias: Array, normal_in: Array, normal_out: Array) -> Array:
    """(sigma_W * eps_W) x + sigma_b * eps_b, with eps_W = f(e_out) f(e_in)' and eps_b = f(e_out).

    Fortunato et al., "Noisy Networks for Exploration". In this order each row of x can have noise of its own.
    """
    return factor(normal_out) * ((x * factor(normal_in)).astype(kernel.dtype) @ kernel + bias)


class Layer(nn.Module):
    """A dense layer, noisy if it has a `sigma`. `noise` is 32 bits for each row or for all; None gives the mean."""

    features: int
    dtype: Any
    gain: float
    sigma: Any = None

    @nn.compact
    def __call__(self, x: Array, noise: Array | None) -> Array:
        y, inputs = Dense(self.features, self.dtype, self.gain)(x), x.shape[-1]
        if self.sigma is None:
            return y
        init = nn.initializers.constant(self.sigma / inputs**0.5)
        kernel = self.param("kernel_sigma", init, (inputs, self.features), jnp.float32).astype(self.dtype)
        bias = self.param("bias_sigma", init, (self.features,), jnp.float32)
        if noise is None:
            return y
        words = bits.mix(noise[..., None], jnp.arange(inputs + self.features))
        normal = 2**0.5 * jax.lax.erf_inv(2 * bits.uniform(words) - 1)
        return y + perturbation(x, kernel, bias, normal[..., :inputs], normal[..., inputs:])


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
        x = task.encoder(())(task.features(obs))
        for number, width in enumerate(self.trunk):
            x = nn.relu(Layer(width, task.dtype, RELU_GAIN, self.sigma)(x, _salted(noise, number)).T).T
        if carry is not None:
            carry = GRU(self.memory, task.dtype)(carry, x[None], jnp.zeros((1, len(x)), bool))[0]
            x = joined(x, carry.astype(x.dtype))
        head = Layer(1 + task.actions.size, task.dtype, self.output_gain, self.sigma)
        outputs = head(x, _salted(noise, len(self.trunk))).astype(jnp.float32).T
        # With a part that all actions share, one that is seldom taken keeps up as a bonus raises the others' values.
        return carry, (outputs[0] + outputs[1:] - outputs[1:].mean(axis=0)).T


def _salted(noise: Array | None, salt: int) -> Array | None:
    return None if noise is None else bits.mix(noise, salt)
