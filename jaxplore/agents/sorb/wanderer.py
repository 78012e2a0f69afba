"""Random walks from everywhere. An env lists no states, so that means all those that walks have found."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxplore.agents.coach import Coach, Review, Step, own_bits
from jaxplore.agents.go_explore.archive import Archive, Visit, by_steps_taken
from jaxplore.bonuses.parts.hashing import fingerprint
from jaxplore.core.transition import Transition
from jaxplore_envs import bits
from jaxplore_envs.trees import merge_axes, select


class Node(NamedTuple):
    obs: Array
    state: Any


class Survey(NamedTuple):
    archive: Archive
    goal: Array  # as it is observed


@dataclass(frozen=True, eq=False)
class Wanderer(Coach):
    def _visit(self, obs: Array, state: Any, final: Array) -> Visit:
        """The earliest state of a cell is kept with its clock, so each walk goes on from a true episode."""
        cell = fingerprint(self.task, obs) | 1
        return Visit(cell, jnp.float32(0), state.time, final, Node(obs, state))

    def first_plan(self, key: Array) -> Survey:
        obs, state = self.env.reset(key, self.params)
        archive = Archive.of(self._visit(obs, state, jnp.bool_(False)), self.settings.slots)
        goal = self.env.get_obs(self.env.goal_state(state, self.params), self.params)
        return Survey(archive, goal)

    def reset(self, key: Array, place: Array) -> tuple[Array, Any]:
        return self.env.restore(self.plan.archive.draw(*own_bits(key, 1)).way.state, self.params)

    def step(self, key: Array, state: Any, action: Array) -> Step:
        next_walk, (_, noise) = self.reset(key, jnp.float32(0)), own_bits(key, 2)
        step = super().step(key, state, action)
        visit = self._visit(step.next_obs, step.state, step.done)
        step = step._replace(truncated=step.truncated | (bits.below(noise, self.settings.walk_length) == 0))
        obs, state = select(step.done, next_walk, (step.obs, step.state))
        return step._replace(obs=obs, state=state, real=jnp.bool_(False), notes=visit)

    def review(self, key: Array, steps: Transition, notes: Visit) -> Review:
        visits, everywhere = merge_axes(notes), jnp.ones(steps.done.size, bool)
        archive, metrics = self.plan.archive.add(visits, ~visits.final)
        archive = archive.count(visits.cell, everywhere).choose(key, by_steps_taken)
        return Review(self.plan._replace(archive=archive), steps, None, metrics)
