"""Our environments, or any of gymnax 1.1's, for agents written against other interfaces."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnax.environments import spaces
from jax import Array

from jaxplore_envs.checks import InputError, check_name


@dataclass(frozen=True)
class LegacyGymnax:
    """gymnax 0.0.9's interface: `step` gives `(obs, state, reward, done, info)`.

    `info` holds only scalars, since such agents stack all of it. `info["truncated"]` tells a time-out.
    """

    env: Any

    def __getattr__(self, name: str) -> Any:
        # Copying and unpickling look for special methods before `env` exists.
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def step(self, key: Array, state: Any, action: Any, params: Any = None) -> tuple[Any, ...]:
        obs, state, reward, terminated, truncated, info = self.env.step(key, state, action, params)
        scalars = {name: value for name, value in info.items() if name != "final_observation" and not jnp.ndim(value)}
        return obs, state, reward, terminated | truncated, scalars

    def step_env(self, key: Array, state: Any, action: Any, params: Any) -> tuple[Any, ...]:
        obs, state, reward, terminated, info = self.env.step_env(key, state, action, params)
        return obs, state, reward, terminated | self.env.is_truncated(state, params), info


def to_legacy_gymnax(env: Any) -> LegacyGymnax:
    """For PureJaxRL, rejax and other agents that unpack five values from `step`."""
    return LegacyGymnax(env)


@jax.jit(static_argnums=0)
def _step_without_reset(env: Any, key: Array, state: Any, action: Any, params: Any) -> tuple[Any, ...]:
    obs, state, reward, terminated, info = env.step_env(key, state, action, params)
    return state, (obs, reward, terminated, env.is_truncated(state, params), info)


class GymnasiumEnv(gymnasium.Env):
    """One episode at a time. It never resets by itself, so the last step gives the true last observation."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 8}  # type: ignore[misc]

    def __init__(self, env: Any, params: Any, render_mode: str | None = None) -> None:
        if render_mode is not None:
            check_name("render_mode", render_mode, self.metadata["render_modes"])
        self.env, self.params, self.render_mode = env, jax.device_put(params), render_mode
        self.observation_space = _convert(env.observation_space(params))
        self.action_space = _convert(env.action_space(params))
        self.state: Any = None

    def _next_key(self) -> Any:
        """A raw key. NumPy draws one several times faster than JAX splits one."""
        return self.np_random.bit_generator.random_raw(1).view(np.uint32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        obs, self.state = self.env.reset(self._next_key(), self.params)
        return np.array(obs, self.observation_space.dtype), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        if isinstance(self.action_space, gymnasium.spaces.Discrete) and not 0 <= action < self.action_space.n:
            raise InputError(f"action {action!r} is not in {self.action_space}")
        action = np.asarray(action, self.action_space.dtype)
        self.state, result = _step_without_reset(self.env, self._next_key(), self.state, action, self.params)
        obs, reward, terminated, truncated, info = jax.tree.map(np.asarray, result)
        info = {name: value.tolist() for name, value in info.items()}
        return np.array(obs, self.observation_space.dtype), float(reward), bool(terminated), bool(truncated), info

    def render(self) -> Any:
        return np.array(self.env.render(self.state, self.params)) if self.render_mode else None


def _convert(space: Any) -> gymnasium.Space:
    if isinstance(space, spaces.Discrete):
        return gymnasium.spaces.Discrete(space.n)
    if not isinstance(space, spaces.Box):
        raise InputError(f"to_gymnasium supports Box and Discrete spaces, not {type(space).__name__}")
    low, high = (np.full(space.shape, bound, space.dtype) for bound in (space.low, space.high))
    return gymnasium.spaces.Box(low, high, dtype=low.dtype.type)


def to_gymnasium(env: Any, params: Any = None, render_mode: str | None = None) -> GymnasiumEnv:
    return GymnasiumEnv(env, env.default_params if params is None else params, render_mode)
