"""One step of any gymnax env, with five values or six, as six values that can be relied on."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore_envs.core import wrapping
from jaxplore_envs.core.capabilities import is_host_bound
from jaxplore_envs.core.checks import InputError
from jaxplore_envs.core.trees import replaced, select, typed_like

_TIME_LIMITS = ("max_steps_in_episode", "max_timesteps", "max_steps")
_TIME_OUT_FLAGS = ("truncated", "truncation", "TimeLimit.truncated")
INFO_SCALARS = ("success", "death", "progress", "watching", "cell", "state_id")
_RESET_STREAM = 1


class Step(NamedTuple):
    obs: Any
    state: Any
    reward: Array
    terminated: Array
    truncated: Array
    info: dict[str, Any]


def time_limit_name(params: Any) -> str | None:
    return next((name for name in _TIME_LIMITS if hasattr(params, name)), None)


def with_time_limit(params: Any, limit: Any) -> Any:
    return replaced(params, **{str(time_limit_name(params)): limit})


def _scalar(what: str, value: Any, dtype: Any = None) -> Array:
    """Some envs give a number with an axis of length 1, or a flag as a float."""
    if jnp.size(value) != 1:
        raise InputError(f"step must give {what} as one number, not with shape {jnp.shape(value)}")
    return jnp.asarray(value, dtype).reshape(())


def step(env: Any, key: Array, state: Any, action: Any, params: Any, resets: bool = True) -> Step:
    """As gymnax 1.1 steps. Without `resets`, `obs` and `state` are the episode's last ones where it ends.

    What an env does not tell is found by taking the step again in another way. XLA computes what they share once.
    """
    held = cache(lambda: wrapping.step_without_reset(env, key, state, action, params))
    # XLA does not see that two callbacks are the same.
    result = held()[0] if not resets and is_host_bound(env) else env.step(key, state, action, params)
    if len(result) not in (5, 6):
        expected = "(obs, state, reward, terminated, truncated, info), or (obs, state, reward, done, info)"
        raise InputError(f"step must return {expected}, not {len(result)} values")
    obs, after, reward, *flags, info = result
    flags, info = [_scalar("an ending", flag, bool) for flag in flags], dict(info or {})

    @cache
    def with_more_time() -> Any:
        return env.step(key, state, action, with_time_limit(params, getattr(params, str(time_limit_name(params))) + 1))

    done, said = flags[0] | flags[-1], next((name for name in _TIME_OUT_FLAGS if name in info), None)
    if len(flags) == 2:
        terminated, truncated = flags
    elif said:
        truncated = done & _scalar(said, info[said], bool)
        terminated = done & (_scalar("terminated", info.get("terminated", False), bool) | ~truncated)
    else:
        terminated = done & _scalar("done", with_more_time()[3], bool) if time_limit_name(params) else done
        truncated = done & ~terminated

    is_wrapped = len(wrapping.layers(env)) > 1
    if "final_observation" not in info or (
        is_wrapped and wrapping.forgets_final_observation(env, key, state, action, params)
    ):
        (info["final_observation"], *_), would_reset = held()
        if would_reset is None and time_limit_name(params):
            info["final_observation"] = select(truncated & ~terminated, with_more_time()[0], obs)
        # An env that may have reset itself is reset again, unless that would clear what its wrappers keep.
        if len(flags) == 1 and (would_reset is False or (would_reset is None and not is_wrapped)):
            obs, after = select(done, env.reset(jax.random.fold_in(key, _RESET_STREAM), params), (obs, after))
    info |= {name: _scalar(f'info["{name}"]', info[name]) for name in INFO_SCALARS if name in info}
    info |= {"terminated": terminated, "truncated": truncated}
    if not resets:
        obs, after = info["final_observation"], typed_like(after, held()[0][1])
    return Step(obs, after, _scalar("the reward", reward, jnp.float32), terminated, truncated, info)
