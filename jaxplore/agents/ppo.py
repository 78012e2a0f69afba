"""The settings of proximal policy optimisation."""

from typing import Any, Self

from jaxplore.agents.actor_critic import ACTIVATIONS, ActorCritic
from jaxplore.agents.coach import Coach
from jaxplore.agents.network_method import NetworkMethod
from jaxplore.agents.ppo_agent import PPOAgent
from jaxplore.agents.self_imitation import Imitator
from jaxplore.core.task import Task
from jaxplore_envs import Env
from jaxplore_envs.checks import InputError, check_name


class PPO(NetworkMethod):
    """PPO's settings. `docs/agents.md` explains each."""

    discount: float = 0.99
    intrinsic_discount: float = 0.99
    trace_decay: float = 0.95
    extrinsic_weight: float = 2.0
    clip: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0.08

    epochs: int = 2
    minibatches: int = 4

    heads: tuple[int, ...] = ()
    recurrent: bool | None = None
    memory: int = 32
    activation: str = "relu"
    value_heads: int = 2
    bootstrap_timeouts: bool = True
    scale_rewards: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("epochs", "minibatches", "memory", "heads")
        self.check_shares("discount", "intrinsic_discount", "trace_decay")
        self.check_not_negative("extrinsic_weight", "clip", "value_weight", "entropy_weight")
        if self.num_envs % self.minibatches:
            raise InputError(f"num_envs ({self.num_envs}) must divide into minibatches ({self.minibatches}) evenly")
        if self.value_heads not in (1, 2):
            raise InputError(f"value_heads must be 1 or 2, not {self.value_heads!r}")
        check_name("activation", self.activation, ACTIVATIONS)

    def for_env(self, env: Any) -> Self:
        return self.with_defaults(recurrent=getattr(env, "needs_memory", False), scale_rewards=not isinstance(env, Env))

    def coach(self, env: Any, params: Any, task: Task) -> Coach:
        return Coach(env, params, task)

    def network_class(self) -> type[ActorCritic]:
        return ActorCritic

    def imitator(self, network: ActorCritic) -> Imitator | None:
        return None

    def agent(self, env: Any, params: Any, task: Task) -> PPOAgent:
        coach = self.coach(env, params, task)
        memory, values = self.memory if self.recurrent else 0, self.value_heads if self.bonus else 1
        network = self.network_class()(coach.policy_task, self.trunk, memory, self.heads, values, self.activation)
        runner = self.runner(task, self.intrinsic_discount, self.minibatches)
        return PPOAgent(self, coach, network, runner, self.imitator(network))
