"""Atari games. The emulator's state is in the env's, so a step is a pure function like any other env's."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ale_py import ALEInterface, roms
from flax import struct
from gymnax import EnvParams, EnvState
from gymnax.environments import spaces
from gymnax.environments.environment import Environment
from jax import Array
from jax.typing import ArrayLike

from jaxplore_envs.core import bits
from jaxplore_envs.core.base import ComparedByValue, options_of
from jaxplore_envs.core.checks import InputError, as_count, check_name, check_range
from jaxplore_envs.core.spaces import BRIGHTEST
from jaxplore_envs.hosted.atari_maps import MAPS
from jaxplore_envs.hosted.emulator import FRAME_SKIP, SIDE, Emulator, Moment
from jaxplore_envs.hosted.workers import Workers, on_host

STICKY_PROBABILITY = 0.25  # of each frame, as Machado et al. advise in "Revisiting the Arcade Learning Environment"
_ALL_LIVES = 2**31 - 1


@struct.dataclass(kw_only=True)
class AtariParams(EnvParams):
    strength: ArrayLike
    lives: ArrayLike


@struct.dataclass
class AtariState(EnvState):
    saved: Array  # the emulator's state
    frames: Array
    ram: Array
    lives: Array
    deaths: Array
    held: Array  # the action of the latest frame
    keys_used: Array


@dataclass(eq=False)
class Console(Workers):
    def __post_init__(self) -> None:
        super().__post_init__()
        emulator = self.build()
        self.start, self.num_actions = emulator.start, len(emulator.actions)

    def step(self, _: np.ndarray, saved: np.ndarray, actions: np.ndarray) -> Moment:
        return self.map("step", len(saved), saved, actions)


@cache
def _console(game: str, is_watched: bool) -> Console:
    """Equal envs share compiled programs, and so must share the workers that those call."""
    return Console(partial(Emulator, game, is_watched))


def _emulate(console: Console, time: Array, saved: Array, actions: Array) -> Moment:
    kinds = np.uint8, np.uint8, np.uint8, np.float32, np.int32, bool
    types = Moment._make(jax.ShapeDtypeStruct(x.shape, kind) for x, kind in zip(console.start, kinds, strict=True))
    return on_host(console.step, types, time, saved, actions)


def _id_of(game: str) -> str:
    return f"{game.title().replace('_', '')}-v0"


@dataclass(frozen=True)
class Atari(ComparedByValue, Environment):
    """An Atari game. The dial makes actions stick, and any reward counts as success."""

    game: str
    lives: int | None = None
    observation: str = "pixels"
    frames: int = 4
    max_steps: int = 4500
    strength: float = 1.0

    step_budget = 10_000_000
    is_filmed = True

    def __post_init__(self) -> None:
        own = self.__dict__
        own |= {name: as_count(name, own[name]) for name in ("frames", "max_steps")}
        check_name("observation", self.observation, ["pixels", "ram"])
        check_range("strength", self.strength, 0, 1)
        if self.lives is not None and as_count("lives", self.lives) > (lives := max(self.host.start.lives.item(), 1)):
            raise InputError(f"lives must be at most the {lives} that {self.id} begins with, not {self.lives}")

    @property
    def host(self) -> Console:
        return _console(self.game, self.observation == "pixels")

    @property
    def id(self) -> str:
        return _id_of(self.game)

    @property
    def name(self) -> str:
        return self.id

    @property
    def made_with(self) -> tuple[dict[str, Any], ...]:
        return options_of(self, but=["game"])

    @property
    def default_params(self) -> AtariParams:
        lives = int(self.lives or _ALL_LIVES)
        return AtariParams(max_steps_in_episode=self.max_steps, strength=float(self.strength), lives=lives)

    @property
    def num_actions(self) -> int:
        return self.host.num_actions

    def action_space(self, params: Any = None) -> spaces.Discrete:
        return spaces.Discrete(self.num_actions)

    def observation_space(self, params: Any = None) -> spaces.Box:
        shape = (SIDE, SIDE, self.frames) if self.observation == "pixels" else self.host.start.ram.shape
        return spaces.Box(0, BRIGHTEST, shape, jnp.uint8)

    @property
    def stacked_frames(self) -> int:
        return self.frames if self.observation == "pixels" else 1

    def has_dial(self, params: AtariParams) -> bool:
        return True

    def reset_env(self, key: Array, params: AtariParams) -> tuple[Array, AtariState]:
        start, zero = self.host.start, jnp.int32(0)
        frames = jnp.repeat(start.frame[..., None], self.stacked_frames, axis=-1)
        saved, ram, lives = jnp.asarray(start.saved), jnp.asarray(start.ram), jnp.int32(start.lives)
        return self.restore(AtariState(zero, saved, frames, ram, lives, zero, zero, zero))

    def _lives(self, now: Moment) -> Any:
        return now.lives

    def step_env(self, key: Array, state: AtariState, action: Any, params: AtariParams) -> tuple[Any, ...]:
        noise = bits.mix(bits.from_key(key)[None], np.arange(FRAME_SKIP))
        sticks = jnp.cumprod(bits.chance(noise, STICKY_PROBABILITY * params.strength), dtype=jnp.int32)
        actions = jnp.where(sticks, state.held, jnp.clip(jnp.int32(action), 0, self.num_actions - 1))
        now = _emulate(self.host, state.time, state.saved, actions)
        # Rolling it flat is twice as fast as joining along so short an axis.
        frames = jnp.roll(state.frames.ravel(), -1).reshape(state.frames.shape).at[..., -1].set(now.frame)
        lives = self._lives(now)
        died = lives < state.lives
        after = AtariState(
            state.time + 1, now.saved, frames, now.ram, lives, state.deaths + died, actions[-1], state.keys_used
        )
        terminated = now.is_over | (after.deaths >= params.lives)
        return *self.restore(after), now.reward, terminated, {"success": now.reward > 0, "death": died}

    def restore(self, state: AtariState, params: Any = None) -> tuple[Array, AtariState]:
        return state.frames if self.observation == "pixels" else state.ram, state

    def render(self, state: AtariState, params: Any = None) -> np.ndarray:
        return self.host.ask("picture", np.asarray(state.saved))

    def close(self) -> None:
        self.host.close()


class MappedAtari(Atari):
    """An Atari game whose rooms count as coverage. The dial makes actions stick, and any reward counts as success."""

    def _lives(self, now: Moment) -> Any:
        return jnp.maximum(now.lives - MAPS[self.game].is_dying(jnp.asarray(now.ram)), 0)

    def step_env(self, key: Array, state: AtariState, action: Any, params: AtariParams) -> tuple[Any, ...]:
        obs, after, reward, terminated, info = super().step_env(key, state, action, params)
        rooms = MAPS[self.game]
        after = after.replace(keys_used=rooms.keys_used(state.keys_used, state.ram, after.ram))
        info |= {"cell": rooms.cell(after.ram), "progress": rooms.level(after.ram), "state_id": self.state_id(after)}
        return obs, after, reward, terminated, info

    def state_id(self, state: AtariState, params: Any = None) -> Array:
        return MAPS[self.game].state_id(jnp.asarray(state.ram), state.keys_used)

    def open_cells(self, params: Any = None) -> Array:
        return jnp.asarray(MAPS[self.game].rooms >= 0)


@cache
def games() -> dict[str, str]:
    """By id. ale-py also ships some for two players, which it cannot play."""
    playable = (game for game in roms.get_all_rom_ids() if ALEInterface.isSupportedROM(str(roms.get_rom_path(game))))
    return {_id_of(game): game for game in playable}


def make_atari(env_id: str, **options: Any) -> tuple[Atari, AtariParams]:
    game = games()[env_id]
    env = (MappedAtari if game in MAPS else Atari)(game, **options)
    return env, env.default_params
