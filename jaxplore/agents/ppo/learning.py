"""What PPO makes of a rollout: advantages, and steps on its loss."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.agents.ppo.loss import clipped_surrogate_loss, masked_mean, standardised, value_loss
from jaxplore.agents.ppo.network import ActorCritic
from jaxplore.agents.ppo.settings import PPOSettings
from jaxplore.agents.ppo.value_scale import ValueScale, as_values
from jaxplore.bonuses import endings
from jaxplore.bonuses.bonus import Payment
from jaxplore.core.recompute import recompute_where
from jaxplore.core.transition import Transition, group_envs, next_in_time
from jaxplore.nn.learner import Learner
from jaxplore.training import rollout as rollouts
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.returns import gae
from jaxplore_envs.core.trees import select


class Batch(NamedTuple):
    obs: Array
    first: Array
    choice: Array
    log_probability: Array
    advantage: Array
    value_target: Array
    mask: Array | None


@dataclass(frozen=True, eq=False)
class PPOLearning:
    settings: PPOSettings
    network: ActorCritic

    def prepare(
        self,
        params: Any,
        envs: rollouts.Envs,
        rollout: rollouts.Rollout,
        paid: Payment | None,
        mask: Array | None = None,
        scale: ValueScale | None = None,
    ) -> tuple[Batch, Metrics]:
        """Turn a rollout into training data, and say what its endings were worth. `envs` is where it stopped."""
        transitions, (carries, values) = rollout.transitions, rollout.kept
        *_, last_values = self.network.step(params, envs.carry, envs.obs, envs.age == 0)
        players = None if mask is None else mask.reshape(*transitions.done.shape, -1)
        mask = None if players is None else players.any(axis=-1)
        next_values = self.bootstrap_timeouts(params, transitions, carries, next_in_time(values, last_values), mask)
        values, next_values, last_values = (as_values(scale, x) for x in (values, next_values, last_values))
        intrinsic = paid.reward if paid else None
        advantages = self.advantages(transitions, intrinsic, rollout.won, values, next_values, last_values)

        advantage, value_target = advantages[..., 0], advantages + values
        if self.network.num_values == 2:
            advantage = self.settings.extrinsic_weight * advantage + advantages[..., 1]
        if paid:
            advantage, value_target = advantage + paid.advantage, value_target.at[..., -1].add(paid.value)
        if players is None:
            advantage = standardised(advantage, None)
        else:
            advantage = jnp.sum(players * jax.vmap(standardised, (None, -1), -1)(advantage, players), axis=-1)
        assert transitions.decision
        logits, choice = transitions.decision
        chosen = self.network.task.actions.log_probability(logits, choice)
        batch = Batch(transitions.obs, transitions.age == 0, choice, chosen, advantage, value_target, mask)
        return batch, self.worth_of_endings(rollout, advantages[..., 1]) if self.network.num_values == 2 else {}

    def worth_of_endings(self, rollout: rollouts.Rollout, intrinsic_advantage: Array) -> Metrics:
        """All three are in the units of the advantage that the policy follows."""
        steps, won = rollout.transitions, rollout.won
        return {
            "goal_pays": Average.of(self.settings.extrinsic_weight * steps.reward, won),
            "goal_forgoes": Average.of(-intrinsic_advantage, won),
            "death_pays": Average.of(intrinsic_advantage, steps.terminated & ~won),
        }

    def bootstrap_timeouts(
        self, params: Any, steps: Transition, carries: Any, values: Array, mask: Array | None
    ) -> Array:
        """Value the true successor at each time-out, where the next observation is a new episode's. They are few.

        It is valued with the memory of the episode it belongs to, not a cleared one.
        """
        cut = steps.truncated & ~steps.terminated & (True if mask is None else mask)

        def value(step: tuple[Any, Array]) -> Array:
            return self.network.step(params, *step, jnp.zeros(cut.shape[1], bool))[-1]

        return recompute_where(values, cut, value, (carries, steps.next_obs))

    def first_stream(self, steps: Transition, intrinsic: Array | None, won: Array) -> Array:
        """The rewards that the first value head values."""
        settings = self.settings
        if intrinsic is None or self.network.num_values == 2:
            return steps.reward
        if settings.bonus and settings.bonus.neutral_endings:
            intrinsic = endings.with_endings_paid(intrinsic, steps.terminated, won, settings.discount)
        return settings.extrinsic_weight * steps.reward + intrinsic

    def advantages(
        self, steps: Transition, intrinsic: Array | None, won: Array, values: Array, next_values: Array, last: Array
    ) -> Array:
        """One advantage for each value head, [time, env, head]. `last` are the values where the rollout stopped."""
        settings, done, decay = self.settings, steps.done, self.settings.trace_decay
        ends = steps.terminated if settings.bootstrap_timeouts else done
        reward = self.first_stream(steps, intrinsic, won)
        streams = [gae(reward, values[..., 0], next_values[..., 0], ends, done, settings.discount, decay)]
        if (bonus := settings.bonus) and intrinsic is not None and self.network.num_values == 2:
            value, next_value, discount = values[..., 1], next_values[..., 1], settings.intrinsic_discount
            if bonus.episodic_return:
                after = endings.value_after(intrinsic, value, won, discount)
            else:
                next_value, ends, done = next_in_time(value, last[..., 1]), *jnp.zeros((2, *done.shape), bool)
                after = endings.value_carried_on(value, next_value, won) - next_value
            if bonus.neutral_endings:
                intrinsic += jnp.where(steps.terminated, discount * after, 0)
            streams.append(gae(intrinsic, value, next_value, ends, done, discount, decay))
        return jnp.stack(streams, axis=-1)

    def loss(
        self, params: Any, minibatch: tuple[Array | None, Batch], entropy_weight: ArrayLike
    ) -> tuple[Array, dict[str, Array]]:
        """-min(rho A, clip(rho) A) + c_v (V - R)^2 - c_H ((1 - s) H(pi) - s KL(uniform || pi)), on sequences."""
        settings, actions, (carry, batch) = self.settings, self.network.task.actions, minibatch
        _, logits, values = self.network.apply(params, carry, batch.obs, batch.first)
        ratio = jnp.exp(actions.log_probability(logits, batch.choice) - batch.log_probability)
        mean = partial(masked_mean, mask=batch.mask)
        policy_loss = mean(clipped_surrogate_loss(ratio, batch.advantage, settings.clip))
        misfit, entropy = mean(value_loss(values, batch.value_target)), mean(actions.entropy(logits))
        # Unlike the entropy's, this gradient does not vanish with an action's probability, so none is ever ruled out.
        barrier = mean(actions.divergence(jnp.zeros_like(logits), logits))
        randomness = (1 - settings.barrier_share) * entropy - settings.barrier_share * barrier
        loss = policy_loss + settings.value_weight * misfit - entropy_weight * randomness
        return loss, {"value_loss": misfit, "entropy": entropy, "ratio_error": mean(jnp.abs(ratio - 1))}

    def fit(
        self, before: Learner, carry: Array | None, batch: Batch, entropy_weight: ArrayLike
    ) -> tuple[Learner, Metrics]:
        settings = self.settings
        policy, losses = before.fit(
            lambda params, minibatch, _: self.loss(params, minibatch, entropy_weight),
            (group_envs(carry, settings.minibatches, axis=0), group_envs(batch, settings.minibatches)),
            settings.epochs,
            settings.learning_rate,
            settings.max_grad_norm,
        )
        learns = True if batch.mask is None else batch.mask.any()
        if batch.mask is not None:
            # Steps without a gradient would use up Adam's correction for its first ones.
            policy = select(learns, policy, before)
        return policy, {name: Average.of(value, learns) for name, value in losses.items()}
