"""The layers that DQNs add: noisy ones, and the duelling head."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.nn.columns import along_features
from jaxplore.nn.layers import Activation, dense, dense_params
from jaxplore.nn.one_hot import Inputs, as_array, is_looked_up
from jaxplore.nn.precision import einsum
from jaxplore.nn.vectors import elementwise
from jaxplore_envs.core import bits, platform


def factor(normal: Array) -> Array:
    """f(e) = sign(e) sqrt(|e|). Fused into a product with it, a CPU would draw e anew for each weight."""
    return platform.unfused(jnp.sign(normal) * jnp.sqrt(jnp.abs(normal)))


def perturbation(
    x: Array, kernel: Array, bias: Array, normal_in: Array, normal_out: Array, precision: str | None = None
) -> Array:
    """(sigma_W * eps_W) x + sigma_b * eps_b, with eps_W = f(e_out) f(e_in)' and eps_b = f(e_out).

    Fortunato et al., "Noisy Networks for Exploration". In this order each row of x can have noise of its own.
    """
    spread = einsum(precision, "si,io->so", x * factor(normal_in), kernel) + bias[None]
    return factor(normal_out) * spread


class _Mean(nn.Module):
    @nn.compact
    def __call__(self, x: Inputs, features: int, gain: float) -> tuple[Array, Array]:
        return dense_params(self, x.shape[-1], features, gain, is_looked_up(x, platform.CPU))


class NoisyDense(nn.Module):
    """Without a `sigma` it is plain. `noise` is 32 bits for each row or for all, and None gives the mean."""

    features: int
    precision: str | None
    gain: float
    sigma: Any = None
    activation: Activation | None = None

    @nn.compact
    def __call__(self, x: Inputs, noise: Array | None) -> Array:
        inputs, finish = x.shape[-1], self.activation or (lambda x: x)
        weights, bias = _Mean(name="Dense_0")(x, self.features, self.gain)
        if self.sigma is not None:
            init = nn.initializers.constant(self.sigma / inputs**0.5)
            kernel_sigma = self.param("kernel_sigma", init, (inputs, self.features), jnp.float32)
            bias_sigma = self.param("bias_sigma", init, (self.features,), jnp.float32)
        if self.sigma is None or noise is None:
            return dense(x, weights, bias, self.precision, self.activation)
        words = bits.mix(noise.reshape(-1, 1), jnp.arange(inputs + self.features)[None])
        normal_in, normal_out = jnp.split(2**0.5 * jax.lax.erf_inv(2 * bits.uniform(words) - 1), [inputs], axis=1)
        if noise.size == 1:
            # Noise that all rows share goes into the weights, which spares a product.
            noisy = weights.T + kernel_sigma * factor(normal_in).T * factor(normal_out)
            return dense(x, noisy.T, bias + bias_sigma * factor(normal_out[0]), self.precision, self.activation)
        change = perturbation(as_array(x), kernel_sigma, bias_sigma, normal_in, normal_out, self.precision)
        return elementwise(lambda y, change: finish(y + change), dense(x, weights, bias, self.precision, None), change)


def duelling(outputs: Array) -> Array:
    """Q = V + A - mean(A), where V is the first output (Wang et al., "Dueling Network Architectures")."""

    def combine(outputs: Array, axis: int) -> Array:
        value, advantages = jnp.split(outputs, [1], axis)
        return value + advantages - advantages.mean(axis, keepdims=True)

    return along_features(combine, outputs)
