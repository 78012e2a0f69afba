"""The settings that all ways to explore share. `docs/replay.md` explains each."""

from typing import Self

from jax import Array

from jaxplore.agents.dqn.network import QNetwork
from jaxplore.agents.greedy import greedy
from jaxplore.agents.replay_method import RewardReplay
from jaxplore.core.task import Task
from jaxplore_envs.core.door import AdaptedEnv


class QSettings(RewardReplay):
    """The methods take values [member, env, action]."""

    averaging_rate: float = 0.08

    double: bool = True
    recurrent: bool | None = None
    memory: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("memory")
        self.check_shares("averaging_rate")

    @property
    def ensemble(self) -> int:
        return 1

    def for_env(self, env: AdaptedEnv) -> Self:
        return self.with_defaults(recurrent=env.needs_memory)

    def network(self, task: Task) -> QNetwork:
        return QNetwork(task, self.trunk, self.memory if self.recurrent else 0)

    def prior(self, task: Task) -> QNetwork | None:
        return None

    def masks(self, key: Array, shape: tuple[int, ...]) -> Array | None:
        """Which members learn from each transition. None means all."""
        return None

    def logits(self, values: Array, member: Array, steps: Array) -> Array:
        """How to act in training, given each env's member for this episode and the steps taken so far."""
        return greedy(values[0])
