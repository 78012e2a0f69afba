"""The set-up in the caption of the survey's Figure 15."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

import jaxplore as jx
from jaxplore_envs.features.seven_rooms import SevenRooms
from jaxplore_envs.world.engine import GridEngine
from jaxplore_envs.world.state import GridParams, GridState

SHORT_STEPS = 2e6  # eight runs of so many take two hours on two cores
_FRAMES = 4
_LUMA = np.float32([0.299, 0.587, 0.114])

METHOD = jx.PPO(
    preset="light",
    bonus=jx.ICM(
        weight=0.01,
        normaliser="none",
        hidden=(512,),
        features=512,
        forward_share=0.005,
        detach=False,
        learning_rate=5e-5,
        epochs=4,
    ),
    num_envs=16,
    rollout_length=80,
    epochs=4,
    minibatches=4,
    trunk=(512,) * 4,
    recurrent=False,
    value_heads=1,
    extrinsic_weight=1.0,
    discount=0.99,
    trace_decay=1.0,
    clip=0.05,
    value_weight=0.5,
    entropy_weight=0.01,
    learning_rate=5e-5,
    max_grad_norm=40.0,
)


@struct.dataclass
class Filmed(GridState):
    frames: Array


@dataclass(frozen=True)
class GreyFrames(GridEngine):
    """Shows the last four views, in grey."""

    @property
    def highest_observation(self) -> np.ndarray:
        return np.repeat(super().highest_observation[..., :1], _FRAMES, axis=-1)

    def _grey(self, state: GridState, params: GridParams) -> Array:
        return jnp.sum(super().observe(state, params) * _LUMA, axis=-1, keepdims=True).round().astype(jnp.uint8)

    def begin(self, noise: Array, params: GridParams) -> Filmed:
        state = super().begin(noise, params)
        return Filmed(**vars(state), frames=jnp.repeat(self._grey(state, params), _FRAMES, axis=-1))

    def advance(self, noise: Array, before: Filmed, action: Array, params: GridParams) -> tuple[Any, ...]:
        state, *outcome = super().advance(noise, before, action, params)
        frames = jnp.concatenate([before.frames[..., 1:], self._grey(state, params)], axis=-1)
        return state.replace(frames=frames), *outcome

    def observe(self, state: Filmed, params: GridParams) -> Array:
        return state.frames


class GreySevenRooms(SevenRooms):
    @property
    def engine(self) -> GreyFrames:
        return GreyFrames(**vars(super().engine))


def envs() -> dict[str, Any]:
    env = GreySevenRooms(observation="pixels")
    return {env.id: (env, env.default_params)}
