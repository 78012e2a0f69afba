"""What a network needs to know of an environment before it sees any data."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore.core import spaces
from jaxplore.core.actions import Continuous, Discrete
from jaxplore.core.columns import as_columns, as_rows
from jaxplore.core.encoder import Encoder
from jaxplore.core.transition import Decision, Transition
from jaxplore_envs import Env, InputError
from jaxplore_envs.checks import as_count
from jaxplore_envs.fusion import computed_once


class Unsupported(InputError):
    """A method needs what an environment does not give. A sweep shows the pair as n/a."""


@dataclass(frozen=True)
class Task:
    """Shapes and sizes. All are static."""

    observation_shape: tuple[int, ...]
    observation_dtype: np.dtype
    symbols: tuple[int, ...] | None  # how many values each channel takes, if the observation is symbolic
    actions: Discrete | Continuous
    horizon: int
    has_state_id: bool = False
    dtype: Any = jnp.float32  # of matrix products; parameters, logits and losses stay float32
    centre_and_scale: tuple[tuple[float, ...], ...] | None = None

    @classmethod
    def of(cls, env: Any, params: Any, precision: str | None = None, horizon: int | None = None) -> "Task":
        """Describe a gymnax environment. `precision` defaults to float32 on a CPU and bfloat16 elsewhere."""
        actions = spaces.read_actions(env.name, spaces.concrete_space(env, params, "action"))
        observations = spaces.concrete_space(env, params, "observation")
        if horizon is None:
            if isinstance(params.max_steps_in_episode, jax.core.Tracer):
                raise InputError("max_steps_in_episode is traced: pass horizon=, the longest episode, to size memories")
            horizon = as_count("max_steps_in_episode", np.asarray(params.max_steps_in_episode).item())
        # Some gymnax spaces state another shape or dtype than `reset` returns.
        obs, _ = jax.eval_shape(env.reset, jax.random.key(0), params)
        return cls(
            observation_shape=obs.shape,
            observation_dtype=obs.dtype,
            symbols=spaces.count_symbols(observations, obs),
            actions=actions,
            horizon=horizon,
            has_state_id=isinstance(env, Env),
            dtype=jnp.dtype(precision or ("float32" if jax.default_backend() == "cpu" else "bfloat16")),
            centre_and_scale=spaces.centre_and_scale(observations, obs),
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
        image_shape = self.observation_shape if self.in_pixels else None
        return Encoder(hidden, outputs, self.dtype, image_shape=image_shape, **options)

    def flatten(self, obs: Array) -> Array:
        """[..., *observation_shape] to [..., size]."""
        return obs.reshape(*obs.shape[: obs.ndim - len(self.observation_shape)], -1)

    def features(self, obs: Array) -> Array:
        """Observations as flat float32 vectors: symbols become one-hot, bytes [0, 1], and bounded numbers [-1, 1]."""
        flat = self.flatten(obs)
        if self.symbols:
            symbols = computed_once(as_columns(flat).astype(jnp.int32))
            one_hot = [
                symbols[channel :: len(self.symbols), None] == np.arange(count, dtype=np.int32)[:, None]
                for channel, count in enumerate(self.symbols)
            ]
            columns = jnp.concatenate([part.reshape(-1, symbols.shape[1]).astype(jnp.float32) for part in one_hot])
            return as_rows(columns, flat.shape[:-1])
        if self.centre_and_scale:
            centre, scale = np.asarray(self.centre_and_scale, np.float32)
            return (flat.astype(jnp.float32) - centre) / scale
        if obs.dtype == np.uint8:
            return as_rows(as_columns(flat).astype(jnp.float32) / spaces.BRIGHTEST, flat.shape[:-1])
        return flat.astype(jnp.float32)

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
