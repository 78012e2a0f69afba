"""The static part of a grid task. Tasks with equal engines and shapes share one compiled program."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core import bits
from jaxplore_envs.core.flood import flood, spread
from jaxplore_envs.core.platform import computed_once
from jaxplore_envs.core.spaces import BRIGHTEST, ArraySpec
from jaxplore_envs.drawing.panels import CELL
from jaxplore_envs.world import gauges, pixels, rules
from jaxplore_envs.world.distractors import Distractor
from jaxplore_envs.world.state import GridParams, GridState
from jaxplore_envs.world.terrain import appearance, solid, tile_at
from jaxplore_envs.world.tiles import CHARACTERS, COLOURS, NO_ACTION, VISIBLE_KINDS, Kind, Move
from jaxplore_envs.wrappers.actions import VARIANTS, sticks
from jaxplore_envs.wrappers.canvases import Canvas, Pixels, Symbols
from jaxplore_envs.wrappers.screens import Press


@dataclass(frozen=True)
class GridEngine:
    action_dtype: ClassVar[Any] = jnp.int32

    view: int
    in_pixels: bool = False
    by_room: bool = False  # is the view the square room that the agent is in, and not a window around it?
    pushes: int = 0
    has_variants: bool = False  # of each move
    distractor: Distractor | None = None

    @property
    def _own_actions(self) -> int:
        return len(Move) * (VARIANTS if self.has_variants else 1) + self.pushes

    @property
    def num_actions(self) -> int:
        return self._own_actions + (self.distractor.actions if self.distractor else 0)

    @property
    def _readings(self) -> int:
        """Of the gauge, or 0 if there is none."""
        return 1 + self._own_actions if self.pushes else (len(Move) - 1) * VARIANTS * self.has_variants

    @property
    def _canvas(self) -> Canvas:
        """The observation, before any distractor. In pixels the gauge is drawn last, and is no part of it."""
        if self.in_pixels:
            high = np.full((CELL * self.view, CELL * self.view, 3), BRIGHTEST)
        else:
            symbols = [VISIBLE_KINDS, COLOURS] + [2] * self.by_room + [self._readings] * bool(self._readings)
            high = np.full((self.view, self.view, len(symbols)), np.array(symbols) - 1)
        return (Pixels if self.in_pixels else Symbols)(ArraySpec(high.shape, np.dtype(np.uint8), 0 * high, high))

    @property
    def highest_observation(self) -> np.ndarray:
        spec = self.distractor.spec(self._canvas) if self.distractor else self._canvas.spec
        spec = Pixels(spec).widened((), self._readings) if self.in_pixels and self._readings else spec
        return spec.high.astype(np.uint8)

    def begin(self, noise: Array, params: GridParams) -> GridState:
        state = rules.begin(noise, params)
        return state.replace(screen=self.distractor.begin(state, params)) if self.distractor else state

    def restart(self, ended: Array, noise: Array, state: GridState, params: GridParams) -> GridState:
        return jax.tree.map(partial(jnp.where, computed_once(ended)), self.begin(noise, params), state)

    def advance(
        self, noise: Array, before: GridState, action: Array, params: GridParams
    ) -> tuple[GridState, Array, Array, dict[str, Any]]:
        repeats = sticks(bits.mix(noise, 0), params.repeat_probability, before.last_action != NO_ACTION)
        action = jnp.where(repeats, before.last_action, action)
        button = action - self._own_actions
        move = jnp.where((action >= 0) & (button < 0), action % len(Move), NO_ACTION) if self.has_variants else action
        return self.take(noise, before, move, Press(action, button), params)

    def take(
        self, noise: Array, before: GridState, move: Array, press: Press, params: GridParams
    ) -> tuple[GridState, Array, Array, dict[str, Any]]:
        """A step, once it is settled which action is executed."""
        (action, button), watching = press, jnp.bool_(False)
        state, outcome = rules.advance(before, move, params)
        state = state.replace(last_action=action)
        if self.pushes:
            pushed = (action >= len(Move)) & (button < 0)
            state = state.replace(gauge=gauges.of_pushes(bits.mix(noise, 2), state, outcome.bumped, pushed, params))
        if self.has_variants:
            state = state.replace(gauge=gauges.of_variants(bits.mix(noise, 2), state, move, outcome.bumped, params))
        if self.distractor:
            screen, watching = self.distractor.step(bits.mix(noise, 1), before, state, press, params)
            state = state.replace(screen=screen)
        info = {
            "success": outcome.success,
            "death": outcome.death,
            "progress": jnp.bitwise_count(state.held).astype(jnp.int32),
            "watching": watching,
            "cell": params.cell(state.row, state.column),
            "state_id": self.state_id(state, params),
        }
        return state, outcome.reward, outcome.terminated, info

    def observe(self, state: GridState, params: GridParams) -> Array:
        top, left = (at - (at % self.view if self.by_room else self.view // 2) for at in (state.row, state.column))
        kind, colour, agent = self._cells(state, params, top, left, (self.view, self.view))
        canvas, view = (
            self._canvas,
            [kind, colour] + [agent] * self.by_room + [agent * state.gauge] * bool(self._readings),
        )
        shown: Any = pixels.draw(kind, colour, agent) if self.in_pixels else view
        shown = self.distractor.show(canvas, shown, state, params) if self.distractor else shown
        if not self.in_pixels:
            return computed_once(jnp.stack(shown, axis=-1).astype(jnp.uint8))
        return canvas.beside(shown, state.gauge, self._readings) if self._readings else shown

    def render(self, state: GridState, params: GridParams) -> Array:
        return pixels.draw(*self._cells(state, params, 0, 0, params.tiles.shape[2:]))

    def sketch(self, state: GridState, params: GridParams) -> list[str]:
        kinds, colours, agent = map(np.asarray, self._cells(state, params, 0, 0, params.tiles.shape[2:]))
        characters = np.vectorize(lambda kind, colour: CHARACTERS[kind][colour % len(CHARACTERS[kind])])(kinds, colours)
        return ["".join(row) for row in np.where(agent, "@", characters)]

    def _cells(
        self, state: GridState, params: GridParams, top: Array | int, left: Array | int, shape: tuple[int, ...]
    ) -> tuple[Array, Array, Array]:
        """The kinds and colours of a rectangle, and where in it the agent stands."""
        down, across = jnp.indices(shape, jnp.int32)
        row, column = top + down, left + across
        kind, colour = appearance(state, params, row, column)
        if self.distractor:
            kind = self.distractor.on_cells(state, params, params.cell(row, column), kind)
        return kind, colour, (row == state.row) & (column == state.column)

    def state_id(self, state: GridState, params: GridParams) -> Array:
        return params.cell(state.row, state.column) << COLOURS | state.held

    def open_cells(self, params: GridParams) -> Array:
        """Those that a walk from a start can reach. Where levels change, those that are open in any of them."""
        state, (row, column) = rules.begin(jnp.uint32(0), params), jnp.indices(params.tiles.shape[2:], jnp.int32)
        kind, colour = tile_at(state, params, row, column)
        starts = params.starts.reshape(-1, *params.starts.shape[2:])[state.layer]
        passable = ~solid(kind) & (kind != Kind.LAVA)
        downhill = (kind != Kind.CLIFF) | (colour == jnp.arange(len(Move))[:, None, None])

        def grow(reached: Array) -> Array:
            keys = jnp.bitwise_or.reduce(jnp.where(reached & (kind == Kind.KEY), 1 << colour, 0).ravel())
            # A goal ends the walk, unless it can be stood on before its subtasks are done, or after it has expired.
            ends = (kind == Kind.GOAL) & (params.subtasks == 0) & (params.goal_deadline >= params.max_steps_in_episode)
            unlocked = (kind != Kind.DOOR) | (keys >> colour & 1 == 1)
            return (spread(reached & ~ends) & downhill).any(axis=0) & passable & unlocked

        reached = flood(jnp.zeros(kind.shape, bool).at[starts[:, 0], starts[:, 1]].set(True), grow)
        return jnp.where(params.freshness > 0, params.tiles.any(axis=(0, 1)), reached)
