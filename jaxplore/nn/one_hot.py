"""One-hot features that are never written out where they need not be.

A first layer's product with them is a sum of a few rows of its matrix, which is faster to look up.
"""

import math
from functools import partial, reduce
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from jaxplore.nn import vectors
from jaxplore.nn.columns import as_columns
from jaxplore.nn.precision import in_bfloat16
from jaxplore_envs.core import platform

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


@jax.jit  # so that it is traced once for all layers of its shape
def _sum_of_rows(table: Array, rows: Array, total: Array) -> Array:
    # Separate gathers fuse into their sum, where one large gather would be written out first.
    for row in jnp.unstack(rows, axis=1):
        total += jnp.take(table, row, axis=0, mode="clip")
    return total


def _sum_in_groups(table: Array, rows: Array, total: Array) -> Array:
    """The loop keeps a CPU from fusing the sums into what reads them by columns, which is ten times as slow."""
    fewest = max(math.ceil(rows.shape[1] / _MOST_AT_ONCE), 2)
    groups = min(range(fewest, 2 * fewest), key=lambda groups: -rows.shape[1] % groups)
    padding = -rows.shape[1] % groups
    rows = jnp.pad(rows, [(0, 0), (0, padding)])
    size = rows.shape[1] // groups

    def add_group(group: Array, total: Array) -> Array:
        return _sum_of_rows(table, jax.lax.dynamic_slice_in_dim(rows, group * size, size, axis=1), total)

    return jax.lax.fori_loop(0, groups, add_group, total - padding * table[:1])


@partial(jax.custom_vjp, nondiff_argnums=(0, 1, 2))
def _look_up(path: str, precision: str | None, counts: tuple[int, ...], table: Array, symbols: Array) -> Array:
    rows = _rows(symbols, counts)
    # A symbol that is no feature is clipped to the first row, which is taken off again.
    first, is_none = table[:1].astype(jnp.float32), jnp.int32(rows < 0)
    if path == platform.CPU:
        return _sum_in_groups(table, rows, -is_none.sum(axis=1, keepdims=True) * first)
    # A reduction would be a kernel of its own.
    return _sum_of_rows(table, rows, -reduce(jnp.add, jnp.unstack(is_none, axis=1))[:, None] * first)


def _look_up_keeping(*arguments: Any) -> tuple[Array, Array]:
    return _look_up(*arguments), arguments[-1]


def _pull_back(path: str, precision: str | None, counts: tuple[int, ...], symbols: Array, gradient: Array) -> Any:
    """It stays a product, since a scatter is no faster."""
    ones = vectors.one_hot(symbols, counts)
    if path == platform.CPU:
        return as_columns(ones) @ gradient, None
    dtype = jnp.bfloat16 if in_bfloat16(precision, path) else jnp.float32
    options: dict[str, Any] = {"precision": "highest", "preferred_element_type": jnp.float32}
    return jnp.einsum("si,so->io", ones.astype(dtype), gradient.astype(dtype), **options), None


_look_up.defvjp(_look_up_keeping, _pull_back)


def is_looked_up(x: Inputs, path: str) -> TypeGuard[OneHot]:
    """An accelerator's products are so fast that only a few symbols are better looked up."""
    if not isinstance(x, OneHot) or sum(x.counts) < _LEAST_VALUES * len(x.counts):
        return False
    return path == platform.CPU or x.symbols.shape[-1] <= _MOST_AT_ONCE


def product(table: Array, x: OneHot, precision: str | None, path: str) -> Array:
    """Of x with a matrix [inputs, outputs], as float32 [samples, outputs]."""
    look_up, symbols = partial(_look_up, path, precision, x.counts), x.symbols.reshape(-1, x.symbols.shape[-1])
    if x.absent is None:
        return look_up(table, symbols)
    absent, present = x.levels()[..., None]
    return look_up((present - absent) * table, symbols) + (absent * table).sum(axis=0, keepdims=True)
