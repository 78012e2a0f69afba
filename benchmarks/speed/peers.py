"""xminigrid, NAVIX and rejax, set to do the same work as ours."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnax
import jax
import jax.numpy as jnp
import navix
import rejax
import xminigrid
from gymnax.environments import spaces
from jax import Array
from navix.agents import PPO, ActorCritic, PPOHparams
from xminigrid.wrappers import GymAutoResetWrapper

import jaxplore as jx
from jaxplore_envs.adapters.legacy_gymnax import LegacyGymnax
from ours import late_mean, random_play

# Separate actors and critics of 64 and 64 are the peers' own networks.
METHOD = jx.PPO(
    preset="light",
    trunk=(),
    heads=(64, 64),
    activation="tanh",
    recurrent=False,
    num_envs=64,
    rollout_length=64,
    epochs=4,
    minibatches=4,
    entropy_weight=0.01,
    scale_rewards=False,
)
_NUMBER_SCALE = 0.25
_SYMBOLS = (10, 6, 3)  # of our MiniGrid's channels


def as_numbers(view: Array) -> Array:
    """The peers' own input: 147 numbers. xminigrid's view lacks the third channel."""
    return jnp.pad(view, [(0, 0), (0, 0), (0, 3 - view.shape[-1])]).ravel() * jnp.float32(_NUMBER_SCALE)


def as_one_hot(view: Array) -> Array:
    """As many inputs as ours by default: 931."""
    view = jnp.pad(view, [(0, 0), (0, 0), (0, 3 - view.shape[-1])])
    return jnp.concatenate([jax.nn.one_hot(view[..., i] % n, n).ravel() for i, n in enumerate(_SYMBOLS)])


def _inputs(encode: Callable[[Array], Array]) -> int:
    return jax.eval_shape(encode, jnp.zeros((7, 7, 3), jnp.uint8)).size


@dataclass(frozen=True)
class WithNumbers(LegacyGymnax):
    """One of our MiniGrid tasks, with the peers' input."""

    def observation_space(self, params: Any) -> spaces.Box:
        return spaces.Box(-jnp.inf, jnp.inf, (_inputs(as_numbers),))

    def reset(self, key: Array, params: Any) -> tuple[Array, Any]:
        obs, state = self.env.reset(key, params)
        return as_numbers(obs), state

    def step(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Any, ...]:
        obs, *outcome, info = self.env.step(key, state, action, params)
        return as_numbers(obs), *outcome, info | {"final_observation": as_numbers(info["final_observation"])}


class XMiniGridForRejax:
    def __init__(self, task: str, encode: Callable[[Array], Array]) -> None:
        env, self.inner = xminigrid.make(f"MiniGrid-{task}")
        self.env, self.encode = GymAutoResetWrapper(env), encode
        self.default_params = gymnax.EnvParams(max_steps_in_episode=self.inner.max_steps)

    def observation_space(self, params: Any) -> spaces.Box:
        return spaces.Box(-jnp.inf, jnp.inf, (_inputs(self.encode),))

    def action_space(self, params: Any) -> spaces.Discrete:
        return spaces.Discrete(self.env.num_actions(self.inner))

    def reset(self, key: Array, params: Any) -> tuple[Array, Any]:
        timestep = self.env.reset(self.inner, key)
        return self.encode(timestep.observation), timestep

    def step(self, key: Array, timestep: Any, action: Array, params: Any) -> tuple[Any, ...]:
        timestep = self.env.step(self.inner, timestep, action)
        return self.encode(timestep.observation), timestep, timestep.reward, timestep.last(), {}


def _observed(timestep: Any) -> tuple[Array, Any]:
    return timestep.observation, timestep


def xminigrid_stepping(task: str, shape: tuple[int, int]) -> Any:
    env, params = xminigrid.make(f"MiniGrid-{task}")
    env = GymAutoResetWrapper(env)
    return random_play(
        lambda key: _observed(env.reset(params, key)),
        lambda _, timestep, action: _observed(env.step(params, timestep, action)),
        env.num_actions(params),
        shape,
    )


def _navix(task: str, encode: Callable[[Array], Array] | None = None) -> Any:
    """Only its "Random" DoorKeys place the agent as MiniGrid does."""
    name = f"Navix-{task.replace('DoorKey', 'DoorKey-Random')}-v0"
    env = navix.make(name, observation_fn=navix.observations.symbolic_first_person)
    if encode is None:
        return env
    return env.replace(
        observation_fn=lambda state: encode(navix.observations.symbolic_first_person(state)),
        observation_space=navix.spaces.Continuous.create((_inputs(encode),), jnp.float32(0), jnp.float32(1)),
    )


def navix_stepping(task: str, shape: tuple[int, int]) -> Any:
    env = _navix(task)
    return random_play(
        lambda key: _observed(env.reset(key)),
        lambda _, timestep, action: _observed(env.step(timestep, action)),
        len(env.action_set),
        shape,
    )


def navix_training(task: str, encode: Callable[[Array], Array], steps: int) -> Any:
    """Gives the share of late episodes that succeed."""
    env = _navix(task, encode)
    settings = PPOHparams(
        budget=steps,
        num_envs=METHOD.num_envs,
        num_steps=METHOD.rollout_length,
        num_epochs=METHOD.epochs,
        num_minibatches=METHOD.minibatches,
        lr=METHOD.learning_rate,
        anneal_lr=False,
    )
    agent = PPO(hparams=settings, network=ActorCritic(action_dim=len(env.action_set)), env=env)

    def run(key: Array) -> Array:
        state, logs = agent.train(key)
        ended, returns = logs["agent/train/done_mask"], logs["agent/train/returns"]
        return _unless_idle(late_mean(jnp.mean(returns > 0, axis=(1, 2), where=ended)), state.params)

    return run


def _unless_idle(result: Array, params: Any) -> Array:
    """Keeps the last update from being optimised away."""
    return jnp.where(jnp.isfinite(sum(leaf.sum() for leaf in jax.tree.leaves(params))), result, jnp.nan)


def rejax_training(env: Any, params: Any, steps: int, score: Callable[[Array], Array] | None = None) -> Any:
    """Gives the `score` of the final policy's returns. Without one it plays none, so training is timed alone."""
    peer = rejax.PPO.create(
        env=env,
        env_params=params,
        agent_kwargs={"hidden_layer_sizes": METHOD.heads, "activation": METHOD.activation},
        num_envs=METHOD.num_envs,
        num_steps=METHOD.rollout_length,
        num_epochs=METHOD.epochs,
        num_minibatches=METHOD.minibatches,
        learning_rate=METHOD.learning_rate,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
    )

    def evaluate(algorithm: Any, state: Any, key: Array) -> Array:
        if score is None:
            return _unless_idle(jnp.float32(0), (state.actor_ts.params, state.critic_ts.params))
        act, horizon = algorithm.make_act(state), params.max_steps_in_episode
        return score(rejax.evaluate.evaluate(act, key, algorithm.env, params, 16, horizon)[1]).mean()

    return lambda key: peer.replace(eval_callback=evaluate).train(key)[1][-1]
