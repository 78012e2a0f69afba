"""The value of actions, whether they are one choice or a row of numbers."""

import flax.linen as nn
from jax import Array

from jaxplore.core.task import Task
from jaxplore.nn import vectors
from jaxplore.nn.layers import MLP, Network
from jaxplore.nn.one_hot import as_array


class Critic(Network):
    task: Task
    trunk: tuple[int, ...]

    @nn.compact
    def __call__(self, obs: Array, action: Array | None) -> Array:
        """Q(o, a) [..., 1] of an action in [-1, 1], which joins after the trunk. Of None, each choice's [..., size]."""
        task = self.task
        x = as_array(task.encoder(self.trunk, layer_norm=True, name="trunk")(task.inputs(obs)))
        if action is None:
            return MLP((), task.actions.size, task.precision, output_gain=0.1, name="head")(x)
        return MLP(self.trunk[-1:], 1, task.precision, output_gain=0.1, name="head")(vectors.concatenate(x, action))
