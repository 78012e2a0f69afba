"""How often an episode has met each key. A long episode's counts are in a hash table, at a cost that does not grow."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.parts import episodic
from jaxplore.core.task import Task
from jaxplore_envs.core import bits

# If every step brings a new key, one bucket in 10^10 overflows. Two keys of such an episode are equal far more often.
_PLACES, _MEAN_LOAD = 32, 8


class Table(NamedTuple):
    """Of one env."""

    keys: Array  # [bucket, place]
    counts: Array  # likewise
    filled: Array  # [bucket]: how many places are this episode's, so that a new one clears only these


def blank_visits(task: Task) -> Array | Table:
    if task.horizon <= episodic.BLOCK:
        return episodic.blank_memory(task, dtype=jnp.uint32)
    shape = 2 ** math.ceil(math.log2(task.horizon / _MEAN_LOAD)), _PLACES
    return Table(jnp.zeros(shape, jnp.uint32), jnp.zeros(shape, jnp.int32), jnp.zeros(shape[0], jnp.int32))


def count_in_episode(memory: Array | Table, keys: Array, queries: Array, age: Array) -> tuple[Array, Array | Table]:
    """How often each query is among its episode's keys up to its own step, and the next memory. All are [time, env]."""
    if not isinstance(memory, Table):
        counts = episodic.matches(memory, keys, age, lambda seen: seen[:, None] == queries.T[..., None])
        return counts, episodic.remember(memory, keys, age)
    counts, table = jax.vmap(_count)(memory, keys.T, queries.T, episodic.in_rollout(age), episodic.steps_before(age))
    return counts.T.astype(jnp.float32), table


def _find(table: Table, keys: Array) -> tuple[Array, Array, Array]:
    """Each key's bucket, its place there, and its count, which is 0 if it has no place."""
    bucket, places = (bits.mix(keys, 0) % len(table.filled)).astype(jnp.int32), jnp.arange(_PLACES, dtype=jnp.int32)
    is_own = (table.keys[bucket] == keys[:, None]) & (places[None] < table.filled[bucket][:, None])
    place = jnp.where(is_own, places[None], -1).max(axis=1)
    return bucket, place, jnp.where(place >= 0, table.counts[bucket, place], 0)


def _count(table: Table, keys: Array, queries: Array, visible: Array, steps_before: Array) -> tuple[Array, Table]:
    *_, stored = _find(table, queries)
    counts = jnp.where(steps_before > 0, stored, 0) + (visible & (queries[:, None] == keys[None])).sum(axis=1)

    table, kept = table._replace(filled=jnp.where(steps_before[-1] > 0, table.filled, 0)), visible[-1]
    bucket, place, stored = _find(table, keys)
    same, earlier = (keys[:, None] == keys[None]) & kept[None], jnp.tri(len(keys), k=-1, dtype=bool)
    is_first = kept & ~(same & earlier).any(axis=1)
    is_new = is_first & (stored == 0)
    queued = (is_new[None] & earlier & (bucket[:, None] == bucket[None])).sum(axis=1, dtype=jnp.int32)
    at = bucket, jnp.where(is_new, table.filled[bucket] + queued, jnp.where(is_first, place, _PLACES))
    return counts, Table(
        table.keys.at[at].set(keys, mode="drop"),
        table.counts.at[at].set(stored + same.sum(axis=1, dtype=jnp.int32), mode="drop"),
        table.filled.at[bucket].add(is_new.astype(jnp.int32)),
    )
