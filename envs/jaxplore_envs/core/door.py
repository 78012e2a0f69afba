"""The one interface behind which any gymnax env stands: ours or not, wrapped or not, with five values or six."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs import fresh
from jaxplore_envs.core import gymnax_tasks, platform, spaces, stepping, wrapping
from jaxplore_envs.core.capabilities import Declarer, declared, declarer, is_host_bound
from jaxplore_envs.core.checks import InputError
from jaxplore_envs.core.spaces import ArraySpec
from jaxplore_envs.core.stepping import Step
from jaxplore_envs.core.trees import by_value, replaced, select, strongly_typed, typed_like
from jaxplore_envs.drawing import foreign

_METHODS_FOR = {"restore": ("restore", "reset_to"), "goal_state": ("goal_state",), "state_id": ("state_id",)}


@dataclass(frozen=True, eq=False)
class AdaptedEnv:
    """It steps as gymnax 1.1 does, with scalar rewards, fixed types and a true `info["final_observation"]`.

    Where it is `flat`, an observation and an action are each one array, whatever the spaces of the `source` are.
    """

    source: Any
    flat: bool = True

    @cached_property
    def _identity(self) -> Any:
        """A source that cannot be hashed, such as a dataclass that holds arrays, equals only itself."""
        try:
            hash(self.source)
        except TypeError:
            return id(self.source), self.flat
        return self.source, self.flat

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity == other._identity

    @cached_property
    def _stepped(self) -> Any:
        return gymnax_tasks.with_success(self.source)

    @property
    def name(self) -> str:
        return getattr(self.source, "name", type(self.source).__name__)

    @property
    def is_wrapped(self) -> bool:
        return len(wrapping.layers(self.source)) > 1

    @property
    def is_built_in(self) -> bool:
        """Is it just what an id of ours or gymnax's makes?"""
        ours = type(self.source).__module__.startswith("jaxplore_envs.") and wrapping.declares(self.source, "id")
        return self._own("is_built_in", True) if ours else gymnax_tasks.is_built_in(self.source)

    def _own(self, name: str, default: Any) -> Any:
        """What the outermost layer declares."""
        return getattr(self.source, name) if wrapping.declares(self.source, name) else default

    @property
    def is_only_an_engine(self) -> bool:
        return self.is_built_in and wrapping.declares(self.source, "engine")

    @property
    def rules(self) -> Any:
        """Envs with equal rules differ only in their params, and can share a compiled program."""
        return self.source.engine if self.is_only_an_engine else self

    def fingerprint(self, params: Any) -> Any:
        """Equal for tasks that play alike on every layout, whatever their ids and what they let a method restore."""
        if self.is_built_in and wrapping.declares(self.source, "fingerprint"):
            return self.source.fingerprint(params)
        return self.rules, by_value(replaced(params, layout_seed=0) if self.has_layouts(params) else params)

    @property
    def options(self) -> dict[str, Any]:
        """What it was made with, if it is one of ours."""
        return self._own("made_with", ({}, {}))[0]

    @property
    def changed_options(self) -> dict[str, Any]:
        """Those of its `options` that have a default, and are not at it."""
        return self._own("made_with", ({}, {}))[1]

    @property
    def needs_memory(self) -> bool:
        return declared(self.source, "needs_memory", False)

    @property
    def has_unit_rewards(self) -> bool:
        """Are its returns known to be of about size 1? A wrapper may have scaled them."""
        return not self.is_wrapped and declared(self.source, "has_unit_rewards", False)

    @property
    def has_costly_levels(self) -> bool:
        return declared(self.source, "has_costly_levels", False)

    @property
    def is_host_bound(self) -> bool:
        return is_host_bound(self.source)

    def leased(self) -> AbstractContextManager[Any]:
        """Have its worker processes, if it has any, to oneself. They end with the block."""
        return declared(self.source, "host").leased() if self.is_host_bound else nullcontext()

    @property
    def is_filmed(self) -> bool:
        """Does a report animate it, even without cells?"""
        return declared(self.source, "is_filmed", False)

    @property
    def stacked_frames(self) -> int:
        """Of an observation whose channels are its latest frames, the newest last."""
        return declared(self.source, "stacked_frames", 1)

    @property
    def step_budget(self) -> int | None:
        return declared(self.source, "step_budget")

    @property
    def shortest_episode(self) -> int | None:
        """Where levels are costly and `reset` is all that begins an episode: no episode terminates in fewer steps."""
        return declared(self.source, "shortest_episode") if self.is_built_in else None

    def has_dial(self, params: Any) -> bool:
        return hasattr(params, "strength") and declared(self.source, "has_dial", lambda _: False)(params)

    def effective_strength(self, params: Any) -> float:
        """One name for all strengths that make the same task."""
        return declared(self.source, "effective_strength", lambda params: float(params.strength))(params)

    def dials_a_distractor(self, params: Any) -> bool:
        """Does the strength change only what is seen? An env of a user's says so by telling `watching`."""
        if found := declarer(self.source, params, "dials_a_distractor"):
            return found.layer.dials_a_distractor(found.params)
        return self.has_dial(params) and self.tells("watching", params)

    def route(self, params: Any) -> Any:
        """A solution of the level of `key(0)`, if the env can find one. A user's wrapper might change the actions."""
        return self._own("route", lambda _: None)(params)

    def has_layouts(self, params: Any) -> bool:
        return hasattr(params, "layout_seed") and declared(self.source, "chosen_layout") is not None

    def chosen_layout(self, params: Any) -> int | None:
        return declared(self.source, "chosen_layout")(params) if self.has_layouts(params) else None

    def horizon(self, params: Any) -> Any:
        name = stepping.time_limit_name(params)
        return getattr(params, name) if name else declared(self.source, "max_steps_in_episode")

    def room_for(self, horizon: int) -> int:
        """The steps to size memories for. Kindred tasks may ask for the same, and so share a compiled program."""
        return self._own("room_for", lambda horizon: horizon)(horizon)

    def observation_spec(self, params: Any) -> ArraySpec:
        obs, _ = jax.eval_shape(lambda: self.source.reset(jax.random.key(0), params))
        return spaces.flat_observation_spec(spaces.concrete_space(self.source, params, "observation"), obs)

    def action_spec(self, params: Any) -> ArraySpec:
        return spaces.flat_action_spec(spaces.concrete_space(self.source, params, "action"))

    def idle_action(self, params: Any) -> int:
        """The choice that does least. It is 0 unless a layer that has the same actions declares another."""
        found = declarer(self.source, params, "idle_action")
        is_ours = found and np.array_equal(
            adapt(found.layer).action_spec(found.params).high, self.action_spec(params).high
        )
        return found.layer.idle_action if found and is_ours else 0

    @property
    def default_params(self) -> Any:
        return self.source.default_params

    def observation_space(self, params: Any) -> Any:
        return spaces.as_space(self.observation_spec(params)) if self.flat else self.source.observation_space(params)

    def action_space(self, params: Any) -> Any:
        return spaces.as_space(self.action_spec(params)) if self.flat else self.source.action_space(params)

    def seen(self, obs: Any, params: Any) -> Any:
        """An observation of the source, as this env gives it."""
        return (
            spaces.flat_observation(spaces.concrete_space(self.source, params, "observation"), obs)
            if self.flat
            else obs
        )

    def taken(self, action: Any, params: Any) -> Any:
        """An action for this env, as the source takes it."""
        return spaces.own_action(spaces.concrete_space(self.source, params, "action"), action) if self.flat else action

    def reset(self, key: Array, params: Any) -> tuple[Any, Any]:
        return self._started(self.source.reset(key, params), params)

    def _step_types(self, state: Any, params: Any) -> Step:
        def step(state: Any) -> Step:
            action = spaces.random_action(spaces.concrete_space(self.source, params, "action"), jax.random.key(0))
            return stepping.step(self._stepped, jax.random.key(0), state, action, params)

        return jax.eval_shape(step, state)

    def _started(self, start: tuple[Any, Any], params: Any) -> tuple[Any, Any]:
        """Many envs begin a state with Python's numbers, where a compiled loop needs the types that `step` gives."""
        obs, state = start
        if any(jax.typeof(leaf).weak_type for leaf in jax.tree.leaves(state)):
            state = typed_like(self._step_types(state, params).state, state)
        return self.seen(strongly_typed(obs), params), state

    def step(self, key: Array, state: Any, action: Any, params: Any) -> Step:
        def with_philox(key: Array) -> Step:
            return self._step(jax.random.wrap_key_data(jax.random.key_data(key)[:2], impl="philox4x32"), *operands)

        operands = state, action, params
        if not (gymnax_tasks.is_built_in(self.source) or vars(type(self.source)).get("takes_any_key")):
            return self._step(key, *operands)
        # They split their key and draw a start on every step. On a CPU, Threefry is a loop, and Philox is not.
        return platform.switch(key, cpu=with_philox, accelerator=lambda key: self._step(key, *operands))

    def step_without_reset(self, key: Array, state: Any, action: Any, params: Any) -> Step:
        """Where the episode ends, `obs` and `state` are its last ones."""
        return self._step(key, state, action, params, resets=False)

    def _step(self, key: Array, state: Any, action: Any, params: Any, resets: bool = True) -> Step:
        take = partial(stepping.step, self._stepped, key, state, self.taken(action, params), params)
        step = take(resets)
        if "state_id" not in step.info and self.grants("state_id", params):
            step.info["state_id"] = self.state_id(take(False).state, params)
        step.info["final_observation"] = self.seen(step.info["final_observation"], params)
        return step._replace(obs=self.seen(strongly_typed(step.obs), params), state=typed_like(state, step.state))

    def restart(self, ended: Array, seed: Array, obs: Any, state: Any, params: Any) -> tuple[Any, Any]:
        """If `ended`, the true start that 32 random bits choose."""
        if wrapping.declares(self.source, "restart"):
            obs, state = self.source.restart(ended, seed, obs, state, params)
            return self.seen(obs, params), state
        if self.has_costly_levels:
            return fresh.restart(self._reset_by_seed, ended, seed, (obs, state), params)
        return select(ended, self._reset_by_seed(seed, params), (obs, state))

    def _reset_by_seed(self, seed: Array, params: Any) -> tuple[Any, Any]:
        return self.reset(jax.random.key(seed), params)

    def _any_state(self, params: Any) -> Any:
        return jax.eval_shape(lambda: self.source.reset(jax.random.key(0), params)[1])

    def tells(self, name: str, params: Any) -> bool:
        """Does `info` hold it? A wrapper may drop what the env beneath tells."""
        return name in self._step_types(self._any_state(params), params).info

    def grants(self, need: str, params: Any) -> bool:
        """One of restore, goal_state, state_id, success and cell. Traced params cannot be seen, and pass."""
        if need == "success":
            return self.tells(need, params)
        if need == "cell":
            return self.open_cells(params) is not None
        found = declarer(self.source, params, *_METHODS_FOR[need])
        if found is None or (found.depth and not self._reaches(found, need == "restore", params)):
            return False
        traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(params))
        if traced or need == "state_id" or not wrapping.declares(found.layer, "capabilities"):
            return True
        return bool(getattr(found.layer.capabilities(found.params), need))

    def _reaches(self, found: Declarer, to_start_it: bool, params: Any) -> bool:
        def start() -> Any:
            return wrapping.reset_at(
                self.source, found.depth, found.layer.reset(jax.random.key(0), found.params), params
            )

        return bool(found.state_within(self._any_state(params)) and (not to_start_it or jax.eval_shape(start)))

    def _within(self, need: str, state: Any, params: Any) -> tuple[Declarer, Any, Callable[[Any], Any]]:
        found = declarer(self.source, params, *_METHODS_FOR[need])
        if not (found and (share := found.state_within(state))):
            raise InputError(f"{self.name} does not declare {need}")
        return found, *share

    def state_id(self, state: Any, params: Any) -> Array:
        found, own, _ = self._within("state_id", state, params)
        return jnp.asarray(found.layer.state_id(own, found.params), jnp.int32).reshape(())

    def goal_state(self, state: Any, params: Any) -> Any:
        found, own, replace = self._within("goal_state", state, params)
        return typed_like(state, replace(found.layer.goal_state(own, found.params)))

    def restore(self, state: Any, params: Any) -> tuple[Any, Any]:
        """Go on from a state just as it was, with its clock and whatever its wrappers hold."""
        found, own, replace = self._within("restore", state, params)
        if wrapping.declares(found.layer, "restore"):
            obs, own = found.layer.restore(own, found.params)
        else:
            obs, _ = found.layer.reset_to(own, found.params)
        return self._through_wrappers(found, (obs, own), params)[0], typed_like(state, replace(own))

    def reset_to(self, state: Any, params: Any) -> tuple[Any, Any]:
        """Start an episode in a state, with a full clock. The wrappers begin anew."""
        found, own, _ = self._within("restore", state, params)
        if wrapping.declares(found.layer, "reset_to"):
            start = found.layer.reset_to(own, found.params)
        else:
            start = found.layer.restore(replaced(own, time=0 * own.time) if hasattr(own, "time") else own, found.params)
        obs, started = self._through_wrappers(found, start, params)
        return obs, typed_like(state, started)

    def _through_wrappers(self, found: Declarer, start: tuple[Any, Any], params: Any) -> tuple[Any, Any]:
        wrapped = wrapping.reset_at(self.source, found.depth, start, params) if found.depth else start
        if wrapped is None:
            raise InputError(f"a wrapper of {self.name} never resets the env beneath it, so that cannot be restored")
        return self.seen(strongly_typed(wrapped[0]), params), wrapped[1]

    def open_cells(self, params: Any) -> Array | None:
        """bool[rows, columns], which `info["cell"]` indexes when flattened. None if the env has no cells."""
        found = declarer(self.source, params, "open_cells")
        if found is None or not self.tells("cell", params):
            return None
        return found.layer.open_cells(found.params)

    def _painter(self, params: Any) -> Callable[[Any], np.ndarray] | None:
        stack = wrapping.layers(self.source)
        found = declarer(self.source, params, "render") or Declarer(len(stack) - 1, stack[-1], params)
        paint = foreign.painter(found.layer, found.params)
        if not (paint and found.depth):
            return paint
        if not found.state_within(self._any_state(params)):
            return None
        return lambda state: paint(found.state_within(state)[0])  # type: ignore[index]

    def draws(self, params: Any) -> bool:
        return self._painter(params) is not None

    def painter(self, params: Any) -> Callable[[Any], np.ndarray]:
        """A function from a state to uint8[height, width, 3]. It runs on the host."""
        if (paint := self._painter(params)) is None:
            raise InputError(f"{self.name} cannot draw itself: it has no render(state, params)")
        return paint


def adapt(env: Any, flat: bool = True) -> AdaptedEnv:
    """Any gymnax-style env behind the one interface that agents use."""
    source = env.source if isinstance(env, AdaptedEnv) else env
    for method in ("reset", "step", "action_space", "observation_space"):
        if not hasattr(source, method):
            raise InputError(f"a {type(source).__name__} is no gymnax environment: it has no {method}")
    return AdaptedEnv(source, flat)
