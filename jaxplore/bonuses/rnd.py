"""Random network distillation (Burda et al., "Exploration by Random Network Distillation")."""

from typing import Any, NamedTuple

import chex
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts.moments import Moments
from jaxplore.bonuses.parts.networks import ModelBonus
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.layers import MLP
from jaxplore.nn.one_hot import Inputs, z_scores
from jaxplore.nn.vectors import squared_distance


def whiten(features: Inputs, moments: Moments) -> Inputs:
    """clip((x - mean) / std, -5, 5). The deviation has a floor: most one-hot features never vary."""
    return z_scores(features, moments.mean, moments.std(floor=1e-2), limit=5)


def distillation_error(prediction: Array, target: Array) -> Array:
    """mean_d (f_pred(x) - f_target(x))_d^2."""
    chex.assert_equal_shape([prediction, target])
    return squared_distance(prediction, target) / target.shape[-1]


class RNDStats(NamedTuple):
    target: Any
    observations: Moments
    errors: Moments


class RND(ModelBonus):
    """The error of a network that learns to copy a frozen random one, on the next observation."""

    weight: float = 3.0
    learning_rate: float = 1e-3

    def network(self, task: Task) -> MLP:
        return task.encoder(self.hidden, self.features)

    def init_params(self, key: Array, task: Task) -> Any:
        return self.network(task).init(key, task.blank_inputs())

    def init_stats(self, key: Array, task: Task) -> RNDStats:
        return RNDStats(self.init_params(key, task), Moments.empty(task.num_features), Moments.empty())

    def outputs(self, task: Task, params: Any, stats: RNDStats, obs: Array) -> Array:
        return self.network(task).apply(params, whiten(task.inputs(obs), stats.observations))

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        stats = state.stats._replace(observations=state.stats.observations.add(task.inputs(rollout.next_obs)))
        prediction, target = (self.outputs(task, net, stats, rollout.next_obs) for net in (state.params, stats.target))
        error = distillation_error(prediction, target)
        return Score(error, stats._replace(errors=stats.errors.add(error)), targets=target)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Array) -> Array:
        return distillation_error(self.outputs(task, state.params, state.stats, batch.next_obs), targets).mean()
