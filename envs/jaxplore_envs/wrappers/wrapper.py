"""Any environment with one more feature."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from gymnax import EnvParams, EnvState
from gymnax.environments.environment import Environment
from jax import Array
from jax.typing import ArrayLike

from jaxplore_envs.core import bits, spaces, stepping
from jaxplore_envs.core.base import ComparedByValue, Step
from jaxplore_envs.core.capabilities import Capabilities, declared
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import replaced, select
from jaxplore_envs.proofs.certificate import Route
from jaxplore_envs.wrappers.actions import MoreActions, as_number
from jaxplore_envs.wrappers.canvases import Canvas, canvas_for
from jaxplore_envs.wrappers.features import Addition, StickyActions, WithScreen
from jaxplore_envs.wrappers.screens import Press

_ENDINGS = ("terminated", "truncated", "final_observation")
_PASSED_ON = ("host", "is_filmed", "stacked_frames")
_FIRST_SALT = 2  # the env beneath derives its own random bits from the same key


@struct.dataclass(kw_only=True)
class FeatureParams(EnvParams):
    """The time limit and the layout here take the place of those in `inner`."""

    inner: Any
    strength: ArrayLike = 1.0
    layout_seed: ArrayLike = 0


@struct.dataclass
class FeatureState(EnvState):
    inner: Any
    memory: Array  # the feature's 32 bits
    last_action: Array


@dataclass(frozen=True, eq=False)
class WithFeature(ComparedByValue, Environment):
    """Without a dial of its own, the feature applies in full, and `params.strength` is that of the env beneath."""

    beneath: AdaptedEnv
    feature: Addition
    feature_name: str
    is_dialled: bool
    params: FeatureParams = field(repr=False)
    _canvas: Canvas = field(init=False, repr=False)
    _actions: MoreActions = field(init=False, repr=False)
    _salt: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        inner, own = self.params.inner, self.__dict__
        own["_canvas"] = canvas_for(self.beneath.observation_spec(inner))
        own["_actions"] = MoreActions(
            self.beneath.action_spec(inner),
            self.feature.more_actions,
            self.feature.adds_variants,
            self.beneath.idle_action(inner),
        )
        own["_salt"] = _FIRST_SALT + getattr(self.beneath.source, "_salt", 0)
        own["__doc__"] = f"{self.beneath.name} with {self.feature_name}. {self.feature.describe()}"
        # An env declares a thing by having its method, so those go that the env beneath lacks.
        has = {
            "state_id": self.beneath.grants("state_id", inner),
            "open_cells": self.beneath.open_cells(inner) is not None,
            "render": self.beneath.draws(inner),
            "close": self.beneath.is_host_bound,
            "chosen_layout": self.beneath.has_layouts(inner) or self.feature.picks_levels,
        }
        own |= {name: declared(self.beneath.source, name) for name in _PASSED_ON}
        own |= {name: None for name, is_had in has.items() if not is_had}

    def __hash__(self) -> int:
        return hash((self.beneath, self.feature, self.is_dialled))

    def __eq__(self, other: object) -> bool:
        def facts(env: Any) -> Any:
            shapes = env._canvas.spec.shape, env._actions.own.shape
            return env.beneath, env.feature, env.is_dialled, *shapes, env._actions.own.high.tobytes()

        return type(other) is type(self) and facts(self) == facts(other)

    def inner_params(self, params: FeatureParams) -> Any:
        inner, changes = params.inner, {}
        if limit := stepping.time_limit_name(inner):
            changes[limit] = params.max_steps_in_episode
        if self.beneath.has_layouts(inner):
            changes["layout_seed"] = params.layout_seed
        if not self.is_dialled and self.beneath.has_dial(self.params.inner):
            changes["strength"] = params.strength
        return replaced(inner, **changes) if changes else inner

    def _strength(self, params: FeatureParams) -> Array:
        return jnp.clip(jnp.float32(params.strength if self.is_dialled else 1), 0, 1)

    def _shown(self, obs: Array, state: FeatureState) -> tuple[Array, FeatureState]:
        with jax.numpy_rank_promotion("allow"):
            return self.feature.show(self._canvas, obs, state.memory), state

    def _started(self, obs: Array, inner: Any, memory: ArrayLike = 0) -> tuple[Array, FeatureState]:
        no_action = jnp.zeros(self._actions.spec.shape, self._actions.spec.dtype)
        return self._shown(obs, FeatureState(jnp.int32(0), inner, jnp.uint32(memory), no_action))

    def _start_if(self, ended: Array, random: Array, obs: Array, inner: Any, params: FeatureParams) -> tuple:
        level, memory = self.feature.level(random, params.layout_seed, self._strength(params))
        inner_params = self.inner_params(params)
        if self.feature.picks_levels and self.beneath.has_layouts(inner_params):
            layout = jnp.where(memory == 1, (level >> 1).astype(jnp.int32), params.layout_seed)
            inner_params = replaced(inner_params, layout_seed=layout)
        return *self.beneath.restart(ended, level, obs, inner, inner_params), memory

    def reset(self, key: Array, params: FeatureParams | None = None) -> tuple[Array, FeatureState]:
        return self.reset_env(key, params or self.params)

    @partial(jax.jit, static_argnums=0)
    def reset_env(self, key: Array, params: FeatureParams) -> tuple[Array, FeatureState]:
        start = self.beneath.reset(key, self.inner_params(params))
        if self.feature.picks_levels:
            start = self._start_if(jnp.bool_(True), bits.from_key(key), *start, params)
        return self._started(*start)

    def restart(self, ended: Array, random: Array, obs: Array, state: FeatureState, params: FeatureParams) -> tuple:
        """If `ended`, the start that 32 random bits choose."""
        # Where the feature shows nothing, the env beneath can choose the observation, and so draws only one.
        is_plain = type(self.feature).show is Addition.show
        before = obs if is_plain else jnp.zeros(self._canvas.spec.shape, self._canvas.spec.dtype)
        first_obs, first = self._started(*self._start_if(ended, random, before, state.inner, params))
        return first_obs if is_plain else jnp.where(ended, first_obs, obs), select(ended, first, state).replace(
            inner=first.inner
        )

    def _advance(
        self, step_beneath: Any, key: Array, state: FeatureState, action: Any, params: FeatureParams
    ) -> tuple[stepping.Step, FeatureState]:
        """The step of the env beneath, with the feature's `info`, and the state were the episode to go on."""
        random, strength = bits.mix(bits.from_key(key), self._salt), self._strength(params)
        action = jnp.asarray(action).astype(state.last_action.dtype).reshape(state.last_action.shape)
        action, told = self.feature.execute(bits.mix(random, 0), action, state.last_action, state.time > 0, strength)
        own, extra = self._actions.split(action)
        step = step_beneath(key, state.inner, own, self.inner_params(params))
        memory, more = self.feature.step(bits.mix(random, 1), state.memory, Press(as_number(own), extra), strength)
        flags = {name: flag | step.info.get(name, False) for name, flag in (told | more).items()}
        return step._replace(info=step.info | flags), FeatureState(state.time + 1, step.state, memory, action)

    def step_env(self, key: Array, state: FeatureState, action: Any, params: FeatureParams) -> tuple[Any, ...]:
        step, state = self._advance(self.beneath.step_without_reset, key, state, action, params)
        return *self._shown(step.obs, state), step.reward, step.terminated, step.info

    @partial(jax.jit, static_argnums=0)
    def step(self, key: Array, state: FeatureState, action: Any, params: FeatureParams | None = None) -> Step:
        """The env beneath begins its own next episode where it can, so that its wrappers keep what they hold."""
        params = params or self.params
        is_changed = type(self).step_env is not WithFeature.step_env
        if is_changed or self.feature.picks_levels or not stepping.time_limit_name(params.inner):
            final, state, reward, terminated, info = self.step_env(key, state, action, params)
            truncated = info["truncated"] | (state.time >= params.max_steps_in_episode)
            random = bits.mix(bits.from_key(key), 1)
            obs, state = (
                select(terminated | truncated, self.reset_env(jax.random.key(random), params), (final, state))
                if is_changed
                else self.restart(terminated | truncated, random, final, state, params)
            )
        else:
            (obs, _, reward, terminated, truncated, info), state = self._advance(
                self.beneath.step, key, state, action, params
            )
            final, _ = self._shown(info["final_observation"], state)
            cleared = select(terminated | truncated, self._started(obs, state.inner)[1], state)
            obs, state = self._shown(obs, cleared.replace(inner=state.inner))
        return (
            obs,
            state,
            reward,
            terminated,
            truncated,
            info | dict(zip(_ENDINGS, (terminated, truncated, final), strict=True)),
        )

    @property
    def default_params(self) -> FeatureParams:
        return self.params

    @property
    def id(self) -> str:
        return (
            getattr(self.beneath.source, "id", None) or self.beneath.name
        ) + f"+{self.feature_name}" * self.is_dialled

    @property
    def name(self) -> str:
        return self.beneath.name + f"+{self.feature_name}" * self.is_dialled

    @property
    def made_with(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.beneath.options | self._as_option, self.beneath.changed_options | self._as_option

    @property
    def _as_option(self) -> dict[str, Any]:
        """The option of `make` that puts it there without a dial."""
        if self.is_dialled:
            return {}
        if isinstance(self.feature, StickyActions):
            return {"sticky_probability": self.feature.probability}
        return {"distractor": self.feature_name}

    @property
    def is_built_in(self) -> bool:
        return self.beneath.is_built_in

    @property
    def num_actions(self) -> int:
        return int(self._actions.spec.high) + 1 if self._actions.is_single_choice else self._actions.spec.size

    @property
    def idle_action(self) -> int:
        """One beyond the space, which presses no button and leaves the env beneath idle."""
        return self.num_actions

    def action_space(self, params: Any = None) -> Any:
        return spaces.as_space(self._actions.spec)

    def observation_space(self, params: Any = None) -> Any:
        return spaces.as_space(self.feature.spec(self._canvas))

    @property
    def needs_memory(self) -> bool:
        return self.beneath.needs_memory

    @property
    def has_unit_rewards(self) -> bool:
        return self.beneath.has_unit_rewards

    @property
    def shortest_episode(self) -> int | None:
        return None if self.feature.picks_levels else self.beneath.shortest_episode

    @property
    def has_costly_levels(self) -> bool:
        return self.beneath.has_costly_levels

    @property
    def step_budget(self) -> int | None:
        return self.beneath.step_budget

    def has_dial(self, params: FeatureParams) -> bool:
        return self.is_dialled or self.beneath.has_dial(params.inner)

    def dials_a_distractor(self, params: FeatureParams) -> bool:
        if self.is_dialled:
            return isinstance(self.feature, WithScreen)
        return self.beneath.dials_a_distractor(self.inner_params(params))

    def route(self, params: FeatureParams) -> Route | None:
        return None if self.feature.picks_levels else self.beneath.route(self.inner_params(params))

    def effective_strength(self, params: FeatureParams) -> float:
        if self.is_dialled:
            return self.feature.effective_strength(float(np.asarray(params.strength)))
        return self.beneath.effective_strength(self.inner_params(params))

    @property
    def layouts(self) -> float:
        return declared(self.beneath.source, "layouts", np.inf)

    def chosen_layout(self, params: FeatureParams) -> int | None:
        if self.beneath.has_layouts(params.inner):
            return self.beneath.chosen_layout(self.inner_params(params))
        return int(np.asarray(params.layout_seed)) or None

    def fingerprint(self, params: FeatureParams) -> Any:
        strength = float(self._strength(params))
        feature = self.feature if strength else self.feature.still()
        beneath = self.beneath.fingerprint(self.inner_params(params))
        if feature is None and self.beneath.is_only_an_engine:
            return beneath
        return feature, strength, int(params.max_steps_in_episode), beneath

    def capabilities(self, params: FeatureParams) -> Capabilities:
        return Capabilities(*(self.beneath.grants(need, self.inner_params(params)) for need in Capabilities._fields))

    def restore(self, state: FeatureState, params: FeatureParams | None = None) -> tuple[Array, FeatureState]:
        obs, inner = self.beneath.restore(state.inner, self.inner_params(params or self.params))
        return self._shown(obs, state.replace(inner=inner))

    def reset_to(self, state: FeatureState, params: FeatureParams | None = None) -> tuple[Array, FeatureState]:
        return self._started(*self.beneath.reset_to(state.inner, self.inner_params(params or self.params)))

    def goal_state(self, state: FeatureState, params: FeatureParams | None = None) -> FeatureState:
        return state.replace(inner=self.beneath.goal_state(state.inner, self.inner_params(params or self.params)))

    def state_id(self, state: FeatureState, params: FeatureParams | None = None) -> Array:
        return self.beneath.state_id(state.inner, self.inner_params(params or self.params))

    def open_cells(self, params: FeatureParams | None = None) -> Array | None:
        """Where levels change among layouts, every cell counts."""
        params = params or self.params
        cells = self.beneath.open_cells(self.inner_params(params))
        changes_layout = self.feature.picks_levels and self.beneath.has_layouts(params.inner)
        return cells | (self._strength(params) > 0) if changes_layout and cells is not None else cells

    def render(self, state: FeatureState, params: FeatureParams | None = None) -> Any:
        return self.beneath.painter(self.inner_params(params or self.params))(state.inner)

    def close(self) -> None:
        declared(self.beneath.source, "close")()
