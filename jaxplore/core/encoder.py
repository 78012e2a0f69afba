"""From an observation's features to a vector: convolutions for pixels, then dense layers."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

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
        """[batch, height, width, channels] to [batch, features]."""
        image = jnp.pad(image, [(0, 0), *((0, -side % _FIRST_KERNEL) for side in image.shape[1:3]), (0, 0)])
        batch, rows, columns = len(image), image.shape[1] // _FIRST_KERNEL, image.shape[2] // _FIRST_KERNEL
        patches = image.reshape(batch, rows, _FIRST_KERNEL, columns, -1).swapaxes(2, 3)
        x = Dense(_CHANNELS, self.dtype, RELU_GAIN, nn.relu)(patches.reshape(batch, rows, columns, -1))
        while min(x.shape[1:3]) > _SMALL_ENOUGH:
            x = jnp.pad(x, [(0, 0), *((0, 1 - side % 2) for side in x.shape[1:3]), (0, 0)])
            rows, columns = x.shape[1] - 2, x.shape[2] - 2
            shifts = [x[:, top : top + rows : 2, left : left + columns : 2] for top in range(3) for left in range(3)]
            x = Dense(_CHANNELS, self.dtype, RELU_GAIN, nn.relu)(jnp.concatenate(shifts, axis=-1))
        return x.reshape(batch, -1)


class Encoder(MLP):
    """An MLP on `Task.features`, behind convolutions if `image_shape` is given."""

    image_shape: tuple[int, ...] | None = None

    def prepare(self, x: Array) -> Array:
        if self.image_shape is None:
            return x
        return Convolutions(self.dtype)(x.reshape(-1, *self.image_shape)).reshape(*x.shape[:-1], -1)
