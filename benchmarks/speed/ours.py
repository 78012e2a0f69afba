"""Our own programs, as functions of a key."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jaxplore as jx


def random_play(reset: Callable[..., Any], step: Callable[..., Any], actions: int, shape: tuple[int, int]) -> Any:
    """Plain `vmap(step)` for [steps, envs]. Keys and actions are drawn in the timing.

    Each step's observations are stored whole, and the next step adds one env's, chosen at random, to the result.
    """

    def play(key: Array) -> Array:
        def advance(carry: tuple[Any, ...], draws: tuple[Array, ...]) -> tuple[tuple[Any, ...], None]:
            (obs, state, total), (keys, action, watched) = carry, draws
            return (*jax.vmap(step)(keys, state, action), total + obs[watched].sum(dtype=jnp.float32)), None

        reset_key, step_key, action_key, watch_key = jax.random.split(key, 4)
        obs, state = jax.vmap(reset)(jax.random.split(reset_key, shape[1]))
        draws = (
            jax.random.split(step_key, shape),
            jax.random.randint(action_key, shape, 0, actions),
            jax.random.randint(watch_key, shape[:1], 0, shape[1]),
        )
        return jax.lax.scan(advance, (obs, state, jnp.float32(0)), draws)[0][-1]

    return play


def stepping(env: Any, params: Any, shape: tuple[int, int]) -> Any:
    def step(key: Array, state: Any, action: Array) -> tuple[Array, Any]:
        return env.step(key, state, action, params)[:2]

    return random_play(lambda key: env.reset(key, params), step, env.num_actions, shape)


def training(env: Any, params: Any, method: Any, steps: int, metric: str = "episode_return") -> Any:
    """Gives a metric over the last quarter of training. It is NaN if a weight was, so that none of the work is idle."""
    train = jx.make_train(env, params, method, steps)

    def run(key: Array) -> Array:
        state, metrics = train(key)
        return jnp.where(jx.make_agent(env, params, method).record(state).failed, jnp.nan, late_mean(metrics[metric]))

    return run


def late_mean(curve: Array) -> Array:
    return jnp.nan_to_num(jnp.nanmean(curve[3 * len(curve) // 4 :]))
