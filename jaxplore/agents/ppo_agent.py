"""Proximal policy optimisation (Schulman et al.), with any bonus."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jax
from flax import struct
from jax import Array

from jaxplore.agents import rollout as rollouts
from jaxplore.agents.actor_critic import ActorCritic
from jaxplore.agents.bonus_use import bonus_metrics, vetoing, with_veto
from jaxplore.agents.coach import Coach
from jaxplore.agents.metrics import Metrics
from jaxplore.agents.policy import Policy
from jaxplore.agents.ppo_learning import PPOLearning
from jaxplore.agents.record import Record
from jaxplore.agents.self_imitation import ImitationState, Imitator
from jaxplore.bonuses.normaliser import Normaliser
from jaxplore.bonuses.runner import BonusRunner, RunnerState
from jaxplore.core.learner import Learner
from jaxplore.core.transition import preceding

if TYPE_CHECKING:
    from jaxplore.agents.ppo import PPO


class PPOState(struct.PyTreeNode):
    key: Array
    policy: Learner
    bonus: RunnerState | None
    envs: rollouts.Envs
    record: Record
    reward_scale: Normaliser | None = None
    plan: Any = None  # the coach's
    imitation: ImitationState | None = None


@dataclass(frozen=True, eq=False)
class PPOAgent:
    settings: "PPO"
    coach: Coach
    network: ActorCritic
    runner: BonusRunner | None
    imitator: Imitator | None

    @property
    def learning(self) -> PPOLearning:
        return PPOLearning(self.settings, self.network)

    def init(self, key: Array) -> PPOState:
        key, env_key, policy_key, bonus_key, plan_key = jax.random.split(key, 5)
        count, plan = self.settings.num_envs, self.coach.first_plan(plan_key)
        envs = rollouts.reset(self.coach.following(plan), env_key, count, self.network.blank_carry(count))
        policy = Learner.of(self.network.init(policy_key, envs.carry, envs.obs[None], envs.age[None] == 0))
        return PPOState(
            key=key,
            policy=policy,
            bonus=self.runner.init(bonus_key, count) if self.runner else None,
            envs=envs,
            record=Record.empty(self.coach.env, self.coach.params),
            reward_scale=Normaliser.empty(count) if self.settings.scale_rewards else None,
            plan=plan,
            imitation=self.imitator.init(policy.params, envs.carry) if self.imitator else None,
        )

    def update(self, state: PPOState) -> tuple[PPOState, Metrics]:
        settings = self.settings
        key, rollout_key, review_key, imitation_key = jax.random.split(state.key, 4)
        envs, rollout = self.collect(state, rollout_key)
        review = self.coach.following(state.plan).review(review_key, rollout.transitions, rollout.notes)
        steps, metrics = review.lesson, rollout.metrics() | review.metrics
        bonus, paid = self.runner.pay(state.bonus, steps) if self.runner and state.bonus else (None, None)
        if scale := state.reward_scale:
            # Large returns would let the value loss drown the policy's in the layers that they share.
            scale, reward = scale.apply("return-std", steps.reward, settings.discount, least=1.0)
            steps = steps.replace(reward=reward)
        batch = self.learning.prepare(
            state.policy.params, envs, rollout.replace(transitions=steps), paid, review.learnt
        )
        policy, losses = self.learning.fit(state.policy, state.envs.carry, batch)
        metrics |= losses | bonus_metrics(bonus, paid)
        imitation = state.imitation
        if self.imitator and imitation:
            carries = preceding(state.envs.carry, rollout.kept[0])
            reward = self.learning.first_stream(steps, paid.reward if paid else None)
            imitation = self.imitator.remember(imitation, carries, steps, reward, review.learnt)
            imitation, params, imitated = self.imitator.imitate(imitation_key, imitation, policy.params)
            policy, metrics = policy.replace(params=params), metrics | imitated
        finite = policy.finite & (bonus.bonus.finite if bonus else True)
        record = state.record.add(rollout.info, finite, paid.raw if paid else None)
        return PPOState(key, policy, bonus, envs, record, scale, review.plan, imitation), metrics

    def evaluate(self, state: PPOState, key: Array, episodes: int = 32) -> dict[str, Array]:
        return rollouts.evaluate(self.coach, self.policy(self.weights(state)), key, episodes)

    def weights(self, state: PPOState) -> dict[str, Any]:
        briefing = self.coach.following(state.plan).briefing()
        return {"network": state.policy.params, "veto": vetoing(self.runner, state.bonus), "briefing": briefing}

    def policy(self, weights: dict[str, Any]) -> Policy:
        return self.coach.guide(self._unguided(weights["network"], weights["veto"]), weights["briefing"])

    def _unguided(self, params: Any, veto: RunnerState | None) -> Policy:
        def think(carry: Array | None, obs: Array, first: Array) -> tuple[Any, Array, Any]:
            carry, logits, values = self.network.step(params, carry, obs, first)
            return carry, logits, (carry, values)

        policy = Policy(self.network.task.actions, think, blank_carry=self.network.blank_carry)
        return with_veto(policy, self.runner, veto)

    def collect(self, state: PPOState, key: Array) -> tuple[rollouts.Envs, rollouts.Rollout]:
        policy = self._unguided(state.policy.params, vetoing(self.runner, state.bonus))
        return rollouts.collect(self.coach.following(state.plan), policy, state.envs, key, self.settings.rollout_length)
