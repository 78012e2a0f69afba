"""From an observation's features to a vector: convolutions for pixels, then dense layers."""

import itertools
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.core.columns import as_columns, as_rows
from jaxplore.core.layers import MLP, RELU_GAIN, Dense

_CHANNELS = 32
_FIRST_KERNEL = 4
_SMALL_ENOUGH = 5


class Convolutions(nn.Module):
    """4x4 with stride 4, then 3x3 with stride 2 until a side has at most five cells.

    Each is a product with patches: vmapped over runs, XLA's own becomes a grouped convolution, which is slow.
    """

    dtype: Any

    @nn.compact
    def __call__(self, image: Array) -> Array:
        """[height, width, channels, batch] to [features, batch]. With the batch last, each copy moves whole vectors."""
        image = jnp.pad(image, [*((0, -side % _FIRST_KERNEL) for side in image.shape[:2]), (0, 0), (0, 0)])
        batch, (rows, columns) = image.shape[-1], (side // _FIRST_KERNEL for side in image.shape[:2])
        x = self._layer(image.reshape(rows, _FIRST_KERNEL, columns, -1, batch).transpose(1, 3, 0, 2, 4))
        while min(x.shape[1:3]) > _SMALL_ENOUGH:
            # Odd and even places are parted first, since the gradient of a strided slice is slow.
            rows, columns = (side // 2 for side in x.shape[1:3])
            x = jnp.pad(x, [(0, 0), *((0, 2 - side % 2) for side in x.shape[1:3]), (0, 0)])
            phases = jax.lax.optimization_barrier(
                x.reshape(_CHANNELS, rows + 1, 2, columns + 1, 2, batch).transpose(2, 4, 0, 1, 3, 5)
            )
            corners = itertools.product((divmod(offset, 2) for offset in range(3)), repeat=2)
            x = self._layer(
                jnp.concatenate(
                    [phases[i, j, :, top : top + rows, left : left + columns] for (top, i), (left, j) in corners]
                )
            )
        return x.transpose(1, 2, 0, 3).reshape(-1, batch)

    @nn.nowrap
    def _layer(self, patches: Array) -> Array:
        """[..., rows, columns, batch] to [channels, rows, columns, batch]."""
        places = patches.shape[-3:]
        rows = patches.reshape(-1, math.prod(places)).T
        return as_columns(Dense(_CHANNELS, self.dtype, RELU_GAIN, nn.relu)(rows)).reshape(_CHANNELS, *places)


class Encoder(MLP):
    """An MLP on `Task.features`, behind convolutions if `image_shape` is given."""

    image_shape: tuple[int, ...] | None = None

    def prepare(self, x: Array) -> Array:
        if self.image_shape is None:
            return x
        return as_rows(Convolutions(self.dtype)(as_columns(x).reshape(*self.image_shape, -1)), x.shape[:-1])
