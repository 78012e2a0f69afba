"""Run a policy in many environments. Only the policy and the environment are in the sequential loop."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.coach import Coach
from jaxplore.agents.metrics import Average, Metrics
from jaxplore.agents.policy import Policy
from jaxplore.core.transition import Transition

_EVALUATION_CHUNK = 64


class Envs(struct.PyTreeNode):
    """A batch of episodes under way."""

    obs: Array
    state: Any
    age: Array
    episode_return: Array
    carry: Any  # the policy's memory


class Rollout(struct.PyTreeNode):
    """Leading axes are [time, env]."""

    transitions: Transition
    episode_return: Array  # so far, this step included
    info: dict[str, Array]
    kept: Any  # by the policy
    real: Array | None
    notes: Any  # by the coach

    def metrics(self) -> Metrics:
        """Only of the episodes that the policy played from the true start."""
        real = True if self.real is None else self.real
        done = self.transitions.done & real
        metrics = {
            "episode_return": Average.of(self.episode_return, done),
            "episode_length": Average.of(self.transitions.age + 1, done),
        }
        for name in ("success", "death", "progress"):
            if name in self.info:
                metrics[name] = Average.of(self.info[name], done)
        if "watching" in self.info:
            metrics["watching"] = Average.of(self.info["watching"], real)
        return metrics


def reset(coach: Coach, key: Array, count: int, carry: Any) -> Envs:
    obs, state = jax.vmap(coach.reset)(jax.random.split(key, count), jnp.arange(count, dtype=jnp.float32) / count)
    return Envs(obs, state, jnp.zeros(count, jnp.int32), jnp.zeros(count, jnp.float32), carry)


def collect(coach: Coach, policy: Policy, envs: Envs, key: Array, steps: int) -> tuple[Envs, Rollout]:
    """Sample actions from the policy for `steps` steps. All randomness is drawn before the loop."""

    def advance(envs: Envs, draws: tuple[Array, Array]) -> tuple[Envs, Rollout]:
        keys, noise = draws
        carry, action, decision, kept = policy.act(envs.carry, envs.obs, envs.age == 0, noise)
        step = jax.vmap(coach.step)(keys, envs.state, action)
        transition = Transition(
            obs=envs.obs,
            action=action,
            reward=step.reward,
            next_obs=jax.lax.optimization_barrier(step.next_obs),  # fused into the stacking, it is drawn far slower
            terminated=step.terminated,
            truncated=step.truncated,
            age=envs.age,
            state_id=step.state_ids[0],
            next_state_id=step.state_ids[1],
            decision=decision,
        )
        earned = envs.episode_return + step.reward
        envs = Envs(step.obs, step.state, jnp.where(step.done, 0, envs.age + 1), jnp.where(step.done, 0, earned), carry)
        return envs, Rollout(transition, earned, step.info, kept, step.real, step.notes)

    env_key, action_key = jax.random.split(key)
    shape = (steps, len(envs.age))
    return jax.lax.scan(advance, envs, (jax.random.split(env_key, shape), policy.actions.noise(action_key, shape)))


def evaluate(coach: Coach, policy: Policy, key: Array, episodes: int) -> dict[str, Array]:
    """Play the task itself. Only each env's first episode counts: counting later ones would favour the short."""
    coach, horizon = coach.plain, coach.task.horizon
    steps = min(horizon, _EVALUATION_CHUNK)
    reset_key, key = jax.random.split(key)
    envs = reset(coach, reset_key, episodes, policy.blank_carry(episodes))

    def play(carry: tuple[Array, Envs, Array, dict[str, Array]]) -> tuple[Array, Envs, Array, dict[str, Array]]:
        played, envs, ended, totals = carry
        envs, rollout = collect(coach, policy, envs, jax.random.fold_in(key, played), steps)
        done = rollout.transitions.done | (rollout.transitions.age + 1 >= horizon)
        first_end = done & (done.cumsum(axis=0) == 1) & ~ended
        outcomes = {"episode_return": rollout.episode_return, "success": rollout.info.get("success", jnp.nan * done)}
        totals = {name: total + Average.of(outcomes[name], first_end).total for name, total in totals.items()}
        return played + steps, envs, ended | done.any(axis=0), totals

    nothing = dict.fromkeys(("episode_return", "success"), jnp.float32(0))
    *_, totals = jax.lax.while_loop(lambda carry: ~carry[2].all(), play, (jnp.int32(0), envs, envs.age < 0, nothing))
    return {name: total / episodes for name, total in totals.items()}
