"""Parameters with their optimiser, and epochs of minibatch descent."""

from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.typing import ArrayLike

Loss = Callable[[Any], tuple[Array, Any]]
_ADAM = optax.scale_by_adam(eps=1e-5)


def _descend(
    loss: Loss, flat: Array, optimiser: Any, unravel: Any, learning_rate: ArrayLike, max_grad_norm: ArrayLike
) -> tuple[Array, Any, Any]:
    """One flat vector takes a few kernels in all, not a few for each layer."""
    gradients, extra = jax.grad(loss, has_aux=True)(unravel(flat))
    norm = optax.tree.norm(gradient := ravel_pytree(gradients)[0])
    # Clipped by an infinite norm it would be 0, and the run would go on unmarked and learn nothing.
    scale = jnp.where(norm < max_grad_norm, 1, max_grad_norm / norm) + 0 * norm
    direction, optimiser = _ADAM.update(scale * gradient, optimiser)
    return flat - learning_rate * direction, optimiser, extra


class Learner(struct.PyTreeNode):
    params: Any
    optimiser: Any

    @classmethod
    def of(cls, params: Any) -> Self:
        return cls(params, _ADAM.init(ravel_pytree(params)[0]) if jax.tree.leaves(params) else None)

    @property
    def finite(self) -> Array:
        return jnp.all(jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(self.params)]))

    def descend(self, loss: Loss, learning_rate: ArrayLike, max_grad_norm: ArrayLike) -> tuple["Learner", Any]:
        """One step. `loss` gives a number to lower, and anything to hand back."""
        flat, unravel = ravel_pytree(self.params)
        flat, optimiser, extra = _descend(loss, flat, self.optimiser, unravel, learning_rate, max_grad_norm)
        return Learner(unravel(flat), optimiser), extra

    def fit(
        self,
        loss: Callable[[Any, Any, Array], tuple[Array, dict[str, Array]]],
        minibatches: Any,
        epochs: int,
        learning_rate: ArrayLike,
        max_grad_norm: ArrayLike,
    ) -> tuple["Learner", dict[str, Array]]:
        """Take a step on each leading slice of `minibatches`, `epochs` times, and average the loss's metrics.

        `loss` takes the parameters, a minibatch and the number of the step.
        """
        count, (flat, unravel) = len(jax.tree.leaves(minibatches)[0]), ravel_pytree(self.params)
        names: list[str] = []

        def descend(carry: tuple[Array, Any], step: Array) -> tuple[tuple[Array, Any], Array]:
            minibatch = jax.tree.map(lambda leaf: leaf[step % count], minibatches)
            flat, optimiser, metrics = _descend(
                lambda params: loss(params, minibatch, step), *carry, unravel, learning_rate, max_grad_norm
            )
            names[:] = metrics
            return (flat, optimiser), jnp.array(list(metrics.values()))

        (flat, optimiser), metrics = jax.lax.scan(descend, (flat, self.optimiser), jnp.arange(epochs * count))
        return Learner(unravel(flat), optimiser), dict(zip(names, metrics.mean(axis=0), strict=True))
