"""Which states count as the same place."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.parts.hashing import count_key, hash_numbers
from jaxplore.core.settings import Settings
from jaxplore.core.task import Task, Unsupported
from jaxplore_envs import InputError

STATE_ID = "state_id"
_ENDING = 0x55555554
_SMALL_SIDE = 64


def ending_cell(cell: Array, terminated: Array) -> Array:
    """Tell a cell in which an episode terminates from one that looks the same."""
    return jnp.where(terminated, cell ^ _ENDING, cell)


class Cells(Settings):
    """A mixin. Symbols are their own cell, pixels are downscaled, and floats are hashed by SimHash."""

    cell: Callable[[Array], Any] | str | None = None  # or a function of one observation, or "state_id"
    downscale: int | None = None  # 4, or 8 in a picture with a side of over 64
    shades: int = 8
    simhash_bits: int = 32

    def check_cells(self) -> None:
        self.read_sizes("downscale", "shades", "simhash_bits")
        if not (self.cell is None or self.cell == STATE_ID or callable(self.cell)):
            raise InputError(f'cell must be a function of one observation or "{STATE_ID}", not {self.cell!r}')

    def check_cells_on(self, task: Task) -> None:
        if self.cell == STATE_ID and not task.has_state_id:
            raise Unsupported("these cells read state_id, which this environment does not declare")
        if callable(self.cell):
            try:
                parts = jax.tree.leaves(jax.eval_shape(self.cell, task.blank_transition().obs))
            except jax.errors.JAXTypeError as error:
                raise InputError(f"the cell function must trace in JAX: {str(error).splitlines()[0]}") from error
            if not parts:
                raise InputError("the cell function returned nothing: return numbers, or a tuple of arrays")

    def cell_of(self, task: Task, obs: Array, state_id: Array | None = None) -> Array:
        """32 bits for one observation, never all zero."""
        if self.cell is None and not task.in_pixels:
            return count_key(task, obs, self.simhash_bits) | 1
        features = self.cell(obs) if callable(self.cell) else state_id if self.cell else self._downscaled(task, obs)
        keys = [hash_numbers(jnp.ravel(jnp.asarray(part))) for part in jax.tree.leaves(features)]
        return hash_numbers(jnp.stack(keys)) | 1

    def _downscaled(self, task: Task, image: Array) -> Array:
        """The mean of each block of the latest frame, in a few shades of each colour."""
        block = self.downscale or (8 if max(image.shape[:2]) > _SMALL_SIDE else 4)
        image = image[..., -(image.shape[-1] // task.stacked_frames) :]
        image = jnp.pad(image, [*((0, -side % block) for side in image.shape[:2]), (0, 0)])
        blocks = image.reshape(len(image) // block, block, -1, block, image.shape[-1])
        return blocks.sum(axis=(1, 3), dtype=jnp.int32) * self.shades // (256 * block**2)
