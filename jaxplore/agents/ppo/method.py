"""PPO, with the hooks by which other methods build on it."""

from typing import Any

from jaxplore.agents.coach import Coach
from jaxplore.agents.ppo.agent import PPOAgent
from jaxplore.agents.ppo.network import ActorCritic
from jaxplore.agents.ppo.self_imitation import ImitationSettings, Imitator
from jaxplore.agents.ppo.settings import PPOSettings
from jaxplore.core import roles
from jaxplore.core.task import Task
from jaxplore.training.agent import Method
from jaxplore_envs.core.door import AdaptedEnv


class PPO(PPOSettings):
    """Proximal policy optimisation. `docs/agents.md` explains each setting."""

    def coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        return self.plain_coach(env, params, task)

    def with_intervention(self, name: str) -> Method | None:
        has_own_coach = type(self).coach is not PPO.coach
        return None if name == roles.HIDE_DISTRACTOR and has_own_coach else super().with_intervention(name)

    def network_class(self) -> type[ActorCritic]:
        return ActorCritic

    def imitator(self, network: ActorCritic) -> Imitator | None:
        return None

    def agent(self, env: AdaptedEnv, params: Any, task: Task) -> PPOAgent:
        coach = self.coach(env, params, task)
        memory, values = self.memory if self.recurrent else 0, self.value_heads if self.bonus else 1
        sizes = coach.policy_task, self.trunk, memory, self.heads, values
        network = self.network_class()(*sizes, self.activation, self.layer_norm, self.cell_features, self.memory_skip)
        runner = self.runner(task, self.intrinsic_discount, self.minibatches)
        return PPOAgent(self, env, params, task, coach, network, runner, self.imitator(network))


class SIL(ImitationSettings, PPO):
    """PPO, and after each of its updates a few steps of self-imitation. It takes any bonus."""

    def imitator(self, network: ActorCritic) -> Imitator:
        return Imitator(self, network)
