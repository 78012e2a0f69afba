"""The loop of DDPG and SAC: collect a rollout, pay any bonus, store it, and learn from replay."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.bonus_use import pay, vetoing, with_veto
from jaxplore.agents.coach import Coach
from jaxplore.agents.network_agent import NetworkAgent
from jaxplore.agents.off_policy.learning import ActorCriticLearning, Experience
from jaxplore.agents.replay_method import Loss, RewardReplay
from jaxplore.bonuses.bonus import Payment
from jaxplore.bonuses.runner import BonusRunner, RunnerState
from jaxplore.core.replay import Replay
from jaxplore.nn.learner import Learner
from jaxplore.training import rollout as rollouts
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.policy import Policy
from jaxplore.training.record import Record


class OffPolicyState(struct.PyTreeNode):
    key: Array
    networks: Learner
    target: Any
    replay: Replay
    bonus: RunnerState | None
    envs: rollouts.Envs
    record: Record


@dataclass(frozen=True, eq=False)
class OffPolicyAgent(NetworkAgent):
    settings: RewardReplay
    coach: Coach
    learning: ActorCriticLearning
    runner: BonusRunner | None

    def init(self, key: Array) -> OffPolicyState:
        key, env_key, network_key, bonus_key = jax.random.split(key, 4)
        count, blank, params = self.settings.num_envs, self.task.blank_transition(), self.learning.init(network_key)
        item = Experience(blank.obs, self._stored(blank.action), blank.reward, blank.reward, blank.obs)
        return OffPolicyState(
            key=key,
            networks=Learner.of(params),
            target=params,
            replay=Replay.empty(item, self.settings.capacity),
            bonus=self.runner.init(bonus_key, count) if self.runner else None,
            envs=rollouts.reset(self.coach, env_key, count, None),
            record=Record.empty(self.env, self.params),
        )

    def _stored(self, action: Array) -> Array:
        return action if self.learning.is_discrete else self.task.actions.encode(action)

    def experience(self, rollout: rollouts.Rollout, paid: Payment | None) -> Experience:
        steps, (reward, discount, last) = rollout.transitions, self.settings.returns(rollout, paid)
        after = steps.next_obs[last, jnp.arange(last.shape[1])[None]]
        return Experience(steps.obs, self._stored(steps.action), reward, discount, after)

    def update(self, state: OffPolicyState) -> tuple[OffPolicyState, Metrics]:
        settings, (key, rollout_key, learning_key) = self.settings, jax.random.split(state.key, 3)
        policy = self._policy(self.weights(state), explores=True)
        envs, rollout = rollouts.collect(self.coach, policy, state.envs, rollout_key, settings.rollout_length)
        steps = rollout.transitions
        seen, is_on = self.coach.for_bonus(steps, rollout.notes), settings.bonus_is_on(state.record)
        bonus, paid, of_bonus = pay(self.runner, state.bonus, seen, rollout.info, is_on)
        replay = state.replay.add(self.experience(rollout, paid), jnp.ones_like(steps.done))

        def draw(params: Any, target: Any, noise: Array) -> Loss:
            return self.learning.loss(params, target, replay.draw(noise[1:]), jax.random.key(noise[0]))

        networks, target, loss = settings.learn(learning_key, state.networks, state.target, draw, spare_words=1)
        finite = networks.finite & (bonus.bonus.finite if bonus else True)
        record = state.record.add(rollout.info, finite, paid.raw if paid else None, steps.action)
        metrics = of_bonus | rollout.metrics() | {"value_loss": Average.of(loss)}
        return OffPolicyState(key, networks, target, replay, bonus, envs, record), metrics

    def weights(self, state: OffPolicyState) -> dict[str, Any]:
        """These keys are names in the stored format."""
        return {"network": state.networks.params["actor"], "veto": vetoing(self.runner, state.bonus)}

    def policy(self, weights: dict[str, Any]) -> Policy:
        return self._policy(weights, explores=False)

    def _policy(self, weights: dict[str, Any], explores: bool) -> Policy:
        def forward(carry: None, obs: Array, first: Array) -> tuple[None, Array, None]:
            return None, self.learning.logits(weights["network"], obs, explores), None

        return with_veto(Policy(self.learning.actions, forward), self.runner, weights["veto"])
