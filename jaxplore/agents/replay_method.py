"""What the agents that learn from replay share: batches, and a target network that trails the learnt one."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxplore.agents.network_method import NetworkMethod
from jaxplore.bonuses import endings
from jaxplore.bonuses.bonus import Payment
from jaxplore.bonuses.runner import BonusRunner
from jaxplore.core.task import Task
from jaxplore.nn.learner import Learner
from jaxplore.training.returns import multi_step
from jaxplore.training.rollout import Rollout

Loss = Callable[[Any], tuple[Array, Array]]
_BONUS_MINIBATCHES = 4


class ReplayMethod(NetworkMethod):
    discrete_only = True

    max_grad_norm: float = 10.0
    target_rate: float = 0.25

    updates: int = 8
    batch_size: int = 128
    capacity: int = 2**16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("updates", "batch_size", "capacity")
        self.check_shares("target_rate")

    def learn(
        self, key: Array, learner: Learner, target: Any, draw: Callable[[Any, Any, Array], Loss], spare_words: int = 0
    ) -> tuple[Learner, Any, Array]:
        """The next learner and target, and the mean loss.

        `draw` gives a batch's loss from both networks' weights and random words: the spare, then one for each item.
        """

        def descend(networks: tuple[Learner, Any], noise: Array) -> tuple[tuple[Learner, Any], Array]:
            learner, target = networks
            learner, loss = learner.descend(draw(learner.params, target, noise), self.learning_rate, self.max_grad_norm)
            return (learner, optax.incremental_update(learner.params, target, self.target_rate)), loss

        noise = jax.random.bits(key, (self.updates, spare_words + self.batch_size), jnp.uint32)
        networks, losses = jax.lax.scan(descend, (learner, target), noise)
        return *networks, losses.mean()


class RewardReplay(ReplayMethod):
    """It learns one value, of the task's reward and any bonus together."""

    learning_rate: float = 1e-3
    discount: float = 0.99
    extrinsic_weight: float = 2.0

    num_envs: int = 16
    return_steps: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("return_steps")
        self.check_shares("discount")
        self.check_not_negative("extrinsic_weight")

    def bonus_runner(self, task: Task) -> BonusRunner | None:
        return self.runner(task, self.discount, math.gcd(self.num_envs, _BONUS_MINIBATCHES))

    def returns(self, rollout: Rollout, paid: Payment | None) -> tuple[Array, Array, Array]:
        """As `multi_step`. A bonus counts as it was paid: an episodic one cannot be worked out again from replay."""
        steps = rollout.transitions
        reward = steps.reward
        if paid and self.bonus:
            intrinsic = paid.reward + paid.advantage
            if self.bonus.neutral_endings:
                intrinsic = endings.with_endings_paid(intrinsic, steps.terminated, rollout.won, self.discount)
            reward = self.extrinsic_weight * reward + intrinsic
        return multi_step(reward, steps.terminated, steps.done, self.discount, self.return_steps)
