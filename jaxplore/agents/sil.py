"""The settings of PPO with self-imitation."""

from jaxplore.agents.actor_critic import ActorCritic
from jaxplore.agents.ppo import PPO
from jaxplore.agents.self_imitation import Imitator


class SIL(PPO):
    """PPO, and after each of its updates a few steps of self-imitation. It takes any bonus."""

    imitation_learning_rate: float = 1e-3
    imitation_value_weight: float = 0.01
    imitation_entropy_weight: float = 0.01
    priority_exponent: float = 0.6
    correction_exponent: float = 0.1

    imitation_updates: int = 4
    imitation_batch: int = 128
    capacity: int = 2**13

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("imitation_updates", "imitation_batch", "capacity")
        self.check_not_negative("imitation_learning_rate", "imitation_value_weight", "imitation_entropy_weight")
        self.check_shares("priority_exponent", "correction_exponent")

    def imitator(self, network: ActorCritic) -> Imitator:
        return Imitator(self, network)
