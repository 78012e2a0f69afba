"""Andrychowicz et al., "Hindsight Experience Replay", with the goals of Veeriah et al., "Many-Goals Reinforcement
Learning"."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.archive import Archive, by_steps_taken, sighting
from jaxplore.agents.coach import Coach, Review, own_bits
from jaxplore.agents.goal_conditioning import goal_conditioned_task, with_goal
from jaxplore.agents.off_policy.agent import OffPolicyAgent, OffPolicyState
from jaxplore.agents.off_policy.learning import DeterministicLearning, Experience, GreedyLearning
from jaxplore.agents.replay_method import ReplayMethod
from jaxplore.bonuses.bonus import Payment
from jaxplore.bonuses.parts import pairs
from jaxplore.bonuses.parts.hashing import count_key
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn import vectors
from jaxplore.nn.actions import Discrete
from jaxplore.training.policy import Policy
from jaxplore.training.rollout import Rollout
from jaxplore.training.stepper import Step
from jaxplore_envs.core import bits
from jaxplore_envs.core.checks import check_range
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import merge_axes, select

_GOAL = 1
_STEP_COST = 0.1
_SIMHASH_BITS = 16


class HER(ReplayMethod):
    """DQN, or on Box actions DDPG, that replays each step as if its goal had been something else."""

    needs = ("restore", "goal_state")
    takes_bonus = False
    discrete_only = False
    joins_choices = True

    learning_rate: float = 2e-3
    discount: float = 0.98
    epsilon: float = 0.2
    action_noise: float = 0.5
    hindsight_share: float = 0.8
    any_goal_share: float = 0.5
    real_share: float = 0.25
    tolerance: float = 1.0

    num_envs: int = 8
    rollout_length: int = 64
    trunk: tuple[int, ...] = (128, 64)
    slots: int = 1024

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("slots")
        self.check_shares("epsilon", "hindsight_share", "any_goal_share", "real_share")
        self.check_not_negative("tolerance")
        check_range("action_noise", self.action_noise, 0.02, 1)
        check_range("discount", self.discount, 0, 0.9999)

    def agent(self, env: AdaptedEnv, params: Any, task: Task) -> "HindsightAgent":
        learning = GreedyLearning if isinstance(task.actions, Discrete) else DeterministicLearning
        return HindsightAgent(self, env, params, task, None, learning(self, goal_conditioned_task(task)))


class Goals(NamedTuple):
    own: Array  # the task's, as it is observed
    seen: Archive


class Errand(NamedTuple):
    """One environment."""

    obs: Array
    state: Any
    goal: Array
    real: Array


@dataclass(frozen=True, eq=False)
class ManyGoals(Coach):
    """The envs that do not play the task first seek an observation, a rare one more likely, and then its goal."""

    @property
    def policy_task(self) -> Task:
        return goal_conditioned_task(self.task)

    def is_at(self, obs: Array, goal: Array) -> Array:
        return vectors.squared_distance(*map(self.task.features, (obs, goal))) <= self.settings.tolerance**2

    def shown(self, obs: Array, goal: Array) -> Array:
        return with_goal(self.task, obs, goal, _GOAL)

    def _sighting(self, obs: Array, final: Array) -> Any:
        return sighting(count_key(self.task, obs, _SIMHASH_BITS), final, obs)

    def init(self, key: Array) -> Goals:
        obs, state = self.env.reset(key, self.params)
        own, _ = self.env.restore(self.env.goal_state(state, self.params), self.params)
        return Goals(own, Archive.of(self._sighting(obs, jnp.bool_(False)), self.settings.slots))

    def _first_goal(self, key: Array, real: Array) -> Array:
        return select(real, self.state.own, self.state.seen.draw(*own_bits(key, 1)).way)

    def reset(self, key: Array, place: Array) -> tuple[Array, Errand]:
        real = place < self.settings.real_share
        errand = Errand(*super().reset(key, place), self._first_goal(key, real), real)
        return self.shown(errand.obs, errand.goal), errand

    def step(self, key: Array, errand: Errand, action: Array) -> Step:
        step = super().step(key, errand.state, action)
        goal = select(self.is_at(step.next_obs, errand.goal), self.state.own, errand.goal)
        after = Errand(step.obs, step.state, select(step.done, self._first_goal(key, errand.real), goal), errand.real)
        return step._replace(obs=self.shown(after.obs, after.goal), state=after, real=errand.real, notes=errand.obs)

    def review(self, key: Array, steps: Transition, notes: Array) -> Review:
        visits = merge_axes(self._sighting(steps.next_obs, steps.terminated))
        seen, _ = self.state.seen.add(visits, jnp.ones_like(visits.final))
        seen = seen.count(visits.cell, jnp.ones_like(visits.final)).choose(key, by_steps_taken)
        return Review(self.state._replace(seen=seen), steps.replace(obs=notes), None, {})


class Item(NamedTuple):
    obs: Array
    action: Array
    next_obs: Array
    terminated: Array
    won: Array
    later: Array  # an observation from further on in the episode


@dataclass(frozen=True, eq=False)
class HindsightAgent(OffPolicyAgent):
    settings: HER

    def coach(self, state: OffPolicyState | None) -> ManyGoals:
        return ManyGoals(self.env, self.params, self.task, self.settings, state and state.coach_state)

    def blank_item(self) -> Item:
        blank = self.task.blank_transition()
        return Item(blank.obs, self.stored(blank.action), blank.obs, blank.done, blank.done, blank.obs)

    def remember(self, state: OffPolicyState, rollout: Rollout, paid: Payment | None, key: Array) -> OffPolicyState:
        review_key, gap_key = jax.random.split(key)
        goals, steps, *_ = self.coach(state).review(review_key, rollout.transitions, rollout.notes)
        later = pairs.observations_after(steps.next_obs, pairs.uniform_gap(gap_key, 1, pairs.steps_left(steps.done)))
        items = Item(steps.obs, self.stored(steps.action), steps.next_obs, steps.terminated, rollout.won, later)
        return state.replace(replay=state.replay.add(items, jnp.ones_like(steps.done)), coach_state=goals)

    def batch(self, state: OffPolicyState, noise: Array) -> Experience:
        """Each step costs, until the goal is reached. An episode that terminates elsewhere costs for ever."""
        coach, discount, items = self.coach(state), self.settings.discount, state.replay.draw(noise)
        is_own = ~bits.chance(bits.mix(noise, 0), self.settings.hindsight_share)
        is_any = bits.chance(bits.mix(noise, 1), self.settings.any_goal_share)
        other = jax.vmap(select)(is_any, coach.state.seen.draw(bits.mix(noise, 2)).way, items.later)
        goal = jax.vmap(select, (0, None, 0))(is_own, coach.state.own, other)
        reached = coach.is_at(items.next_obs, goal) | (is_own & items.won)
        reward = -_STEP_COST * ~reached * jnp.where(items.terminated, 1 / (1 - discount), 1)
        obs, next_obs = (jax.vmap(coach.shown)(obs, goal) for obs in (items.obs, items.next_obs))
        return Experience(obs, items.action, reward, discount * ~(reached | items.terminated), next_obs)

    def weights(self, state: OffPolicyState) -> dict[str, Any]:
        return super().weights(state) | {"goal": state.coach_state.own}

    def policy(self, weights: dict[str, Any]) -> Policy:
        return super().policy(weights).shown(lambda obs: self.coach(None).shown(obs, weights["goal"]))
