"""People's own levels on the grid engine."""

import dataclasses
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from jaxplore_envs.core.checks import InputError, as_count, check_name
from jaxplore_envs.world.grid_env import GridEnv
from jaxplore_envs.world.map_text import LONGEST_TEXT, check_walls, read_map
from jaxplore_envs.world.mazes.levels import Level
from jaxplore_envs.world.sizes import SIZES
from jaxplore_envs.world.state import Dial, GridParams
from jaxplore_envs.world.tiles import Kind

_WIDEST_VIEW = 31
_EPISODES_OF_TRAINING = 5000


@dataclass(frozen=True, kw_only=True)
class UserMap(GridEnv):
    """A level typed as text. `strength` scales the distractor and the sticky actions that are put on it."""

    id = "Map"
    takes_a_point_mass = True

    text: str
    view: int = SIZES["small"].view
    horizon: int | None = None  # twice the shortest solution unless given, and at least 64
    label: str = field(default="Map", compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.text, str):
            raise InputError(
                f"from_map reads the text of a map, not a {type(self.text).__name__}; a file needs load_map"
            )
        if as_count("view", self.view) % 2 == 0 or self.view > _WIDEST_VIEW:
            raise InputError(
                f"view must be odd, with the agent at its centre, and at most {_WIDEST_VIEW}, not {self.view}"
            )
        _, moves = self._read
        if self.horizon is not None and as_count("horizon", self.horizon) < moves:
            raise InputError(f"the horizon is {self.horizon}, but the goal is {moves} moves from the start")

    @cached_property
    def _read(self) -> tuple[Level, int]:
        return read_map(self.text)

    @property
    def _horizon(self) -> int:
        return int(self.horizon or max(2 * self._read[1], SIZES["small"].horizon))

    @property
    def name(self) -> str:
        return self.label

    @property
    def needs_memory(self) -> bool:
        return bool((self._read[0].kinds == Kind.DOOR).any())

    @property
    def step_budget(self) -> int:
        return _EPISODES_OF_TRAINING * self._horizon

    def has_dial(self, params: GridParams) -> bool:
        return bool(self.distractor or params.sticky_probability)

    def family(self) -> list[list[Level]]:
        return [[self._read[0]]]

    def shape(self) -> dict[str, Any]:
        return {"view": int(self.view)}

    def settings(self) -> dict[str, Any]:
        return {"max_steps_in_episode": self._horizon, "dial": int(Dial.STICKY | Dial.DISTRACTOR)}


MAP_OPTIONS = [option.name for option in dataclasses.fields(UserMap) if option.name != "text"]


def from_map(text: str, **options: Any) -> tuple[UserMap, GridParams]:
    """An environment from a level as text: # wall, . floor, S start, G goal. `docs/environments.md` has the rest."""
    for option in options:
        check_name("option of a map", option, MAP_OPTIONS)
    env = UserMap(text=text, **options)
    check_walls(text)
    return env, env.default_params


def load_map(path: str | os.PathLike[str], **options: Any) -> tuple[UserMap, GridParams]:
    """An environment from a level in a UTF-8 file, as `from_map` reads it."""
    try:
        with Path(path).expanduser().open(encoding="utf-8") as file:
            return from_map(file.read(LONGEST_TEXT + 1), **{"label": Path(path).stem} | options)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
