"""Proximal policy optimisation (Schulman et al.), with any bonus."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents import rollout as rollouts
from jaxplore.agents.actor_critic import ActorCritic
from jaxplore.agents.advantages import gae
from jaxplore.agents.bonus_use import bonus_metrics, vetoing, with_veto
from jaxplore.agents.coach import Coach
from jaxplore.agents.metrics import Average, Metrics
from jaxplore.agents.policy import Policy
from jaxplore.agents.record import Record
from jaxplore.agents.self_imitation import ImitationState, Imitator
from jaxplore.bonuses.bonus import Payment
from jaxplore.bonuses.normaliser import Normaliser
from jaxplore.bonuses.runner import BonusRunner, RunnerState
from jaxplore.core.learner import Learner
from jaxplore.core.mending import mend
from jaxplore.core.transition import Transition, following, group_envs, preceding
from jaxplore_envs.trees import select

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


class Batch(NamedTuple):
    obs: Array
    first: Array
    choice: Array
    log_probability: Array
    advantage: Array
    value_target: Array
    learnt: Array | None


def _mean(values: Array, where: Array | None) -> Array:
    return values.mean() if where is None else jnp.where(where, values, 0).sum() / jnp.maximum(where.sum(), 1)


def _standardised(values: Array, where: Array | None) -> Array:
    values -= _mean(values, where)
    return values / (jnp.sqrt(_mean(values**2, where)) + 1e-8)


@dataclass(frozen=True, eq=False)
class PPOAgent:
    settings: "PPO"
    coach: Coach
    network: ActorCritic
    runner: BonusRunner | None
    imitator: Imitator | None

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
        batch = self.prepare(state.policy.params, envs, rollout.replace(transitions=steps), paid, review.learnt)
        policy, losses = self.fit(state.policy, state.envs.carry, batch)
        metrics |= losses | bonus_metrics(bonus, paid)
        imitation = state.imitation
        if self.imitator and imitation:
            carries = preceding(state.envs.carry, rollout.kept[0])
            reward = self.first_stream(steps, paid.reward if paid else None)
            imitation = self.imitator.remember(imitation, carries, steps, reward, review.learnt)
            imitation, params, imitated = self.imitator.imitate(imitation_key, imitation, policy.params)
            policy, metrics = policy.replace(params=params), metrics | imitated
        finite = policy.finite & (bonus.bonus.finite if bonus else True)
        record = state.record.add(rollout.info, finite, paid.raw if paid else None)
        return PPOState(key, policy, bonus, envs, record, scale, review.plan, imitation), metrics

    def fit(self, before: Learner, carry: Array | None, batch: Batch) -> tuple[Learner, Metrics]:
        settings = self.settings
        policy, losses = before.fit(
            lambda params, minibatch, _: self.loss(params, minibatch),
            (group_envs(carry, settings.minibatches, axis=0), group_envs(batch, settings.minibatches)),
            settings.epochs,
            settings.learning_rate,
            settings.max_grad_norm,
        )
        learns = True if batch.learnt is None else batch.learnt.any()
        if batch.learnt is not None:
            # Steps without a gradient would use up Adam's correction for its first ones.
            policy = select(learns, policy, before)
        return policy, {name: Average.of(value, learns) for name, value in losses.items()}

    def evaluate(self, state: PPOState, key: Array, episodes: int = 32) -> dict[str, Array]:
        return rollouts.evaluate(self.coach, self.policy(self.weights(state)), key, episodes)

    def weights(self, state: PPOState) -> dict[str, Any]:
        briefing = self.coach.following(state.plan).briefing()
        return {"network": state.policy.params, "veto": vetoing(self.runner, state.bonus), "briefing": briefing}

    def policy(self, weights: dict[str, Any]) -> Policy:
        return self.coach.guide(self._unguided(weights), weights["briefing"])

    def _unguided(self, weights: dict[str, Any]) -> Policy:
        def think(carry: Array | None, obs: Array, first: Array) -> tuple[Any, Array, Any]:
            carry, logits, values = self.network.step(weights["network"], carry, obs, first)
            return carry, logits, (carry, values)

        policy = Policy(self.network.task.actions, think, blank_carry=self.network.blank_carry)
        return with_veto(policy, self.runner, weights["veto"])

    def collect(self, state: PPOState, key: Array) -> tuple[rollouts.Envs, rollouts.Rollout]:
        policy, steps = self._unguided(self.weights(state)), self.settings.rollout_length
        return rollouts.collect(self.coach.following(state.plan), policy, state.envs, key, steps)

    def prepare(
        self,
        params: Any,
        envs: rollouts.Envs,
        rollout: rollouts.Rollout,
        paid: Payment | None,
        learnt: Array | None = None,
    ) -> Batch:
        """Turn a rollout into training data. `envs` is where it stopped."""
        transitions, (carries, values) = rollout.transitions, rollout.kept
        *_, last_values = self.network.step(params, envs.carry, envs.obs, envs.age == 0)
        next_values = self.successors_values(params, transitions, carries, following(values, last_values), learnt)
        advantages = self.advantages(transitions, paid.reward if paid else None, values, next_values, last_values)

        advantage, value_target = advantages[..., 0], advantages + values
        if self.network.num_values == 2:
            advantage = self.settings.extrinsic_weight * advantage + advantages[..., 1]
        if paid:
            advantage, value_target = advantage + paid.advantage, value_target.at[..., -1].add(paid.value)
        if learnt is not None and learnt.ndim > advantage.ndim:
            advantage = jnp.sum(learnt * jax.vmap(_standardised, (None, -1), -1)(advantage, learnt), axis=-1)
            learnt = learnt.any(axis=-1)
        else:
            advantage = _standardised(advantage, learnt)
        assert transitions.decision
        logits, choice = transitions.decision
        chosen = self.network.task.actions.log_probability(logits, choice)
        return Batch(transitions.obs, transitions.age == 0, choice, chosen, advantage, value_target, learnt)

    def successors_values(
        self, params: Any, steps: Transition, carries: Any, values: Array, learnt: Array | None
    ) -> Array:
        """Mend the next observations' values at time-outs, where the true successor is another. They are few.

        It is valued with the memory of the episode it belongs to, not a cleared one.
        """
        cut = steps.truncated & ~steps.terminated
        cut &= True if learnt is None else learnt.reshape(*cut.shape, -1).any(axis=-1)

        def value(step: tuple[Any, Array]) -> Array:
            return self.network.step(params, *step, jnp.zeros(cut.shape[1], bool))[-1]

        return mend(values, cut, value, (carries, steps.next_obs))

    def first_stream(self, steps: Transition, intrinsic: Array | None) -> Array:
        """The rewards that the first value head values."""
        if intrinsic is None or self.network.num_values == 2:
            return steps.reward
        return self.settings.extrinsic_weight * steps.reward + intrinsic

    def advantages(
        self, steps: Transition, intrinsic: Array | None, values: Array, next_values: Array, last_values: Array
    ) -> Array:
        """One advantage for each value head, [time, env, head]."""
        settings, done = self.settings, steps.done
        ends = steps.terminated if settings.bootstrap_timeouts else done
        reward = self.first_stream(steps, intrinsic)
        streams = [
            gae(reward, values[..., 0], next_values[..., 0], ends, done, settings.discount, settings.trace_decay)
        ]
        if settings.bonus and intrinsic is not None and self.network.num_values == 2:
            if not settings.bonus.episodic_return:
                # The return runs on into the next episode, so that dying forfeits no bonus.
                next_values = following(values, last_values)
                ends = done = jnp.zeros_like(done)
            discounts = settings.intrinsic_discount, settings.trace_decay
            streams.append(gae(intrinsic, values[..., 1], next_values[..., 1], ends, done, *discounts))
        return jnp.stack(streams, axis=-1)

    def loss(self, params: Any, minibatch: tuple[Array | None, Batch]) -> tuple[Array, dict[str, Array]]:
        """-min(rho A, clip(rho) A) + c_v (V - R)^2 - c_H H(pi), on whole sequences from their first carry."""
        settings, actions, (carry, batch) = self.settings, self.network.task.actions, minibatch
        _, logits, values = self.network.apply(params, carry, batch.obs, batch.first)
        ratio = jnp.exp(actions.log_probability(logits, batch.choice) - batch.log_probability)
        clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
        mean = partial(_mean, where=batch.learnt)
        policy_loss = -mean(jnp.minimum(ratio * batch.advantage, clipped * batch.advantage))
        value_loss = mean(jnp.sum((values - batch.value_target) ** 2, axis=-1))
        spread = mean(actions.entropy(logits))
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * spread
        return loss, {"value_loss": value_loss, "entropy": spread, "ratio_error": mean(jnp.abs(ratio - 1))}
