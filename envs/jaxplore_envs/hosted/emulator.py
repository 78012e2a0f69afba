"""The Atari emulator as a function of its serialised state. Workers import this, so it does without JAX."""

from typing import NamedTuple

import ale_py
import cv2
import numpy as np
from ale_py import roms

FRAME_SKIP, SIDE = 4, 84


class Moment(NamedTuple):
    """The game after a step. Where there are several, each array leads with the games."""

    saved: np.ndarray
    frame: np.ndarray
    ram: np.ndarray
    reward: np.ndarray
    lives: np.ndarray
    is_over: np.ndarray


class Emulator:
    def __init__(self, game: str, is_watched: bool) -> None:
        """Unless it `is_watched`, its frames are one black pixel."""
        self._is_watched = is_watched
        cv2.setNumThreads(1)
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self._ale = ale = ale_py.ALEInterface()
        ale.setInt("random_seed", 0)
        ale.setFloat("repeat_action_probability", 0)  # its generator is not in the state, so the env does the sticking
        ale.loadROM(str(roms.get_rom_path(game)))
        ale.reset_game()
        self.actions = ale.getMinimalActionSet()
        self._screens = np.zeros((2, *ale.getScreenDims()), np.uint8)
        ale.getScreenGrayscale(self._screens[0])
        self.start = self._moment(0)

    def save(self) -> np.ndarray:
        return np.frombuffer(self._ale.cloneState().serialize(), np.uint8)

    def restore(self, saved: np.ndarray) -> None:
        self._ale.restoreState(ale_py.ALEState(saved.tobytes()))

    def _moment(self, reward: int) -> Moment:
        ale, (first, second), frame = self._ale, self._screens, np.zeros((1, 1), np.uint8)
        if self._is_watched:
            # Some sprites are drawn only on every other frame.
            frame = cv2.resize(np.maximum(first, second, out=first), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        return Moment(self.save(), frame, ale.getRAM(), *map(np.asarray, (reward, ale.lives(), ale.game_over())))

    def _step_one(self, saved: np.ndarray, actions: list[int]) -> Moment:
        ale, reward = self._ale, 0
        self.restore(saved)
        was_over = ale.game_over()
        for frame, action in enumerate(actions, start=len(self._screens) - FRAME_SKIP):
            reward += ale.act(self.actions[action])
            if frame >= 0 and self._is_watched:
                ale.getScreenGrayscale(self._screens[frame])
        if was_over:
            self._screens[:] = 0  # nothing was drawn, and the screen is still another game's
        return self._moment(reward)

    def step(self, saved: np.ndarray, actions: np.ndarray) -> Moment:
        """`actions` has one for each game and frame."""
        return Moment(*map(np.array, zip(*map(self._step_one, saved, actions.tolist()), strict=True)))

    def picture(self, saved: np.ndarray) -> np.ndarray:
        """A state holds no screen, so this is the frame after it. A game that is over has none, and is black."""
        self.restore(saved)
        if self._ale.game_over():
            return np.zeros((*self._ale.getScreenDims(), 3), np.uint8)
        self._ale.act(0)
        return self._ale.getScreenRGB()

    def close(self) -> None:
        pass
