"""From an observation's features to a vector: convolutions for pixels, then dense layers."""

import itertools
import math
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.nn import vectors
from jaxplore.nn.cells import CellEmbedding, count_cells
from jaxplore.nn.columns import as_columns, as_rows
from jaxplore.nn.layers import MLP, RELU_GAIN, dense, dense_params
from jaxplore.nn.one_hot import OneHot
from jaxplore.nn.precision import factors
from jaxplore_envs.core import platform

_CHANNELS = 32
_FIRST_KERNEL, _LATER_KERNEL, _LATER_STRIDE = 4, 3, 2
_SMALL_ENOUGH = 5
Filters = list[tuple[Array, Array]]


def by_patches(shape: tuple[int, ...], precision: str | None, pixels: Array, filters: Filters) -> Array:
    """Each layer as a product with patches. Vmapped over runs, XLA's own is a grouped convolution, which is slow.

    With the batch last, each copy moves whole vectors.
    """

    def layer(patches: Array, weights: Array, bias: Array) -> Array:
        """[..., rows, columns, batch] to [channels, rows, columns, batch]."""
        places = patches.shape[-3:]
        rows = patches.reshape(-1, math.prod(places)).T
        return as_columns(dense(rows, weights, bias, precision, nn.relu)).reshape(_CHANNELS, *places)

    image = as_columns(pixels).reshape(*shape, -1)
    image = jnp.pad(image, [*((0, -side % _FIRST_KERNEL) for side in shape[:2]), (0, 0), (0, 0)])
    batch, (rows, columns) = image.shape[-1], (side // _FIRST_KERNEL for side in image.shape[:2])
    x = layer(image.reshape(rows, _FIRST_KERNEL, columns, -1, batch).transpose(1, 3, 0, 2, 4), *filters[0])
    for later in filters[1:]:
        # Odd and even places are parted first, since the gradient of a strided slice is slow.
        rows, columns = (side // 2 for side in x.shape[1:3])
        x = jnp.pad(x, [(0, 0), *((0, 2 - side % 2) for side in x.shape[1:3]), (0, 0)])
        phases = platform.unfused(x.reshape(_CHANNELS, rows + 1, 2, columns + 1, 2, batch).transpose(2, 4, 0, 1, 3, 5))
        corners = itertools.product((divmod(offset, 2) for offset in range(_LATER_KERNEL)), repeat=2)
        patches = [phases[i, j, :, top : top + rows, left : left + columns] for (top, i), (left, j) in corners]
        x = layer(jnp.concatenate(patches), *later)
    return as_rows(x.transpose(1, 2, 0, 3).reshape(-1, batch), pixels.shape[:-1])


def by_xla(shape: tuple[int, ...], precision: str | None, pixels: Array, filters: Filters) -> Array:
    dtype, algorithm = factors(precision, platform.ACCELERATOR, rounds_result=True)
    x = pixels.reshape(-1, *shape).astype(dtype)
    for number, (weights, bias) in enumerate(filters):
        side, stride = (_LATER_KERNEL, _LATER_STRIDE) if number else (_FIRST_KERNEL, _FIRST_KERNEL)
        kernel = weights.astype(dtype).reshape(_CHANNELS, side, side, -1)
        padding, axes = [(0, (side - length) % stride) for length in x.shape[1:3]], ("NHWC", "OHWI", "NHWC")
        x = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, dimension_numbers=axes, precision=algorithm)
        x = nn.relu(x + bias.astype(dtype)[None, None, None])
    return x.reshape(*pixels.shape[:-1], -1).astype(jnp.float32)


class _Filter(nn.Module):
    @nn.compact
    def __call__(self, inputs: int) -> tuple[Array, Array]:
        return dense_params(self, inputs, _CHANNELS, RELU_GAIN)


class Convolutions(nn.Module):
    """4x4 with stride 4, then 3x3 with stride 2 until a side has at most five cells. Pictures come and go flat."""

    shape: tuple[int, ...]
    precision: str | None

    @nn.compact
    def __call__(self, pixels: Array) -> Array:
        filters = [_Filter(name="Dense_0")(_FIRST_KERNEL**2 * self.shape[-1])]
        side = math.ceil(min(self.shape[:2]) / _FIRST_KERNEL)
        while side > _SMALL_ENOUGH:
            filters.append(_Filter(name=f"Dense_{len(filters)}")(_LATER_KERNEL**2 * _CHANNELS))
            side //= _LATER_STRIDE
        cpu, accelerator = (partial(way, self.shape, self.precision) for way in (by_patches, by_xla))
        return platform.switch(pixels, filters, cpu=cpu, accelerator=accelerator)


class Encoder(MLP):
    """An MLP on `Task.inputs`. If the first of them are a picture of `image_shape`, those pass convolutions."""

    image_shape: tuple[int, ...] | None = None
    cell_features: int = 0  # for a grid of symbols; 0 leaves its cells one-hot

    def prepare(self, x: Any) -> Any:
        if self.cell_features and isinstance(x, OneHot) and count_cells(x) > 1:
            return CellEmbedding(self.cell_features, self.precision, name="cells")(x)
        if self.image_shape is None:
            return x
        size, convolve = (
            math.prod(self.image_shape),
            Convolutions(self.image_shape, self.precision, name="Convolutions_0"),
        )
        return convolve(x) if size == x.shape[-1] else vectors.concatenate(convolve(x[..., :size]), x[..., size:])
