"""A policy as a function that any loop can call."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jax import Array

from jaxplore.core.actions import Continuous, Discrete
from jaxplore.core.transition import Decision


class Policy(NamedTuple):
    actions: Discrete | Continuous
    # From the carry, the observations and which of them begin an episode: the next carry, logits, and anything to keep.
    think: Callable[[Any, Array, Array], tuple[Any, Array, Any]]
    veto: Callable[[Array, Array], Array] = lambda obs, action: action
    blank_carry: Callable[[int], Any] = lambda envs: None

    def act(self, carry: Any, obs: Array, first: Array, noise: Array) -> tuple[Any, Array, Decision, Any]:
        """The next carry, the actions, how they were decided, and what `think` keeps."""
        carry, logits, kept = self.think(carry, obs, first)
        choice = self.actions.choose(logits, noise)
        return carry, self.veto(obs, self.actions.to_action(choice)), Decision(logits, choice), kept
