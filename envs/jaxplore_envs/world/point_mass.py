"""A point mass in the grid's mazes. Crossing into a cell is the grid's own move, so all rules and dials hold."""

from dataclasses import dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxplore_envs.core import bits
from jaxplore_envs.core.spaces import ArraySpec
from jaxplore_envs.world import rules
from jaxplore_envs.world.engine import GridEngine
from jaxplore_envs.world.state import GridParams, GridState
from jaxplore_envs.world.terrain import tile_at
from jaxplore_envs.world.tiles import NO_ACTION, Move
from jaxplore_envs.wrappers.actions import VARIANTS, MoreActions, sticks
from jaxplore_envs.wrappers.screens import Press

INERTIA = 0.5  # the share of its velocity that the mass keeps for a step
_FORCE = ArraySpec((2,), np.dtype(np.float32), np.full(2, -1.0), np.full(2, 1.0))


@struct.dataclass
class PointState(GridState):
    """Pairs are (down, across), in cells."""

    offset: Array  # from the middle of its cell
    velocity: Array
    last_control: Array


def next_velocity(velocity: Array, force: Array) -> Array:
    """The full force just reverses the top speed of one cell a step, so the mass can keep up with any walk."""
    return jnp.clip(INERTIA * velocity + (1 + INERTIA) * force, -1, 1)


def forces_along(cells: np.ndarray) -> np.ndarray:
    """Those that take a mass at rest through cells [time, 2], one in each step."""
    velocities = np.diff(cells, axis=0, prepend=cells[:1])
    return (velocities[1:] - INERTIA * velocities[:-1]) / (1 + INERTIA)


def _moves(towards: Array) -> Array:
    """The move along each axis."""
    return jnp.array([Move.UP, Move.LEFT], jnp.int32) + (towards > 0)


@dataclass(frozen=True)
class PointMassEngine(GridEngine):
    """An action is a force, then any number that picks a variant, then any that presses a distractor's button."""

    action_dtype: ClassVar[Any] = jnp.float32

    @property
    def _variants(self) -> MoreActions:
        return MoreActions(_FORCE, (VARIANTS - 1) * self.has_variants, are_variants=True, idle=0)

    @property
    def _buttons(self) -> MoreActions:
        return MoreActions(self._variants.spec, self.num_actions - self._own_actions, are_variants=False, idle=0)

    @property
    def action_spec(self) -> ArraySpec:
        return self._buttons.spec

    @property
    def observation_spec(self) -> ArraySpec:
        low = np.append(np.zeros(np.sum(self.highest_observation + 1, dtype=int) + 2), [-1, -1])
        return ArraySpec(low.shape, np.dtype(np.float32), low, np.ones_like(low))

    def begin(self, noise: Array, params: GridParams) -> PointState:
        rest, control = jnp.zeros(2, jnp.float32), jnp.zeros(self.action_spec.shape, jnp.float32)
        return PointState(**vars(super().begin(noise, params)), offset=rest, velocity=rest, last_control=control)

    def advance(
        self, noise: Array, before: Any, action: Array, params: GridParams
    ) -> tuple[GridState, Array, Array, dict[str, Any]]:
        repeats = sticks(bits.mix(noise, 0), params.repeat_probability, before.last_action != NO_ACTION)
        control = jnp.where(repeats, before.last_control, jnp.nan_to_num(action).clip(-1, 1))
        varied, button = self._buttons.split(control)
        force, variant = self._variants.split(varied)
        velocity = next_velocity(before.velocity, force)
        target, cell = before.offset + velocity, jnp.stack([before.row, before.column])

        # It slides along walls, and crosses one border in a step: the open one that it would pass by more.
        moves, overshoot = _moves(target), jnp.abs(target) - 0.5
        ahead = cell + jnp.diag(jnp.where(target > 0, 1, -1))
        barred = rules.barred(before, moves, *tile_at(before, params, *ahead.T))
        axis = jnp.argmax(jnp.where(overshoot > 0, overshoot + ~barred, 0))
        move = jnp.where(overshoot[axis] > 0, moves[axis], NO_ACTION)
        heading = _moves(force)[jnp.argmax(jnp.abs(force))] + len(Move) * (variant + 1)
        state, reward, terminated, info = self.take(noise, before, move, Press(heading, button), params)

        offset = jnp.clip(target - (jnp.stack([state.row, state.column]) - cell), -0.5, 0.5)
        velocity = jnp.where(barred & (overshoot > 0), 0, velocity)
        offset, velocity = jnp.where(info["death"], 0, jnp.stack([offset, velocity]))
        return state.replace(offset=offset, velocity=velocity, last_control=control), reward, terminated, info

    def observe(self, state: Any, params: GridParams) -> Array:
        """Each symbol of the grid's view as one-hot, then the place within the cell in [0, 1], then the velocity."""
        sizes = self.highest_observation.ravel().astype(int) + 1
        symbols = jnp.repeat(super().observe(state, params).ravel(), sizes)
        one_hot = symbols == np.concatenate([np.arange(size, dtype=np.uint8) for size in sizes])
        return jnp.concatenate([one_hot, state.offset + 0.5, state.velocity], dtype=jnp.float32)
