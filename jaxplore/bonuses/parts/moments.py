"""Running means and variances."""

from typing import Self

import jax.numpy as jnp
from flax import struct
from jax import Array


class Moments(struct.PyTreeNode):
    count: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, *shape: int) -> Self:
        return cls(jnp.float32(0), jnp.zeros(shape, jnp.float32), jnp.zeros(shape, jnp.float32))

    def add(self, samples: Array) -> "Moments":
        """Merge in samples along any leading axes (Chan, Golub and LeVeque's pairwise update)."""
        samples = jnp.moveaxis(samples.reshape(-1, *self.mean.shape), 0, -1)
        count = self.count + samples.shape[-1]
        share = samples.shape[-1] / count
        shift = samples.mean(axis=-1) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * samples.var(axis=-1)
        return Moments(count, self.mean + share * shift, variance)

    def std(self, floor: float = 1e-8) -> Array:
        return jnp.maximum(jnp.sqrt(self.variance), floor)
