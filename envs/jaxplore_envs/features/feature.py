"""What all feature environments share: sizes, and a family of layouts."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from jaxplore_envs.core.checks import check_name
from jaxplore_envs.world.distractors import DISTRACTORS_OF_VERSION_1
from jaxplore_envs.world.grid_env import GridEnv
from jaxplore_envs.world.mazes.branching import base_draws, base_mazes, resists_reflexes
from jaxplore_envs.world.mazes.draws import Draws
from jaxplore_envs.world.mazes.levels import Level, Random, colour_floors
from jaxplore_envs.world.mazes.winding import winding_maze
from jaxplore_envs.world.sizes import BRANCHING_SIZES, SIZES, Size
from jaxplore_envs.world.state import LAYOUTS, STAGES, Dial

LONGEST_SMALL_HORIZON = 64


@dataclass(frozen=True, kw_only=True)
class Feature(GridEnv):
    """A grid task with one dial, in three sizes."""

    dial: ClassVar[Dial] = Dial.LAYOUT
    sizes: ClassVar[dict[str, Size]] = SIZES

    size: str = "small"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name("size", self.size, SIZES)

    @property
    def scale(self) -> Size:
        return self.sizes[self.size]

    @property
    def step_budget(self) -> int:
        return self.scale.step_budget

    def shape(self) -> dict[str, Any]:
        return {"view": self.scale.view}

    def settings(self) -> dict[str, Any]:
        return {"max_steps_in_episode": self.scale.horizon, "dial": int(self.dial)}

    def family(self) -> list[list[Level]]:
        family = []
        for layout in range(LAYOUTS):
            random = Random([zlib.crc32(self.size.encode()), layout])
            family.append(self.draw(random))
            colour_floors(family[-1], random)
        return family

    def draw(self, random: Random) -> list[Level]:
        """One layout at each stage of the dial. Unless overridden, each is made from one winding maze."""
        maze = winding_maze(self.scale.shape, self.scale.moves, random)
        return self.stages(maze)

    def stages(self, maze: Any) -> list[Level]:
        return [self.furnish(maze, stage / (STAGES - 1)) for stage in range(STAGES)]

    def furnish(self, maze: Any, strength: float) -> Level:
        return maze.level()


class Branching(Feature):
    """Version 1 of a feature, whose mazes no reflex solves. Unless overridden, they are the base mazes."""

    takes_a_point_mass = True
    sizes = BRANCHING_SIZES
    distractors = DISTRACTORS_OF_VERSION_1

    @property
    def draws(self) -> list[Draws]:
        return [base_draws(self.size)]

    def family(self) -> list[list[Level]]:
        return [self.stages(maze) for maze in base_mazes(self.size)]

    def room_for(self, horizon: int) -> int:
        """The small tasks that need memory then share one program with `ProceduralLevels-v1`."""
        return LONGEST_SMALL_HORIZON if self.needs_memory and horizon == self.sizes["small"].horizon else horizon

    def resist_reflexes(self, levels: Iterable[Level]) -> bool:
        return all(resists_reflexes(level, self.scale.horizon, self.scale.reflex_limit) for level in levels)


class OwnMazes(Branching):
    """A feature that needs mazes of another form than the base maze's."""

    def family(self) -> list[list[Level]]:
        [draws], family = self.draws, []
        for maze, random in draws.kept():
            family.append(self.stages(maze))
            colour_floors(family[-1], random)
        return family
