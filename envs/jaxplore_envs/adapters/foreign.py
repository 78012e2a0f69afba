"""XLand-MiniGrid, NAVIX and Craftax environments as gymnax ones. None of those packages is imported unless used."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnax.environments import spaces
from gymnax.environments.environment import Environment
from jax import Array

from jaxplore_envs import fresh
from jaxplore_envs.adapters.extras import import_extra
from jaxplore_envs.core import bits, wrapping
from jaxplore_envs.core.base import ComparedByValue, Step, then_restart
from jaxplore_envs.core.checks import InputError, as_count
from jaxplore_envs.core.door import adapt
from jaxplore_envs.core.trees import leaves_by_path, select, strongly_typed, typed_like

_NAVIX_HIGHEST = (10, 5, 3)  # entity, colour, and a door's state or the player's heading
_NAVIX_GOING_ON, _NAVIX_TERMINATED = 0, 2
_BRIGHTEST = 255
_NO_LIMIT = 2**31 - 1
CRAFTAX_IDS = [f"Craftax{game}-{view}-v1" for game in ("", "-Classic") for view in ("Symbolic", "Pixels")]


@struct.dataclass
class ForeignParams(gymnax.EnvParams):
    inner: Any = None


@struct.dataclass
class ForeignState(gymnax.EnvState):
    obs: Array
    inner: Any


@dataclass(frozen=True, eq=False)
class Foreign(ComparedByValue, Environment):
    """Keeps the clock, tells a time-out from a termination, and generates levels only for envs that ended."""

    has_costly_levels = True
    lowest: ClassVar[float] = 0

    inner: Any
    params: ForeignParams
    actions: int

    def begin(self, key: Array, params: Any) -> tuple[Array, Any]:
        raise NotImplementedError

    def advance(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Array, Any, Array, Array, dict]:
        """As `step_env`, on the inner state and params."""
        raise NotImplementedError

    def highest(self, obs: jax.ShapeDtypeStruct) -> Any:
        raise NotImplementedError

    @property
    def default_params(self) -> ForeignParams:
        return self.params

    @property
    def name(self) -> str:
        return type(self.inner).__name__

    @property
    def num_actions(self) -> int:
        return self.actions

    def action_space(self, params: Any = None) -> spaces.Space:
        return spaces.Discrete(self.actions)

    def observation_space(self, params: Any = None) -> spaces.Space:
        def box(part: jax.ShapeDtypeStruct) -> spaces.Box:
            return spaces.Box(self.lowest, np.broadcast_to(self.highest(part), part.shape), part.shape, part.dtype)

        obs, _ = jax.eval_shape(self.reset_env, jax.random.key(0), self.params if params is None else params)
        return spaces.Dict(jax.tree.map(box, obs)) if isinstance(obs, dict) else box(obs)

    def reset_env(self, key: Array, params: ForeignParams) -> tuple[Array, ForeignState]:
        # A key of our own making gives the state one type, whichever kind of key the caller has.
        state = self._begin_state(bits.from_key(key), params)
        return state.obs, state

    def _begin_state(self, noise: Array, params: ForeignParams) -> ForeignState:
        return strongly_typed(ForeignState(0, *self.begin(jax.random.key(noise), params.inner)))

    def step_env(self, key: Array, state: ForeignState, action: Any, params: ForeignParams) -> tuple[Any, ...]:
        key = jax.random.key(bits.mix(bits.from_key(key), 0))
        action = jnp.asarray(action).astype(self.action_space().dtype)
        obs, inner, reward, terminated, info = self.advance(key, state.inner, action, params.inner)
        after = typed_like(state, ForeignState(state.time + 1, obs, inner))
        return after.obs, after, jnp.asarray(reward, jnp.float32), terminated, info

    def _restart(self, ended: Array, noise: Array, _: Array, state: ForeignState, params: ForeignParams) -> tuple:
        if type(self).reset_env is Foreign.reset_env:
            state = fresh.restart(self._begin_state, ended, noise, state, params)
        else:
            state = select(ended, self.reset_env(jax.random.key(noise), params)[1], state)
        return state.obs, state

    @jax.jit(static_argnums=0)
    def step(self, key: Array, state: ForeignState, action: Any, params: ForeignParams | None = None) -> Step:
        params = self.default_params if params is None else params
        stepped = self.step_env(key, state, action, params)
        return then_restart(stepped, self._restart, key, params, is_cut=self.is_truncated(stepped[1], params))


class XMiniGrid(Foreign):
    def begin(self, key: Array, params: Any) -> tuple[Array, Any]:
        timestep = self.inner.reset(params, key)
        return timestep.observation, timestep

    def advance(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Array, Any, Array, Array, dict]:
        timestep = self.inner.step(params, state, action)
        return timestep.observation, timestep, timestep.reward, timestep.discount == 0, {"success": timestep.reward > 0}

    def highest(self, obs: jax.ShapeDtypeStruct) -> Any:
        from xminigrid.core.constants import NUM_COLORS, NUM_LAYERS, NUM_TILES

        if obs.dtype != np.uint8:
            return math.inf
        return (NUM_TILES - 1, NUM_COLORS - 1) if obs.shape[2:] == (NUM_LAYERS,) else _BRIGHTEST

    def render(self, state: ForeignState, params: ForeignParams) -> Any:
        return self.inner.render(params.inner.replace(render_mode="rgb_array"), state.inner)


class Navix(Foreign):
    def _observe(self, timestep: Any) -> Array:
        obs = timestep.observation
        if obs.ndim == 2:  # categorical, where a wall is -1
            return (obs[..., None] + 1).astype(jnp.uint8)
        # A colour that is not set reads 255.
        return jnp.minimum(obs, np.uint8(self.highest(obs)))

    def begin(self, key: Array, params: Any) -> tuple[Array, Any]:
        timestep = self.inner.reset(key)
        return self._observe(timestep), timestep

    def advance(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Array, Any, Array, Array, dict]:
        # A constant keeps NAVIX from resetting, and from generating a level on every step under vmap.
        timestep = self.inner.step(state.replace(step_type=_NAVIX_GOING_ON), action)
        terminated, reward = timestep.step_type == _NAVIX_TERMINATED, timestep.reward
        return self._observe(timestep), timestep, reward, terminated, {"success": terminated & (reward > 0)}

    def highest(self, obs: Any) -> Any:
        if obs.shape[-1] == 1:
            return _NAVIX_HIGHEST[0] + 1
        return _NAVIX_HIGHEST if self.inner.observation_fn.__name__.startswith("symbolic") else _BRIGHTEST

    def render(self, state: ForeignState, params: ForeignParams) -> Any:
        from navix.observations import rgb

        return rgb(jax.tree.map(jnp.asarray, state.inner.state))


class Craftax(Foreign):
    def _observe(self, obs: Array) -> Array:
        return jnp.round(obs * _BRIGHTEST).astype(jnp.uint8) if obs.ndim == 3 else obs

    def begin(self, key: Array, params: Any) -> tuple[Array, Any]:
        obs, state = adapt(self.inner, flat=False).reset(key, params)
        return self._observe(obs), state

    def advance(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Array, Any, Array, Array, dict]:
        unlimited = params.replace(max_timesteps=_NO_LIMIT)
        obs, state, reward, over, _ = wrapping.step_without_reset(self.inner, key, state, action, unlimited)[0]
        # Craftax tells its achievements only where it ends an episode itself, and here the time limit is ours.
        kinds = import_module(type(wrapping.layers(self.inner)[-1]).__module__).Achievement
        achieved = next(x for name, x in leaves_by_path(state).items() if name.endswith("achievements"))
        info = {f"Achievements/{kind.name.lower()}": 100 * jnp.float32(achieved[kind.value]) for kind in kinds}
        return self._observe(obs), state, reward, over, info

    @cached_property
    def _paint(self) -> Callable[[Any], Any]:
        return adapt(self.inner).painter(self.params.inner)

    def render(self, state: ForeignState, params: ForeignParams) -> Any:
        return self._paint(state.inner)

    def highest(self, obs: jax.ShapeDtypeStruct) -> Any:
        # Craftax states a bound of 1, which some of its inventory passes.
        return _BRIGHTEST if obs.dtype == np.uint8 else math.inf


def from_xminigrid(env: Any, params: Any) -> tuple[Foreign, ForeignParams]:
    """Adapt what `xminigrid.make` returns, with any ruleset in `params`, and without an auto-reset wrapper."""
    for name in (type(layer).__name__ for layer in wrapping.layers(env)):
        if "AutoReset" in name:
            raise InputError(f"pass the env without {name}, which hides an episode's last observation")
    ours = ForeignParams(params.max_steps, params)
    return XMiniGrid(env, ours, env.num_actions(params)), ours


def from_navix(env: Any) -> tuple[Foreign, ForeignParams]:
    """Adapt what `navix.make` returns, with a categorical, symbolic or RGB `observation_fn`."""
    if len(env.observation_space.shape) not in (2, 3):
        raise InputError(f"NAVIX's observation_fn {env.observation_fn.__name__!r} gives no grid or picture")
    ours = ForeignParams(env.max_steps)
    return Navix(env, ours, len(env.action_set)), ours


def from_craftax(env: Any, params: Any = None, max_steps: int | None = None) -> tuple[Foreign, ForeignParams]:
    """Adapt what `make_craftax_env_from_name` returns. Episodic memories grow with `max_steps`, so lower it."""
    params = env.default_params if params is None else params
    ours = ForeignParams(as_count("max_steps", params.max_timesteps if max_steps is None else max_steps), params)
    return Craftax(env, ours, env.num_actions), ours


def make_craftax(name: str, max_steps: int | None = None) -> tuple[Foreign, ForeignParams]:
    make = import_extra("craftax.craftax_env", "craftax", name).make_craftax_env_from_name
    return from_craftax(make(name, auto_reset=False), max_steps=max_steps)
