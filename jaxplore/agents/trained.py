"""One trained policy, to act with, roll out and draw."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.agents.agent import Method
from jaxplore.core.task import Task
from jaxplore_envs import Env, InputError, showing
from jaxplore_envs.trees import is_key

_MOST_FRAMES = 200


@dataclass(frozen=True, eq=False)
class Episode:
    """`observations` and `states` have one more entry than the rest: the last is where the episode ended."""

    observations: np.ndarray
    states: Any
    actions: np.ndarray
    rewards: np.ndarray
    env: Any
    params: Any

    def frames(self) -> np.ndarray:
        """uint8[time, height, width, 3]. A long episode is thinned to 200 frames."""
        if not isinstance(self.env, Env):
            raise InputError(f"{self.env.name} is not one of jaxplore's grids, so draw `states` its own way")
        length = len(self.observations)
        count = min(length, _MOST_FRAMES)
        # A fixed number of frames is drawn, so that episodes of all lengths share one compilation.
        times = np.resize(np.linspace(0, length - 1, count).round().astype(int), _MOST_FRAMES)
        return np.asarray(_render(self.env, jax.tree.map(lambda leaf: leaf[times], self.states), self.params))[:count]

    def save_gif(self, file: Any, longest_side: int = 640) -> None:
        showing.save_gif(list(self.frames()), file, longest_side)


@dataclass(frozen=True, eq=False)
class TrainedPolicy:
    env: Any
    params: Any
    method: Method
    task: Task
    weights: Any

    def act(self, key: Array, obs: Array, memory: Any = None) -> tuple[Array, Any]:
        """An action for one observation, and the memory to pass next. An episode begins with None."""
        return _act(self.env, self.task, self.method, self.params, self.weights, key, obs, memory)

    def play(self, seed: int = 0) -> Episode:
        """One episode from the task's true start."""
        played = _play(self.env, self.task, self.method, self.params, self.weights, jax.random.key(seed))
        seen, actions, rewards, done = jax.tree.map(_on_host, played)
        length = int(np.append(done[:-1], True).argmax()) + 1
        observations, states = jax.tree.map(lambda leaf: leaf[: length + 1], seen)
        return Episode(observations, states, actions[:length], rewards[:length], self.env, self.params)


def _on_host(leaf: Array) -> Any:
    return leaf if is_key(leaf) else np.asarray(leaf)


@jax.jit(static_argnums=0)
def _render(env: Any, states: Any, params: Any) -> Array:
    return jax.vmap(env.render, (0, None))(states, params)


@jax.jit(static_argnums=(0, 1))
def _act(env: Any, task: Task, method: Method, params: Any, weights: Any, key: Array, obs: Array, memory: Any) -> Any:
    policy = method.agent(env, params, task).policy(weights)
    memory = policy.blank_carry(1) if memory is None else memory
    memory, action, *_ = policy.act(memory, obs[None], jnp.zeros(1, bool), policy.actions.noise(key, (1,)))
    return action[0], memory


@jax.jit(static_argnums=(0, 1))
def _play(env: Any, task: Task, method: Method, params: Any, weights: Any, key: Array) -> Any:
    act = partial(_act, env, task, method, params, weights)

    def step(carry: Any, keys: Array) -> Any:
        (obs, state), memory = carry
        action, memory = act(keys[0], obs, memory)
        obs, state, reward, terminated, _ = env.step_env(keys[1], state, action, params)
        seen = jax.tree.map(lambda old, new: jnp.asarray(new, old.dtype).reshape(old.shape), carry[0], (obs, state))
        return (seen, memory), (seen, action, jnp.reshape(reward, ()), terminated | env.is_truncated(state, params))

    reset_key, key = jax.random.split(key)
    first, memory = env.reset(reset_key, params), method.agent(env, params, task).policy(weights).blank_carry(1)
    seen, *steps = jax.lax.scan(step, (first, memory), jax.random.split(key, (task.horizon, 2)))[1]
    return jax.tree.map(lambda start, rest: jnp.concatenate([start[None], rest]), first, seen), *steps
