"""Go-Explore's first phase alone. It trains no network: its policy is the best episode's actions, played blindly."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.archive import Archive, Visit
from jaxplore.agents.coach import own_bits
from jaxplore.agents.go_explore.demonstration import best_of, no_demonstration
from jaxplore.agents.go_explore.explorer import Way, put
from jaxplore.agents.go_explore.settings import ActsWithoutCells, Exploring
from jaxplore.core.task import Task
from jaxplore.training.agent import Agent
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.record import Record
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import merge_axes, select, take

_LONG_HORIZON = 1000
_FOR_SHORT_EPISODES = {"repeat_probability": 0.25, "explore_steps": 16, "slots": 2048}
_FOR_LONG_EPISODES = {"repeat_probability": 0.9, "explore_steps": 100, "slots": 2**16}


class OpenLoopGoExplore(ActsWithoutCells, Exploring):
    """Returns by restoring a state, explores at random, and plays back its best episode without looking."""

    needs = ("restore",)

    repeat_probability: float = None  # type: ignore[assignment]
    power: float = 1.0

    num_envs: int = 32
    rollout_length: int = 32
    explore_steps: int = None  # type: ignore[assignment]
    slots: int = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        self.read_sizes("num_envs", "rollout_length")
        self.check_not_negative("power")
        self.check_exploring()

    @property
    def steps_per_update(self) -> int:
        return self.num_envs * self.rollout_length

    def agent(self, env: AdaptedEnv, params: Any, task: Task) -> "OpenLoopAgent":
        defaults = _FOR_LONG_EPISODES if task.horizon > _LONG_HORIZON else _FOR_SHORT_EPISODES
        return OpenLoopAgent(self.with_defaults(**defaults), env, params, task)


class Run(NamedTuple):
    """One environment, exploring from a cell."""

    at: Visit
    steps: Array
    spent: Array  # of `explore_steps`
    origins_count: Array


def _run_from(origin: Visit, count: Array) -> Run:
    return Run(origin, jnp.int32(0), jnp.float32(0), count)


class OpenLoopState(NamedTuple):
    key: Array
    archive: Archive
    best: Visit
    runs: Run
    record: Record


@dataclass(frozen=True, eq=False)
class OpenLoopAgent(Agent):
    settings: OpenLoopGoExplore

    def init(self, key: Array) -> OpenLoopState:
        settings, task, (key, reset_key) = self.settings, self.task, jax.random.split(key)
        obs, state = self.env.reset(reset_key, self.params)
        # Every visit carries its actions, so they are kept small.
        spec = self.env.action_spec(self.params)
        dtype = jnp.uint8 if spec.categorical and spec.high.max() <= jnp.iinfo(jnp.uint8).max else spec.dtype
        way = Way(jnp.zeros((task.horizon, *spec.shape), dtype), None, state)
        first = settings.first_visit(self.env, self.params, task, obs, state, way)
        runs = jax.vmap(lambda: _run_from(first, jnp.float32(0)), axis_size=settings.num_envs)()
        archive, record = Archive.of(first, settings.slots, settings.choices), Record.empty(self.env, self.params)
        return OpenLoopState(key, archive, no_demonstration(first), runs, record)

    def _step(self, archive: Archive, key: Array, run: Run) -> tuple[Run, Any]:
        settings, at, (hold_noise, action_noise, next_noise) = self.settings, run.at, own_bits(key, 3)
        action = settings.at_random(self.task, take(at.way.actions, at.length - 1), run.steps, hold_noise, action_noise)
        step = self.env.step(key, at.way.state, action, self.params)
        cell = settings.cell_of(self.task, step.info["final_observation"], step.info.get("state_id"))
        is_final = step.terminated | step.truncated
        way = Way(put(at.way.actions, at.length, action.astype(at.way.actions.dtype)), None, step.state)
        visit = Visit(cell, at.score + step.reward, at.length + 1, is_final, way)
        # A run that falls back among well-known cells soon ends.
        spent = run.spent + jnp.maximum((archive.count_at(visit) + 1) / (run.origins_count + 1), 1)
        going_on, origin = run._replace(at=visit, steps=run.steps + 1, spent=spent), archive.draw(next_noise)
        is_over, anew = is_final | (spent >= settings.explore_steps), _run_from(origin, archive.count_at(origin))
        told = {name: step.info[name] for name in ("success", "cell", "progress") if name in step.info}
        return select(is_over, anew, going_on), (visit, at.cell, told)

    def update(self, state: OpenLoopState) -> tuple[OpenLoopState, Metrics]:
        settings, (key, step_key, choice_key) = self.settings, jax.random.split(state.key, 3)

        def step(runs: Run, keys: Array) -> tuple[Run, Any]:
            return jax.vmap(self._step, (None, 0, 0))(state.archive, keys, runs)

        keys = jax.random.split(step_key, (settings.rollout_length, settings.num_envs))
        runs, (visits, left, told) = jax.lax.scan(step, state.runs, keys)
        visits = merge_axes(visits)
        archive, metrics = state.archive.add(visits, ~visits.final, recounts_shorter=False)
        # Steps are counted and not runs, so a cell where most runs die at once is tried far more often.
        archive = archive.count(left, jnp.ones_like(left))
        archive = archive.choose(choice_key, lambda steps: (steps + 1) ** -settings.power)
        # Only a whole episode's score is sure, so any other stands only until one has ended.
        any_ended = state.best.final | visits.final.any()
        best = select(any_ended & ~state.best.final, no_demonstration(state.best), state.best)
        best, _ = best_of(best, visits, visits.final | ~any_ended)
        metrics["best_score"] = Average.of(best.score, best.final)
        if "progress" in told:
            metrics["progress"] = Average.of(told["progress"])
        return OpenLoopState(key, archive, best, runs, state.record.add(told)), metrics

    def weights(self, state: OpenLoopState) -> dict[str, Array]:
        return {"actions": state.best.way.actions}

    def act(self, weights: dict[str, Array], key: Array, obs: Array, memory: Array | None) -> tuple[Array, Array]:
        time = jnp.int32(0) if memory is None else memory
        return take(weights["actions"], time).astype(self.task.blank_transition().action.dtype), time + 1

    def record(self, state: OpenLoopState) -> Record:
        return state.record

    def per_env(self, state: OpenLoopState) -> OpenLoopState:
        return jax.tree.map(lambda _: False, state)._replace(runs=jax.tree.map(lambda _: True, state.runs))
