"""One set of settings for every task."""

from jaxplore.agents.ppo.method import PPO
from jaxplore.bonuses.bonus import IntrinsicReward
from jaxplore.bonuses.rare_event import RareEvent


class Generalist(PPO):
    """Recurrent PPO that seeks rare events. `docs/generalist.md` gives the reasons and the results."""

    bonus: IntrinsicReward | None = RareEvent()

    learning_rate: float = 1.5e-3
    entropy_weight: float = 0.03
    settling_rewards: float = 300.0

    # Left as None, these would be chosen by the task.
    preset: str | None = "heavy"
    recurrent: bool | None = True
    scale_rewards: bool | None = True
