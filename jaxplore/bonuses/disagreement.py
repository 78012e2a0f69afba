"""Disagreement (Pathak et al., "Self-Supervised Exploration via Disagreement")."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.forward_error import Ends, ICMRandom
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.draws import flat_draw
from jaxplore_envs.core.checks import as_count


def disagreement(predictions: Array) -> Array:
    """mean_d Var_k f_k(phi(o), a)_d, with the members k on the first axis."""
    return predictions.var(axis=0).mean(axis=-1)


class Disagreement(ICMRandom):
    """The variance among forward models on random features. Each trains on its own share of the steps."""

    learning_rate: float = 9e-3
    keep_probability: float = 0.8
    members: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["members"] = as_count("members", self.members, least=2)

    def init_params(self, key: Array, task: Task) -> Any:
        return jax.vmap(super().init_params, (0, None))(jax.random.split(key, self.members), task)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        ends = self.embed(task, state.stats, rollout)
        predictions = jax.vmap(self.network(task).apply, (0, None, None))(state.params, ends[0], rollout.action)
        return Score(disagreement(predictions), state.stats, targets=ends)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Ends) -> Array:
        errors = jax.vmap(lambda params: self.error(task, params, targets, batch.action))(state.params)
        return jnp.mean(errors * flat_draw(jax.random.bernoulli, state.key, errors.shape, p=self.keep_probability))
