"""A worker's share of each batch of a Gymnasium env, as one of Gymnasium's vector envs. It does without JAX."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import create_empty_array

TOLD = {"success": bool, "death": bool, "watching": bool, "progress": np.float32, "cell": np.int32}


class Facts(NamedTuple):
    name: str
    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    horizon: int | None
    told: tuple[str, ...]  # which of TOLD its `info` has
    open_cells: np.ndarray | None


def _horizon(env: gymnasium.Env) -> int | None:
    """NetHack and ViZDoom keep their own clocks."""
    bare: Any = env.unwrapped
    limits: list[Any] = [env.spec and env.spec.max_episode_steps, getattr(bare, "_max_episode_steps", None)]
    if hasattr(game := getattr(bare, "game", None), "get_episode_timeout"):
        limits.append(-(-game.get_episode_timeout() // bare.frame_skip))  # type: ignore[union-attr]
    return min(filter(None, limits), default=None)


def _renamed(info: dict[str, Any]) -> dict[str, Any]:
    """Robotics tasks call it `is_success`."""
    return ({"success": info["is_success"]} if "is_success" in info else {}) | info


class _WithoutOptions(gymnasium.Wrapper):
    """A masked reset passes on empty options, which NetHack cannot take."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=seed)


class VectorEnvs:
    """By the number of their batch."""

    def __init__(self, make: Callable[[], gymnasium.Env]) -> None:
        self._make, self._envs, self._ended = make, dict[int, Any](), dict[int, np.ndarray]()

    def facts(self) -> Facts:
        with closing(self._make()) as env:
            env.action_space.seed(0)
            info = _renamed(env.reset(seed=0)[1] | env.step(env.action_space.sample())[4])
            cells = env.get_wrapper_attr("open_cells") if env.has_wrapper_attr("open_cells") else None
            # MiniGrid-like envs may have a `cell` of their own, which only a map gives a meaning.
            told = tuple(name for name in TOLD if name in info and (name != "cell" or cells is not None))
            name = env.spec.id if env.spec else type(env.unwrapped).__name__
            return Facts(name, env.observation_space, env.action_space, _horizon(env), told, cells)

    def open(self, batch: int, kept: list[int], seeds: np.ndarray) -> Any:
        """Any other batch that is not `kept` is closed."""
        self.close(kept)
        self._envs[batch] = SyncVectorEnv(
            [lambda: _WithoutOptions(self._make())] * len(seeds), copy=False, autoreset_mode=AutoresetMode.DISABLED
        )
        self._ended[batch] = np.zeros(len(seeds), bool)
        return self._envs[batch].reset(seed=seeds.tolist())[0]

    def restart(self, batch: int, ended: np.ndarray, seeds: np.ndarray) -> Any:
        """Only the observations that `ended` count."""
        envs = self._envs[batch]
        if not ended.any():
            return create_empty_array(envs.single_observation_space, len(ended))
        self._ended[batch] &= ~ended
        return envs.reset(seed=seeds.tolist(), options={"reset_mask": ended})[0]

    def step(self, batch: int, told: tuple[str, ...], actions: Any) -> tuple[Any, ...]:
        # A loop of fixed length may step past an episode's end, and ignores what it gets there.
        if (ended := self._ended[batch].copy()).any():
            self.restart(batch, ended, np.zeros(len(ended), int))
        obs, reward, terminated, truncated, info = self._envs[batch].step(actions)
        self._ended[batch], info = terminated | truncated, _renamed(info)
        return obs, reward, terminated, truncated, {name: info.get(name, 0 * reward) for name in told}

    def close(self, kept: Any = ()) -> None:
        for batch in self._envs.keys() - kept:
            self._envs.pop(batch).close()
            del self._ended[batch]
