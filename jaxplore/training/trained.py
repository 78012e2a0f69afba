"""One trained policy, to act with, roll out and draw, and its bonus. Observations and actions are the env's own."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.actions import Discrete
from jaxplore.training.agent import Method, bind
from jaxplore.training.policy import FunctionPolicy
from jaxplore_envs.core import platform, spaces
from jaxplore_envs.core.checks import InputError
from jaxplore_envs.core.door import AdaptedEnv, adapt
from jaxplore_envs.core.stepping import INFO_SCALARS
from jaxplore_envs.core.trees import is_key, replaced, select, typed_like
from jaxplore_envs.drawing import pictures

_MOST_FRAMES = 200


@dataclass(frozen=True, eq=False)
class Episode:
    """`observations` and `states` have one more entry than the rest: the last is where the episode ended."""

    observations: Any
    states: Any
    actions: Any
    rewards: np.ndarray
    env: Any
    params: Any
    terminated: bool = False  # or else time ran out, or the actions did
    info: dict[str, np.ndarray] = field(default_factory=dict)  # of each step: success, cell and the like

    def frames(self) -> np.ndarray:
        """uint8[time, height, width, 3]. A long episode is thinned to 200 frames."""
        paint, last = adapt(self.env).painter(jax.device_put(self.params)), len(self.rewards)
        times = np.linspace(0, last, min(last + 1, _MOST_FRAMES)).round().astype(int)
        return np.stack([paint(jax.tree.map(lambda leaf, at=time: leaf[at], self.states)) for time in times])

    def save_gif(self, file: Any, longest_side: int = 640) -> None:
        """Save the episode as an animation."""
        pictures.save_gif(list(self.frames()), file, longest_side)


@dataclass(frozen=True, eq=False)
class TrainedPolicy:
    """The final policy of a run, with the env that it was trained on."""

    env: Any
    params: Any
    method: Method
    task: Task
    weights: Any

    @property
    def _adapted(self) -> AdaptedEnv:
        return adapt(self.env, flat=False)

    def act(self, key: Array, obs: Any, memory: Any = None) -> tuple[Any, Any]:
        """An action for one observation, and the memory to pass next. An episode begins with None."""
        return _act(self._adapted, self.task, self.method, self.params, self.weights, key, obs, memory)

    def play(self, seed: int = 0, level: int | None = None, actions: Any = None) -> Episode:
        """One episode from the task's true start.

        With `level`, that is the start of `jax.random.key(level)`. `actions` are taken in place of the policy's.
        """
        start, key = jax.random.split(jax.random.key(seed))
        spec, limit = self._adapted.action_spec(self.params), self.task.horizon
        script = np.zeros((limit, *spec.shape), np.int32 if spec.categorical else np.float32)
        if actions is not None:
            _check_script(spec, actions)
            limit = min(len(actions), limit)
            script[:limit] = actions[:limit]
        keys = start if level is None else jax.random.key(level), key
        played = _brief(_play)(
            self._adapted, self.task, self.method, self.params, self.weights, *keys, script, actions is not None
        )
        seen, steps, terminated, done = jax.tree.map(_on_host, played)
        length = int(np.append(done[: limit - 1], True).argmax()) + 1
        observations, states = jax.tree.map(lambda leaf: leaf[: length + 1], seen)
        taken, rewards, info = jax.tree.map(lambda leaf: leaf[:length], steps)
        return Episode(observations, states, taken, rewards, self.env, self.params, bool(terminated[length - 1]), info)

    def solution(self) -> Episode | None:
        """The shortest solution of level 0, with no action sticking. None if the env can find none."""
        route = self._adapted.route(self.params)
        return self.following(route.actions) if route else None

    def following(self, actions: Any) -> Episode | None:
        """Level 0, if these actions win it when none sticks."""
        steady = (
            replaced(self.params, sticky_probability=0.0) if hasattr(self.params, "sticky_probability") else self.params
        )
        control = [replaced(steady, strength=0.0)] if self._adapted.has_dial(steady) else []
        episodes = (replace(self, params=params).play(level=0, actions=actions) for params in [steady, *control])
        return next((episode for episode in episodes if episode.info["success"][-1]), None)


@dataclass(frozen=True, eq=False)
class TrainedBonus:
    """A bonus as training left it, beside the policy that it trained."""

    policy: TrainedPolicy
    state: Any

    def score(self, episode: Episode) -> np.ndarray:
        """The raw bonus of each step of an episode on the same env. Its memory starts empty, and it learns nothing."""
        policy, length = self.policy, len(episode.rewards)
        if length > policy.task.horizon:
            raise InputError(f"the episode has {length} steps, and this bonus was made for {policy.task.horizon}")

        def padded(tree: Any, size: int) -> Any:
            """So that one program scores them all."""
            return jax.tree.map(lambda leaf: leaf[np.minimum(np.arange(size), len(leaf) - 1)], tree)

        seen = padded((episode.observations, episode.states), policy.task.horizon + 1)
        steps = padded((episode.actions, episode.rewards), policy.task.horizon)
        arguments = policy.method, policy.params, policy.weights, self.state, seen, steps, length, episode.terminated
        return np.asarray(_brief(_score)(policy._adapted, policy.task, *arguments))[:length]


@cache
def _brief(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled for a few steps. Asking for the options starts a backend, so it waits for the first call."""
    return jax.jit(function, static_argnums=(0, 1), compiler_options=platform.compiler_options(runs_once=True))


def _check_script(spec: spaces.ArraySpec, actions: Any) -> None:
    given = np.asarray(actions)
    if not (given.ndim and len(given) and given.shape[1:] == spec.shape and given.dtype.kind in "iuf"):
        raise InputError(f"actions must be a list of {f'arrays of shape {spec.shape}' if spec.shape else 'numbers'}")
    if not spec.contains(given) or (spec.categorical and (given % 1).any()):
        kind = "whole numbers" if spec.categorical else "numbers"
        raise InputError(f"actions must be a list of {kind} from {spec.low.min():g} to {spec.high.max():g}")


def _on_host(leaf: Array) -> Any:
    return leaf if is_key(leaf) else np.asarray(leaf)


@jax.jit(static_argnums=(0, 1))
def _act(env: Any, task: Task, method: Method, params: Any, weights: Any, key: Array, obs: Any, memory: Any) -> Any:
    agent = bind(method, env, params, task)
    action, memory = agent.act(weights, key, agent.env.seen(obs, params), memory)
    return agent.env.taken(action, params), memory


def _play(
    env: AdaptedEnv,
    task: Task,
    method: Method,
    params: Any,
    weights: Any,
    start: Array,
    key: Array,
    script: Array,
    is_scripted: Array,
) -> Any:
    first = env.reset(start, params)
    policy = FunctionPolicy(partial(_act, env, task, method, params, weights), first[0])

    def step(carry: Any, now: tuple[Array, Array]) -> Any:
        ((obs, state), memory), (time, keys) = carry, now
        memory, action, *_ = policy.act(memory, jax.tree.map(lambda leaf: leaf[None], obs), time[None] == 0, keys[:1])
        action = jax.tree.map(lambda leaf: leaf[0], action)
        action = select(is_scripted, adapt(env.source).taken(script[time], params), action)
        stepped = env.step_without_reset(keys[1], state, action, params)
        seen, info = typed_like(first, stepped[:2]), {x: stepped.info[x] for x in INFO_SCALARS if x in stepped.info}
        ended = stepped.terminated, stepped.terminated | stepped.truncated
        return (seen, memory), (seen, (action, stepped.reward, info), *ended)

    times = jnp.arange(task.horizon), jax.random.split(key, (task.horizon, 2))
    seen, *rest = jax.lax.scan(step, (first, policy.blank_carry(1)), times)[1]
    return jax.tree.map(lambda start, later: jnp.concatenate([start[None], later]), first, seen), *rest


def _score(
    env: AdaptedEnv,
    task: Task,
    method: Method,
    params: Any,
    weights: Any,
    bonus: Any,
    seen: Any,
    steps: Any,
    length: Array,
    terminated: Array,
) -> Array:
    agent, (observations, states), (actions, rewards) = bind(method, env, params, task), seen, steps
    obs, age = jax.vmap(agent.env.seen, (0, None))(observations, params), jnp.arange(task.horizon, dtype=jnp.int32)
    ids = jax.vmap(env.state_id, (0, None))(states, params) if task.has_state_id else None
    actions = jax.vmap(partial(spaces.flat_action, spaces.concrete_space(env.source, params, "action")))(actions)
    if isinstance(task.actions, Discrete) and actions.ndim > 1:
        sizes = tuple(int(last) + 1 for last in env.action_spec(params).high)
        actions = jnp.ravel_multi_index(tuple(actions.T), sizes, mode="clip")
    is_last = age == length - 1
    episode = Transition(obs[:-1], actions, rewards, obs[1:], is_last & terminated, is_last & ~terminated, age)
    episode = episode if ids is None else episode.replace(state_id=ids[:-1], next_state_id=ids[1:])
    return agent.score(weights, bonus, jax.random.key(0), jax.tree.map(lambda leaf: leaf[:, None], episode))[:, 0]
