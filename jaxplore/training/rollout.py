"""Run a policy in many environments. Only the policy and the environment are in the sequential loop."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.core.transition import Transition
from jaxplore.nn.loops import scan_over_envs
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.policy import FunctionPolicy, Policy
from jaxplore.training.stepper import ACHIEVEMENT, Stepper
from jaxplore_envs.core import platform
from jaxplore_envs.core.trees import take


class Envs(struct.PyTreeNode):
    """A batch of episodes under way."""

    obs: Array
    state: Any
    age: Array
    episode_return: Array
    carry: Any  # the policy's memory
    succeeded: Array  # on any step of the episode so far


class Rollout(struct.PyTreeNode):
    """Leading axes are [time, env]."""

    transitions: Transition
    episode_return: Array  # so far, this step included
    succeeded: Array  # likewise
    info: dict[str, Array]
    kept: Any  # by the policy
    real: Array | None
    notes: Any  # by the stepper

    @property
    def won(self) -> Array:
        """Where an episode terminates with success, or with a reward."""
        return self.transitions.terminated & (self.succeeded | (self.transitions.reward > 0))

    @property
    def achievements(self) -> dict[str, Array]:
        return {name: value for name, value in self.info.items() if name.startswith(ACHIEVEMENT)}

    def metrics(self) -> Metrics:
        """Only of the episodes that the policy played from the true start."""
        real = True if self.real is None else self.real
        done = self.transitions.done & real
        metrics = {
            "episode_return": Average.of(self.episode_return, done),
            "episode_length": Average.of(self.transitions.age + 1, done),
        }
        if "success" in self.info:
            metrics["success"] = Average.of(self.succeeded, done)
        for name in ("death", "progress", *self.achievements):
            if name in self.info:
                metrics[name] = Average.of(self.info[name], done)
        if "watching" in self.info:
            metrics["watching"] = Average.of(self.info["watching"], real)
        return metrics


def reset(stepper: Stepper, key: Array, count: int, carry: Any) -> Envs:
    obs, state = jax.vmap(stepper.reset)(jax.random.split(key, count), jnp.arange(count, dtype=jnp.float32) / count)
    return Envs(obs, state, jnp.zeros(count, jnp.int32), jnp.zeros(count, jnp.float32), carry, jnp.zeros(count, bool))


def collect(
    stepper: Stepper, policy: Policy | FunctionPolicy, envs: Envs, key: Array, steps: int
) -> tuple[Envs, Rollout]:
    """Sample actions from the policy for `steps` steps. All randomness is drawn before the loop."""
    play = partial(_collect, stepper, policy, steps)
    if not (episodes := stepper.most_episodes(steps)):
        return play(0, envs, key)
    # Levels that are drawn only where episodes end would make an accelerator's host wait on every step.
    return platform.switch(envs, key, cpu=partial(play, 0), accelerator=partial(play, episodes))


def _collect(
    stepper: Stepper, policy: Policy | FunctionPolicy, steps: int, spare_starts: int, envs: Envs, key: Array
) -> tuple[Envs, Rollout]:
    count, (env_key, action_key) = len(envs.age), jax.random.split(key)
    if spare_starts:
        env_key, start_key = jax.random.split(env_key)
        start = partial(stepper.env.reset, params=stepper.params)
        starts = jax.vmap(jax.vmap(start))(jax.random.split(start_key, (count, spare_starts)))

    def advance(carry: tuple[Envs, Array | None], draws: tuple[Array, Array]) -> tuple[Any, Rollout]:
        (envs, used), (keys, noise) = carry, draws
        memory, action, decision, kept = policy.act(envs.carry, envs.obs, envs.age == 0, noise)
        if used is None:
            step = jax.vmap(stepper.step)(keys, envs.state, action)
        else:
            step = jax.vmap(stepper.step_towards)(jax.vmap(take)(starts, used), keys, envs.state, action)
            used += step.done
        transition = Transition(
            obs=envs.obs,
            action=action,
            reward=step.reward,
            next_obs=platform.unfused(step.next_obs),  # fused into the stacking, it is drawn far slower
            terminated=step.terminated,
            truncated=step.truncated,
            age=envs.age,
            state_id=step.state_ids[0],
            next_state_id=step.state_ids[1],
            decision=decision,
        )
        earned = envs.episode_return + step.reward
        succeeded = envs.succeeded | jnp.asarray(step.info.get("success", False), bool)
        age, episode_return = jnp.where(step.done, 0, envs.age + 1), jnp.where(step.done, 0, earned)
        envs = Envs(step.obs, step.state, age, episode_return, memory, succeeded & ~step.done)
        return (envs, used), Rollout(transition, earned, succeeded, step.info, kept, step.real, step.notes)

    draws = jax.random.split(env_key, (steps, count)), policy.noise(action_key, (steps, count))
    used = jnp.zeros(count, jnp.int32) if spare_starts else None
    (envs, _), rollout = scan_over_envs(advance, (envs, used), draws, count)
    return envs, rollout
