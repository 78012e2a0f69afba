"""The static part of a MiniGrid task."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from gymnax import EnvParams
from jax import Array

from jaxplore_envs import fresh
from jaxplore_envs.core import bits, platform
from jaxplore_envs.core.trees import blank, select
from jaxplore_envs.minigrid import pixels, rules, view
from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid.levels.common import Levels
from jaxplore_envs.minigrid.state import MiniGridState

_NORTH = 3
_CHARACTERS = {th.EMPTY: ".", th.WALL: "#", th.GOAL: "G", th.LAVA: "~", th.BALL: "o", th.BOX: "=", th.OPEN_DOOR: "/"}
_CHARACTERS |= {th.KEY: "abcdef", th.CLOSED_DOOR: "+", th.LOCKED_DOOR: "ABCDEF"}


@dataclass(frozen=True)
class MiniGridEngine:
    action_dtype: ClassVar[Any] = jnp.int32

    levels: Levels
    as_pixels: bool = False
    noisy_tv: bool = False

    @property
    def num_actions(self) -> int:
        return rules.ACTIONS

    @property
    def highest_observation(self) -> np.ndarray:
        if self.as_pixels:
            return np.full((view.SIZE * pixels.COARSE, view.SIZE * pixels.COARSE, 3), 255, np.uint8)
        return np.full((view.SIZE, view.SIZE, 3), (th.LAVA, th.COLOURS - 1, 2), np.uint8)

    def begin(self, noise: Array, params: EnvParams) -> MiniGridState:
        def one_by_one(noise: Array) -> MiniGridState:
            """Side by side, every level would take as long as the slowest."""
            unset = blank(jax.eval_shape(self.levels.generate, noise))
            return fresh.restart(self._generate, jnp.bool_(True), noise, unset, None, uneven=True)

        if not self.levels.retries:
            return self.levels.generate(noise)
        return platform.switch(noise, cpu=one_by_one, accelerator=self.levels.generate)

    def _generate(self, noise: Array, params: EnvParams | None) -> MiniGridState:
        return self.levels.generate(noise)

    def restart(self, ended: Array, noise: Array, state: MiniGridState, params: EnvParams) -> MiniGridState:
        where_ended = partial(fresh.restart, self._generate, uneven=self.levels.retries)

        def everywhere(ended: Array, noise: Array, state: MiniGridState, params: EnvParams) -> MiniGridState:
            """On an accelerator that costs less than having the host wait to hear whether any ended."""
            return select(ended, self.begin(noise, params), state)

        accelerator = where_ended if self.levels.retries else everywhere
        return platform.switch(ended, noise, state, params, cpu=where_ended, accelerator=accelerator)

    def advance(
        self, noise: Array, state: MiniGridState, action: Array, params: EnvParams
    ) -> tuple[MiniGridState, Array, Array, dict[str, Any]]:
        watching = jnp.bool_(False)
        if self.noisy_tv:
            watching = action == rules.DROP
            state, action = rules.switch_channel(noise, state, watching), jnp.where(watching, rules.DONE, action)
        state, (success, death) = rules.advance(state, action)
        time_used = jnp.float32(state.time) / jnp.float32(params.max_steps_in_episode)
        info = {
            "success": success,
            "death": death,
            "progress": rules.progress(state),
            "watching": watching,
            "cell": state.y * self.levels.shape[1] + state.x,
            "state_id": self.state_id(state, params),
        }
        return state, jnp.where(success, 1 - 0.9 * time_used, 0), success | death, info

    def observe(self, state: MiniGridState, params: EnvParams) -> Array:
        tiles = view.look(state)
        if self.as_pixels:
            return pixels.draw(tiles.T, view.MIDDLE, view.SIZE - 1, _NORTH, pixels.COARSE)
        # Fused into a flattening, the lookup is five times slower.
        return platform.unfused(view.encode(tiles))

    def render(self, state: MiniGridState, params: EnvParams) -> Array:
        return state.picture()

    def sketch(self, state: MiniGridState, params: EnvParams) -> list[str]:
        def character(tile: int) -> str:
            by_colour = _CHARACTERS[th.kind_of(tile)]
            return by_colour[th.colour_of(tile) % len(by_colour)]

        characters = np.vectorize(character)(np.asarray(state.tiles()))
        characters[int(state.y), int(state.x)] = "@"
        return ["".join(row) for row in characters]

    def state_id(self, state: MiniGridState, params: EnvParams) -> Array:
        # A sum ignores order, so swapping two things that are alike changes nothing.
        arrangement = bits.mix(rules.without_noise(state.things), 0).sum(dtype=jnp.uint32)
        return (bits.mix(arrangement, state.cell * 4 + state.heading) >> 1).astype(jnp.int32)

    def open_cells(self, params: EnvParams) -> Array:
        return jnp.asarray(self.levels.open_cells())
