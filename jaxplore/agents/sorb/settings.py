"""SoRB's settings. `docs/curricula.md` explains each."""

from typing import Any

from jaxplore.agents.replay_method import ReplayMethod
from jaxplore.agents.sorb.agent import SoRBAgent
from jaxplore.agents.sorb.distances import Distances
from jaxplore.agents.sorb.wanderer import Wanderer
from jaxplore.core.task import Task
from jaxplore_envs import InputError


class SoRB(ReplayMethod):
    """A goal-conditioned distributional DQN, and a planner over the observations that it has seen."""

    needs = ("restore", "goal_state")
    takes_bonus = False

    learning_rate: float = 3e-3
    near_share: float = 0.3
    longest_edge: float = 2.5
    epsilon: float = 0.1

    capacity: int = 2**15
    members: int = 3
    bins: int = 8
    near: int = 4
    walk_length: int = 16
    slots: int = 256
    search: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("members", "bins", "near", "walk_length", "slots")
        self.check_shares("near_share", "epsilon")
        self.check_not_negative("longest_edge")
        if self.bins < 2 or not self.trunk:
            raise InputError("SoRB needs at least 2 bins, and a trunk of at least one layer")

    def agent(self, env: Any, params: Any, task: Task) -> SoRBAgent:
        return SoRBAgent(self, Wanderer(env, params, task, self), Distances(task, self.trunk, self.bins))
