"""The settings that every agent here has: its environments, its network and its bonus."""

import dataclasses
import math
from typing import Any, ClassVar, Self

from jax import Array
from jax.typing import ArrayLike

from jaxplore.agents.coach import BesideControl, Coach
from jaxplore.bonuses.bonus import Bonus, IntrinsicReward
from jaxplore.bonuses.runner import BonusRunner
from jaxplore.core import roles
from jaxplore.core.task import Task, Unsupported
from jaxplore.nn.actions import Continuous, Discrete, MultiDiscrete
from jaxplore.nn.precision import PRECISIONS
from jaxplore.training.agent import Method
from jaxplore.training.record import NEVER, Record
from jaxplore_envs.core.checks import InputError, check_name
from jaxplore_envs.core.door import AdaptedEnv

_MOST_JOINT_ACTIONS = 4096
_INTERVENTIONS: dict[str, dict[str, Any]] = {
    roles.HIDE_DISTRACTOR: {"hide_distractor": True},
    roles.BONUS_OFF: {"bonus_until_goal": True},
}


class NetworkMethod(Method):
    takes_bonus: ClassVar[bool] = True
    discrete_only: ClassVar[bool] = False
    box_only: ClassVar[bool] = False
    joins_choices: ClassVar[bool] = False  # into one Discrete action, as every method that is `discrete_only` does

    bonus: IntrinsicReward | None = None

    learning_rate: float = 2e-3
    max_grad_norm: float = 0.5

    num_envs: int = 32
    rollout_length: int = 32
    trunk: tuple[int, ...] = (64,)
    precision: str | None = None

    # Interventions, by which `diagnose` confirms a cause.
    hide_distractor: bool = False
    bonus_until_goal: float = False  # a leaf, so that it needs no program of its own

    def __post_init__(self) -> None:
        if not isinstance(self.bonus, IntrinsicReward | None):
            raise InputError(f"bonus must be an instance of a Bonus, such as RND(), not {self.bonus!r}")
        if self.bonus and not self.takes_bonus:
            raise InputError(f"{type(self).__name__} explores in its own way, and takes no bonus")
        self.read_sizes("num_envs", "rollout_length", "trunk")
        self.check_not_negative("learning_rate", "max_grad_norm")
        if self.precision is not None:
            check_name("precision", self.precision, PRECISIONS)

    @property
    def steps_per_update(self) -> int:
        return self.num_envs * self.rollout_length

    @property
    def privileged(self) -> bool:
        return super().privileged or (self.bonus is not None and self.bonus.privileged)

    def recast(self, kind: type[Method]) -> Method:
        """Another kind of method, with every setting that the two share."""
        names = {field.name for field in dataclasses.fields(kind)}
        return kind(**{name: value for name, value in vars(self).items() if name in names})

    def with_intervention(self, name: str) -> Method | None:
        return self.replace(**_INTERVENTIONS[name]) if self.bonus and name in _INTERVENTIONS else None

    def bonus_is_on(self, record: Record) -> Array:
        """Turned off only after a policy has learnt to shun the goal, it would leave no way back there."""
        return (record.first_success_update == NEVER) | (self.bonus_until_goal == 0)

    def plain_coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        if self.hide_distractor and not env.has_dial(params):
            raise Unsupported(f"hide_distractor shows the bonus the control, and {env.name} has none")
        return (BesideControl if self.hide_distractor else Coach)(env, params, task)

    def for_acting(self) -> Self:
        return self.replace(bonus=Bonus()) if self.bonus and not self.bonus.vetoes else self

    def task(self, env: Any, params: Any, horizon: int | None = None) -> Task:
        task = Task.of(env, params, self.precision, horizon)
        if self.box_only and not isinstance(task.actions, Continuous):
            raise Unsupported(f"{type(self).__name__} needs Box actions, and {self.adapted(env).name} has choices")
        joins = self.joins_choices and isinstance(task.actions, MultiDiscrete)
        if joins or (self.discrete_only and not isinstance(task.actions, Discrete)):
            problem = f"{type(self).__name__} needs Discrete actions, and {self.adapted(env).name} has"
            if not isinstance(task.actions, MultiDiscrete):
                raise Unsupported(f"{problem} Box actions")
            if (count := math.prod(task.actions.sizes)) > _MOST_JOINT_ACTIONS:
                raise Unsupported(f"{problem} {count:,} combinations of them; the limit is {_MOST_JOINT_ACTIONS:,}")
            task = dataclasses.replace(task, actions=Discrete(count))
        self.runner(task)
        return task

    def runner(self, task: Task, discount: ArrayLike = 0.99, minibatches: int = 1) -> BonusRunner | None:
        return BonusRunner(self.bonus, task, discount, minibatches) if self.bonus else None
