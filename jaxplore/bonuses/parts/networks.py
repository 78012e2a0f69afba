"""The sizes that every bonus with a network has, and the embedding that most begin with."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import Bonus
from jaxplore.core.recompute import recompute_where
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition, previous_in_time
from jaxplore.nn.layers import MLP, Network
from jaxplore.nn.vectors import standardised


class Model(Network):
    """A bonus's network. Called on a transition, it uses all of its parameters."""

    task: Task
    hidden: tuple[int, ...]
    features: int

    @nn.nowrap
    def head(self, outputs: int, **options: Any) -> MLP:
        return MLP(self.hidden[-1:], outputs, self.task.precision, **options)

    @nn.nowrap
    def embedding(self, **options: Any) -> "Embedding":
        return Embedding(self.task, self.hidden, self.features, **options)


class Embedding(Model):
    @nn.compact
    def __call__(self, *observations: Array) -> tuple[Array, ...]:
        """phi of each, standardised: left free the features keep growing, and that drift reads as novelty."""
        encoder = self.task.encoder(self.hidden, self.features, name="encoder")
        return tuple(standardised(encoder(self.task.inputs(obs))) for obs in observations)

    @nn.nowrap
    def ends(self, steps: Transition) -> tuple[Array, ...]:
        """phi(o) and phi(o'), for scoring. A step's o is the o' of the step before, unless it begins an episode."""
        if jnp.ndim(steps.age) < 2:
            return self(steps.obs, steps.next_obs)
        [first], [after] = self(steps.obs[0]), self(steps.next_obs)
        network, variables = self.unbind()
        starts = (steps.age == 0) & (jnp.arange(len(after))[:, None] > 0)
        return recompute_where(
            previous_in_time(first, after), starts, lambda obs: network.apply(variables, obs)[0], steps.obs
        ), after


class ModelBonus(Bonus):
    """A bonus whose `params` are those of one network."""

    hidden: tuple[int, ...] = (64,)
    features: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("hidden", "features")

    def network(self, task: Task) -> Any:
        raise NotImplementedError

    def init_params(self, key: Array, task: Task) -> Any:
        return self.network(task).init(key, task.blank_transition())
