"""Small environments, rollouts and settings that several tests use."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from gymnax import EnvParams, EnvState
from gymnax.environments import spaces
from gymnax.environments.environment import Environment

import jaxplore as jx
from jaxplore.nn.actions import Discrete

TASK = jx.Task((3,), np.dtype("uint8"), (3, 3, 4), Discrete(4), horizon=12, has_state_id=True)
# Plain PPO does not find this goal.
WINDING = """
    S..#...#G
    ##.#.#.#.
    ...#.#...
    .###.####
    .....####
"""


def slow_but(quick, cases):
    """Each case is another program to compile, so `make test` takes those that stand for the rest."""
    return [pytest.param(case, marks=() if case in quick else pytest.mark.slow) for case in cases]


def class_name(value):
    return type(value).__name__


def tiny_ppo(bonus=None, **settings):
    return jx.PPO(bonus=bonus, **{"num_envs": 4, "rollout_length": 16, "minibatches": 2, "trunk": (16,)} | settings)


@dataclasses.dataclass(frozen=True)
class Timer(Environment):
    """Always looks the same. Terminates after `terminates_at` steps, and pays `prize` then."""

    terminates_at: int = 1000
    prize: float = 0.0

    def reset_env(self, key, params):
        return jnp.ones(2), EnvState(jnp.int32(0))

    def step_env(self, key, state, action, params):
        ended = state.time + 1 == self.terminates_at
        return jnp.ones(2), EnvState(state.time + 1), self.prize * ended, ended, {}

    def action_space(self, params):
        return spaces.Discrete(2)

    def observation_space(self, params):
        return spaces.Box(0, 1, (2,))


def timer(horizon, **options):
    return Timer(**options), EnvParams(max_steps_in_episode=horizon)


def random_rollout(steps, envs, seed=0, horizon=TASK.horizon, ending=0.08, symbols=3):
    """Consistent episodes of random lengths over few symbols, so that observations come again."""
    random = np.random.default_rng(seed)
    obs, age, rows = random.integers(symbols, size=(envs, 3), dtype=np.uint8), np.zeros(envs, np.int32), []
    for _ in range(steps):
        next_obs, first_obs = random.integers(symbols, size=(2, envs, 3), dtype=np.uint8)
        terminated, truncated = random.random(envs) < ending, age + 1 == horizon
        action, reward = random.integers(4, size=envs, dtype=np.int32), np.zeros(envs, np.float32)
        ids = np.int32(obs[:, 0]), np.int32(next_obs[:, 0])
        decision = jx.Decision(np.float32(np.eye(4)[obs[:, 0] % 4] - np.eye(4)[obs[:, 1] % 4]), action)
        rows.append(jx.Transition(obs, action, reward, next_obs, terminated, truncated, age, *ids, decision))
        obs, age = np.where(rows[-1].done[:, None], first_obs, next_obs), np.where(rows[-1].done, 0, age + 1)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *rows)


def fresh_state(bonus, envs, task=TASK):
    return jx.BonusRunner(bonus, task).init(jax.random.key(0), envs).bonus.state(jax.random.key(1))


score = jax.jit(lambda bonus, state, rollout, task=TASK: bonus.score(task, state, rollout), static_argnums=3)


def pieces(rollout, length):
    firsts = range(0, len(rollout.reward), length)
    return [jax.tree.map(lambda leaf, at=first: leaf[at : at + length], rollout) for first in firsts]


def score_in_pieces(bonus, rollout, length, state=None, task=TASK):
    """Raw bonuses with frozen networks."""
    state, bonuses = state or fresh_state(bonus, rollout.age.shape[1], task), []
    for piece in pieces(rollout, length):
        scored = score(bonus, state, piece, task)
        state = state._replace(stats=scored.stats, memory=scored.memory)
        bonuses.append(scored.bonus)
    return np.concatenate(bonuses)


pay = jax.jit(lambda bonus, state, rollout: jx.BonusRunner(bonus, TASK).pay(state, rollout))


def first_payment(bonus, rollout):
    """The bonus as it starts, and what it pays for the rollout."""
    state = jx.BonusRunner(bonus, TASK).init(jax.random.key(0), rollout.reward.shape[1])
    return state.bonus, pay(bonus, state, rollout)[1]


def play(env, params, actions, state=None):
    """The `info` of each step, with its reward and the next state."""
    state = env.reset(jax.random.key(0), params)[1] if state is None else state
    steps = []
    for time, action in enumerate(actions):
        _, state, reward, _, _, info = env.step(jax.random.key(time), state, action, params)
        steps.append(info | {"reward": reward, "state": state})
    return steps


def trained(env, params, method, steps):
    """The final state and the metrics."""
    return jax.jit(jx.make_train(env, params, method, steps))(jax.random.key(0))


def train_and_evaluate(env, params, method):
    """A function from a key to the metrics of one update, and an evaluation."""

    def run(key):
        state, metrics = jx.make_train(env, params, method, 1)(key)
        return metrics, jx.make_agent(env, params, method).evaluate(state, state.key, 2)

    return run
