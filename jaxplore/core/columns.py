"""Arrays with a sample in each column.

On a CPU, XLA has fast kernels only for products whose left side is not transposed, and is slow along short last axes.
Columns avoid both. Functions still take and give features on the last axis: where one ends with `as_rows` and the next
begins with `as_columns`, the two cancel.
"""

import jax
import jax.numpy as jnp
from jax import Array


def as_columns(x: Array) -> Array:
    """[..., features] to [features, samples]."""
    return x.reshape(-1, x.shape[-1]).T


def as_rows(columns: Array, leading: tuple[int, ...]) -> Array:
    return columns.T.reshape(*leading, len(columns))


def joined(*parts: Array) -> Array:
    """Concatenate along the last axis."""
    return as_rows(jnp.concatenate([as_columns(part) for part in parts]), parts[0].shape[:-1])


def _column_sums(columns: Array) -> Array:
    """The barriers keep a CPU from fusing the sum with what is around it, which makes both several times slower."""
    return jax.lax.optimization_barrier(jax.lax.optimization_barrier(columns).sum(axis=0))


def standardised(x: Array) -> Array:
    """Along the last axis."""
    columns = as_columns(x)
    centred = columns - _column_sums(columns) / len(columns)
    return as_rows(centred * jax.lax.rsqrt(_column_sums(centred**2) / len(columns) + 1e-5), x.shape[:-1])


def unit_columns(columns: Array) -> Array:
    """Each at length 1, or left at 0."""
    return columns * jax.lax.rsqrt(_column_sums(columns**2) + 1e-6)


def squared_distance(first: Array, second: Array) -> Array:
    """Along the last axis."""
    return _column_sums((as_columns(first) - as_columns(second)) ** 2).reshape(first.shape[:-1])


@jax.custom_jvp
def product(weights: Array, columns: Array) -> Array:
    """[outputs, inputs] by [inputs, samples]. The barriers keep XLA from folding a transpose into its gradients."""
    return weights @ columns


@product.defjvp
def _product_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (weights, columns), (weights_change, columns_change) = primals, tangents
    through_columns = jnp.einsum("io,is->os", jax.lax.optimization_barrier(weights.T), columns_change)
    return weights @ columns, jax.lax.optimization_barrier(weights_change @ columns + through_columns)
