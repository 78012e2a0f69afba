"""Pairs of observations from one episode. Both lie within one rollout."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.transition import last_steps
from jaxplore.nn.draws import flat_draw


def steps_left(done: Array) -> Array:
    """[time, env]: how many observations follow each `obs` in both its episode and the rollout. At least 1."""
    return last_steps(done) - jnp.arange(len(done))[:, None] + 1


def observations_after(next_obs: Array, gap: Array) -> Array:
    """The observation `gap` steps after each `obs`."""
    time, env = jnp.indices(gap.shape)
    return next_obs.at[time + gap - 1, env].get(mode="clip")


def uniform_gap(key: Array, least: int, most: Array) -> Array:
    """A whole number from `least` to `most`, or `least` where there is none."""
    uniform = flat_draw(jax.random.uniform, key, most.shape)
    return least + (uniform * jnp.maximum(most - least + 1, 0)).astype(jnp.int32)
