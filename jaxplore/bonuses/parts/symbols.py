"""Any observation as symbols."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.core.task import Task

_LEVELS_OF_A_COLOUR, _LEVELS_OF_A_NUMBER = 4, 16
_SQUARE = 4  # pixels, as in the encoder's first filter


def as_symbols(task: Task, obs: Array) -> Array:
    """Pixels are halved and cut to a few levels a colour, and numbers to a few levels."""
    if task.symbols:
        return obs
    if task.in_pixels:
        return obs[..., 1::2, 1::2, :] // (256 // _LEVELS_OF_A_COLOUR)
    return jnp.clip((task.features(obs) + 1) / 2 * _LEVELS_OF_A_NUMBER, 0, _LEVELS_OF_A_NUMBER - 1).astype(jnp.uint8)


def in_symbols(task: Task) -> Task:
    """The task whose observations are what `as_symbols` gives."""
    if task.symbols:
        return task
    obs = jax.eval_shape(lambda: as_symbols(task, task.blank_transition().obs))
    symbols = (_LEVELS_OF_A_COLOUR,) * obs.shape[-1] if task.in_pixels else (_LEVELS_OF_A_NUMBER,)
    return dataclasses.replace(
        task,
        observation_shape=obs.shape,
        observation_dtype=obs.dtype,
        symbols=symbols,
        centre_and_scale=None,
        image_shape=None,
    )


def blurred(task: Task, obs: Array) -> tuple[Task, Array]:
    """Pixels as the symbols of their mean colour in each square, which evens out fine noise. All else as it is."""
    if not task.in_pixels:
        return task, obs
    window = (*(1,) * (obs.ndim - 3), *(min(_SQUARE, side) for side in task.observation_shape[:2]), 1)
    sums = jax.lax.reduce_window(obs.astype(jnp.int32), np.int32(0), jax.lax.add, window, window, "VALID")
    levels = (sums * _LEVELS_OF_A_COLOUR // (256 * math.prod(window))).astype(jnp.uint8)
    symbols = (_LEVELS_OF_A_COLOUR,) * levels.shape[-1]
    return dataclasses.replace(task, observation_shape=levels.shape[-3:], symbols=symbols, image_shape=None), levels


def as_cells(task: Task, obs: Array) -> tuple[Array, int, int]:
    """A row with one symbol for all channels of a cell, how many there are, and how far back the cell above stands."""
    channels, task = as_symbols(task, obs), in_symbols(task)
    sizes, shape = task.symbols or (), task.observation_shape
    channels = task.flatten(channels).astype(jnp.uint32)
    if math.prod(sizes) > 2**32:
        return channels, max(sizes), 2  # a long row of symbols, which is no cell
    places = jnp.array([math.prod(sizes[:index]) % 2**32 for index in range(len(sizes))], jnp.uint32)
    channels = channels.reshape(*channels.shape[:-1], -1, len(sizes))
    cells = jnp.sum(channels * jnp.broadcast_to(places, channels.shape), axis=-1, dtype=jnp.uint32)
    return cells, math.prod(sizes), shape[-2] if len(shape) > 2 else 2
