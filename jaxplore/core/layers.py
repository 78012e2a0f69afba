"""Network building blocks."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxplore.core.columns import as_columns, as_rows, product

RELU_GAIN = 2**0.5
TRANSPOSED = "_transposed"


def transposed_param(module: nn.Module, name: str, init: Callable[..., Array], shape: tuple[int, int]) -> Array:
    """A matrix [inputs, outputs], kept as `product` takes it."""
    return module.param(name + TRANSPOSED, lambda key: init(key, shape, jnp.float32).T)


class Dense(nn.Module):
    """A linear layer whose product is taken in `dtype`."""

    features: int
    dtype: Any
    gain: float = 1.0
    activation: Callable[[Array], Array] = lambda x: x

    @nn.compact
    def __call__(self, x: Array) -> Array:
        # Uniform weights compile several times faster than orthogonal or truncated normal ones.
        init = nn.initializers.variance_scaling(self.gain**2, "fan_in", "uniform")
        weights = transposed_param(self, "kernel", init, (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,), jnp.float32)
        columns = as_columns(x).astype(self.dtype)
        columns = self.activation(product(weights.astype(self.dtype), columns) + bias.astype(self.dtype)[:, None])
        return as_rows(columns, x.shape[:-1])


class Network(nn.Module):
    """A module without mutable collections, so `apply` returns its outputs alone."""

    if TYPE_CHECKING:

        def apply(self, *args: Any, **kwargs: Any) -> Any: ...


class MLP(Network):
    """Hidden layers, then a linear float32 output if `outputs` is given."""

    hidden: Sequence[int]
    outputs: int | None = None
    dtype: Any = jnp.float32
    activation: Callable[[Array], Array] = nn.relu
    output_gain: float = 1.0

    @nn.nowrap
    def prepare(self, x: Array) -> Array:
        return x

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = self.prepare(x)
        for width in self.hidden:
            x = Dense(width, self.dtype, RELU_GAIN, self.activation)(x)
        if self.outputs is None:
            return x
        return Dense(self.outputs, self.dtype, self.output_gain)(x).astype(jnp.float32)
