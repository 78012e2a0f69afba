"""The Atari adapter without its restoring and saving, to be timed. All the envs of a worker play one game."""

from functools import cached_property, partial

import numpy as np

from jaxplore_envs.hosted.atari import Atari, Console
from jaxplore_envs.hosted.emulator import Emulator


class _UnsavedEmulator(Emulator):
    def save(self) -> np.ndarray:
        return np.zeros(1, np.uint8)

    def restore(self, saved: np.ndarray) -> None:
        if self._ale.game_over():
            self._ale.reset_game()


class UnsavedAtari(Atari):
    @cached_property
    def host(self) -> Console:
        return Console(partial(_UnsavedEmulator, self.game, True))
