"""One-hot features that are never written out where they need not be.

A first layer's product with them is a sum of a few rows of its matrix, which a CPU looks up several times faster.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxplore.nn import vectors
from jaxplore.nn.columns import as_columns

_LEAST_VALUES = 5  # for each symbol; with fewer, a product is as fast
_MOST_AT_ONCE = 27  # rows in one sum, beyond which a CPU runs out of registers


class OneHot(struct.PyTreeNode):
    """Stands for `vectors.one_hot(symbols, counts)`, or for `absent` where that is 0 and `present` where it is 1."""

    symbols: Array
    counts: tuple[int, ...] = struct.field(pytree_node=False)
    absent: Array | None = None
    present: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        *leading, size = self.symbols.shape
        return *leading, size // len(self.counts) * sum(self.counts)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_sparse(self) -> bool:
        return sum(self.counts) >= _LEAST_VALUES * len(self.counts)

    def ones(self) -> Array:
        return vectors.one_hot(self.symbols, self.counts)

    def levels(self) -> Array:
        """[2, features]: each feature where it is absent, and where it is present."""
        both = (0, 1) if self.absent is None else (self.absent, self.present)
        return jnp.stack([jnp.broadcast_to(jnp.asarray(x, jnp.float32), self.shape[-1:]) for x in both])


Inputs = Array | OneHot


def as_array(x: Inputs) -> Array:
    if not isinstance(x, OneHot):
        return x
    if x.absent is None:
        return x.ones()
    return vectors.elementwise(lambda one, low, high: jnp.where(one > 0, high, low), x.ones(), *x.levels())


def z_scores(x: Inputs, mean: Array, deviation: Array, limit: float) -> Inputs:
    """clip((x - mean) / deviation, -limit, limit), with a mean and a deviation for each feature."""

    def scores(x: Array, mean: Array, scale: Array) -> Array:
        return jnp.clip((x - mean) * scale, -limit, limit)

    if not isinstance(x, OneHot):
        return vectors.elementwise(scores, x, mean, 1 / deviation)
    absent, present = (scores(level, mean, 1 / deviation) for level in x.levels())
    return x.replace(absent=absent, present=present)


def mean_and_variance(x: Inputs) -> tuple[Array, Array]:
    """Of each feature, over all other axes."""
    if not isinstance(x, OneHot) or x.absent is not None:
        return vectors.mean_and_variance(as_array(x))
    share, _ = vectors.mean_and_variance(x.ones())
    return share, share * (1 - share)


def _rows(symbols: Array, counts: tuple[int, ...]) -> Array:
    """Of symbols [sample, symbol]: which feature each is, or -1 if it is outside its channel's range."""
    cells, sizes, symbols = symbols.shape[1] // len(counts), np.array(counts, np.int32), symbols.astype(jnp.int32)
    first = cells * (np.cumsum(sizes, dtype=np.int32) - sizes) + np.arange(cells, dtype=np.int32)[:, None] * sizes
    return jnp.where((symbols >= 0) & (symbols < np.tile(sizes, cells)[None]), first.reshape(1, -1) + symbols, -1)


def _sum_of_rows(counts: tuple[int, ...], table: Array, symbols: Array) -> Array:
    """Its loop keeps XLA from fusing the sums into what reads them by columns, which is ten times as slow."""
    fewest = max(math.ceil(symbols.shape[1] / _MOST_AT_ONCE), 2)
    groups = min(range(fewest, 2 * fewest), key=lambda groups: -symbols.shape[1] % groups)
    rows = jnp.pad(_rows(symbols, counts), [(0, 0), (0, -symbols.shape[1] % groups)], constant_values=-1)
    size = rows.shape[1] // groups

    def add_group(group: Array, total: Array) -> Array:
        # Separate gathers fuse into their sum, where one large gather would be written out first.
        for row in jnp.unstack(jax.lax.dynamic_slice_in_dim(rows, group * size, size, axis=1), axis=1):
            total += table.at[row].get(mode="clip", wrap_negative_indices=False)
        return total

    clipped = (rows < 0).sum(axis=1, keepdims=True)
    return jax.lax.fori_loop(0, groups, add_group, -clipped * table[:1])


def _gradient(counts: tuple[int, ...], symbols: Array, gradient: Array) -> tuple[Array, None]:
    """It stays a product, since a scatter is no faster."""
    return as_columns(vectors.one_hot(symbols, counts)) @ gradient, None


_look_up = jax.custom_vjp(_sum_of_rows, nondiff_argnums=(0,))
_look_up.defvjp(lambda counts, table, symbols: (_sum_of_rows(counts, table, symbols), symbols), _gradient)


def product(table: Array, x: OneHot) -> Array:
    """[inputs, outputs] with x, as columns [outputs, samples]."""
    symbols = x.symbols.reshape(-1, x.symbols.shape[-1])
    if x.absent is None:
        return _look_up(x.counts, table, symbols).T
    absent, present = x.levels()
    return _look_up(x.counts, (present - absent)[:, None] * table, symbols).T + (absent @ table)[:, None]
