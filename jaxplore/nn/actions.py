"""The kinds of action, and the policy's distribution over each. `logits` are a policy network's outputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxplore.nn import vectors
from jaxplore.nn.columns import along_features
from jaxplore.nn.draws import flat_draw
from jaxplore_envs.core import bits

NEVER_CHOSEN = -1e9  # a logit; minus infinity would make the entropy NaN
_LEAST_LOG_STD = -4.0


def _expected(log_policy: Array, values: Array) -> Array:
    def weighted_sum(log_policy: Array, values: Array, axis: int) -> Array:
        return jnp.sum(jnp.exp(log_policy) * values, axis, keepdims=True)

    return along_features(weighted_sum, log_policy, values)[..., 0]


@dataclass(frozen=True)
class Discrete:
    """One of `size` actions, drawn from a softmax."""

    size: int

    @property
    def num_logits(self) -> int:
        return self.size

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return flat_draw(jax.random.gumbel, key, (*shape, self.size), dtype=jnp.float32)

    def choose(self, logits: Array, noise: Array) -> Array:
        return jnp.argmax(logits + noise, axis=-1).astype(jnp.int32)

    def to_action(self, choice: Array) -> Array:
        return choice

    def at_random(self, noise: Array) -> Array:
        """One action, uniformly, from 32 random bits."""
        return bits.below(noise, self.size)

    def log_probability(self, logits: Array, choice: Array) -> Array:
        return vectors.pick(vectors.log_softmax(logits), choice)

    def entropy(self, logits: Array) -> Array:
        log_policy = vectors.log_softmax(logits)
        return -_expected(log_policy, log_policy)

    def divergence(self, logits: Array, other: Array) -> Array:
        """KL(pi(logits) || pi(other))."""
        log_policy = vectors.log_softmax(logits)
        return _expected(log_policy, log_policy) - _expected(log_policy, vectors.log_softmax(other))

    def encode(self, action: Array) -> Array:
        """[..., size], as input to a network."""
        return nn.one_hot(action, self.size, dtype=jnp.float32)

    def guess_error(self, guess: Array, action: Array) -> Array:
        """How badly `size` outputs of a network tell an action: the cross-entropy."""
        return -self.log_probability(guess, action)


@dataclass(frozen=True)
class MultiDiscrete:
    """A row of choices, each drawn from a softmax of its own."""

    sizes: tuple[int, ...]

    @property
    def size(self) -> int:
        return sum(self.sizes)

    num_logits = size

    def _parts(self, *arrays: Array) -> Iterator[tuple[int, Discrete, list[Array]]]:
        for number, (size, end) in enumerate(zip(self.sizes, np.cumsum(self.sizes), strict=True)):
            yield number, Discrete(size), [x[..., end - size : end] for x in arrays]

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return Discrete(self.size).noise(key, shape)

    def choose(self, logits: Array, noise: Array) -> Array:
        return jnp.stack([part.choose(*own) for _, part, own in self._parts(logits, noise)], axis=-1)

    def to_action(self, choice: Array) -> Array:
        return choice

    def at_random(self, noise: Array) -> Array:
        return bits.below(bits.mix(noise, jnp.arange(len(self.sizes))), np.array(self.sizes))

    def log_probability(self, logits: Array, choice: Array) -> Array:
        return jnp.stack([part.log_probability(own, choice[..., at]) for at, part, [own] in self._parts(logits)]).sum(0)

    def entropy(self, logits: Array) -> Array:
        return jnp.stack([part.entropy(*own) for _, part, own in self._parts(logits)]).sum(0)

    def divergence(self, logits: Array, other: Array) -> Array:
        return jnp.stack([part.divergence(*own) for _, part, own in self._parts(logits, other)]).sum(0)

    def encode(self, action: Array) -> Array:
        return jnp.concatenate([part.encode(action[..., at]) for at, part, _ in self._parts()], axis=-1)

    def guess_error(self, guess: Array, action: Array) -> Array:
        return -self.log_probability(guess, action)


@dataclass(frozen=True)
class Continuous:
    """An array within bounds. A choice is Gaussian; stretched from [-1, 1] to them and clipped, it is the action.

    Where a bound is infinite nothing is stretched, and a choice of 0 lies at 0, or at least 1 from the other bound.
    """

    shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def num_logits(self) -> int:
        return 2 * self.size

    def _ranges(self, ndim: int) -> tuple[np.ndarray, ...]:
        """The bounds, and the middle and half the width of the range that [-1, 1] is stretched to."""
        low, high = np.array([self.low, self.high], np.float32).reshape(2, *(1,) * (ndim - 1), -1)
        bounded = np.isfinite(low) & np.isfinite(high)
        start = np.where(bounded, low, np.clip(-1, low, high - 2))
        end = np.where(bounded, high, start + 2)
        return low, high, (end + start) / 2, (end - start) / 2

    def _mean_and_log_std(self, logits: Array) -> tuple[Array, Array]:
        """The deviation starts near 0.5 and stays under 1: beyond the clip, entropy would be had for nothing."""
        mean, spread = jnp.split(logits, 2, axis=-1)
        return mean, _LEAST_LOG_STD * nn.sigmoid(-1.5 - spread)

    def around(self, mean: Array, deviation: ArrayLike) -> Array:
        """The logits of that Gaussian. The deviation is kept between 0.02 and 1."""
        share = jnp.clip(jnp.log(deviation) / _LEAST_LOG_STD, 1e-4, 1 - 1e-4)
        return jnp.concatenate([mean, jnp.full_like(mean, -1.5 - jax.scipy.special.logit(share))], axis=-1)

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return flat_draw(jax.random.normal, key, (*shape, self.size), dtype=jnp.float32)

    def choose(self, logits: Array, noise: Array) -> Array:
        mean, log_std = self._mean_and_log_std(logits)
        return mean + jnp.exp(log_std) * noise

    def to_action(self, choice: Array) -> Array:
        low, high, centre, scale = self._ranges(choice.ndim)
        action = jnp.clip(centre + scale * choice, low, high)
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
        flat = action.reshape(*action.shape[: action.ndim - len(self.shape)], self.size)
        *_, centre, scale = self._ranges(flat.ndim)
        return (flat - centre) / scale

    def guess_error(self, guess: Array, action: Array) -> Array:
        """Half the squared error."""
        return 0.5 * jnp.sum((guess - self.encode(action)) ** 2, axis=-1)


@dataclass(frozen=True)
class Squashed(Continuous):
    """A Gaussian choice that tanh brings into [-1, 1], where the plain one is clipped."""

    def to_action(self, choice: Array) -> Array:
        return super().to_action(jnp.tanh(choice))

    def log_probability(self, logits: Array, choice: Array) -> Array:
        """Of tanh(choice). The slope's log, log(1 - tanh^2), is written so that it never underflows."""
        log_slope = 2 * (math.log(2) - choice - nn.softplus(-2 * choice))
        return super().log_probability(logits, choice) - log_slope.sum(axis=-1)


Actions = Discrete | MultiDiscrete | Continuous
