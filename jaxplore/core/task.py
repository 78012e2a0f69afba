"""What a network needs to know of an environment before it sees any data."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.core import spaces
from jaxplore.core.transition import Decision, Transition
from jaxplore.nn import vectors
from jaxplore.nn.actions import Actions
from jaxplore.nn.encoder import Encoder
from jaxplore.nn.one_hot import Inputs, OneHot
from jaxplore_envs.core.checks import InputError, as_count
from jaxplore_envs.core.door import adapt
from jaxplore_envs.core.spaces import BRIGHTEST


class Unsupported(InputError):
    """A method needs what an environment does not give. A sweep shows the pair as n/a."""


@dataclass(frozen=True)
class Task:
    """The shapes and sizes of an env, as a method sees them. All are static."""

    observation_shape: tuple[int, ...]
    observation_dtype: np.dtype
    symbols: tuple[int, ...] | None  # how many values each channel takes, if the observation is symbolic
    actions: Actions
    horizon: int  # no episode is longer
    has_state_id: bool = False
    precision: str | None = None  # of matrix products; None leaves it to the device
    centre_and_scale: tuple[tuple[float, ...], ...] | None = None
    image_shape: tuple[int, ...] | None = None  # where the features begin with a flattened picture
    stacked_frames: int = 1

    @classmethod
    def of(cls, env: Any, params: Any, precision: str | None = None, horizon: int | None = None) -> "Task":
        """Describe any gymnax environment."""
        env = adapt(env)
        actions, obs = spaces.read_actions(env.name, env.action_spec(params)), env.observation_spec(params)
        if horizon is None:
            if (limit := env.horizon(params)) is None:
                raise InputError(f"{env.name} tells no time limit: give its params, or the env, a max_steps_in_episode")
            if isinstance(limit, jax.core.Tracer):
                raise InputError("max_steps_in_episode is traced: pass horizon=, the longest episode, to size memories")
            horizon = env.room_for(as_count("max_steps_in_episode", np.asarray(limit).item()))
        return cls(
            observation_shape=obs.shape,
            observation_dtype=obs.dtype,
            symbols=spaces.count_symbols(obs),
            actions=actions,
            horizon=horizon,
            has_state_id=env.grants("state_id", params),
            precision=precision,
            centre_and_scale=spaces.centre_and_scale(obs),
            image_shape=obs.image_shape,
            stacked_frames=env.stacked_frames,
        )

    @property
    def num_features(self) -> int:
        size = math.prod(self.observation_shape)
        return size // len(self.symbols) * sum(self.symbols) if self.symbols else size

    @property
    def in_pixels(self) -> bool:
        return self.observation_dtype == np.uint8 and len(self.observation_shape) == 3 and not self.symbols

    def encoder(self, hidden: tuple[int, ...], outputs: int | None = None, **options: Any) -> Encoder:
        """A network on `features` that suits this kind of observation."""
        image_shape = self.observation_shape if self.in_pixels else self.image_shape
        return Encoder(hidden, outputs, self.precision, image_shape=image_shape, **options)

    def flatten(self, obs: Array) -> Array:
        """[..., *observation_shape] to [..., size]."""
        return obs.reshape(*obs.shape[: obs.ndim - len(self.observation_shape)], -1)

    def features(self, obs: Array) -> Array:
        """Observations as flat float32 vectors: symbols become one-hot, bytes [0, 1], and bounded numbers [-1, 1]."""
        flat = self.flatten(obs)
        if self.symbols:
            return vectors.one_hot(flat, self.symbols)
        if self.centre_and_scale:
            centre, scale = np.asarray(self.centre_and_scale, np.float32).reshape(2, *(1,) * (flat.ndim - 1), -1)
            return (flat.astype(jnp.float32) - centre) / scale
        if obs.dtype == np.uint8:
            return vectors.scaled(flat, BRIGHTEST)
        return flat.astype(jnp.float32)

    def inputs(self, obs: Array) -> Inputs:
        """The same features for an `encoder`, which is faster where it gets symbols that are not yet written out."""
        return OneHot(self.flatten(obs), self.symbols) if self.symbols else self.features(obs)

    def blank_inputs(self) -> Inputs:
        return self.inputs(jnp.zeros(self.observation_shape, self.observation_dtype))

    def blank_features(self) -> Array:
        """An input to initialise networks with."""
        return jnp.zeros(self.num_features, jnp.float32)

    def blank_transition(self) -> Transition:
        """The same for networks that take a transition."""
        obs, no = jnp.zeros(self.observation_shape, self.observation_dtype), jnp.bool_(False)
        logits = jnp.zeros(self.actions.num_logits, jnp.float32)
        decision = Decision(logits, self.actions.choose(logits, logits[: self.actions.size]))
        action = self.actions.to_action(decision.choice)
        return Transition(obs, action, jnp.float32(0), obs, no, no, jnp.int32(0), decision=decision)
