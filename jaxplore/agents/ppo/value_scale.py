"""Let each value head learn in units of its targets' deviation, so that no bonus's size sets the trunk's gradient."""

from typing import Self

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.ppo.loss import masked_mean

_LEAST_RATE = 0.03  # of the moving averages, for each rollout
_LEAST_DEVIATION = 0.1  # the task's targets are all 0 until its first reward


class ValueScale(struct.PyTreeNode):
    """Moving moments [head] of the value targets."""

    rollouts: Array
    mean: Array
    variance: Array

    @classmethod
    def empty(cls, heads: int) -> Self:
        return cls(jnp.float32(0), *jnp.zeros((2, heads), jnp.float32))

    def _spread(self, like: Array) -> tuple[Array, Array]:
        deviation = jnp.maximum(jnp.sqrt(self.variance), _LEAST_DEVIATION)
        return jnp.broadcast_to(self.mean, like.shape), jnp.broadcast_to(deviation, like.shape)

    def to_values(self, outputs: Array) -> Array:
        mean, deviation = self._spread(outputs)
        return mean + deviation * outputs

    def to_outputs(self, values: Array) -> Array:
        mean, deviation = self._spread(values)
        return (values - mean) / deviation

    def following(self, targets: Array, mask: Array | None) -> "ValueScale":
        """After a rollout's targets [time, env, head]. One in which no step counts changes nothing."""
        average, counts = jax.vmap(lambda x: masked_mean(x, mask), -1), True if mask is None else mask.any()
        rate = counts * jnp.maximum(1 / (self.rollouts + 1), _LEAST_RATE)
        mean = self.mean + rate * (average(targets) - self.mean)
        variance = self.variance + rate * (average((targets - mean[None, None]) ** 2) - self.variance)
        return ValueScale(self.rollouts + counts, mean, variance)


def as_values(scale: ValueScale | None, outputs: Array) -> Array:
    return scale.to_values(outputs) if scale else outputs
