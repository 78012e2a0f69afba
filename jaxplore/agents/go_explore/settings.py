"""The settings of the three forms. `docs/go-explore.md` explains each."""

from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array

from jaxplore.agents.coach import Coach, check_real_share
from jaxplore.agents.go_explore.archive import CHOICES
from jaxplore.agents.go_explore.cells import STATE_ID, Cells
from jaxplore.agents.go_explore.explorer import Explorer
from jaxplore.agents.go_explore.follower import Follower
from jaxplore.agents.ppo import PPO
from jaxplore.agents.sil import SIL
from jaxplore.core.task import Task
from jaxplore_envs import InputError, bits


class Archiving(Cells, PPO):
    """What the forms share."""

    takes_bonus = False

    repeat_probability: float = 0.25
    real_share: float = 1 / 8

    slots: int = 2048
    choices: int = CHOICES
    explore_steps: int = 16
    window: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_cells()
        self.read_sizes("slots", "choices", "explore_steps", "window")
        self.check_shares("repeat_probability")
        check_real_share(self.real_share, self.num_envs)

    @property
    def privileged(self) -> bool:
        return self.cell == STATE_ID

    def task(self, env: Any, params: Any, horizon: int | None = None) -> Task:
        task = super().task(env, params, horizon)
        self.check_cells_on(task)
        return task

    def at_random(self, task: Task, last: Array, steps: Array, hold_noise: Array, action_noise: Array) -> Array:
        """An exploring action. After the first of `steps`, the last one may be held."""
        holds = (steps > 0) & bits.chance(hold_noise, self.repeat_probability)
        return jnp.where(holds, last, task.actions.at_random(action_noise))


class GoExplore(Archiving):
    """Returns by restoring a state, and ends by robustifying its best episode with the backward algorithm."""

    restores: ClassVar[bool] = True
    needs: ClassVar[tuple[str, ...]] = ("restore",)

    threshold: float = 0.2
    tolerance: float = 0.05

    patience: int = 10
    allowed_lag: int = 32
    warm_up: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("patience", "allowed_lag", "warm_up")
        self.check_shares("threshold", "tolerance")

    def for_acting(self) -> Self:
        return self.replace(cell=None)

    def coach(self, env: Any, params: Any, task: Task) -> Coach:
        return Explorer(env, params, task, self)


class ReplayGoExplore(GoExplore):
    """Returns by taking the same actions again, which needs no restoring but fails where the env is random."""

    restores = False
    needs = ()


class PolicyGoExplore(Archiving, SIL):
    """Returns by a goal-conditioned policy, trained by PPO with self-imitation."""

    entropy_weight: float = 0.03
    discount: float = 0.9
    random_share: float = 0.5
    reward_scale: float = 0.1

    window: int = 10
    give_up_steps: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("give_up_steps")
        self.check_shares("random_share")
        self.check_not_negative("reward_scale")
        if self.privileged:
            raise InputError("a policy that follows cells must tell them from its observations, so not by state_id")

    def coach(self, env: Any, params: Any, task: Task) -> Coach:
        return Follower(env, params, task, self)
