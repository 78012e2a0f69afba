"""The layers that DQNs add: noisy ones, and the duelling head."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.nn.columns import along_features
from jaxplore.nn.layers import Activation, Dense
from jaxplore.nn.one_hot import Inputs, as_array
from jaxplore.nn.precision import einsum
from jaxplore_envs.core import bits


def factor(normal: Array) -> Array:
    """f(e) = sign(e) sqrt(|e|)."""
    return jnp.sign(normal) * jnp.sqrt(jnp.abs(normal))


def perturbation(
    x: Array, kernel: Array, bias: Array, normal_in: Array, normal_out: Array, precision: str | None = None
) -> Array:
    """(sigma_W * eps_W) x + sigma_b * eps_b, with eps_W = f(e_out) f(e_in)' and eps_b = f(e_out).

    Fortunato et al., "Noisy Networks for Exploration". In this order each row of x can have noise of its own.
    """
    spread = einsum(precision, "si,io->so", x * factor(normal_in), kernel) + bias[None]
    return factor(normal_out) * spread


class NoisyDense(nn.Module):
    """Without a `sigma` it is plain. `noise` is 32 bits for each row or for all, and None gives the mean."""

    features: int
    precision: str | None
    gain: float
    sigma: Any = None
    activation: Activation | None = None

    @nn.compact
    def __call__(self, x: Inputs, noise: Array | None) -> Array:
        inputs, plain = x.shape[-1], self.sigma is None or noise is None
        y = Dense(self.features, self.precision, self.gain, self.activation if plain else None, name="Dense_0")(x)
        if self.sigma is None:
            return y
        init = nn.initializers.constant(self.sigma / inputs**0.5)
        kernel = self.param("kernel_sigma", init, (inputs, self.features), jnp.float32)
        bias = self.param("bias_sigma", init, (self.features,), jnp.float32)
        if noise is None:
            return y
        words = bits.mix(noise.reshape(-1, 1), jnp.arange(inputs + self.features)[None])
        normal = 2**0.5 * jax.lax.erf_inv(2 * bits.uniform(words) - 1)
        change = perturbation(as_array(x), kernel, bias, normal[:, :inputs], normal[:, inputs:], self.precision)
        finish = self.activation or (lambda x: x)
        return along_features(lambda y, change, axis: finish(y + change), y, change)


def duelling(outputs: Array) -> Array:
    """Q = V + A - mean(A), where V is the first output (Wang et al., "Dueling Network Architectures")."""

    def combine(outputs: Array, axis: int) -> Array:
        value, advantages = jnp.split(outputs, [1], axis)
        return value + advantages - advantages.mean(axis, keepdims=True)

    return along_features(combine, outputs)
