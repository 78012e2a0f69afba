"""One small embedding for all cells of a grid of symbols, so that what a door means is learnt once for all places."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxplore.nn import vectors
from jaxplore.nn.columns import as_columns, as_rows
from jaxplore.nn.layers import Dense
from jaxplore.nn.one_hot import OneHot


def count_cells(x: OneHot) -> int:
    return x.symbols.shape[-1] // len(x.counts)


class CellEmbedding(nn.Module):
    features: int  # of each cell
    precision: str | None

    @nn.compact
    def __call__(self, x: OneHot) -> Array:
        """[..., features x cells]."""
        leading, channels = x.symbols.shape[:-1], len(x.counts)
        # With the cells leading, the result's columns are the next layer's, and need no copy.
        by_cell = jnp.moveaxis(x.symbols.reshape(-1, count_cells(x), channels), 1, 0)
        gain = (sum(x.counts) / channels) ** 0.5  # only one input of each channel is not 0
        embedded = Dense(self.features, self.precision, gain, name="Dense_0")(vectors.one_hot(by_cell, x.counts))
        return as_rows(as_columns(embedded).reshape(self.features * count_cells(x), -1), leading)
