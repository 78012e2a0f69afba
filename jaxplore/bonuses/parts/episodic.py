"""Episodic memory as a matrix: a whole rollout meets what came before it in masked comparisons.

A memory holds each entry of an env's episode in the slot of its age. It is read a block at a time, and only as far as
an episode has come, so a long horizon costs nothing until episodes are long.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.core.task import Task

BLOCK = 256
_LANES = 32  # XLA's minimum is slow over a longer axis
_ROUNDING = 2.0**-20

# From entries [env, slot, ...], and which of them each step may see, [env, time, slot].
Compare = Callable[[Any, Array], Array]
Merge = Callable[[Array, Array], Array]


def blank_memory(task: Task, *entry_shape: int, dtype: Any = jnp.float32) -> Array:
    """Room for all that an episode sees before its last step."""
    slots = max(task.horizon - 1, 1)
    return jnp.zeros((slots if slots <= BLOCK else BLOCK * math.ceil(slots / BLOCK), *entry_shape), dtype)


def overflow(task: Task, age: Array) -> Array:
    """0, or NaN where an episode outlasted the horizon, so that the run fails openly."""
    return 0 / jnp.float32(age < max(task.horizon, 2))


def in_rollout(age: Array) -> Array:
    """[env, time, time]: is the second step of the first's episode, and no later?"""
    steps_back = jnp.arange(len(age))[:, None] - jnp.arange(len(age))[None]
    return (steps_back >= 0)[None] & (steps_back[None] <= age.T[..., None])


def steps_before(age: Array) -> Array:
    """[env, time]: how many steps of its episode came before the rollout."""
    return jnp.maximum(age - jnp.arange(len(age), dtype=age.dtype)[:, None], 0).T


def is_earlier(slots: Array, age: Array) -> Array:
    """[env, time, slot]: was that slot written by the step's episode, before the rollout?"""
    return slots[None, None] < steps_before(age)[..., None]


def recall(memory: Any, entries: Any, age: Array, compare: Compare, merge: Merge) -> Array:
    """`compare` each step with its episode up to its own entry. `entries` are [time, env, ...], one for each `obs`."""
    own = jax.tree.map(lambda x: x.swapaxes(0, 1), entries)
    if (slots := jax.tree.leaves(memory)[0].shape[1]) > BLOCK:
        return recall_earlier(memory, age, compare, merge, compare(own, in_rollout(age)))
    both = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), memory, own)
    return compare(both, jnp.concatenate([is_earlier(jnp.arange(slots), age), in_rollout(age)], axis=-1))


def recall_earlier(memory: Any, age: Array, compare: Compare, merge: Merge, found: Array) -> Array:
    """`merge` into `found` what comes of comparing each step with its episode before the rollout."""
    slots = jax.tree.leaves(memory)[0].shape[1]
    size = min(slots, BLOCK)

    def add_block(number: Any, found: Array) -> Array:
        block = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, number * size, size, axis=1), memory)
        return merge(found, compare(block, is_earlier(number * size + jnp.arange(size), age)))

    if slots == size:
        return add_block(0, found)
    return jax.lax.fori_loop(0, (jnp.minimum(age[0].max(), slots) + size - 1) // size, add_block, found)


def remember(memory: Any, entries: Any, age: Array) -> Any:
    """The memory for the next rollout: with the entries of each env's last episode."""

    def write(memory: Array, entries: Array) -> Array:
        slots = jnp.where(in_rollout(age)[:, -1], age.T, memory.shape[1])
        return jax.vmap(lambda own, at, new: own.at[at].set(new, mode="drop"), (0, 0, 1))(memory, slots, entries)

    return jax.tree.map(write, memory, entries)


def closest(memory: Any, entries: Any, age: Array, distances: Callable[[Any], Array]) -> Array:
    """[time, env]: the least within each step's episode. `distances` gives [env, time, slot] for some entries."""

    def least(entries: Any, visible: Array) -> Array:
        return jnp.where(visible, distances(entries), jnp.inf).min(axis=-1)

    return recall(memory, entries, age, least, jnp.minimum).T


def matches(memory: Any, entries: Any, age: Array, is_alike: Callable[[Any], Array]) -> Array:
    """[time, env]: how many entries of each step's episode are alike. `is_alike` gives [env, time, slot]."""

    def count(entries: Any, visible: Array) -> Array:
        return (visible & is_alike(entries)).sum(axis=-1, dtype=jnp.float32)

    return recall(memory, entries, age, count, jnp.add).T


def neighbours(memory: Array, entries: Array, age: Array, queries: Array, count: int) -> Array:
    """[time, env, count]: the least squared distances from each query to the entries of its episode."""

    def in_block(entries: Array, visible: Array) -> Array:
        return nearest(jnp.where(visible, squared_distances(queries, entries), jnp.inf), count)

    def merge(*found: Array) -> Array:
        return nearest(jnp.concatenate(found, axis=-1), count)

    return recall(memory, entries, age, in_block, merge).swapaxes(0, 1)


def squared_distances(queries: Array, entries: Array) -> Array:
    """[env, time, slot] from queries [time, env, features] and entries [env, slot, features]."""
    # Bonuses turn on the smallest distances, which rounded products would swamp.
    products = jnp.einsum("tef,esf->ets", queries, entries, precision="highest")
    norms = jnp.sum(queries**2, axis=-1).T[:, :, None] + jnp.sum(entries**2, axis=-1)[:, None, :]
    # What rounding leaves of a repeat must be 0, or a running mean of nothing but repeats makes it look far.
    distances = norms - 2 * products
    return jnp.where(distances < _ROUNDING * norms, 0, distances)


def nearest(distances: Array, count: int) -> Array:
    """The `count` smallest along the last axis, in order, and infinity where there are no more. None is negative.

    Repeated minima are several times faster than `top_k`, which sorts. Such floats are in the order of their bits. A
    slot's number in the lowest of those breaks ties, at a relative error of at most slots / 2^22.
    """
    slots = _LANES * math.ceil(max(distances.shape[-1], count) / _LANES)
    low, spare = np.uint32((1 << slots.bit_length()) - 1), [(0, 0)] * (distances.ndim - 1)
    padded = jnp.pad(jnp.abs(distances), [*spare, (0, slots - distances.shape[-1])], constant_values=jnp.inf)
    keys = padded.view(jnp.uint32) & ~low | jax.lax.broadcasted_iota(jnp.uint32, padded.shape, padded.ndim - 1)

    def next_smallest(least: Array, _: None) -> tuple[Array, Array]:
        # Keys that are already taken wrap round to the largest numbers.
        found = least + reduce(jnp.minimum, jnp.split(keys - least[..., None], slots // _LANES, axis=-1)).min(axis=-1)
        return found + 1, found

    _, found = jax.lax.scan(next_smallest, jnp.zeros(keys.shape[:-1], jnp.uint32), length=count)
    return jnp.moveaxis((found & ~low).view(jnp.float32), 0, -1)
