"""Keep the living episodes of a Gymnasium env, and match them to the states that a compiled program holds.

A state has a *ticket* in place of the simulator's own: the number of its batch, its row there, and the batch's steps.
"""

import secrets
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from gymnasium.vector.utils import create_empty_array

from jaxplore_envs.core.checks import InputError
from jaxplore_envs.hosted.vector_envs import Facts
from jaxplore_envs.hosted.workers import Workers

_MOST_BATCHES = 16
_REMEMBERED_STEPS = 4
_NO_BRANCHING = (
    "the state of a Gymnasium env cannot be saved: step each state only once, and step together all the envs that "
    "were reset together"
)


@dataclass
class _Batch:
    tickets: np.ndarray  # uint32[env, 3], as the next step must bring them
    answers: dict[bytes, Any] = field(default_factory=dict)  # a program may ask for one step twice


@dataclass(eq=False)
class Simulations(Workers):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._batches: dict[int, _Batch] = {}  # the latest to be used comes last
        with self.leased():
            self.facts: Facts = self.ask("facts")

    def close(self) -> None:
        with self._calling:
            super().close()
            self._batches.clear()

    def reset(self, seeds: np.ndarray) -> tuple[np.ndarray, Any]:
        with self._calling:
            # The number is random, so that a state from another process matches no batch of this one.
            number, rows = secrets.randbits(32), np.arange(len(seeds))
            self._batches = dict(list(self._batches.items())[1 - _MOST_BATCHES :])
            obs = self.map("open", len(seeds), seeds, shared=(number, list(self._batches)))
            self._batches[number] = _Batch(np.stack([0 * rows + number, rows, 0 * rows], -1).astype(np.uint32))
            return self._batches[number].tickets, obs

    def step(self, time: np.ndarray, tickets: np.ndarray, seeds: np.ndarray, actions: Any) -> tuple[Any, ...]:
        """The new tickets, whether the old episodes were lost and have begun again, and Gymnasium's five values."""
        with self._calling:
            batch = self._batches.get(int(tickets[0, 0]))
            question = b"".join(x.tobytes() for x in jax.tree.leaves((tickets, actions)))
            if batch and question in batch.answers:
                return batch.answers[question]
            if is_lost := not (batch and np.array_equal(batch.tickets, tickets)):
                if batch and time.any():
                    raise InputError(_NO_BRANCHING)
                tickets, _ = self.reset(seeds)
            number = int(tickets[0, 0])
            self._batches[number] = stepped = self._batches.pop(number)
            outcome = self.map("step", len(time), actions, shared=(number, self.facts.told))
            stepped.tickets = tickets + np.array([0, 0, 1], np.uint32)
            answer = stepped.tickets, np.full(len(time), is_lost), outcome
            stepped.answers = dict(list(stepped.answers.items())[1 - _REMEMBERED_STEPS :]) | {question: answer}
            return answer

    def restart(self, ended: np.ndarray, tickets: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, Any]:
        """The tickets come back, so that the next step waits for this. Only the observations that `ended` count."""
        with self._calling:
            if not ended.any() or (batch := self._batches.get(number := int(tickets[0, 0]))) is None:
                return tickets, create_empty_array(self.facts.observation_space, len(ended))
            if (tickets[:, 0] != number).any():
                raise InputError(_NO_BRANCHING)
            size, rows = len(batch.tickets), tickets[:, 1]
            mask, own_seeds = np.zeros(size, bool), np.zeros(size, np.uint32)
            mask[rows[ended]], own_seeds[rows[ended]] = True, seeds[ended]
            obs = self.map("restart", size, mask, own_seeds, shared=(number,))
            return tickets, jax.tree.map(lambda x: x[rows], obs)
