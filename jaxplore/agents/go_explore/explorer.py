"""Return by restoring or by replaying, explore at random, and then robustify the best episode."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.archive import Archive, Visit, by_runs_seen
from jaxplore.agents.coach import Coach, Review, own_bits
from jaxplore.agents.go_explore.demonstration import Backward, best_of, is_prize, may_lack_prizes, no_demonstration
from jaxplore.agents.go_explore.settings import ActsWithoutCells, Archiving
from jaxplore.core import roles
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.training.agent import Method
from jaxplore.training.metrics import Average
from jaxplore.training.stepper import Step
from jaxplore_envs.core import bits
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import merge_axes, select, take

REAL, EXPLORING, ROBUSTIFYING = range(3)


class GoExplore(ActsWithoutCells, Archiving):
    """Returns by restoring a state, and ends by robustifying its best episode with the backward algorithm."""

    restores: ClassVar[bool] = True
    needs: ClassVar[tuple[str, ...]] = ("restore",)

    threshold: float = 0.2
    tolerance: float = 0.05

    patience: int = 10
    allowed_lag: int = 32
    warm_up: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("patience", "allowed_lag", "warm_up")
        self.check_shares("threshold", "tolerance")

    def with_intervention(self, name: str) -> Method | None:
        return self.recast(ReplayGoExplore) if name == roles.NO_RESTORING and self.restores else None

    def coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        return Explorer(env, params, task, self)


class ReplayGoExplore(GoExplore):
    """Returns by taking the same actions again, which needs no restoring but fails where the env is random."""

    restores = False
    needs = ()


class Way(NamedTuple):
    """From the true start. With the env's random bits, the actions lead to the very same states again."""

    actions: Array  # [horizon]
    seeds: Array | None  # [1 + horizon], the first for the reset; only where states are restored
    state: Any  # at the end; likewise


class ExplorerState(NamedTuple):
    archive: Archive
    best: Visit
    best_age: Array  # in updates
    backward: Backward
    states: Any  # [horizon] along the best episode, so far as it has been played again; only where they are restored
    scores: Array
    recorded: Array


class Run(NamedTuple):
    """One episode. It follows its way for `scripted` steps, and then acts at random or by the policy."""

    state: Any
    role: Array
    way: Way
    length: Array
    score: Array
    scripted: Array
    seen: Array  # the cells of an exploring run, from the one it returned to


class Notes(NamedTuple):
    visit: Visit
    prized: Array
    counted: Array
    role: Array
    start: Array
    followed: Array
    unaided: Array  # is it learnt from while there is no demonstration?


def put(array: Array, index: Array, value: Array) -> Array:
    """`array.at[index].set(value)` without a scatter. Past the end it does nothing."""
    here = jnp.arange(len(array)) == index
    return jnp.where(here.reshape(-1, *(1,) * (array.ndim - 1)), value, array)


def cells_to_count(seen: Array, steps: Array, cell: Array) -> Array:
    """The cell that a run set out from, on its first step, and the present one if the run has not `seen` it. Else 0."""
    return jnp.stack([seen[0] * (steps == 0), cell * ((steps >= 0) & (seen != cell).all())])


@dataclass(frozen=True, eq=False)
class Explorer(Coach):
    settings: GoExplore

    def init(self, key: Array) -> ExplorerState:
        settings, horizon, zero = self.settings, self.task.horizon, jnp.int32(0)
        [seed] = own_bits(key, 1)
        obs, state = self.restart(seed, jnp.bool_(True), *self.env.reset(key, self.params))
        action = self.task.blank_transition().action
        way = Way(jnp.zeros((horizon, *action.shape), action.dtype), None, None)
        if settings.restores:
            way = way._replace(seeds=jnp.full(1 + horizon, seed), state=state)
        first = settings.first_visit(self.env, self.params, self.task, obs, state, way)
        archive, nothing = Archive.of(first, settings.slots, settings.choices), jnp.zeros(horizon, jnp.float32)
        states = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (horizon, *leaf.shape)), way.state)
        return ExplorerState(archive, no_demonstration(first), zero, Backward(zero, nothing), states, nothing, zero)

    @property
    def robustifies(self) -> Array:
        return (self.state.best.length > 0) & (self.state.best_age >= self.settings.patience)

    def _begin(self, noise: Array, real: Array, ended: Array, obs: Array, state: Any) -> tuple[Array, Run]:
        """The next episode, if this one `ended`."""
        shared, settings, zero = self.state, self.settings, jnp.int32(0)
        role = jnp.where(real, REAL, jnp.where(self.robustifies, ROBUSTIFYING, EXPLORING)).astype(jnp.int32)
        origin = shared.archive.draw(noise)
        start = shared.backward.start(bits.mix(noise, 0), settings.window)
        way, scripted = select(role == EXPLORING, (origin.way, origin.length), (shared.best.way, start))
        scripted, seed = jnp.where(real, 0, scripted), bits.mix(noise, 1)
        if way.seeds is not None:
            seed = jnp.where(scripted > 0, way.seeds[0], seed)
            way = way._replace(seeds=put(way.seeds, zero, seed))
        obs, state = self.restart(seed, ended, obs, state)
        length, score = zero, jnp.float32(0)
        if settings.restores:
            # A recurrent policy is led through the steps before its start, to have them in memory.
            skipped = jnp.clip(start - (settings.warm_up if settings.recurrent else 0), 0, shared.recorded)
            in_best = take(shared.states, skipped), skipped, shared.scores[skipped]
            there = select(role == EXPLORING, (origin.way.state, origin.length, origin.score), in_best)
            state, length, score = select(ended & ~real & (there[1] > 0), there, (state, length, score))
            obs, state = select(length > 0, self.env.restore(state, self.params), (obs, state))
        seen = jnp.full(settings.explore_steps, origin.cell)
        return obs, Run(state, role, way._replace(state=None), length, score, scripted, seen)

    def reset(self, key: Array, place: Array) -> tuple[Array, Run]:
        [noise] = own_bits(key, 1)
        real = place < self.settings.real_share
        return self._begin(noise, real, jnp.bool_(True), *super().reset(key, place))

    def step(self, key: Array, run: Run, action: Array) -> Step:
        settings, way, state = self.settings, run.way, run.state
        seed, hold_noise, action_noise, next_noise = own_bits(key, 4)
        follows, explores, own_steps = run.length < run.scripted, run.role == EXPLORING, run.length - run.scripted
        random = settings.at_random(self.task, take(way.actions, run.length - 1), own_steps, hold_noise, action_noise)
        action = jnp.where(follows, take(way.actions, run.length), jnp.where(explores, random, action))
        way = way._replace(actions=put(way.actions, run.length, action))
        if way.seeds is not None:
            seed = jnp.where(follows, take(way.seeds, run.length + 1), seed)
            way = way._replace(seeds=put(way.seeds, run.length + 1, seed))
            # The policy takes over with a full clock, so that it has time to be slower than the demonstration.
            takes_over = (run.role == ROBUSTIFYING) & (own_steps == 0)
            state = select(takes_over, self.env.reset_to(state, self.params)[1], state)
        step = super().step(jax.random.key(seed), state, action)

        length, score = run.length + 1, run.score + step.reward
        cell = settings.cell_of(self.task, step.next_obs, step.state_ids[1])
        visit = Visit(cell, score, length, step.done, way._replace(state=step.state if settings.restores else None))
        counted = cells_to_count(run.seen, own_steps, cell) * explores
        unaided = (run.role == REAL) & may_lack_prizes(step.info)
        notes = Notes(visit, is_prize(visit, step.info), counted, run.role, run.scripted, follows, unaided)

        trails = (run.role == ROBUSTIFYING) & (length >= self.state.best.length + settings.allowed_lag)
        step = step._replace(truncated=step.truncated | trails | (explores & (own_steps + 1 >= settings.explore_steps)))
        seen = jnp.where(follows, run.seen, put(run.seen, own_steps + 1, cell))
        going_on = step.obs, run._replace(state=step.state, way=way, length=length, score=score, seen=seen)
        obs, after = select(
            step.done, self._begin(next_noise, run.role == REAL, step.done, step.obs, step.state), going_on
        )
        return step._replace(obs=obs, state=after, real=run.role == REAL, notes=notes)

    def review(self, key: Array, steps: Transition, notes: Notes) -> Review:
        mask = notes.unaided | (self.robustifies & (notes.role != EXPLORING) & ~notes.followed)
        shared, flat = self.state, merge_axes(notes)
        exploring = jnp.broadcast_to(~self.robustifies, flat.role.shape)
        archive, metrics = shared.archive.add(flat.visit, exploring & ~flat.visit.final)
        archive = archive.count(flat.counted, flat.counted > 0)
        best, improved = best_of(shared.best, flat.visit, flat.prized & exploring)
        shared = self._robustified(steps.done.ravel(), flat)._replace(
            archive=archive.choose(key, by_runs_seen),
            best=best,
            best_age=jnp.where(improved, 0, jnp.minimum(shared.best_age + 1, self.settings.patience)),
        )
        pointer = jnp.where(self.robustifies, shared.backward.pointer, jnp.maximum(best.length - 1, 0))
        shared = shared._replace(backward=shared.backward._replace(pointer=pointer))
        return Review(shared, steps, mask, metrics | {"start_step": Average.of(pointer, best.length > 0)})

    def _robustified(self, done: Array, notes: Notes) -> ExplorerState:
        """Move the pointer, and keep the states that were played again."""
        shared, settings, visit = self.state, self.settings, notes.visit
        robustified, best = notes.role == ROBUSTIFYING, shared.best
        won = visit.score >= best.score - settings.tolerance * jnp.abs(best.score)
        backward = shared.backward.after(
            notes.start, done & robustified, won & notes.prized, best.length - 1, settings.window, settings.threshold
        )
        if not settings.restores:
            return shared._replace(backward=backward)
        replayed = robustified & notes.followed
        place = jnp.where(replayed, visit.length, self.task.horizon)
        states, scores = jax.tree.map(
            lambda old, new: old.at[place].set(new, mode="drop"),
            (shared.states, shared.scores),
            (visit.way.state, visit.score),
        )
        recorded = jnp.maximum(shared.recorded, jnp.where(replayed, visit.length, 0).max())
        return shared._replace(backward=backward, states=states, scores=scores, recorded=recorded)
