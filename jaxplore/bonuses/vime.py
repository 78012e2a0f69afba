"""Houthooft et al., "VIME: Variational Information Maximizing Exploration"."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import Bonus, BonusState, Score
from jaxplore.bonuses.parts.dynamics import with_action
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.draws import flat_draw
from jaxplore.nn.precision import einsum
from jaxplore_envs.core.checks import check_range

Layers = list[Array]  # each [inputs + 1, outputs], with the bias last


def _with_one(x: Array) -> Array:
    return jnp.pad(x, [(0, 0), (0, 1)], constant_values=1)


class VIME(Bonus):
    """KL(belief after the step || belief before), of a Gaussian belief in each weight of a forward model.

    One Newton step on the means gives g' Sigma g / 2, where g is the gradient of the step's log-likelihood. A belief's
    precision grows by g^2, so noise, whose error never shrinks, still teaches less and less.
    """

    weight: float = 2.7
    prior_deviation: float = 0.5
    noise_deviation: float = 1.0
    hidden: tuple[int, ...] = (64,)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("hidden")
        check_range("prior_deviation", self.prior_deviation, 1e-6)
        check_range("noise_deviation", self.noise_deviation, 1e-6)

    def _shapes(self, task: Task) -> list[tuple[int, int]]:
        widths = task.num_features + task.actions.size, *self.hidden, task.num_features
        return [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]

    def init_params(self, key: Array, task: Task) -> Layers:
        """The means."""
        shapes = self._shapes(task)
        keys = jax.random.split(key, len(shapes))
        return [
            flat_draw(jax.random.normal, keys[n], shape, dtype=jnp.float32) / shape[0] ** 0.5
            for n, shape in enumerate(shapes)
        ]

    def init_stats(self, key: Array, task: Task) -> Layers:
        """The precisions, beyond the prior's."""
        return [jnp.zeros(shape, jnp.float32) for shape in self._shapes(task)]

    def surprise(self, task: Task, means: Layers, steps: Transition, nudges: Any = None) -> tuple[Array, Layers]:
        """-log p(o' | o, a) summed over the steps, and each layer's inputs. `nudges` are added to their outputs."""
        before, after = (task.features(obs).reshape(-1, task.num_features) for obs in (steps.obs, steps.next_obs))
        x, inputs = with_action(task, steps.action.reshape(len(before), *steps.action.shape[2:]), before), []
        for number, mean in enumerate(means):
            inputs.append(_with_one(jax.nn.relu(x) if number else x))
            x = einsum(task.precision, "si,io->so", inputs[-1], mean) + (nudges[number] if nudges else 0)
        return jnp.sum((before + x - after) ** 2) / (2 * self.noise_deviation**2), inputs

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        """A weight's gradient is its input times its output's slope, so no step's is ever written out."""
        nudges = [jnp.zeros((rollout.reward.size, mean.shape[1]), jnp.float32) for mean in state.params]
        slopes, inputs = jax.grad(self.surprise, 3, has_aux=True)(task, state.params, rollout, nudges)
        gain, precisions = jnp.float32(0), []
        for x, slope, precision in zip(inputs, slopes, state.stats, strict=True):
            precisions.append(precision + einsum(task.precision, "si,so->io", x**2, slope**2))
            variance = 1 / (precisions[-1] + self.prior_deviation**-2)
            gain += jnp.sum(slope**2 * einsum(task.precision, "si,io->so", x**2, variance), axis=1) / 2
        return Score(gain.reshape(rollout.reward.shape), precisions)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        return self.surprise(task, state.params, batch)[0] / batch.reward.size
