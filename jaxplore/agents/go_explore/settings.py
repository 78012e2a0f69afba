"""The settings that the forms share. `docs/go-explore.md` explains each."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jaxplore.agents.archive import ARCHIVE_FLAGS, CHOICES, Visit
from jaxplore.agents.coach import check_real_share
from jaxplore.agents.go_explore.cells import STATE_ID, Cells
from jaxplore.agents.ppo.method import PPO
from jaxplore.core.task import Task
from jaxplore.training.agent import Method
from jaxplore_envs.core import bits
from jaxplore_envs.core.door import AdaptedEnv


class Exploring(Cells, Method):
    flags = ARCHIVE_FLAGS

    repeat_probability: float = 0.25

    slots: int = 2048
    choices: int = CHOICES
    explore_steps: int = 16

    def check_exploring(self) -> None:
        self.check_cells()
        self.read_sizes("slots", "choices", "explore_steps")
        self.check_shares("repeat_probability")

    @property
    def privileged(self) -> bool:
        return self.cell == STATE_ID

    def task(self, env: Any, params: Any, horizon: int | None = None) -> Task:
        task = super().task(env, params, horizon)
        self.check_cells_on(task)
        return task

    def first_visit(self, env: AdaptedEnv, params: Any, task: Task, obs: Array, state: Any, way: Any) -> Visit:
        cell = self.cell_of(task, obs, env.state_id(state, params) if task.has_state_id else None)
        return Visit(cell, jnp.float32(0), jnp.int32(0), jnp.bool_(False), way)

    def at_random(self, task: Task, last: Array, steps: Array, hold_noise: Array, action_noise: Array) -> Array:
        """An exploring action. After the first of `steps`, the last one may be held."""
        holds = (steps > 0) & bits.chance(hold_noise, self.repeat_probability)
        return jnp.where(holds, last, task.actions.at_random(action_noise))


class ActsWithoutCells(Method):
    """A mixin. Its trained policy needs no cell function of a user's."""

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Self:
        return cls(**{name: value for name, value in fields.items() if name != "cell"})

    def for_acting(self) -> Self:
        return self.replace(cell=None)


class Archiving(Exploring, PPO):
    takes_bonus = False

    preset: str | None = "light"

    real_share: float = 1 / 8

    window: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_exploring()
        self.read_sizes("window")
        check_real_share(self.real_share, self.num_envs)
