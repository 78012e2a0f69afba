"""The policy and its value heads, feed-forward or recurrent."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.task import Task
from jaxplore.nn import vectors
from jaxplore.nn.gru import GRU
from jaxplore.nn.layers import MLP, Network
from jaxplore.nn.one_hot import as_array

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": nn.relu, "tanh": nn.tanh}


class ActorCritic(Network):
    task: Task
    trunk: tuple[int, ...]
    memory: int  # the GRU's width, or 0 for a feed-forward policy
    heads: tuple[int, ...]
    num_values: int
    activation: str
    layer_norm: bool = False
    cell_features: int = 0
    memory_skip: bool = False

    def blank_carry(self, num_envs: int) -> Array | None:
        return jnp.zeros((num_envs, self.memory), jnp.float32) if self.memory else None

    @nn.compact
    def __call__(self, carry: Array | None, obs: Array, first: Array) -> tuple[Array | None, Array, Array]:
        """The carry after each step, the logits and the values, for observations [time, env, ...]."""
        precision, activation = self.task.precision, ACTIVATIONS[self.activation]
        trunk = self.task.encoder(
            self.trunk,
            activation=activation,
            layer_norm=self.layer_norm,
            cell_features=self.cell_features,
            name="trunk",
        )
        x = trunk(self.task.inputs(obs))
        if carry is not None:
            for_memory, seen = vectors.fork(as_array(x)) if self.memory_skip else (x, None)
            carry = GRU(self.memory, precision, name="memory")(carry, for_memory, first)
            x = carry if seen is None else vectors.concatenate(seen, carry)
        for_actor, for_critic = vectors.fork(x)
        logits = MLP(self.heads, self.task.actions.num_logits, precision, activation, 0.01, name="actor")(for_actor)
        # Values start at exactly 0, so that before any reward the advantages hold no noise to standardise.
        values = MLP(self.heads, self.num_values, precision, activation, 0.0, name="critic")(for_critic)
        return carry, logits, values

    @nn.nowrap
    def step(self, params: Any, carry: Array | None, obs: Array, first: Array) -> tuple[Array | None, Array, Array]:
        """The same for one step of observations [env, ...]."""
        return jax.tree.map(lambda leaf: leaf[0], self.apply(params, carry, obs[None], first[None]))
