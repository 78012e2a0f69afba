"""Straight rivers of lava, each with one gap, between the top left corner and the bottom right."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid.levels.common import Dice, Levels, outline
from jaxplore_envs.minigrid.state import MiniGridState


@dataclass(frozen=True)
class LavaCrossing(Levels):
    size: int
    rivers: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def shortest_episode(self) -> int:
        return 1

    def generate(self, noise: Array) -> MiniGridState:
        dice, last = Dice(noise), self.size - 1
        beds = np.arange(2, last, 2, dtype=np.int32)
        # Pairs are (x, y) throughout: first the rivers that run down, then those that run across.
        flows = (dice.ranks(2 * len(beds)) < self.rivers).reshape(2, -1)
        down, across = (flows << beds).sum(-1, dtype=jnp.int32)
        row = np.arange(self.size, dtype=np.int32)
        lava = jnp.where(across >> row & 1, (1 << last) - 2, jnp.where((row > 0) & (row < last), down, 0))

        def cross(carry: tuple[Array, Array], noise: Array) -> tuple[tuple[Array, Array], None]:
            lava, near = carry
            dice = Dice(noise)
            remaining = flows & (beds > near[:, None])
            far = jnp.where(remaining, beds, last).min(-1)
            eastwards = dice.below(remaining.sum()) < remaining[0].sum()
            crossed = jnp.stack([eastwards, ~eastwards])
            x, y = jnp.where(crossed, far, near + 1 + dice.below(far - near - 1, 2))
            return (jnp.where(row == y, lava & ~(1 << x), lava), jnp.where(crossed, far, near)), None

        (lava, _), _ = jax.lax.scan(cross, (lava, jnp.zeros(2, jnp.int32)), dice.noise(self.rivers))
        terrain = jnp.stack([outline(0, 0, self.size, self.size, self.size), lava])
        goal = th.thing(th.GOAL, th.GREEN, th.cell_at(last - 1, last - 1))
        return MiniGridState.at_start(terrain, self.size, jnp.array([goal]), th.cell_at(1, 1), 0)
