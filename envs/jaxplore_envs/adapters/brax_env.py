"""Environments with Brax's interface as gymnax ones. MuJoCo Playground's, which run on MJX, have it too."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnax.environments import spaces
from jax import Array

from jaxplore_envs.adapters.foreign import Foreign, ForeignParams, ForeignState
from jaxplore_envs.core import wrapping
from jaxplore_envs.core.checks import InputError, as_count

_BRAX_EPISODE_LENGTH = 1000


class Brax(Foreign):
    is_filmed = True
    lowest = -math.inf

    def begin(self, key: Array, params: Any) -> tuple[Array, Any]:
        state = self.inner.reset(key)
        return state.obs, state

    def advance(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Array, Any, Array, Array, dict]:
        # Brax changes a state's dicts in place, so it gets copies.
        state = self.inner.step(jax.tree.map(lambda leaf: leaf, state), action)
        told = {"success": state.metrics["success"] > 0} if "success" in state.metrics else {}
        return state.obs, state, state.reward, state.done > 0, told

    def highest(self, obs: jax.ShapeDtypeStruct) -> float:
        return math.inf

    def action_space(self, params: Any = None) -> spaces.Box:
        return spaces.Box(-1.0, 1.0, (self.actions,), jnp.float32)

    def restore(self, state: ForeignState, params: Any = None) -> tuple[Array, ForeignState]:
        return state.obs, state

    def render(self, state: ForeignState, params: Any = None) -> np.ndarray:
        from jaxplore_envs.drawing.bodies import draw_bodies  # it needs MuJoCo

        if hasattr(state.inner, "pipeline_state"):
            return draw_bodies(self.inner.sys.mj_model, state.inner.pipeline_state.q)
        return draw_bodies(self.inner.mj_model, state.inner.data.qpos)


def from_brax(env: Any, max_steps: int = _BRAX_EPISODE_LENGTH) -> tuple[Brax, ForeignParams]:
    """Adapt what `brax.envs.get_environment` returns, or any env with its `reset`, `step` and `action_size`."""
    if not hasattr(env, "action_size"):
        raise InputError(f"pass what brax.envs.get_environment returns, not a {type(env).__name__}")
    for name in (type(layer).__name__ for layer in wrapping.layers(env)):
        if name in ("AutoResetWrapper", "EpisodeWrapper", "VmapWrapper"):
            raise InputError(f"pass the env without {name}, as brax.envs.get_environment returns it")
    params = ForeignParams(as_count("max_steps", max_steps))
    return Brax(env, params, env.action_size), params
