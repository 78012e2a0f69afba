"""The settings of proximal policy optimisation."""

import math
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.agents.network_method import NetworkMethod
from jaxplore.agents.ppo.network import ACTIVATIONS
from jaxplore.agents.ppo.presets import BY_PRESET, PRESETS, preset_for
from jaxplore_envs.core.checks import InputError, as_count, check_name
from jaxplore_envs.core.door import AdaptedEnv

_SETTLED = 0.25  # of the entropy weight


class PPOSettings(NetworkMethod):
    """`docs/agents.md` explains each."""

    preset: str | None = None

    discount: float = 0.99
    intrinsic_discount: float = BY_PRESET
    trace_decay: float = BY_PRESET
    extrinsic_weight: float = BY_PRESET
    clip: float = 0.2
    value_weight: float = 0.5
    entropy_weight: float = BY_PRESET
    barrier_share: float = BY_PRESET
    entropy_half_life: float = 0.0
    settling_rewards: float = BY_PRESET

    rollout_length: int = BY_PRESET
    epochs: int = BY_PRESET
    minibatches: int = 4

    heads: tuple[int, ...] = ()
    recurrent: bool | None = None
    memory: int = 32
    activation: str = "relu"
    layer_norm: bool = BY_PRESET
    cell_features: int = BY_PRESET
    memory_skip: bool = BY_PRESET
    value_heads: int = 2
    scale_values: bool = BY_PRESET
    bootstrap_timeouts: bool = True
    scale_rewards: bool | None = None
    long_rollouts: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("epochs", "minibatches", "memory", "heads")
        if self.preset is not None:
            check_name("preset", self.preset, PRESETS)
        if self.cell_features is not None:
            vars(self)["cell_features"] = as_count("cell_features", self.cell_features, least=0)
        self.check_shares("discount", "intrinsic_discount", "trace_decay", "barrier_share")
        self.check_not_negative("extrinsic_weight", "clip", "value_weight")
        self.check_not_negative("entropy_weight", "entropy_half_life", "settling_rewards")
        if self.num_envs % self.minibatches:
            raise InputError(f"num_envs ({self.num_envs}) must divide into minibatches ({self.minibatches}) evenly")
        if self.value_heads not in (1, 2):
            raise InputError(f"value_heads must be 1 or 2, not {self.value_heads!r}")
        check_name("activation", self.activation, ACTIVATIONS)

    @property
    def steps_per_update(self) -> int:
        if not (self.rollout_length or self.preset):
            raise InputError("rollout_length follows the task: set it or the preset, or ask a made agent's settings")
        return self.num_envs * (self.rollout_length or PRESETS[str(self.preset)]["rollout_length"])

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Self | None:
        """Release 0.3.0 had only the light preset, and so stored none."""
        return super().from_stored({"preset": "light"} | fields)

    def entropy_weight_after(self, updates: ArrayLike, rewards: ArrayLike = 0) -> Array:
        """It falls with the steps taken and with the rewards won. A setting of 0 stands for no such fall."""

        def halving(count: ArrayLike, half_life: float) -> Array:
            return jnp.where(half_life > 0, 1 / (1 + jnp.float32(count) / jnp.maximum(half_life, 1)), 1)

        by_steps = halving(jnp.float32(updates) * self.steps_per_update, self.entropy_half_life)
        return self.entropy_weight * by_steps * (_SETTLED + (1 - _SETTLED) * halving(rewards, self.settling_rewards))

    def learnable(self, done: Array) -> Array | None:
        """Which steps [time, env] have a return to learn from. None means all."""
        return None

    def for_env(self, env: AdaptedEnv) -> Self:
        preset = self.preset or preset_for(env)
        by_task = {"preset": preset, "recurrent": env.needs_memory, "scale_rewards": not env.has_unit_rewards}
        filled = self.with_defaults(**by_task, **PRESETS[preset])
        if not (self.long_rollouts and filled.recurrent):
            return filled
        # A memory is learnt only across the steps of one rollout, and a long solution bears few random moves.
        # Those must stay at first, or a goal that was found once is not found again.
        return filled.replace(
            long_rollouts=False,
            rollout_length=3 * filled.rollout_length,
            num_envs=self.minibatches * math.ceil(filled.num_envs / 2 / self.minibatches),
            entropy_half_life=(env.step_budget or 0) / 2,
        )
