"""PPO's forerunners. With one step on a rollout the ratio is 1, and the surrogate's gradient is the policy gradient."""

import jax.numpy as jnp
from jax import Array

from jaxplore.agents.ppo.method import PPO
from jaxplore.core.transition import last_steps


class A2C(PPO):
    """Mnih et al., "Asynchronous Methods for Deep Reinforcement Learning", with all envs in step."""

    learning_rate: float = 3e-3
    trace_decay: float = 1.0

    rollout_length: int = 8
    epochs: int = 1
    minibatches: int = 1


class REINFORCE(A2C):
    """Williams, "Simple Statistical Gradient-Following Algorithms for Connectionist Reinforcement Learning".

    The value is only a baseline: each return is a sum of rewards to the episode's end.
    """

    learning_rate: float = 1e-2

    num_envs: int = 8
    rollout_length: int = 256
    value_heads: int = 1
    bootstrap_timeouts: bool = False

    def learnable(self, done: Array) -> Array:
        return jnp.take_along_axis(done, last_steps(done), axis=0)
