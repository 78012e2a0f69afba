"""Any gymnax env as a Gymnasium one."""

from functools import cached_property
from typing import Any, ClassVar

import gymnasium
import jax
import numpy as np

from jaxplore_envs.adapters.gymnasium_spaces import as_member, convert
from jaxplore_envs.core.checks import InputError, check_name
from jaxplore_envs.core.door import AdaptedEnv, adapt
from jaxplore_envs.index import make


def key_of(words: Any) -> jax.Array:
    """Whichever generator JAX is set to use."""
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def own_info(info: dict[str, Any]) -> dict[str, Any]:
    """Without what Gymnasium tells in other ways."""
    return {name: value for name, value in info.items() if name not in ("final_observation", "terminated", "truncated")}


@jax.jit(static_argnums=0)
def _reset(env: AdaptedEnv, words: Any, params: Any) -> tuple[Any, Any]:
    return env.reset(key_of(words), params)


@jax.jit(static_argnums=0)
def _step(env: AdaptedEnv, words: Any, state: Any, action: Any, params: Any) -> tuple[Any, ...]:
    obs, state, reward, terminated, truncated, info = env.step_without_reset(key_of(words), state, action, params)
    return state, (obs, reward, terminated, truncated, own_info(info))


class GymnasiumEnv(gymnasium.Env):
    """One episode at a time. It never resets by itself, so the last step gives the true last observation."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 8}  # type: ignore[misc]

    def __init__(self, env: Any, params: Any, render_mode: str | None = None) -> None:
        if render_mode is not None:
            check_name("render_mode", render_mode, self.metadata["render_modes"])
        self._adapted = adapt(env, flat=False)
        self.env, self.params, self.render_mode = env, jax.device_put(params), render_mode
        self.observation_space = convert(env.observation_space(params))
        self.action_space = convert(env.action_space(params))
        self.state: Any = None

    def _next_words(self) -> Any:
        """NumPy draws a key's bits several times faster than JAX splits one."""
        return self.np_random.bit_generator.random_raw(1).view(np.uint32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        obs, self.state = _reset(self._adapted, self._next_words(), self.params)
        return as_member(self.observation_space, obs), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        space = self.action_space
        if isinstance(space, gymnasium.spaces.Discrete) and not 0 <= action - space.start < space.n:
            raise InputError(f"action {action!r} is not in {space}")
        self.state, result = _step(self._adapted, self._next_words(), self.state, as_member(space, action), self.params)
        obs, reward, terminated, truncated, info = jax.tree.map(np.asarray, result)
        obs, info = as_member(self.observation_space, obs), jax.tree.map(np.ndarray.tolist, info)
        return obs, float(reward), bool(terminated), bool(truncated), info

    @cached_property
    def _paint(self) -> Any:
        return self._adapted.painter(self.params)

    def render(self) -> Any:
        return self._paint(self.state) if self.render_mode else None


class RegisteredEnv(GymnasiumEnv):
    """What `gymnasium.make` builds. It takes the options of `jaxplore_envs.make`."""

    def __init__(self, env_id: str, render_mode: str | None = None, **options: Any) -> None:
        super().__init__(*make(env_id, **options), render_mode)


def to_gymnasium(env: Any, params: Any = None, render_mode: str | None = None) -> GymnasiumEnv:
    """A gymnax-style env as a Gymnasium one, which plays one episode at a time with NumPy values."""
    return GymnasiumEnv(env, env.default_params if params is None else params, render_mode)
