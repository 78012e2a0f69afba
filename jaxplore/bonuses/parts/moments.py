"""Running means and variances."""

from typing import Self

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.nn.one_hot import Inputs, as_array, mean_and_variance


def _of_all(numbers: Array) -> tuple[Array, Array]:
    return numbers.mean(), numbers.var()


class Moments(struct.PyTreeNode):
    count: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, *shape: int) -> Self:
        return cls(jnp.float32(0), jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.float32))

    def add(self, samples: Inputs) -> "Moments":
        """Merge in samples along any leading axes (Chan, Golub and LeVeque's pairwise update)."""
        added = samples.size // self.mean.size
        mean, variance = mean_and_variance(samples) if self.mean.ndim else _of_all(as_array(samples))
        count = self.count + added
        share, shift = added / count, mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * variance
        return Moments(count, self.mean + share * shift, variance)

    def std(self, floor: float = 1e-8) -> Array:
        """NaN once the variance has overflowed, so that the run fails, and is not left to divide by infinity."""
        return jnp.maximum(jnp.sqrt(self.variance), floor) + 0 * self.variance
