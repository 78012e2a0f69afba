"""The settings of proximal policy optimisation."""

import math
from typing import Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.agents.network_method import NetworkMethod
from jaxplore.agents.ppo.network import ACTIVATIONS
from jaxplore_envs.core.checks import InputError, as_count, check_name
from jaxplore_envs.core.door import AdaptedEnv


class PPOSettings(NetworkMethod):
    """`docs/agents.md` explains each."""

    discount: float = 0.99
    intrinsic_discount: float = 0.99
    trace_decay: float = 0.95
    extrinsic_weight: float = 2.0
    clip: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = 0.08
    entropy_half_life: float = 0.0

    epochs: int = 2
    minibatches: int = 4

    heads: tuple[int, ...] = ()
    recurrent: bool | None = None
    memory: int = 32
    activation: str = "relu"
    layer_norm: bool = False
    cell_features: int = 0
    memory_skip: bool = False
    value_heads: int = 2
    scale_values: bool = False
    bootstrap_timeouts: bool = True
    scale_rewards: bool | None = None
    long_rollouts: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("epochs", "minibatches", "memory", "heads")
        vars(self)["cell_features"] = as_count("cell_features", self.cell_features, least=0)
        self.check_shares("discount", "intrinsic_discount", "trace_decay")
        self.check_not_negative("extrinsic_weight", "clip", "value_weight", "entropy_weight", "entropy_half_life")
        if self.num_envs % self.minibatches:
            raise InputError(f"num_envs ({self.num_envs}) must divide into minibatches ({self.minibatches}) evenly")
        if self.value_heads not in (1, 2):
            raise InputError(f"value_heads must be 1 or 2, not {self.value_heads!r}")
        check_name("activation", self.activation, ACTIVATIONS)

    def entropy_weight_after(self, updates: ArrayLike) -> Array:
        """w / (1 + steps / half_life). A half-life of 0 stands for none."""
        steps = jnp.where(self.entropy_half_life > 0, jnp.float32(updates) * self.steps_per_update, 0)
        return self.entropy_weight / (1 + steps / jnp.maximum(self.entropy_half_life, 1))

    def for_env(self, env: AdaptedEnv) -> Self:
        filled = self.with_defaults(recurrent=env.needs_memory, scale_rewards=not env.has_unit_rewards)
        if not (self.long_rollouts and filled.recurrent):
            return filled
        # A memory is learnt only across the steps of one rollout, and a long solution bears few random moves.
        # Those must stay at first, or a goal that was found once is not found again.
        return filled.replace(
            long_rollouts=False,
            rollout_length=3 * self.rollout_length,
            num_envs=self.minibatches * math.ceil(self.num_envs / 2 / self.minibatches),
            entropy_half_life=(env.step_budget or 0) / 2,
        )
