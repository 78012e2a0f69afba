"""A MiniHack task as a small grid of symbols around the agent."""

import random
import warnings
from typing import Any

import gymnasium
import minihack  # noqa: F401  (it registers its ids)
import numpy as np
from nle.env import NLE

_FIRST_CHARACTER, _LAST_CHARACTER, _COLOURS = ord(" "), ord("~"), 16


class MiniHackTask(gymnasium.Wrapper):
    def __init__(self, env_id: str) -> None:
        keys = "chars_crop", "colors_crop"
        # MiniHack names outdated ids of MiniGrid's, which a user can do nothing about.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            super().__init__(gymnasium.make(env_id, observation_keys=keys, disable_env_checker=True))
        shape = *self.env.observation_space["chars_crop"].shape, 2  # type: ignore[index]
        high = np.broadcast_to(np.array([_LAST_CHARACTER - _FIRST_CHARACTER, _COLOURS - 1], np.uint8), shape)
        self.observation_space = gymnasium.spaces.Box(0, high, shape, np.uint8)

    def _symbols(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        characters = obs["chars_crop"].clip(_FIRST_CHARACTER, _LAST_CHARACTER) - _FIRST_CHARACTER
        return np.stack([characters, obs["colors_crop"] % _COLOURS], axis=-1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None:
            # Gymnasium's seed reaches neither NetHack nor the generators of levels.
            NLE.seed(self.unwrapped, seed, seed, reseed=False)
            if levels := getattr(self.unwrapped, "minigrid_env", None):
                levels.np_random = np.random.default_rng(seed)
            random.seed(seed)
            np.random.seed(seed)
        return self._symbols(self.env.reset(seed=seed)[0]), {}

    def step(self, action: Any) -> tuple[Any, ...]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        status = self.unwrapped.StepStatus(info["end_status"]).name  # type: ignore[attr-defined]
        told = {"success": status == "TASK_SUCCESSFUL", "death": status == "DEATH"}
        # NetHack also calls a time-out a termination.
        is_late = truncated or status == "ABORTED"
        return self._symbols(obs), reward, terminated and (any(told.values()) or not is_late), is_late, told
