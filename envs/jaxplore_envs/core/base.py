"""The gymnax face of an engine: resets, time limits and spaces, written once."""

from collections.abc import Callable, Container
from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from typing import Any, ClassVar, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from gymnax.environments import spaces
from gymnax.environments.environment import Environment
from jax import Array
from jax.typing import ArrayLike

from jaxplore_envs.core import bits
from jaxplore_envs.core.capabilities import Capabilities
from jaxplore_envs.core.trees import select

Step = tuple[Array, Any, Array, Array, Array, dict[str, Any]]


class Engine(Protocol):
    """Pure rules that compare by value. `noise` is 32 random bits."""

    action_dtype: ClassVar[Any]

    @property
    def num_actions(self) -> int: ...

    @property
    def highest_observation(self) -> np.ndarray: ...

    def begin(self, noise: Array, params: Any) -> Any: ...

    def restart(self, ended: Array, noise: Array, state: Any, params: Any) -> Any:
        """A new episode's state if `ended`, or else `state`. It runs on every step, so it must be cheap."""

    def advance(self, noise: Array, state: Any, action: Array, params: Any) -> tuple[Any, Array, Array, dict[str, Any]]:
        """The next state, the reward, whether the episode terminated, and `info`."""

    def observe(self, state: Any, params: Any) -> Array: ...

    def render(self, state: Any, params: Any) -> Array:
        """The whole level as uint8[height, width, 3], for people to look at."""

    def sketch(self, state: Any, params: Any) -> list[str]:
        """The whole level as one character for each cell, with @ for the agent. Not for traced code."""

    def state_id(self, state: Any, params: Any) -> Array:
        """The agent's cell and task progress as one integer, with no clock and no distractor in it."""

    def open_cells(self, params: Any) -> Array:
        """bool[rows, columns]: where the agent can stand. `info["cell"]` indexes it, flattened."""


def _by_engine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Engines broadcast freely, whatever `jax_numpy_rank_promotion` asks of the program that calls them."""
    return jax.jit(jax.numpy_rank_promotion("allow")(function), static_argnums=0)


@_by_engine
def _reset(engine: Engine, key: Array, params: Any) -> tuple[Array, Any]:
    state = engine.begin(bits.from_key(key), params)
    return engine.observe(state, params), state


@_by_engine
def _step_env(engine: Engine, key: Array, state: Any, action: ArrayLike, params: Any) -> tuple[Any, ...]:
    noise = bits.mix(bits.from_key(key), 0)
    state, *outcome = engine.advance(noise, state, jnp.asarray(action).astype(engine.action_dtype), params)
    return engine.observe(state, params), state, *outcome


@_by_engine
def _restart(engine: Engine, ended: Array, noise: Array, state: Any, params: Any) -> tuple[Array, Any]:
    state = engine.restart(ended, noise, state, params)
    return engine.observe(state, params), state


def then_restart(
    stepped: tuple[Any, ...], restart: Callable[..., Any], key: Array, params: Any, is_cut: ArrayLike = False
) -> Step:
    """What `step_env` returned, as `step` returns it. An episode that `is_cut` times out early."""
    final_observation, state, reward, terminated, info = stepped
    truncated, noise = is_cut | (state.time >= params.max_steps_in_episode), bits.mix(bits.from_key(key), 1)
    obs, state = restart(terminated | truncated, noise, final_observation, state, params)
    info |= {"terminated": terminated, "truncated": truncated, "final_observation": final_observation}
    return obs, state, reward, terminated, truncated, info


@_by_engine
def step_and_restart(engine: Engine, key: Array, state: Any, action: ArrayLike, params: Any) -> Step:
    def restart(ended: Array, noise: Array, obs: Array, state: Any, params: Any) -> tuple[Array, Any]:
        return _restart(engine, ended, noise, state, params)

    return then_restart(_step_env(engine, key, state, action, params), restart, key, params)


@jax.jit(static_argnums=(0, 1))
@jax.numpy_rank_promotion("allow")
def _ask(engine: Engine, question: str, *operands: Any) -> Array:
    return getattr(engine, question)(*operands)


class ComparedByValue:
    """A mixin for a frozen dataclass. gymnax's vector wrapper replaces `reset` and `step` on its copy of an env."""

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        # `dataclass` writes each subclass its own `__setattr__`, and refuses a class that brings one.
        cls.__setattr__ = _set_unless_an_option  # type: ignore[method-assign]
        return super().__new__(cls)


def _set_unless_an_option(env: Any, name: str, value: Any) -> None:
    if name in env.__dataclass_fields__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    vars(env)[name] = value


def options_of(env: Any, but: Container[str] = ()) -> tuple[dict[str, Any], dict[str, Any]]:
    """All the fields of a dataclass, and those that are not at their defaults."""
    defaults = {field.name: field.default for field in fields(env) if field.name not in but}
    options = {name: getattr(env, name) for name in defaults}
    return options, {name: value for name, value in options.items() if defaults[name] not in (MISSING, value)}


@dataclass(frozen=True)
class Env(ComparedByValue, Environment):
    """A gymnax environment that compares by value and tells the truth about its state."""

    has_unit_rewards: ClassVar[bool] = True
    id: ClassVar[str]

    @property
    def made_with(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """All its options, and those that are not at their defaults."""
        return options_of(self)

    @property
    def needs_memory(self) -> bool:
        """Is the default agent on this task recurrent?"""
        return False

    def has_dial(self, params: Any) -> bool:
        """Does `params.strength` change the task?"""
        return hasattr(params, "strength")

    def capabilities(self, params: Any) -> Capabilities:
        return Capabilities(restore=False, goal_state=False)

    @property
    def engine(self) -> Engine:
        raise NotImplementedError

    @property
    def step_budget(self) -> int:
        """The training steps that a sweep spends on this task unless told otherwise."""
        raise NotImplementedError

    def _or_default(self, params: Any) -> Any:
        return self.default_params if params is None else params

    def _overrides(self, *names: str) -> bool:
        return any(getattr(type(self), name) is not getattr(Env, name) for name in names)

    def reset(self, key: Array, params: Any = None) -> tuple[Array, Any]:
        return self.reset_env(key, self._or_default(params))

    def step(self, key: Array, state: Any, action: ArrayLike, params: Any = None) -> Step:
        params = self._or_default(params)
        if self._overrides("step_env", "reset", "reset_env"):
            return then_restart(self.step_env(key, state, action, params), self.restart, key, params)
        return step_and_restart(self.engine, key, state, action, params)

    def reset_env(self, key: Array, params: Any) -> tuple[Array, Any]:
        return _reset(self.engine, key, params)

    def step_env(self, key: Array, state: Any, action: ArrayLike, params: Any) -> tuple[Any, ...]:
        return _step_env(self.engine, key, state, action, params)

    def restart(self, ended: Array, noise: Array, obs: Array, state: Any, params: Any) -> tuple[Array, Any]:
        """If `ended`, the start that 32 random bits choose. An engine draws a level only where one is wanted."""
        if self._overrides("reset", "reset_env"):
            return select(ended, type(self).reset(self, jax.random.key(noise), params), (obs, state))
        return _restart(self.engine, ended, noise, state, params)

    def get_obs(self, state: Any, params: Any = None, key: Array | None = None) -> Array:
        return _ask(self.engine, "observe", state, self._or_default(params))

    def state_id(self, state: Any, params: Any = None) -> Array:
        return _ask(self.engine, "state_id", state, self._or_default(params))

    def open_cells(self, params: Any = None) -> Array:
        return _ask(self.engine, "open_cells", self._or_default(params))

    def render(self, state: Any, params: Any = None) -> Array:
        return _ask(self.engine, "render", state, self._or_default(params))

    @property
    def name(self) -> str:
        return self.id

    @property
    def num_actions(self) -> int:
        return self.engine.num_actions

    def action_space(self, params: Any = None) -> spaces.Space:
        return spaces.Discrete(self.num_actions)

    def observation_space(self, params: Any = None) -> spaces.Box:
        high = self.engine.highest_observation
        return spaces.Box(np.zeros_like(high), high, high.shape, jnp.uint8)

    def state_space(self, params: Any = None) -> spaces.Dict:
        _, state = jax.eval_shape(self.reset, jax.random.key(0), params)
        return spaces.Dict({name: _any_value(leaf) for name, leaf in vars(state).items()})


def _any_value(leaf: jax.ShapeDtypeStruct) -> spaces.Box:
    limits: Any = np.finfo(leaf.dtype) if leaf.dtype.kind == "f" else np.iinfo(leaf.dtype)
    return spaces.Box(leaf.dtype.type(limits.min), leaf.dtype.type(limits.max), leaf.shape, leaf.dtype)
