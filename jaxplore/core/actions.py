"""The two kinds of action, and the policy's distribution over each. `logits` are a policy network's outputs."""

import math
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs import bits

NEVER_CHOSEN = -1e9  # a logit; minus infinity would make the entropy NaN
_LEAST_LOG_STD = -4.0


def _log_policy(logits: Array) -> Array:
    """With the actions on the first axis: a CPU sums along a short last axis three times slower."""
    return nn.log_softmax(jnp.moveaxis(logits, -1, 0), axis=0)


@dataclass(frozen=True)
class Discrete:
    """One of `size` actions, drawn from a softmax."""

    size: int

    @property
    def num_logits(self) -> int:
        return self.size

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return jax.random.gumbel(key, (*shape, self.size), jnp.float32)

    def choose(self, logits: Array, noise: Array) -> Array:
        return jnp.argmax(logits + noise, axis=-1).astype(jnp.int32)

    def to_action(self, choice: Array) -> Array:
        return choice

    def at_random(self, noise: Array) -> Array:
        """One action, uniformly, from 32 random bits."""
        return bits.below(noise, self.size)

    def log_probability(self, logits: Array, choice: Array) -> Array:
        """A masked sum: the gradient of a gather is a slow scatter."""
        return jnp.where(nn.one_hot(choice, self.size, dtype=bool, axis=0), _log_policy(logits), 0).sum(axis=0)

    def entropy(self, logits: Array) -> Array:
        log_policy = _log_policy(logits)
        return -jnp.sum(jnp.exp(log_policy) * log_policy, axis=0)

    def divergence(self, logits: Array, other: Array) -> Array:
        """KL(pi(logits) || pi(other))."""
        log_policy = _log_policy(logits)
        return jnp.sum(jnp.exp(log_policy) * (log_policy - _log_policy(other)), axis=0)

    def encode(self, action: Array) -> Array:
        """[..., size], as input to a network."""
        return nn.one_hot(action, self.size, dtype=jnp.float32)

    def guess_error(self, guess: Array, action: Array) -> Array:
        """How badly `size` outputs of a network tell an action: the cross-entropy."""
        return -self.log_probability(guess, action)


@dataclass(frozen=True)
class Continuous:
    """An array within bounds. A choice is Gaussian; clipped to [-1, 1] and stretched to them, it is the action."""

    shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def num_logits(self) -> int:
        return 2 * self.size

    def _mean_and_log_std(self, logits: Array) -> tuple[Array, Array]:
        """The deviation starts near 0.5 and stays under 1: beyond the clip, entropy would be had for nothing."""
        mean, spread = jnp.split(logits, 2, axis=-1)
        return mean, _LEAST_LOG_STD * nn.sigmoid(-1.5 - spread)

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return jax.random.normal(key, (*shape, self.size), jnp.float32)

    def choose(self, logits: Array, noise: Array) -> Array:
        mean, log_std = self._mean_and_log_std(logits)
        return mean + jnp.exp(log_std) * noise

    def to_action(self, choice: Array) -> Array:
        low, high = np.array([self.low, self.high], np.float32)
        action = jnp.clip((high + low) / 2 + (high - low) / 2 * choice, low, high)
        return action.reshape((*choice.shape[:-1], *self.shape))

    def at_random(self, noise: Array) -> Array:
        return self.to_action(2 * bits.uniform(bits.mix(noise, jnp.arange(self.size))) - 1)

    def log_probability(self, logits: Array, choice: Array) -> Array:
        mean, log_std = self._mean_and_log_std(logits)
        return jax.scipy.stats.norm.logpdf(choice, mean, jnp.exp(log_std)).sum(axis=-1)

    def entropy(self, logits: Array) -> Array:
        _, log_std = self._mean_and_log_std(logits)
        return jnp.sum(log_std + 0.5 * math.log(2 * math.pi * math.e), axis=-1)

    def divergence(self, logits: Array, other: Array) -> Array:
        (mean, log_std), (other_mean, other_log_std) = map(self._mean_and_log_std, (logits, other))
        misfit = (jnp.exp(2 * log_std) + (mean - other_mean) ** 2) * jnp.exp(-2 * other_log_std)
        return jnp.sum(other_log_std - log_std + 0.5 * (misfit - 1), axis=-1)

    def encode(self, action: Array) -> Array:
        low, high = np.array([self.low, self.high], np.float32)
        flat = action.reshape(*action.shape[: action.ndim - len(self.shape)], self.size)
        return (2 * flat - (high + low)) / (high - low)

    def guess_error(self, guess: Array, action: Array) -> Array:
        """Half the squared error."""
        return 0.5 * jnp.sum((guess - self.encode(action)) ** 2, axis=-1)
