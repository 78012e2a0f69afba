"""Florensa et al., "Reverse Curriculum Generation for Reinforcement Learning"."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.coach import Coach, Review, check_real_share, own_bits
from jaxplore.agents.ppo.method import PPO
from jaxplore.core import roles
from jaxplore.core.replay import Replay
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.training.agent import Method
from jaxplore.training.metrics import Average
from jaxplore.training.stepper import Step
from jaxplore_envs.core import bits
from jaxplore_envs.core.checks import InputError
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import select


class ReverseCurriculum(PPO):
    """PPO from starts that are neither too easy nor too hard, which random walks spread outward from the goal."""

    needs = ("restore", "goal_state", "success")

    preset: str | None = "light"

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

    def with_intervention(self, name: str) -> Method | None:
        return self.recast(PPO) if name == roles.NO_RESTORING else super().with_intervention(name)

    def coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        return Curriculum(env, params, task, self)


class Starts(NamedTuple):
    seeds: Replay  # where walks begin
    good: Replay  # every start that was ever good, lest the policy forget it


class Trial(NamedTuple):
    """One environment. It walks to a start, plays a few episodes from it, and reports how they went."""

    state: Any
    real: Array
    start: Any
    new: Array  # did a walk find the start?
    walk_left: Array
    trials: Array
    successes: Array
    won: Array  # on any step of the episode so far


class Notes(NamedTuple):
    start: Any
    judged: Array  # are all trials of a new start over?
    rate: Array
    walked: Array
    action: Array  # as it was taken, for a bonus to learn from


def is_good(rate: Array, lowest: Any, highest: Any) -> Array:
    return (lowest < rate) & (rate < highest)


@dataclass(frozen=True, eq=False)
class Curriculum(Coach):
    settings: ReverseCurriculum

    def init(self, key: Array) -> Starts:
        def goal(key: Array) -> Any:
            return self.env.goal_state(self.env.reset(key, self.params)[1], self.params)

        goals = jax.vmap(goal)(jax.random.split(key, self.settings.seeds))
        return Starts(Replay.of(goals, self.settings.seeds), Replay.of(goals, self.settings.capacity))

    def _choose(self, noise: Array, real: Array) -> Trial:
        new = ~bits.chance(bits.mix(noise, 0), self.settings.old_share)
        start = select(new, self.state.seeds.draw(noise), self.state.good.draw(noise))
        walk = jnp.where(new & ~real, 1 + bits.below(bits.mix(noise, 1), self.settings.walk_length), 0)
        return Trial(start, real, start, new, walk, jnp.int32(0), jnp.int32(0), jnp.bool_(False))

    def _placed(self, trial: Trial, at_start: Array, obs: Array, state: Any) -> tuple[Array, Trial]:
        obs, state = select(at_start & ~trial.real, self.env.reset_to(trial.start, self.params), (obs, state))
        return obs, trial._replace(state=state)

    def reset(self, key: Array, place: Array) -> tuple[Array, Trial]:
        trial = self._choose(own_bits(key, 1)[0], place < self.settings.real_share)
        return self._placed(trial, jnp.bool_(True), *super().reset(key, place))

    def step(self, key: Array, trial: Trial, action: Array) -> Step:
        walk_noise, choice_noise = own_bits(key, 2)
        walks = trial.walk_left > 0
        action = jnp.where(walks, self.task.actions.at_random(walk_noise), action)
        step = super().step(key, trial.state, action)
        # A walk goes on after a move into the goal or a hazard, from where it was.
        tried = step.done & ~walks & ~trial.real
        won = (trial.won | step.info["success"].astype(bool)) & ~walks
        trial = trial._replace(
            won=won & ~step.done,
            start=select(walks & ~step.done, step.state, trial.start),
            walk_left=trial.walk_left - walks,
            trials=trial.trials + tried,
            successes=trial.successes + (tried & won),
        )
        judged = trial.new & (trial.trials == self.settings.trials)
        notes = Notes(trial.start, judged, trial.successes / self.settings.trials, walks, action)
        trial = select(judged | (tried & ~trial.new), self._choose(choice_noise, trial.real), trial)
        obs, trial = self._placed(trial, walks | step.done, step.obs, step.state)
        return step._replace(
            obs=obs,
            state=trial,
            truncated=step.truncated | walks,
            info=step.info | {"success": step.info["success"].astype(bool) & trial.real},
            real=trial.real,
            notes=notes,
        )

    def review(self, key: Array, steps: Transition, notes: Notes) -> Review:
        """While no start is good, easy ones become seeds, so that walks reach further. Hard ones never do."""
        good = notes.judged & is_good(notes.rate, self.settings.lowest_rate, self.settings.highest_rate)
        easy = notes.judged & (notes.rate >= self.settings.highest_rate)
        hard = notes.judged & (notes.rate <= self.settings.lowest_rate)
        seeds = jnp.where(good.any() | hard.any(), good, easy)
        coach_state = Starts(self.state.seeds.add(notes.start, seeds), self.state.good.add(notes.start, good))
        metrics = {"good_starts": Average.of(good, good | easy | hard)}
        return Review(coach_state, steps.replace(action=notes.action), ~notes.walked, metrics)
