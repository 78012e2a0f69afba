"""Network building blocks. They take and give float32, whatever their products are taken in.

Layers are named by hand, since a policy's weights are stored under their paths.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.nn import one_hot, vectors
from jaxplore.nn.columns import as_columns, as_rows, product
from jaxplore.nn.draws import flat_draw
from jaxplore.nn.one_hot import Inputs, is_looked_up
from jaxplore.nn.precision import factors
from jaxplore_envs.core import platform

RELU_GAIN = 2**0.5
TRANSPOSED = "_transposed"
_KERNEL_TRANSPOSED = "kernel" + TRANSPOSED
Activation = Callable[[Array], Array]


def _first_weights(key: Array, shape: tuple[int, int], gain: float) -> Array:
    """Of variance gain^2 / inputs. Uniform weights compile several times faster than orthogonal or normal ones."""
    if isinstance(gain, int | float) and gain == 0:
        return jnp.zeros(shape, jnp.float32)
    limit = jnp.sqrt(3 * jnp.float32(gain**2 / shape[0]))
    return flat_draw(jax.random.uniform, key, shape, dtype=jnp.float32, minval=-1) * limit


def transposed_param(module: nn.Module, name: str, shape: tuple[int, int], gain: float) -> Array:
    """A matrix [inputs, outputs], kept as [outputs, inputs]."""
    return module.param(name + TRANSPOSED, lambda key: _first_weights(key, shape, gain).T)


def dense_params(
    module: nn.Module, inputs: int, outputs: int, gain: float, as_table: bool = False
) -> tuple[Array, Array]:
    """Weights [outputs, inputs] and a bias. A layer that is made `as_table` keeps a row for each input."""
    if module.has_variable("params", "kernel") or (as_table and not module.has_variable("params", _KERNEL_TRANSPOSED)):
        weights = module.param("kernel", _first_weights, (inputs, outputs), gain).T
    else:
        weights = transposed_param(module, "kernel", (inputs, outputs), gain)
    return weights, module.param("bias", nn.initializers.zeros, (outputs,), jnp.float32)


def dense(x: Inputs, weights: Array, bias: Array, precision: str | None, activation: Activation | None) -> Array:
    """activation(W x + b). Without an activation it is an output, and is not rounded."""
    finish = activation or (lambda x: x)

    def in_columns(x: Inputs, weights: Array, bias: Array) -> Array:
        dtype, algorithm = factors(precision, platform.CPU, rounds_result=activation is not None)
        if is_looked_up(x, platform.CPU):
            columns = one_hot.product(weights.T, x, precision, platform.CPU).T.astype(dtype)
        else:
            columns = product(weights.astype(dtype), as_columns(one_hot.as_array(x)).astype(dtype), algorithm)
        return as_rows(finish(columns + bias.astype(dtype)[:, None]).astype(jnp.float32), x.shape[:-1])

    def in_rows(x: Inputs, weights: Array, bias: Array) -> Array:
        dtype, algorithm = factors(precision, platform.ACCELERATOR, rounds_result=activation is not None)
        if is_looked_up(x, platform.ACCELERATOR):
            rows = one_hot.product(weights.T, x, precision, platform.ACCELERATOR).reshape(*x.shape[:-1], -1)
            rows = rows.astype(dtype)
        else:
            inputs = one_hot.as_array(x).astype(dtype)
            rows = jnp.einsum("...i,oi->...o", inputs, weights.astype(dtype), precision=algorithm)
        return finish(rows + jnp.broadcast_to(bias.astype(dtype), rows.shape)).astype(jnp.float32)

    return platform.switch(x, weights, bias, cpu=in_columns, accelerator=in_rows)


class Dense(nn.Module):
    features: int
    precision: str | None
    gain: float = 1.0
    activation: Activation | None = None

    @nn.compact
    def __call__(self, x: Inputs) -> Array:
        weights, bias = dense_params(self, x.shape[-1], self.features, self.gain, is_looked_up(x, platform.CPU))
        return dense(x, weights, bias, self.precision, self.activation)


class Network(nn.Module):
    """A module without mutable collections, so `apply` returns its outputs alone."""

    if TYPE_CHECKING:

        def apply(self, *args: Any, **kwargs: Any) -> Any: ...


class MLP(Network):
    """Hidden layers, then a linear output if `outputs` is given."""

    hidden: Sequence[int]
    outputs: int | None = None
    precision: str | None = None
    activation: Activation = nn.relu
    output_gain: float = 1.0
    layer_norm: bool = False  # before each activation, with no weights of its own

    @nn.nowrap
    def prepare(self, x: Any) -> Any:
        return x

    @nn.compact
    def __call__(self, x: Inputs) -> Any:
        x = self.prepare(x)
        for number, width in enumerate(self.hidden):
            layer = partial(Dense, width, self.precision, RELU_GAIN, name=f"Dense_{number}")
            if self.layer_norm:
                x = vectors.elementwise(self.activation, vectors.standardised(layer()(x)))
            else:
                x = layer(self.activation)(x)
        if self.outputs is None:
            return x
        return Dense(self.outputs, self.precision, self.output_gain, name=f"Dense_{len(self.hidden)}")(x)
