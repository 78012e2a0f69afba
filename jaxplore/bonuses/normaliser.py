"""Bring a raw bonus to a known scale, so that a weight means the same on every task."""

from typing import Self

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from jaxplore.bonuses.parts.moments import Moments
from jaxplore.nn.loops import linear_recurrence

RULES = ("return-std", "std", "z-score", "none")
_MOMENTUM = 0.9
_USUAL_EXPONENT, _WIDEST_EXPONENT = 14, 120


def _unit(largest: Array) -> Array:
    """1 for bonuses of a usual size, or else a power of two near theirs. Their squares would overflow or vanish."""
    exponent = jnp.frexp(largest)[1].clip(-_WIDEST_EXPONENT, _WIDEST_EXPONENT)
    return jnp.ldexp(jnp.float32(1), jnp.where(jnp.abs(exponent) > _USUAL_EXPONENT, exponent, 0))


class Normaliser(struct.PyTreeNode):
    returns: Array  # [env], never reset
    moments: Moments
    largest: Array  # of all bonuses so far. The two above are in its `_unit`

    @classmethod
    def empty(cls, num_envs: int) -> Self:
        return cls(jnp.zeros(num_envs, jnp.float32), Moments.empty(), jnp.float32(0))

    def apply(self, rule: str, bonus: Array, discount: ArrayLike, least: float = 0.0) -> tuple["Normaliser", Array]:
        """Divide bonuses [time, env] by the running deviation of themselves, or of G <- discount G + b."""
        if rule == "none":
            return self, bonus
        largest = jnp.maximum(self.largest, jnp.abs(bonus).max())
        unit, (count, mean, variance) = _unit(largest), jax.tree.leaves(self.moments)
        change, bonus = _unit(self.largest) / unit, bonus / unit
        rescaled = Normaliser(self.returns * change, Moments(count, mean * change, variance * change * change), largest)
        return rescaled._z_score(bonus) if rule == "z-score" else rescaled._divide(rule, bonus, discount, least / unit)

    def _divide(self, rule: str, bonus: Array, discount: ArrayLike, least: Array) -> tuple["Normaliser", Array]:
        returns, samples = self.returns, bonus
        if rule == "return-std":
            samples = linear_recurrence(bonus.at[0].add(discount * returns), jnp.full_like(bonus, discount))
            returns = samples[-1]
        moments = self.moments.add(samples)
        # A bonus that has never varied has no scale of its own.
        scale = jnp.maximum(jnp.maximum(moments.std(), least), 1e-3 * jnp.abs(moments.mean))
        return self.replace(returns=returns, moments=moments), bonus / scale

    def _z_score(self, bonus: Array) -> tuple["Normaliser", Array]:
        """(b - m) / (sqrt(v) + 1e-5), with m and v moving averages over rollouts that start at 0 and 1."""
        mean = _MOMENTUM * self.moments.mean + (1 - _MOMENTUM) * bonus.mean()
        variance = jnp.where(self.moments.count == 0, 1, self.moments.variance)
        variance = _MOMENTUM * variance + (1 - _MOMENTUM) * jnp.mean((bonus - mean) ** 2)
        return self.replace(moments=Moments(jnp.float32(1), mean, variance)), (bonus - mean) / (variance**0.5 + 1e-5)
