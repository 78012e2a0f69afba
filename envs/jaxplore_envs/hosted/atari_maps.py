"""Where the player is, read from the RAM of the two games whose layout is known."""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array


class GameMap:
    rooms: np.ndarray  # [rows, columns]: the game's number for the room at each place, or -1
    room_address: int

    def cell(self, ram: Array) -> Array:
        """Of `rooms`, flattened."""
        return jnp.asarray((np.arange(256)[:, None] == self.rooms.ravel()).argmax(axis=1), jnp.int32)[
            ram[self.room_address]
        ]

    def level(self, ram: Array) -> Array:
        return jnp.int32(0)

    def is_dying(self, ram: Array) -> Array:
        """Has the player lost a life that the game still counts?"""
        return jnp.bool_(False)

    def keys_used(self, so_far: Array, ram: Array, next_ram: Array) -> Array:
        """In this level, after one more step."""
        return so_far

    def state_id(self, ram: Array, keys_used: Array) -> Array:
        raise NotImplementedError


def _as_one_number(*digits: tuple[Array, int]) -> Array:
    """Each beside how many values it takes."""
    values, sizes = zip(*digits, strict=True)
    return jnp.ravel_multi_index(tuple(map(jnp.int32, values)), sizes, mode="clip").astype(jnp.int32)


def _pyramid() -> np.ndarray:
    """Rows of 3, 5, 7 and 9 rooms, numbered from the top."""
    is_room = np.abs(np.arange(9) - 4) <= np.arange(1, 5)[:, None]
    return np.where(is_room, is_room.cumsum().reshape(is_room.shape) - 1, -1)


class Pyramid(GameMap):
    """Montezuma's Revenge."""

    rooms, room_address = _pyramid(), 3
    _X, _Y, _LEVEL, _INVENTORY, _KEY_BITS = 42, 43, 57, 65, 0b11110

    def level(self, ram: Array) -> Array:
        return jnp.int32(ram[self._LEVEL])

    def _keys(self, ram: Array) -> Array:
        return jnp.int32(jnp.bitwise_count(ram[self._INVENTORY] & self._KEY_BITS))

    def keys_used(self, so_far: Array, ram: Array, next_ram: Array) -> Array:
        used = so_far + (self._keys(next_ram) < self._keys(ram))
        return jnp.where(self.level(next_ram) == self.level(ram), used, 0)

    def state_id(self, ram: Array, keys_used: Array) -> Array:
        """There are more doors than keys, so a player who has used more of them is not in the same place."""
        keys, position = ((self._keys(ram), 5), (keys_used, 8)), ((ram[self._X] // 8, 32), (ram[self._Y] // 16, 16))
        return _as_one_number((self.level(ram), 256), (ram[self.room_address], 24), *keys, *position)


def _ring() -> np.ndarray:
    """The 255 screens from the first rightwards. A shift register makes each one's number from the one before."""

    def to_the_right(room: int, _: int) -> int:
        return (room << 1 | (room & 0b10111000).bit_count() % 2) & 255

    return np.reshape(list(itertools.accumulate(range(254), to_the_right, initial=0xC4)), (15, 17))


class Jungle(GameMap):
    """Pitfall."""

    rooms, room_address = _ring(), 1
    _X, _Y, _FROZEN, _GROUND = 97, 105, 30, 32

    def is_dying(self, ram: Array) -> Array:
        """The game stands still for a tune of 33 steps before it takes the life."""
        return ram[self._FROZEN] != 0

    def state_id(self, ram: Array, keys_used: Array) -> Array:
        """A crocodile's head is a few pixels wide, and to stand on it is not to sink beside it."""
        y = jnp.int32(ram[self._Y])
        height = ((y + 15) // 16, 17), (y == self._GROUND, 2)
        return _as_one_number((ram[self.room_address], 256), (ram[self._X] // 4, 64), *height)


MAPS = {"montezuma_revenge": Pyramid(), "pitfall": Jungle()}
