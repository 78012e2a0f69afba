"""A policy as a function that any loop can call on a batch of envs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array

from jaxplore.core.transition import Decision
from jaxplore.nn.actions import Actions
from jaxplore_envs.core.trees import blank, select


class Policy(NamedTuple):
    """It draws actions from logits."""

    actions: Actions
    # From the carry, the observations and which of them begin an episode: the next carry, logits, and anything to keep.
    forward: Callable[[Any, Array, Array], tuple[Any, Array, Any]]
    veto: Callable[[Array, Array], Array] = lambda obs, action: action
    blank_carry: Callable[[int], Any] = lambda envs: None

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return self.actions.noise(key, shape)

    def shown(self, show: Callable[[Array], Array]) -> "Policy":
        """The same policy, which sees what `show` makes of each env's observation."""
        return self._replace(forward=lambda carry, obs, first: self.forward(carry, jax.vmap(show)(obs), first))

    def act(self, carry: Any, obs: Array, first: Array, noise: Array) -> tuple[Any, Array, Decision | None, Any]:
        """The next carry, the actions, how they were decided, and what `forward` keeps."""
        carry, logits, kept = self.forward(carry, obs, first)
        choice = self.actions.choose(logits, noise)
        return carry, self.veto(obs, self.actions.to_action(choice)), Decision(logits, choice), kept


class FunctionPolicy(NamedTuple):
    """The same interface over a function `(key, obs, memory) -> (action, memory)` of one env.

    An episode's first memory is None, which a compiled loop cannot carry, so each step also works out that case.
    """

    function: Callable[[Array, Any, Any], tuple[Any, Any]]
    obs: Any  # only its types matter

    def blank_carry(self, envs: int) -> Any:
        def second_memory(key: Array, obs: Any) -> Any:
            return self.function(key, obs, self.function(key, obs, None)[1])[1]

        return blank(
            jax.eval_shape(jax.vmap(second_memory, (0, None)), self.noise(jax.random.key(0), (envs,)), self.obs)
        )

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return jax.random.split(key, shape)

    def act(self, carry: Any, obs: Any, first: Array, noise: Array) -> tuple[Any, Any, Decision | None, Any]:
        def act_one(memory: Any, obs: Any, first: Array, key: Array) -> tuple[Any, Any]:
            later = self.function(key, obs, memory)
            return later if memory is None else select(first, self.function(jax.random.clone(key), obs, None), later)

        action, carry = jax.vmap(act_one)(carry, obs, first, noise)
        return carry, action, None, None
