"""What a run has achieved so far, whichever agent made it."""

from typing import Any, Self

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore_envs.core.door import AdaptedEnv

NEVER = -1
_MOST_ACTIONS = 64  # to keep a tally of each


class Record(struct.PyTreeNode):
    """What training has done so far: its steps, its first success and the cells that it visited.

    Steps are counted as whole updates plus a remainder, since their number can pass 2^31.
    """

    updates: Array
    first_success_update: Array
    first_success_offset: Array  # the steps of that update up to and with the successful one
    failed: Array  # did any number stop being finite?
    visited: Array | None = None  # bool[cells]
    maps: Array | None = None  # [cells, 2]: visits and raw bonus in the latest update
    by_action: Array | None = None  # [actions, 2]: likewise, where an action is one choice

    @classmethod
    def without_cells(cls) -> Self:
        return cls(jnp.int32(0), jnp.int32(NEVER), jnp.int32(0), jnp.bool_(False))

    @classmethod
    def empty(cls, env: AdaptedEnv, params: Any) -> Self:
        record, cells, actions = cls.without_cells(), env.open_cells(params), env.action_spec(params)
        if actions.categorical and not actions.shape and actions.high < _MOST_ACTIONS:
            record = record.replace(by_action=jnp.zeros((int(actions.high) + 1, 2), jnp.float32))
        if cells is None:
            return record
        return record.replace(visited=jnp.zeros(cells.size, bool), maps=jnp.zeros((cells.size, 2), jnp.float32))

    def add(
        self, info: dict[str, Array], finite: Array | bool = True, bonus: Array | None = None, action: Any = None
    ) -> "Record":
        """Account for one update, given its `info`, bonus and actions of shape [time, env]."""
        record = self.replace(updates=self.updates + 1, failed=self.failed | jnp.logical_not(finite))
        if self.visited is not None and self.maps is not None:
            once = jnp.ones(info["cell"].shape, jnp.float32)
            visits = jnp.stack([once, 0 * once if bonus is None else bonus], axis=-1)
            maps = jnp.zeros_like(self.maps).at[info["cell"]].add(visits)
            record = record.replace(visited=self.visited | (maps[:, 0] > 0), maps=maps)
        if self.by_action is not None and bonus is not None and action is not None:
            taken = jnp.arange(len(self.by_action))[:, None] == action.reshape(1, -1)
            tallies = taken.sum(axis=1, dtype=jnp.float32), jnp.where(taken, bonus.reshape(1, -1), 0).sum(axis=1)
            record = record.replace(by_action=jnp.stack(tallies, axis=-1))
        if "success" not in info:
            return record
        success = info["success"].astype(bool)
        offset = (success.any(axis=1).argmax().astype(jnp.int32) + 1) * success.shape[1]
        return record.with_success(success.any(), self.updates, offset)

    def with_success(self, succeeded: Array, update: Array, offset: Array | int) -> "Record":
        first = (self.first_success_update == NEVER) & succeeded
        return self.replace(
            first_success_update=jnp.where(first, update, self.first_success_update),
            first_success_offset=jnp.where(first, offset, self.first_success_offset),
        )
