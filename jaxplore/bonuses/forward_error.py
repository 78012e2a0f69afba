"""Curiosity about features that are not learnt (Burda et al., "Large-Scale Study of Curiosity-Driven Learning")."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts.dynamics import ForwardModel
from jaxplore.bonuses.parts.networks import Embedding, ModelBonus
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.vectors import squared_distance

Ends = tuple[Array, ...]  # phi(o) and phi(o')


class ICMRandom(ModelBonus):
    """mean_d (f(phi(o), a) - phi(o'))_d^2, where phi keeps its first weights."""

    weight: float = 3.0
    epochs: int = 4

    def network(self, task: Task) -> ForwardModel:
        return ForwardModel(task, self.hidden, self.features)

    def init_params(self, key: Array, task: Task) -> Any:
        return self.network(task).init(key, jnp.zeros(self.features, jnp.float32), task.blank_transition().action)

    def init_stats(self, key: Array, task: Task) -> Any:
        return Embedding(task, self.hidden, self.features).init(key, task.blank_transition().obs)

    def embed(self, task: Task, encoder: Any, steps: Transition) -> Ends:
        return Embedding(task, self.hidden, self.features).apply(encoder, steps, method="ends")

    def error(self, task: Task, params: Any, ends: Ends, action: Array) -> Array:
        return squared_distance(self.network(task).apply(params, ends[0], action), ends[1]) / ends[1].shape[-1]

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        ends = self.embed(task, state.stats, rollout)
        return Score(self.error(task, state.params, ends, rollout.action), state.stats, targets=ends)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Ends) -> Array:
        return self.error(task, state.params, targets, batch.action).mean()


class ICMPixels(ICMRandom):
    """A forward model's error in predicting the next observation itself, as a network takes it."""

    def network(self, task: Task) -> ForwardModel:
        return ForwardModel(task, self.hidden, self.features, on_observations=True)

    def init_params(self, key: Array, task: Task) -> Any:
        return self.network(task).init(key, task.blank_features(), task.blank_transition().action)

    def init_stats(self, key: Array, task: Task) -> None:
        return None

    def embed(self, task: Task, encoder: None, steps: Transition) -> Ends:
        return task.features(steps.obs), task.features(steps.next_obs)
