"""The policy and its value heads, feed-forward or recurrent."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.columns import as_columns
from jaxplore.core.gru import GRU
from jaxplore.core.layers import MLP, Network
from jaxplore.core.task import Task

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": nn.relu, "tanh": nn.tanh}


class ActorCritic(Network):
    task: Task
    trunk: tuple[int, ...]
    memory: int  # the GRU's width, or 0 for a feed-forward policy
    heads: tuple[int, ...]
    num_values: int
    activation: str

    def blank_carry(self, num_envs: int) -> Array | None:
        return jnp.zeros((num_envs, self.memory), jnp.float32) if self.memory else None

    @nn.compact
    def __call__(self, carry: Array | None, obs: Array, first: Array) -> tuple[Array | None, Array, Array]:
        """The carry after each step, the logits and the values, for observations [time, env, ...]."""
        dtype, activation = self.task.dtype, ACTIVATIONS[self.activation]
        x = self.task.encoder(self.trunk, activation=activation, name="trunk")(self.task.features(obs))
        if carry is not None:
            x = carry = GRU(self.memory, dtype, name="memory")(carry, x, first)
        # Each head transposes for itself, so that their gradients are added as columns and all transposes cancel.
        columns = as_columns(x)
        logits = MLP(self.heads, self.task.actions.num_logits, dtype, activation, 0.01, name="actor")(columns.T)
        # Values start at exactly 0, so that before any reward the advantages hold no noise to standardise.
        values = MLP(self.heads, self.num_values, dtype, activation, 0.0, name="critic")(columns.T)
        return carry, logits.reshape(*x.shape[:-1], -1), values.reshape(*x.shape[:-1], -1)

    @nn.nowrap
    def step(self, params: Any, carry: Array | None, obs: Array, first: Array) -> tuple[Array | None, Array, Array]:
        """The same for one step of observations [env, ...]."""
        return jax.tree.map(lambda leaf: leaf[0], self.apply(params, carry, obs[None], first[None]))
