"""The gymnax face of the MiniGrid tasks."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from gymnax import EnvParams
from jax import Array

from jaxplore_envs.core.base import Env
from jaxplore_envs.core.capabilities import Capabilities
from jaxplore_envs.core.checks import check_name
from jaxplore_envs.minigrid.certify import certify_level
from jaxplore_envs.minigrid.engine import MiniGridEngine
from jaxplore_envs.minigrid.levels.common import Levels
from jaxplore_envs.minigrid.rules import DONE
from jaxplore_envs.minigrid.solver import solve
from jaxplore_envs.minigrid.state import MiniGridState
from jaxplore_envs.proofs.certificate import Certificate, Route


@dataclass(frozen=True, kw_only=True)
class MiniGrid(Env):
    """A MiniGrid task, with a new level in every episode.

    Observation: Farama's uint8[7, 7, 3] image, or that view as uint8[28, 28, 3] pixels.
    Actions: turn left, turn right, forward, pick up, drop, toggle, done.
    Reward: 1 - 0.9 * steps / max_steps_in_episode on success, 0 elsewhere.
    Ending: success or lava terminates; the time limit truncates.
    """

    needs_memory = True
    has_costly_levels = True
    idle_action = DONE
    levels: ClassVar[Levels]
    horizon: ClassVar[int]
    training_steps: ClassVar[int]

    observation: str = "symbolic"

    def __post_init__(self) -> None:
        check_name("observation", self.observation, ["symbolic", "pixels"])

    @property
    def engine(self) -> MiniGridEngine:
        return MiniGridEngine(self.levels, self.observation == "pixels", getattr(self.levels, "noisy_tv", False))

    @property
    def shortest_episode(self) -> int:
        return self.levels.shortest_episode

    @property
    def step_budget(self) -> int:
        return self.training_steps

    @property
    def default_params(self) -> EnvParams:
        return EnvParams(max_steps_in_episode=self.horizon)

    def capabilities(self, params: EnvParams) -> Capabilities:
        return Capabilities(restore=True, goal_state=False)

    def restore(self, state: MiniGridState, params: EnvParams | None = None) -> tuple[Array, MiniGridState]:
        """Go on from a state just as it was, with its level and its clock."""
        return self.get_obs(state, params), state

    def reset_to(self, state: MiniGridState, params: EnvParams | None = None) -> tuple[Array, MiniGridState]:
        """Start an episode in any state, with a full clock."""
        return self.restore(state.replace(time=jnp.int32(0)), params)

    def route(self, params: EnvParams) -> Route | None:
        """It is found quickly, and need not be the shortest. Lava is not marked."""
        actions = solve(self.reset(jax.random.key(0), params)[1])
        return Route(actions, (False,) * len(actions)) if actions else None

    def certify(self, params: EnvParams) -> Certificate:
        return certify_level(self, params)
