"""The archive: a hash table from cells to the best known way of reaching each."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.training.metrics import Average, Metrics
from jaxplore_envs.core import bits
from jaxplore_envs.core.trees import take

CHOICES = 128
ARCHIVE_FLAGS = {"archive_full": "turned_away"}
_EMPTY = 0
_PROBES = 16
_LONGEST = 2**30
_SAME_SCORE = 1e-5  # sums of equal rewards in another order differ by less


class Visit(NamedTuple):
    cell: Array
    score: Array
    length: Array
    final: Array  # did the episode end there? Nothing can be explored from such a cell
    way: Any  # whatever returning takes


def sighting(cell: Array, final: Array, way: Any = None) -> Visit:
    """A visit that no later one improves on."""
    return Visit(cell | 1, jnp.zeros(cell.shape, jnp.float32), jnp.zeros(cell.shape, jnp.int32), final, way)


def _outscores(score: Array, best_score: Array) -> Array:
    return score > best_score + _SAME_SCORE


def improves(score: Array, length: Array, best_score: Array, best_length: Array) -> Array:
    """A higher score, or an equal one sooner."""
    return _outscores(score, best_score) | ((score >= best_score - _SAME_SCORE) & (length < best_length))


def by_runs_seen(seen: Array) -> Array:
    """1 / sqrt(C_seen + 1)."""
    return jax.lax.rsqrt(seen + 1)


def by_steps_taken(steps: Array) -> Array:
    """1 / (1 + 0.5 C_steps)."""
    return 1 / (1 + 0.5 * steps)


class Archive(struct.PyTreeNode):
    """Nothing is ever removed. A new cell that finds the 16 slots from its own all taken is turned away."""

    entries: Visit  # [slot]
    counts: Array
    choices: Array  # the slots to return to, until they are chosen again

    @classmethod
    def of(cls, first: Visit, slots: int, choices: int = CHOICES) -> "Archive":
        blank = jax.tree.map(lambda leaf: jnp.zeros((slots, *jnp.shape(leaf)), jnp.result_type(leaf)), first)
        empty = cls(blank._replace(score=blank.score - jnp.inf), jnp.zeros(slots, jnp.float32), jnp.int32(0))
        archive, _ = empty.add(jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], first), jnp.ones(1, bool))
        return archive.replace(choices=jnp.full(choices, archive.locate(first.cell)))

    @property
    def slots(self) -> int:
        return len(self.counts)

    @property
    def held(self) -> Array:
        return self.entries.cell != _EMPTY

    def locate(self, cell: Array) -> Array:
        """The slot that holds a cell or would take it, or else `slots`."""
        home = bits.below(cell >> 1, self.slots)
        probes = jnp.arange(_PROBES, dtype=jnp.int32).reshape(*(1,) * cell.ndim, -1)
        holder = self.entries.cell[(home[..., None] + probes) % self.slots]
        probe = jnp.where((holder == cell[..., None]) | (holder == _EMPTY), probes, _PROBES).min(axis=-1)
        return jnp.where(probe < _PROBES, (home + probe) % self.slots, self.slots)

    def add(self, visits: Visit, valid: Array, recounts_shorter: bool = True) -> tuple["Archive", Metrics]:
        """Keep each cell's best visit, whole. A higher score has the cell counted anew, and so may a shorter way."""
        slot = self.locate(visits.cell)
        known = take(self.entries._replace(way=None), slot)
        contends = valid & (slot < self.slots) & improves(visits.score, visits.length, known.score, known.length)
        # Visits meet at their slot, and drop out by score, then by length, then by their place in the batch.
        for rank, margin in (-visits.score, _SAME_SCORE), (visits.length, 0), (jnp.arange(len(slot)), 0):
            least = jnp.full(self.slots, _LONGEST, rank.dtype).at[jnp.where(contends, slot, self.slots)].min(rank)
            contends &= rank <= least[slot] + margin
        won = jnp.where(contends, slot, self.slots)
        entries = jax.tree.map(lambda old, new: old.at[won].set(new, mode="drop"), self.entries, visits)
        anew = won if recounts_shorter else jnp.where(_outscores(visits.score, known.score), won, self.slots)
        archive = self.replace(entries=entries, counts=self.counts.at[anew].set(0, mode="drop"))
        return archive, {"cells": Average.of(archive.held.sum()), "turned_away": Average.of(slot == self.slots, valid)}

    def count(self, cells: Array, amounts: Array) -> Self:
        slot = self.locate(cells)
        amounts = jnp.where(self.entries.cell[slot] == cells, amounts, 0).astype(jnp.float32)
        return self.replace(counts=self.counts.at[slot].add(amounts, mode="drop"))

    def count_at(self, visit: Visit) -> Array:
        """That of its cell, or 0 if the visit will have the cell counted anew for its score."""
        slot = self.locate(visit.cell)
        return jnp.where(_outscores(visit.score, self.entries.score[slot]), 0, self.counts[slot])

    def choose(self, key: Array, weigh: Callable[[Array], Array]) -> Self:
        """With replacement, by the weights of the counts."""
        weights = jnp.where(self.held & ~self.entries.final, weigh(self.counts), 0)
        chosen = jax.random.choice(key, self.slots, self.choices.shape, p=weights)
        # Its running sum rounds unevenly, so now and then it lands on a slot of no weight.
        return self.replace(choices=jnp.where(weights[chosen] > 0, chosen, weights.argmax()).astype(jnp.int32))

    def draw(self, noise: Array) -> Visit:
        """One of the choices."""
        return take(self.entries, self.choices[bits.below(noise, len(self.choices))])
