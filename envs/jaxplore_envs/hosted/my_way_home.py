"""ViZDoom's MyWayHome as Pathak et al. play it in "Curiosity-driven Exploration by Self-supervised Prediction"."""

import contextlib
import tempfile
from typing import Any

import cv2
import gymnasium
import numpy as np
import vizdoom
import vizdoom.gymnasium_wrapper

_SIDE, _FRAME_SKIP = 42, 4
_FAR_START = "warp 500 -660"
# Between the rooms, in the map's units, with y negated so that rows run from north to south.
_COLUMN_EDGES, _ROW_EDGES = (352, 576, 864), (64, 256, 544)


class MyWayHome(gymnasium.Wrapper):
    open_cells = np.array([[0, 1, 1, 1], [1, 1, 1, 1], [0, 1, 0, 1], [0, 1, 0, 0]], bool)

    def __init__(self, start: str) -> None:
        cv2.setNumThreads(1)
        resolution = vizdoom.ScreenResolution.RES_160X120
        super().__init__(gymnasium.make("VizdoomMyWayHome-v1", frame_skip=_FRAME_SKIP, screen_resolution=resolution))
        self._game, self._starts_far = self.unwrapped.game, start == "far"  # type: ignore[attr-defined]
        self.observation_space = gymnasium.spaces.Box(0, 255, (_SIDE, _SIDE, 3), np.uint8)
        self._game.add_game_args("+sv_cheats 1")  # or else it ignores a warp
        # The game writes its settings into the folder that it starts in.
        self._folder = tempfile.TemporaryDirectory()
        with contextlib.chdir(self._folder.name):
            self._game.init()

    def _look(self, screen: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        x, y = map(self._game.get_game_variable, (vizdoom.GameVariable.POSITION_X, vizdoom.GameVariable.POSITION_Y))
        cell = int(np.digitize(-y, _ROW_EDGES) * self.open_cells.shape[1] + np.digitize(x, _COLUMN_EDGES))
        self._rooms.add(cell)
        obs = cv2.resize(screen, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        return obs, {"cell": cell, "progress": len(self._rooms)}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        self.env.reset(seed=seed)
        self._rooms = set[int]()
        if self._starts_far:
            self._game.send_game_command(_FAR_START)
            self._game.advance_action(2)
        return self._look(self._game.get_state().screen_buffer)

    def step(self, action: Any) -> tuple[Any, ...]:
        obs, reward, terminated, truncated, _ = self.env.step(action)
        obs, info = self._look(obs["screen"])
        # ViZDoom also calls a time-out a termination.
        return obs, reward, terminated and not truncated, truncated, info | {"success": float(reward) > 0}

    def close(self) -> None:
        super().close()
        self._folder.cleanup()
