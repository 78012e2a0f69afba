"""AGAC (Flet-Berliac et al., "Adversarially Guided Actor-Critic")."""

from typing import Any

from jax import Array

from jaxplore.bonuses.bonus import BonusState, IntrinsicReward, Score, Sum
from jaxplore.bonuses.episodic_count import EpisodicCount
from jaxplore.bonuses.parts.networks import ModelBonus
from jaxplore.core.task import Task
from jaxplore.core.transition import Decision, Transition
from jaxplore.nn.layers import MLP
from jaxplore_envs import InputError


def _decision(steps: Transition) -> Decision:
    if steps.decision is None:
        raise InputError(
            "the adversary imitates the policy: give each Transition its decision=Decision(logits, choice)"
        )
    return steps.decision


class Adversary(ModelBonus):
    """log pi(a|o) - log q(a|o), where q learns to imitate the policy. It joins the advantage, and KL the value."""

    discounted = False

    weight: float = 4e-4
    normaliser: str = "none"
    episodic_return: bool = True
    learning_rate: float = 6e-4

    def network(self, task: Task) -> MLP:
        return task.encoder(self.hidden, task.actions.num_logits, output_gain=0.01)

    def init_params(self, key: Array, task: Task) -> Any:
        return self.network(task).init(key, task.blank_inputs())

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        logits, choice = _decision(rollout)
        imitation = self.network(task).apply(state.params, task.inputs(rollout.obs))
        surprise = task.actions.log_probability(logits, choice) - task.actions.log_probability(imitation, choice)
        return Score(surprise, expected=task.actions.divergence(logits, imitation))

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        imitation = self.network(task).apply(state.params, task.inputs(batch.obs))
        return task.actions.divergence(_decision(batch).logits, imitation).mean()


class AGAC(Sum):
    """The adversary beside a first-visit count, as its authors ran it on MiniGrid."""

    episodic_return: bool = True
    first: IntrinsicReward = EpisodicCount()
    second: IntrinsicReward = Adversary()
