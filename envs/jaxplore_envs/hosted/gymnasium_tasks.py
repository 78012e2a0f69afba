"""Any Gymnasium env as a gymnax one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnax import EnvParams, EnvState
from gymnax.environments.environment import Environment
from jax import Array

from jaxplore_envs.adapters.extras import import_extra
from jaxplore_envs.core import bits, spaces
from jaxplore_envs.core.base import ComparedByValue, Step, options_of, then_restart
from jaxplore_envs.core.checks import InputError, as_count
from jaxplore_envs.core.trees import select
from jaxplore_envs.drawing.observations import Painter, painter_of
from jaxplore_envs.hosted.simulations import Simulations
from jaxplore_envs.hosted.vector_envs import TOLD, VectorEnvs
from jaxplore_envs.hosted.workers import WorkerError, on_host

# Importing these registers the ids that begin so.
_PACKAGES = {"Vizdoom": ("vizdoom.gymnasium_wrapper", "vizdoom"), "MiniHack": ("minihack", "minihack")}
_PACKAGES |= {"NetHack": ("nle", "minihack"), "ALE/": ("ale_py", "atari")}
_TICKET, _FLAG = jax.ShapeDtypeStruct((3,), np.uint32), jax.ShapeDtypeStruct((), bool)


@struct.dataclass
class GymnasiumState(EnvState):
    obs: Any
    ticket: Array
    seed: Array  # of this episode


def _types(space: gymnasium.Space) -> Any:
    specs = (spaces.spec_of(part) for part, _ in spaces.parts(space))
    return spaces.assembled(space, (jax.ShapeDtypeStruct(spec.shape, spec.dtype) for spec in specs))


@dataclass(frozen=True, eq=False)
class FromGymnasium(ComparedByValue, Environment):
    """A Gymnasium environment, stepped on the host."""

    host: Simulations = field(repr=False)
    max_steps: int | None = None
    id: str | None = None  # if `make` knows it
    task_options: dict[str, Any] = field(default_factory=dict)  # those that `make` was given for the Gymnasium env
    paint: Painter | None = field(default=None, repr=False)

    has_costly_levels = True
    is_filmed = True

    def __post_init__(self) -> None:
        facts = self.host.facts
        if self.max_steps is None and facts.horizon is None:
            raise InputError(f"{facts.name} tells no time limit: pass max_steps")
        _types(facts.observation_space)
        spaces.flat_action_spec(facts.action_space)
        # An env declares a thing by having its method.
        self.__dict__["paint"] = self.paint or painter_of(facts.observation_space)
        lacks = {"render": self.paint is None, "open_cells": facts.open_cells is None}
        self.__dict__.update({name: None for name, is_lacking in lacks.items() if is_lacking})

    @property
    def name(self) -> str:
        return self.id or self.host.facts.name

    @property
    def made_with(self) -> tuple[dict[str, Any], ...]:
        return tuple(x | self.task_options for x in options_of(self, but=("host", "id", "task_options", "paint")))

    @property
    def default_params(self) -> EnvParams:
        horizon = self.host.facts.horizon if self.max_steps is None else self.max_steps
        return EnvParams(max_steps_in_episode=as_count("max_steps", horizon))

    @property
    def num_actions(self) -> int:
        spec = spaces.flat_action_spec(self.action_space())
        return int(spec.high) + 1 if spec.categorical and not spec.shape else spec.size

    def action_space(self, params: Any = None) -> gymnasium.Space:
        return self.host.facts.action_space

    def observation_space(self, params: Any = None) -> gymnasium.Space:
        return self.host.facts.observation_space

    def open_cells(self, params: Any = None) -> Array:
        return jnp.asarray(self.host.facts.open_cells, bool)

    def render(self, state: GymnasiumState, params: Any = None) -> np.ndarray:
        """The simulator has moved on, so this is what the agent saw."""
        return self.paint(jax.device_get(state.obs))  # type: ignore[misc]

    def close(self) -> None:
        self.host.close()

    def reset_env(self, key: Array, params: EnvParams) -> tuple[Any, GymnasiumState]:
        seed = bits.from_key(key)
        ticket, obs = on_host(self.host.reset, (_TICKET, _types(self.observation_space())), seed)
        return obs, GymnasiumState(jnp.int32(0), obs, ticket, seed)

    def restart(self, ended: Array, seed: Array, obs: Any, state: GymnasiumState, params: EnvParams) -> tuple[Any, Any]:
        if type(self).reset_env is not FromGymnasium.reset_env:
            return select(ended, self.reset_env(jax.random.key(seed), params), (obs, state))
        types = _TICKET, _types(self.observation_space())
        ticket, first = on_host(self.host.restart, types, jnp.asarray(ended), state.ticket, jnp.uint32(seed))
        state = select(ended, GymnasiumState(0, first, ticket, seed), state.replace(ticket=ticket))
        return state.obs, state

    def step_env(self, key: Array, state: GymnasiumState, action: Any, params: EnvParams) -> tuple[Any, ...]:
        told = {name: jax.ShapeDtypeStruct((), TOLD[name]) for name in self.host.facts.told}
        outcome = _types(self.observation_space()), jax.ShapeDtypeStruct((), np.float32), _FLAG, _FLAG, told
        operands = state.time, state.ticket, state.seed, jax.tree.map(jnp.asarray, action)
        ticket, is_lost, (obs, reward, terminated, truncated, info) = on_host(
            self.host.step, (_TICKET, _FLAG, outcome), *operands
        )
        # An episode that was lost under way times out where it stood.
        is_cut = is_lost & (state.time > 0)
        obs, reward = select(is_cut, (state.obs, 0.0), (obs, reward))
        info = {name: x & ~is_cut if x.dtype == bool else x for name, x in info.items()}
        after = GymnasiumState(state.time + 1, obs, ticket, state.seed)
        return obs, after, reward, terminated & ~is_cut, info | {"truncated": truncated | is_cut}

    @jax.jit(static_argnums=0)
    def step(self, key: Array, state: GymnasiumState, action: Any, params: EnvParams | None = None) -> Step:
        params = self.default_params if params is None else params
        stepped = self.step_env(key, state, action, params)
        return then_restart(stepped, self.restart, key, params, is_cut=stepped[-1]["truncated"])


def spec_of(env_id: str) -> Any:
    """Workers get the entry itself, since an env may be registered only in this process."""
    for prefix, package in _PACKAGES.items():
        if env_id.startswith(prefix):
            import_extra(*package, needed_by=env_id)
    module, _, name = env_id.rpartition(":")
    try:
        if module:
            import_module(module)
        return gymnasium.spec(name)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"Gymnasium cannot make {env_id!r}: {error}") from error


def hosted(make: Callable[[], gymnasium.Env], max_steps: int | None, **known: Any) -> tuple[Any, Any]:
    try:
        env = FromGymnasium(Simulations(partial(VectorEnvs, make)), max_steps, **known)
    except WorkerError as error:
        raise InputError(f"the env cannot be made and stepped: {str(error).strip().splitlines()[-1]}") from error
    return env, env.default_params


def from_gymnasium(
    env: str | Callable[..., gymnasium.Env], max_steps: int | None = None, **options: Any
) -> tuple[FromGymnasium, EnvParams]:
    """Adapt any Gymnasium env, which worker processes then step.

    `env` is an id, or a function that makes one env. The options go to that, or to `gymnasium.make`.
    """
    if not (isinstance(env, str) or callable(env)):
        raise InputError(
            f"pass an id, or a function that makes the env, not a {type(env).__name__}: each worker makes its own"
        )
    make = partial(gymnasium.make, spec_of(env)) if isinstance(env, str) else env
    return hosted(partial(make, **options), max_steps)
