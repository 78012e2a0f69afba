"""Real steps train only the model. An explorer and a policy for the task both learn in its dreams."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.coach import check_real_share
from jaxplore.agents.network_agent import NetworkAgent
from jaxplore.agents.plan2explore.world_model import Dream, Experience, WorldModel
from jaxplore.agents.ppo.learning import PPOLearning
from jaxplore.agents.ppo.network import ActorCritic
from jaxplore.agents.ppo.settings import PPOSettings
from jaxplore.bonuses.parts.hashing import step_key
from jaxplore.core.replay import Distinct
from jaxplore.core.task import Task
from jaxplore.nn.learner import Learner
from jaxplore.training import rollout as rollouts
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.policy import Policy
from jaxplore.training.record import Record
from jaxplore.training.stepper import Stepper
from jaxplore_envs.core.checks import InputError, as_count
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import take

_EXPLORER, _SOLVER = range(2)
_MODEL_BATCH, _MODEL_GRAD_NORM = 128, 100.0


class Plan2Explore(PPOSettings):
    """PPO's settings are those of the learning in dreams."""

    takes_bonus = False

    preset: str | None = "light"
    recurrent: bool | None = False
    discount: float = 0.97
    barrier_share: float = 0.7  # or else the first faint rewards that it dreams of would settle its actions
    real_share: float = 1 / 4
    model_learning_rate: float = 3e-3

    dreams: int = 128
    dream_length: int = 8
    code_size: int = 64
    members: int = 4
    model_hidden: tuple[int, ...] = (128,)
    model_updates: int = 8
    capacity: int = 2**16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("dreams", "dream_length", "code_size", "model_hidden", "model_updates", "capacity")
        vars(self)["members"] = as_count("members", self.members, least=2)
        self.check_not_negative("model_learning_rate")
        check_real_share(self.real_share, self.num_envs)
        if self.dreams % self.minibatches:
            raise InputError(f"dreams ({self.dreams}) must divide into minibatches ({self.minibatches}) evenly")
        if self.recurrent is not False:
            raise InputError("Plan2Explore's model has no memory, so its policies cannot be recurrent")
        for name in ("scale_values", "cell_features", "memory_skip"):
            if getattr(self, name):
                raise InputError(f"Plan2Explore has no use for {name}: leave that off, as the light preset does")

    def agent(self, env: AdaptedEnv, params: Any, task: Task) -> "Dreamer":
        model = WorldModel(task, self.code_size, self.model_hidden, self.members)
        network = ActorCritic(model.coded_task, self.trunk, 0, self.heads, 1, self.activation, self.layer_norm)
        return Dreamer(self, env, params, task, model, network)


class DreamerState(struct.PyTreeNode):
    key: Array
    model: Learner
    policies: Learner  # the explorer and the solver, stacked
    replay: Distinct  # a ring would forget the far places that the explorer has lost interest in
    envs: rollouts.Envs
    record: Record


@dataclass(frozen=True, eq=False)
class Dreamer(NetworkAgent):
    settings: Plan2Explore
    model: WorldModel
    network: ActorCritic

    def init(self, key: Array) -> DreamerState:
        key, env_key, model_key, policy_key = jax.random.split(key, 4)
        envs = rollouts.reset(Stepper(self.env, self.params, self.task), env_key, self.settings.num_envs, None)
        blank = self.task.blank_transition()
        code = self.model.code(blank.obs)

        def policy(key: Array) -> Learner:
            return Learner.of(self.network.init(key, None, code[None, None], blank.done[None, None]))

        replay = Distinct.empty(
            Experience(code > 0, blank.action, code > 0, blank.reward, blank.done), self.settings.capacity
        )
        policies, record = jax.vmap(policy)(jax.random.split(policy_key)), Record.empty(self.env, self.params)
        model = Learner.of(self.model.init(model_key))
        return DreamerState(key, model, policies, replay, envs, record)

    def _draw(self, replay: Distinct, slots: Array) -> Experience:
        batch = take(replay.items, slots)
        return batch._replace(code=2 * jnp.float32(batch.code) - 1)

    def fit_model(self, model: Learner, replay: Distinct, key: Array) -> tuple[Learner, dict[str, Array]]:
        def loss(params: Any, slots: Array, _: Array) -> tuple[Array, dict[str, Array]]:
            return (misfit := self.model.loss(params, self._draw(replay, slots))), {"model_loss": misfit}

        slots = replay.slots(key, (self.settings.model_updates, _MODEL_BATCH))
        return model.fit(loss, slots, 1, self.settings.model_learning_rate, _MODEL_GRAD_NORM)

    def dream(
        self, model: Any, replay: Distinct, policy: Learner, explores: Array, key: Array
    ) -> tuple[Learner, Array]:
        """A step of PPO on dreams that begin where real steps did. Also their mean reward."""
        settings, (start_key, dream_key) = self.settings, jax.random.split(key)
        codes = self._draw(replay, replay.slots(start_key, (settings.dreams,))).code
        zeros = jnp.zeros(settings.dreams, jnp.int32)
        envs = rollouts.Envs(codes, (codes, codes), zeros, jnp.float32(zeros), None, zeros > 0)

        def forward(carry: None, code: Array, first: Array) -> tuple[None, Array, Any]:
            _, logits, values = self.network.step(policy.params, None, code, first)
            return None, logits, (None, values)

        dream = Dream(self.env, self.params, self.task, self.model, model, explores)
        envs, dreamt = rollouts.collect(
            dream, Policy(self.task.actions, forward), envs, dream_key, settings.dream_length
        )
        learning = PPOLearning(settings, self.network)
        batch, _ = learning.prepare(policy.params, envs, dreamt, None)
        return learning.fit(policy, None, batch, settings.entropy_weight)[0], dreamt.transitions.reward.mean()

    def update(self, state: DreamerState) -> tuple[DreamerState, Metrics]:
        settings, (key, rollout_key, model_key, dream_key) = self.settings, jax.random.split(state.key, 4)
        real = jnp.arange(settings.num_envs) < settings.real_share * settings.num_envs
        explorer, solver = (self.policy(take(state.policies.params, who)) for who in (_EXPLORER, _SOLVER))

        def forward(*inputs: Any) -> tuple[None, Array, None]:
            return None, jnp.where(real[:, None], solver.forward(*inputs)[1], explorer.forward(*inputs)[1]), None

        stepper, both = Stepper(self.env, self.params, self.task), Policy(self.task.actions, forward)
        envs, rollout = rollouts.collect(stepper, both, state.envs, rollout_key, settings.rollout_length)
        steps = rollout.transitions
        code, next_code = (self.model.code(obs) > 0 for obs in (steps.obs, steps.next_obs))
        experience = Experience(code, steps.action, next_code, steps.reward, steps.terminated)
        replay = state.replay.add(experience, step_key(self.task, steps.obs, steps.action))
        model, losses = self.fit_model(state.model, replay, model_key)
        dreamers = state.policies, jnp.arange(2) == _EXPLORER, jax.random.split(dream_key)
        policies, rewards = jax.lax.map(lambda each: self.dream(model.params, replay, *each), dreamers)
        record = state.record.add(rollout.info, model.finite & policies.finite)
        metrics = {"model_loss": Average.of(losses["model_loss"]), "disagreement": Average.of(rewards[_EXPLORER])}
        metrics |= rollout.replace(real=real[None]).metrics()
        return DreamerState(key, model, policies, replay, envs, record), metrics

    def weights(self, state: DreamerState) -> Any:
        return take(state.policies.params, _SOLVER)

    def policy(self, weights: Any) -> Policy:
        def forward(carry: None, obs: Array, first: Array) -> tuple[None, Array, None]:
            return None, self.network.step(weights, None, self.model.code(obs), first)[1], None

        return Policy(self.task.actions, forward)
