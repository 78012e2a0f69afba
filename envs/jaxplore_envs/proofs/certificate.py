"""What search proves about a task."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jaxplore_envs.core import wrapping
from jaxplore_envs.core.checks import InputError

Proof = dict[str, float | bool]


@dataclass(frozen=True)
class Certificate:
    """What `certify` found: a solution, the chances of walkers that learn nothing, and the feature's own property."""

    solution: tuple[int, ...] | None  # actions that reach the goal in time when none sticks; None if there are none
    uniform_success: float  # the chance that one episode of uniformly random actions succeeds
    states: int  # how many were searched
    proof: Proof  # the feature's own property
    shortest: bool = True  # if not, there were too many states to be sure that no solution is shorter
    exact: bool = True  # if not, `uniform_success` is an upper bound
    # By name, the chance that a walker who learns nothing wins one episode. Only our grids have it.
    reflex_success: dict[str, float] = field(default_factory=dict)


class Route(NamedTuple):
    """A solution of the level of `key(0)`."""

    actions: tuple[Any, ...]
    deadly: tuple[bool, ...]  # before each action: would another have killed?


def certify(env: Any, params: Any = None) -> Certificate:
    """Search one of jaxplore's tasks through its real `step`."""
    if not wrapping.declares(env, "certify"):
        raise InputError(f"certify needs one of jaxplore's environments without wrappers, not {type(env).__name__}")
    return env.certify(env.default_params if params is None else params)
