"""What the generators share."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core import bits
from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid.state import MiniGridState


class Levels:
    """A distribution of levels that compares by value."""

    retries: ClassVar[bool] = False  # does generating loop until it succeeds?

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        raise NotImplementedError

    @property
    def shortest_episode(self) -> int:
        """No level is won or lost in fewer steps. A locked door takes at least so many."""
        return 4

    def generate(self, noise: Array) -> MiniGridState:
        raise NotImplementedError

    def open_cells(self) -> np.ndarray:
        """bool[height, width]: where the agent can stand in some level. Where walls move, that is the interior."""
        return np.pad(np.ones(np.subtract(self.shape, 2), bool), 1)


class Dice:
    """Independent draws from 32 bits of noise."""

    def __init__(self, noise: Array) -> None:
        self._noise, self._used = noise, 0

    def noise(self, *shape: int) -> Array:
        """No two words from one `Dice` are equal, so they can rank things without ties."""
        salts = self._used + np.arange(np.prod(shape, dtype=int), dtype=np.uint32).reshape(shape)
        self._used += salts.size
        return bits.mix(self._noise, salts)

    def below(self, limit: Any, *shape: int) -> Array:
        """For limits under 256. Unlike a remainder, a product is vectorised on CPUs."""
        return ((self.noise(*shape) >> 8) * jnp.asarray(limit).astype(jnp.uint32) >> 24).astype(jnp.int32)

    def ranks(self, count: int) -> Array:
        """A permutation."""
        words = self.noise(count)
        return (words[:, None] > words).sum(-1, dtype=jnp.int32)

    def one_of(self, options: Array, allowed: Array) -> Array:
        """One allowed option along the last axis. Options must not be negative."""
        words = jnp.where(allowed, self.noise(*allowed.shape), 0)
        return jnp.where(allowed & (words == words.max(-1, keepdims=True)), options, 0).max(-1)

    def distinct_pair(self, limit: Any) -> tuple[Array, Array]:
        first, second = self.below(limit), self.below(limit - 1)
        return first, second + (second >= first)


def outline(x: Any, y: Any, width: Any, height: Any, rows: int) -> Array:
    """The walls of rectangles, as rows of bits along a new last axis."""
    x, y, width, height = (jnp.asarray(value, jnp.int32)[..., None] for value in (x, y, width, height))
    row = np.arange(rows, dtype=np.int32) - y
    pattern = jnp.where((row == 0) | (row == height - 1), (1 << width) - 1, 1 | 1 << (width - 1))
    return jnp.where((row >= 0) & (row < height), pattern << x, 0)


def wall_offset(side: Any, along: Any, width: Any, height: Any) -> tuple[Array, Array]:
    """From a room's top left cell to one in its wall on that side, as (x, y)."""
    dx, dy = th.direction(side)
    return jnp.where(dx == 0, along, (dx > 0) * (width - 1)), jnp.where(dy == 0, along, (dy > 0) * (height - 1))
