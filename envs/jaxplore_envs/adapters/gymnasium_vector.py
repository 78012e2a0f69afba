"""Many copies of any gymnax env as one of Gymnasium's vector envs, stepped in one compiled call."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from jax import Array

from jaxplore_envs.adapters.gymnasium_env import GymnasiumEnv, key_of, own_info
from jaxplore_envs.adapters.gymnasium_spaces import as_member, convert
from jaxplore_envs.core.checks import InputError, as_count, check_name
from jaxplore_envs.core.door import AdaptedEnv, adapt
from jaxplore_envs.core.trees import select, take
from jaxplore_envs.index import make


class _Episode(NamedTuple):
    """Each env has its own stream of keys, so that its seed alone decides what it does."""

    words: Array
    obs: Any
    state: Any


def _next_key(words: Array) -> tuple[Array, Array]:
    later, key = jax.random.split(key_of(words))
    return jax.random.key_data(later), key


@jax.jit(static_argnums=0)
def _reset(env: AdaptedEnv, words: Array, params: Any) -> _Episode:
    words, keys = jax.vmap(_next_key)(words)
    return _Episode(words, *jax.vmap(env.reset, (0, None))(keys, params))


@jax.jit(static_argnums=(0, 1))
def _step(env: AdaptedEnv, mode: AutoresetMode, episodes: _Episode, actions: Any, ended: Array, params: Any) -> Any:
    def step(episode: _Episode, action: Any, ended: Array) -> Any:
        words, key = _next_key(episode.words)
        step = env.step_without_reset(key, episode.state, action, params)
        outcome, after = (step.reward, step.terminated, step.truncated), (step.obs, step.state)
        if mode == AutoresetMode.SAME_STEP:
            after = env.restart(step.terminated | step.truncated, words[0] ^ words[1], *after, params)
        elif mode == AutoresetMode.NEXT_STEP:
            after = env.restart(ended, words[0] ^ words[1], *after, params)
            outcome = select(ended, jax.tree.map(jnp.zeros_like, outcome), outcome)
        return (
            _Episode(words, *after),
            outcome,
            own_info(step.info),
            step.obs if mode == AutoresetMode.SAME_STEP else None,
        )

    return jax.vmap(step)(episodes, actions, ended)


def _masked(info: dict[str, Any], told: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form: `_name` marks the envs that gave `name`, and the others have 0."""
    if not told.any():
        return {}

    def only_told(values: Any) -> np.ndarray:
        values = np.array(values)
        values[~told] = 0
        return values

    entries = {
        name: _masked(value, told) if isinstance(value, dict) else jax.tree.map(only_told, value)
        for name, value in info.items()
    }
    return entries | {f"_{name}": told.copy() for name in info}


class GymnasiumVectorEnv(VectorEnv):
    """It follows `gymnasium.vector.SyncVectorEnv`, in each of the three modes of resetting."""

    def __init__(
        self,
        env: Any,
        params: Any,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_name("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        if render_mode is not None:
            check_name("render_mode", render_mode, GymnasiumEnv.metadata["render_modes"])
        self.num_envs, self.autoreset_mode = as_count("num_envs", num_envs), AutoresetMode(autoreset_mode)
        self.metadata = GymnasiumEnv.metadata | {"autoreset_mode": self.autoreset_mode}
        self._adapted, self.params, self.render_mode = adapt(env, flat=False), jax.device_put(params), render_mode
        self.single_observation_space = convert(env.observation_space(params))
        self.single_action_space = convert(env.action_space(params))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._episodes: _Episode | None = None
        self._ended = np.zeros(self.num_envs, bool)

    def _seeded(self, seed: Any) -> np.ndarray:
        """Each env's key. One without a seed goes on with its own stream."""
        if self._episodes is None:
            words = np.random.default_rng().integers(2**32, size=(self.num_envs, 2), dtype=np.uint32)
        else:
            words = np.array(self._episodes.words)
        if seed is not None and np.ndim(seed) == 0:
            seed = range(first := as_count("seed", seed, least=0), first + self.num_envs)
        if seed is not None and len(seed) != self.num_envs:
            raise InputError(f"seed must be one number, or one for each of the {self.num_envs} envs, not {len(seed)}")
        for env, own in enumerate(() if seed is None else seed):
            if own is not None:
                words[env] = divmod(as_count("seed", own, least=0) % 2**64, 2**32)
        return words

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype}{list(mask.shape)}")
        if self._episodes is None and not mask.all():
            raise gymnasium.error.ResetNeeded("reset all the envs before some of them")
        episodes = _reset(self._adapted, self._seeded(seed), self.params)
        super().reset(seed=seed if isinstance(seed, int) else None)
        self._episodes = episodes if mask.all() else jax.vmap(select)(mask, episodes, self._episodes)
        self._ended = self._ended & ~mask
        return as_member(self.observation_space, self._episodes.obs), {}

    def _read(self, actions: Any) -> Any:
        try:
            given = as_member(self.action_space, actions)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"actions must be {self.num_envs} of {self.single_action_space} ({error})") from error
        if isinstance(space := self.single_action_space, gymnasium.spaces.Discrete):
            typed, first = np.reshape(actions, given.shape), int(space.start)
            if (outside := (given < first) | (given >= first + int(space.n)) | (given != typed)).any():
                raise InputError(f"action {typed[outside][0]} is not in {space}")
        return given

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        mode, before = self.autoreset_mode, self._ended
        if self._episodes is None or (mode == AutoresetMode.DISABLED and before.any()):
            raise gymnasium.error.ResetNeeded("call reset before step, for every env that has not begun or has ended")
        self._episodes, outcome, info, last_obs = _step(
            self._adapted, mode, self._episodes, self._read(actions), before, self.params
        )
        reward, terminated, truncated = map(np.array, outcome, (np.float64, bool, bool))
        self._ended = ended = terminated | truncated
        told = _masked(info, ~(ended if mode == AutoresetMode.SAME_STEP else before))
        if mode == AutoresetMode.SAME_STEP and ended.any():
            told |= _masked({"final_info": info}, ended) | self._final_obs(last_obs, ended)
        return as_member(self.observation_space, self._episodes.obs), reward, terminated, truncated, told

    def _final_obs(self, last_obs: Any, ended: np.ndarray) -> dict[str, np.ndarray]:
        final, last_obs = np.full(self.num_envs, None, object), as_member(self.observation_space, last_obs)
        for env in np.flatnonzero(ended):
            final[env] = jax.tree.map(lambda leaf, at=env: leaf[at].copy(), last_obs)
        return {"final_obs": final, "_final_obs": ended.copy()}

    @cached_property
    def _paint(self) -> Any:
        return self._adapted.painter(self.params)

    def render(self) -> tuple[Any, ...] | None:
        if not (self.render_mode and self._episodes):
            return None
        states = self._episodes.state
        return tuple(self._paint(take(states, env)) for env in range(self.num_envs))


def registered_vector_env(
    env_id: str,
    num_envs: int,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    **options: Any,
) -> GymnasiumVectorEnv:
    """What `gymnasium.make_vec` builds. It takes the options of `jaxplore_envs.make`."""
    env, params = make(env_id, **options)
    return GymnasiumVectorEnv(env, params, num_envs, autoreset_mode, render_mode)


def to_gymnasium_vector(env: Any, params: Any, num_envs: int, **options: Any) -> GymnasiumVectorEnv:
    """A Gymnasium vector env that steps in one compiled call. The options are `autoreset_mode` and `render_mode`."""
    return GymnasiumVectorEnv(env, params, num_envs, **options)


def to_stable_baselines(env: Any, params: Any, num_envs: int, render_mode: str | None = None) -> Any:
    """A `VecEnv` of Stable-Baselines3, which must be installed."""
    from jaxplore_envs.adapters.stable_baselines import StableBaselinesVecEnv

    return StableBaselinesVecEnv(env, params, num_envs, render_mode)
