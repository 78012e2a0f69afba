"""The sizes that every bonus with a network has, and the embedding that most begin with."""

from typing import Any

import flax.linen as nn
import jax
from jax import Array

from jaxplore.bonuses.bonus import Bonus
from jaxplore.core.columns import as_columns, as_rows
from jaxplore.core.layers import MLP, Network
from jaxplore.core.task import Task


class Model(Network):
    """A bonus's network. Called on a transition, it uses all of its parameters."""

    task: Task
    hidden: tuple[int, ...]
    features: int

    @nn.nowrap
    def head(self, outputs: int, **options: Any) -> MLP:
        return MLP(self.hidden[-1:], outputs, self.task.dtype, **options)

    @nn.nowrap
    def embedding(self, **options: Any) -> "Embedding":
        return Embedding(self.task, self.hidden, self.features, **options)


class Embedding(Model):
    @nn.compact
    def __call__(self, *observations: Array) -> tuple[Array, ...]:
        """phi of each, standardised: left free the features keep growing, and that drift reads as novelty."""
        encoder = self.task.encoder(self.hidden, self.features, name="encoder")
        embeddings = (encoder(self.task.features(obs)) for obs in observations)
        return tuple(as_rows(jax.nn.standardize(as_columns(phi), axis=0), phi.shape[:-1]) for phi in embeddings)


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
