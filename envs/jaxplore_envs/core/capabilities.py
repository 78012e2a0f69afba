"""What an env can do beyond stepping. It says so by having a method, and `docs/your-env.md` lists them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from jaxplore_envs.core import wrapping


class Capabilities(NamedTuple):
    """What a task lets a method do beyond acting."""

    restore: bool  # start an episode in any state, with `reset_to`
    goal_state: bool  # ask for a state at the goal, with `goal_state`


class Declarer(NamedTuple):
    """The outermost layer of an env that has a certain method, with its own share of the params."""

    depth: int
    layer: Any
    params: Any

    def state_within(self, state: Any) -> tuple[Any, Callable[[Any], Any]] | None:
        """Its own share of a wrapped state, and a function that puts another in its place."""
        if not self.depth:
            return state, lambda new: new
        return wrapping.part_like(state, jax.eval_shape(lambda: self.layer.reset(jax.random.key(0), self.params)[1]))


def declarer(env: Any, params: Any, *names: str) -> Declarer | None:
    for depth, layer in enumerate(wrapping.layers(env)):
        if any(wrapping.declares(layer, name) for name in names):
            has_own = depth and wrapping.declares(layer, "default_params")
            found = wrapping.part_like(params, layer.default_params) if has_own else None
            return Declarer(depth, layer, found[0] if found else params)
    return None


def declared(env: Any, name: str, default: Any = None) -> Any:
    """An attribute of the outermost layer that has it."""
    return next((getattr(layer, name) for layer in wrapping.layers(env) if wrapping.declares(layer, name)), default)


def is_host_bound(env: Any) -> bool:
    """Is it stepped by a callback, outside the compiled program?"""
    return hasattr(declared(env, "host"), "leased")
