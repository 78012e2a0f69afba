"""Reversibility-aware exploration and control (Grinsztajn et al., "There Is No Turning Back")."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from jaxplore.bonuses.bonus import BonusState, Score
from jaxplore.bonuses.parts import pairs
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.core.task import Task, Unsupported
from jaxplore.core.transition import Transition
from jaxplore.nn.actions import Discrete
from jaxplore.nn.layers import MLP


def irreversibility_penalty(precedence: Array, threshold: ArrayLike) -> Array:
    """-max(psi(o, o') - threshold, 0)."""
    return -jnp.maximum(precedence - threshold, 0)


def safest(risks: Array, action: Array, threshold: ArrayLike) -> Array:
    """The action, or argmin_a g(o, a) where its own g exceeds the threshold."""
    risk = jnp.take_along_axis(risks, action[..., None], axis=-1)[..., 0]
    return jnp.where(risk > threshold, risks.argmin(axis=-1).astype(action.dtype), action)


class Precedence(Model):
    @nn.compact
    def __call__(self, transition: Transition) -> Array:
        """The logit of psi(o, o'), that o came first. Swapping them negates it, so pairs need no shuffling."""
        before, after = self.embedding(name="embedding")(transition.obs, transition.next_obs)
        orders = jnp.stack([jnp.concatenate(pair, axis=-1) for pair in ((before, after), (after, before))])
        forwards, backwards = self.head(1, output_gain=0.1, name="head")(orders)[..., 0]
        return forwards - backwards


class RAE(ModelBonus):
    """A penalty for steps whose order can be told from their ends, since those cannot be undone."""

    weight: float = 0.1
    normaliser: str = "none"
    learning_rate: float = 1e-3
    threshold: float = 0.7
    window: int = 8  # steps apart, at most, in a training pair

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("window")

    def network(self, task: Task) -> Precedence:
        return Precedence(task, self.hidden, self.features)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        precedence = nn.sigmoid(self.network(task).apply(state.params, rollout))
        return Score(irreversibility_penalty(precedence, self.threshold))

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Any) -> Array:
        gap = pairs.uniform_gap(state.key, 1, pairs.steps_left(batch.done).clip(max=self.window))
        ordered = batch.replace(next_obs=pairs.observations_after(batch.next_obs, gap))
        return nn.softplus(-self.network(task).apply(state.params, ordered)).mean()


class RACStats(NamedTuple):
    steps: Array  # of the warm-up
    risk: Any  # g, as the warm-up left it


class RAC(RAE):
    """No reward, but a veto on actions that g(o, a), fitted to psi(o, o'), takes to be irreversible.

    The veto begins after `warm_up_steps`, and g is fixed from then on: a policy that has learnt its way makes every
    step look irreversible.
    """

    learning_rate: float = 3e-3
    epochs: int = 2
    warm_up_steps: float = 50_000.0

    def check_task(self, task: Task) -> None:
        if not isinstance(task.actions, Discrete):
            raise Unsupported("RAC replaces an action by the safest of all, so it needs Discrete actions")

    def risk_network(self, task: Task) -> MLP:
        return task.encoder(self.hidden, task.actions.size, output_gain=0.1)

    def init_params(self, key: Array, task: Task) -> dict[str, Any]:
        keys = jax.random.split(key)
        risk = self.risk_network(task).init(keys[1], task.blank_inputs())
        return {"precedence": super().init_params(keys[0], task), "risk": risk}

    def init_stats(self, key: Array, task: Task) -> RACStats:
        return RACStats(jnp.float32(0), self.init_params(key, task)["risk"])

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        warming = state.stats.steps < self.warm_up_steps
        risk = optax.tree.where(warming, state.params["risk"], state.stats.risk)
        precedence = nn.sigmoid(self.network(task).apply(state.params["precedence"], rollout))
        stats = RACStats(state.stats.steps + warming * precedence.size, risk)
        return Score(jnp.zeros_like(precedence), stats, targets=precedence)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Array) -> Array:
        risks = self.risk_network(task).apply(state.params["risk"], task.inputs(batch.obs))
        misfit = optax.sigmoid_binary_cross_entropy(jnp.sum(risks * task.actions.encode(batch.action), -1), targets)
        return super().loss(task, state._replace(params=state.params["precedence"]), batch, None) + misfit.mean()

    def veto(self, task: Task, state: BonusState, obs: Array, action: Array) -> Array:
        risks = nn.sigmoid(self.risk_network(task).apply(state.stats.risk, task.inputs(obs)))
        return jnp.where(state.stats.steps < self.warm_up_steps, action, safest(risks, action, self.threshold))
