"""Florensa et al., "Reverse Curriculum Generation for Reinforcement Learning"."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.coach import Coach, Review, Step, check_real_share, own_bits
from jaxplore.agents.metrics import Average
from jaxplore.agents.ppo import PPO
from jaxplore.core.replay import Replay
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs import bits
from jaxplore_envs.checks import InputError
from jaxplore_envs.trees import select


class ReverseCurriculum(PPO):
    """PPO from starts that are neither too easy nor too hard, which random walks spread outward from the goal."""

    needs = ("restore", "goal_state")

    lowest_rate: float = 0.1
    highest_rate: float = 0.9
    old_share: float = 1 / 3
    real_share: float = 1 / 8

    trials: int = 4
    walk_length: int = 50
    seeds: int = 16
    capacity: int = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("trials", "walk_length", "seeds", "capacity")
        self.check_shares("lowest_rate", "highest_rate", "old_share")
        check_real_share(self.real_share, self.num_envs)
        if self.trials < 2:
            raise InputError("trials must be at least 2: a single one gives no success rate between 0 and 1")

    def coach(self, env: Any, params: Any, task: Task) -> Coach:
        return Curriculum(env, params, task, self)


class Starts(NamedTuple):
    seeds: Replay  # where walks begin
    good: Replay  # every start that was ever good, lest the policy forget it


class Pupil(NamedTuple):
    """One environment. It walks to a start, plays a few episodes from it, and reports how they went."""

    state: Any
    real: Array
    start: Any
    new: Array  # did a walk find the start?
    walk_left: Array
    trials: Array
    successes: Array


class Notes(NamedTuple):
    start: Any
    rate: Array  # NaN until all trials of a new start are over
    walked: Array
    action: Array  # as it was taken, for a bonus to learn from


def is_good(rate: Array, lowest: Any, highest: Any) -> Array:
    return (lowest < rate) & (rate < highest)


@dataclass(frozen=True, eq=False)
class Curriculum(Coach):
    settings: ReverseCurriculum

    def first_plan(self, key: Array) -> Starts:
        def goal(key: Array) -> Any:
            return self.env.goal_state(self.env.reset(key, self.params)[1], self.params)

        goals = jax.vmap(goal)(jax.random.split(key, self.settings.seeds))
        return Starts(Replay.of(goals, self.settings.seeds), Replay.of(goals, self.settings.capacity))

    def _choose(self, noise: Array, real: Array) -> Pupil:
        new = ~bits.chance(bits.mix(noise, 0), self.settings.old_share)
        start = select(new, self.plan.seeds.draw(noise), self.plan.good.draw(noise))
        walk = jnp.where(new & ~real, 1 + bits.below(bits.mix(noise, 1), self.settings.walk_length), 0)
        return Pupil(start, real, start, new, walk, jnp.int32(0), jnp.int32(0))

    def _placed(self, pupil: Pupil, at_start: Array, obs: Array, state: Any) -> tuple[Array, Pupil]:
        obs, state = select(at_start & ~pupil.real, self.env.reset_to(pupil.start, self.params), (obs, state))
        return obs, pupil._replace(state=state)

    def reset(self, key: Array, place: Array) -> tuple[Array, Pupil]:
        pupil = self._choose(own_bits(key, 1)[0], place < self.settings.real_share)
        return self._placed(pupil, jnp.bool_(True), *super().reset(key, place))

    def step(self, key: Array, pupil: Pupil, action: Array) -> Step:
        walk_noise, choice_noise = own_bits(key, 2)
        walks = pupil.walk_left > 0
        action = jnp.where(walks, self.task.actions.at_random(walk_noise), action)
        step = super().step(key, pupil.state, action)
        # A walk goes on after a move into the goal or a hazard, from where it was.
        tried = step.done & ~walks & ~pupil.real
        pupil = pupil._replace(
            start=select(walks & ~step.done, step.state, pupil.start),
            walk_left=pupil.walk_left - walks,
            trials=pupil.trials + tried,
            successes=pupil.successes + (tried & step.info["success"]),
        )
        judged = pupil.new & (pupil.trials == self.settings.trials)
        notes = Notes(pupil.start, jnp.where(judged, pupil.successes / self.settings.trials, jnp.nan), walks, action)
        pupil = select(judged | (tried & ~pupil.new), self._choose(choice_noise, pupil.real), pupil)
        obs, pupil = self._placed(pupil, walks | step.done, step.obs, step.state)
        return step._replace(
            obs=obs,
            state=pupil,
            truncated=step.truncated | walks,
            info=step.info | {"success": step.info["success"] & pupil.real},
            real=pupil.real,
            notes=notes,
        )

    def review(self, key: Array, steps: Transition, notes: Notes) -> Review:
        """While no start is good, easy ones become seeds, so that walks reach further. Hard ones never do."""
        good = is_good(notes.rate, self.settings.lowest_rate, self.settings.highest_rate)
        easy, hard = notes.rate >= self.settings.highest_rate, notes.rate <= self.settings.lowest_rate
        seeds = jnp.where(good.any() | hard.any(), good, easy)
        plan = Starts(self.plan.seeds.add(notes.start, seeds), self.plan.good.add(notes.start, good))
        metrics = {"good_starts": Average.of(good, good | easy | hard)}
        return Review(plan, steps.replace(action=notes.action), ~notes.walked, metrics)
