"""One set of settings for every task."""

from jaxplore.agents.ppo.method import PPO
from jaxplore.bonuses.bonus import IntrinsicReward
from jaxplore.bonuses.rare_event import RareEvent


class Generalist(PPO):
    """Recurrent PPO that seeks rare events. `docs/generalist.md` gives the reasons and the results."""

    bonus: IntrinsicReward | None = RareEvent()

    learning_rate: float = 1.5e-3
    intrinsic_discount: float = 0.98
    extrinsic_weight: float = 10.0
    entropy_weight: float = 0.03
    barrier_share: float = 0.7
    settling_rewards: float = 0.0

    num_envs: int = 32
    rollout_length: int = 64
    epochs: int = 3

    # Left as None, these would be chosen by the task.
    preset: str | None = "heavy"
    recurrent: bool | None = True
    scale_rewards: bool | None = True
