"""A chain of rooms joined by closed doors, with the goal in the last."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core import bits
from jaxplore_envs.core.platform import computed_once
from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid.levels.common import Dice, Levels, outline, wall_offset
from jaxplore_envs.minigrid.state import MiniGridState

_GRID = 25
_SMALLEST = 4
_TRIES = 8  # for each room, before the whole chain is given up
_ROOM_BITS = 24


class _Room(NamedTuple):
    """Walls included. It packs into one integer, and 0 is no room."""

    x: Array
    y: Array
    width: Array
    height: Array
    heading: Any = 0  # of an agent that enters
    door: Any = 0  # how far along its wall the entrance is

    def pack(self) -> Array:
        """0 if it leaves the grid. Farama keeps the bottom row free, but not the last column."""
        fits = (self.x >= 0) & (self.y >= 0) & (self.x + self.width <= _GRID) & (self.y + self.height < _GRID)
        packed = self.x | self.y << 5 | self.width << 10 | self.height << 14 | self.heading << 18 | self.door << 20
        return jnp.where(fits, packed, 0)

    @classmethod
    def unpack(cls, n: Array) -> "_Room":
        return cls(n & 31, n >> 5 & 31, n >> 10 & 15, n >> 14 & 15, n >> 18 & 3, n >> 20 & 15)

    def avoids(self, older: "_Room") -> Array:
        """Farama wants a gap on the older room's left and top, and none on its other sides."""
        beside = (self.x + self.width < older.x) | (older.x + older.width <= self.x)
        return beside | (self.y + self.height < older.y) | (older.y + older.height <= self.y)

    def entrance(self) -> Array:
        x, y = wall_offset(self.heading ^ 2, self.door, self.width, self.height)
        return th.cell_at(self.x + x, self.y + y)

    def floor_area(self) -> Array:
        return (self.width - 2) * (self.height - 2)

    def floor_cell(self, n: Array) -> Array:
        return th.cell_at(self.x + 1 + n % (self.width - 2), self.y + 1 + n // (self.width - 2))


class _Chain(NamedTuple):
    """Several, along the last axis, where a CPU's vectors take them together."""

    older: Array  # all rooms but the newest, and zeros
    newest: Array
    length: Array


@dataclass(frozen=True)
class MultiRoom(Levels):
    retries: ClassVar[bool] = True

    rooms: int
    largest: int
    noisy_tv: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return _GRID, _GRID

    @property
    def shortest_episode(self) -> int:
        """A room between two others takes a step into its door, a step on, a turn or another step, and a toggle."""
        return 4 * (self.rooms - 2) + 3

    def generate(self, noise: Array) -> MiniGridState:
        dice = Dice(noise)
        chain = self._whole_chain(dice.noise())
        rooms, first, last = _Room.unpack(chain), _Room.unpack(chain[0]), _Room.unpack(chain[-1])
        walls = jnp.bitwise_or.reduce(outline(rooms.x, rooms.y, rooms.width, rooms.height, _GRID))
        # Each door's colour differs from the one before.
        colours = (dice.below(th.COLOURS) + jnp.cumsum(1 + dice.below(th.COLOURS - 1, self.rooms - 1))) % th.COLOURS
        start, tv = (first.floor_cell(n) for n in dice.distinct_pair(first.floor_area()))
        things = [
            th.thing(th.CLOSED_DOOR, colours, rooms.entrance()[1:]),
            th.thing(th.GOAL, th.GREEN, last.floor_cell(dice.below(last.floor_area()))),
            *([th.thing(th.BALL, dice.below(th.COLOURS), tv, th.NOISY)] if self.noisy_tv else []),
        ]
        return MiniGridState.at_start(walls[None], _GRID, jnp.hstack(things), start, dice.below(4))

    def _whole_chain(self, noise: Array) -> Array:
        """Several chains grow side by side, each starting again when stuck, and the first to be whole wins.

        Every whole chain took the same number of turns, so the race favours none.
        """
        # About one attempt in 800 fits twelve large rooms, one in 70 fits ten, and one in 5 fits the other tasks'.
        racers = {(12, 10): 64, (10, 10): 16}.get((self.rooms, self.largest), 4)

        def turn(carry: tuple[Array, _Chain]) -> tuple[Array, _Chain]:
            number, chains = carry
            words = bits.mix(noise, number * racers + np.arange(racers, dtype=np.int32))
            return number + 1, self._grow(computed_once(words), chains)

        zeros = jnp.zeros(racers, jnp.int32)
        start = jnp.int32(0), _Chain(jnp.zeros((self.rooms - 1, racers), jnp.int32), zeros, zeros)
        _, chains = jax.lax.while_loop(lambda carry: _greatest(carry[1].length) < self.rooms, turn, start)
        winner = jnp.argmax(chains.length)
        return jnp.append(chains.older[:, winner], chains.newest[winner])

    def _grow(self, noise: Array, chain: _Chain) -> _Chain:
        """Each one room longer, or empty if no room fits."""
        dice, number = Dice(noise), np.arange(_TRIES, dtype=np.int32)[:, None]
        width, height = (_SMALLEST + dice.below(self.largest - _SMALLEST + 1, _TRIES, 1) for _ in range(2))
        first = _Room(dice.below(_GRID - 2, _TRIES, 1), dice.below(_GRID - 2, _TRIES, 1), width, height).pack()
        later = _neighbours(dice, _Room.unpack(chain.newest), width, height).pack()
        tries = computed_once(jnp.where(chain.length == 0, jnp.where(number == 0, first, 0), later))
        fits = reduce(jnp.logical_and, (_Room.unpack(tries).avoids(_Room.unpack(x)) for x in chain.older), tries != 0)
        # The tries are independent and alike, so the last that fits is as good as the first.
        room = jnp.where(fits, tries | number << _ROOM_BITS, 0).max(axis=0)
        older = jnp.where(np.arange(self.rooms - 1)[:, None] == chain.length - 1, chain.newest, chain.older)
        return jax.tree.map(lambda grown: jnp.where(room != 0, grown, 0), _Chain(older, room, chain.length + 1))


def _greatest(numbers: Array) -> Array:
    """XLA would take two kernels for more than 32."""
    return jnp.maximum(*jnp.split(numbers, 2)).max()


def _neighbours(dice: Dice, room: _Room, width: Array, height: Array) -> _Room:
    """Rooms of these sizes, each beyond a random wall of `room` other than its entrance's."""
    heading = (room.heading - 1 + dice.below(3, _TRIES, 1)) & 3
    way_out = 1 + dice.below(jnp.where(heading & 1, room.width, room.height) - 2, _TRIES, 1)
    way_in = 1 + dice.below(jnp.where(heading & 1, width, height) - 2, _TRIES, 1)
    out_x, out_y = wall_offset(heading, way_out, room.width, room.height)
    in_x, in_y = wall_offset(heading ^ 2, way_in, width, height)
    return _Room(room.x + out_x - in_x, room.y + out_y - in_y, width, height, heading, way_in)
