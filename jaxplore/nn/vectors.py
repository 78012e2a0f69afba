"""Operations on arrays [..., features]. Each does what plain `jax.numpy` would, in the layout that suits the device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.nn.columns import along_features, as_columns, as_rows
from jaxplore.nn.precision import einsum
from jaxplore_envs.core import platform

_MOST_CHANNELS_APART = 12


def _sum(x: Array, axis: int) -> Array:
    """Fused with what is around it, a sum makes both several times slower on a CPU."""
    return platform.unfused(platform.unfused(x).sum(axis, keepdims=True))


def total(x: Array) -> Array:
    return along_features(lambda x, axis: x.sum(axis, keepdims=True), x)[..., 0]


def elementwise(function: Callable[..., Array], *arrays: Array) -> Array:
    """Between two layers, it keeps their layout."""
    return along_features(lambda *arrays, axis: function(*arrays), *arrays)


def add(first: Array, second: Array) -> Array:
    return elementwise(jnp.add, first, second)


def where(condition: Array, chosen: Array, other: Array) -> Array:
    """`condition` has no axis of features."""
    return along_features(lambda flag, a, b, axis: jnp.where(flag, a, b), condition[..., None], chosen, other)


def concatenate(*parts: Array) -> Array:
    return along_features(lambda *parts, axis: jnp.concatenate(parts, axis), *parts)


def squared_distance(first: Array, second: Array) -> Array:
    return along_features(lambda first, second, axis: _sum((first - second) ** 2, axis), first, second)[..., 0]


def standardised(x: Array) -> Array:
    """Each vector at mean 0 and deviation 1."""

    def standardise(x: Array, axis: int) -> Array:
        centred = x - _sum(x, axis) / x.shape[axis]
        return centred * jax.lax.rsqrt(_sum(centred**2, axis) / x.shape[axis] + 1e-5)

    return along_features(standardise, x)


def unit_length(x: Array) -> Array:
    """A vector of zeros stays as it is."""
    return along_features(lambda x, axis: x * jax.lax.rsqrt(_sum(x**2, axis) + 1e-6), x)


def scaled(x: Array, divisor: float) -> Array:
    """As float32."""
    return along_features(lambda x, axis: x.astype(jnp.float32) / divisor, x)


def mean_and_variance(x: Array) -> tuple[Array, Array]:
    """Of each feature, over all other axes."""

    def moments(x: Array, axis: int) -> tuple[Array, Array]:
        return x.mean(axis), x.var(axis)

    rows = x.reshape(-1, x.shape[-1])
    return platform.switch(rows, cpu=lambda x: moments(x.T, 1), accelerator=lambda x: moments(x, 0))


def _is_at(index: Array, like: Array, axis: int) -> Array:
    return index == jax.lax.broadcasted_iota(jnp.int32, like.shape, axis % like.ndim)


def pick(x: Array, index: Array) -> Array:
    """x[..., index], as a masked sum: the gradient of a gather is a slow scatter."""

    def masked_sum(x: Array, index: Array, axis: int) -> Array:
        return jnp.where(_is_at(index, x, axis), x, 0).sum(axis, keepdims=True)

    return along_features(masked_sum, x, jnp.asarray(index)[..., None])[..., 0]


def at_greatest(x: Array, by: Array) -> Array:
    """x[..., argmax(by)]. Comparing `by` with its maximum can miss: XLA may compute it twice, and round it apart."""

    def best(x: Array, by: Array, axis: int) -> Array:
        return jnp.take_along_axis(x, by.argmax(axis, keepdims=True), axis, mode="clip")

    return along_features(best, x, by)[..., 0]


def log_softmax(x: Array) -> Array:
    return along_features(jax.nn.log_softmax, x)


def one_hot(symbols: Array, counts: tuple[int, ...]) -> Array:
    """[..., cells x channels] to float32 [..., features], channel by channel. `counts` are the channels' sizes."""

    def encode(symbols: Array, axis: int) -> Array:
        axis, symbols = axis % symbols.ndim, platform.computed_once(symbols.astype(jnp.int32))
        if len(counts) == symbols.shape[axis] > _MOST_CHANNELS_APART:
            values = np.concatenate([np.arange(count, dtype=np.int32) for count in counts])
            repeated = jnp.take(symbols, np.repeat(np.arange(len(counts)), counts), axis)
            return (repeated == values.reshape([-1 if at == axis else 1 for at in range(symbols.ndim)])).astype(
                jnp.float32
            )
        channels = (jax.lax.slice_in_dim(symbols, first, None, len(counts), axis) for first in range(len(counts)))
        parts = (jax.nn.one_hot(x, count, dtype=bool, axis=axis + 1) for x, count in zip(channels, counts, strict=True))
        return jnp.concatenate([jax.lax.collapse(part, axis, axis + 2).astype(jnp.float32) for part in parts], axis)

    return along_features(encode, symbols)


def fork(x: Any) -> tuple[Any, Any]:
    """Twice the same, for two layers. On a CPU their gradients are then added as columns."""

    def in_columns(x: Array) -> tuple[Array, Array]:
        columns = as_columns(x)
        return as_rows(columns, x.shape[:-1]), as_rows(columns, x.shape[:-1])

    return platform.switch(x, cpu=in_columns, accelerator=lambda x: (x, x)) if isinstance(x, Array) else (x, x)


def windows(x: Array, *times: slice) -> list[Array]:
    """x[time] for each, of an array [time, env, features]."""

    def in_columns(x: Array) -> list[Array]:
        columns, envs = as_columns(x), x.shape[1]
        spans = (range(len(x))[time] for time in times)
        return [as_rows(columns[:, span.start * envs : span.stop * envs], (len(span), envs)) for span in spans]

    return platform.switch(x, cpu=in_columns, accelerator=lambda x: [x[time] for time in times])


def project(precision: str | None, matrix: Array, x: Array) -> Array:
    """By a matrix [outputs, features]."""
    return along_features(partial(_project, precision, matrix), x)


def count_above(precision: str | None, matrix: Array, x: Array, threshold: Any) -> Array:
    """How many rows of the matrix have a product with x above the threshold."""

    def count(x: Array, axis: int) -> Array:
        return (_project(precision, matrix, x, axis) > threshold).sum(axis, jnp.float32, keepdims=True)

    return along_features(count, x)[..., 0]


def _project(precision: str | None, matrix: Array, x: Array, axis: int) -> Array:
    return einsum(precision, "oi,...i->...o" if axis else "oi,is->os", matrix, x)
