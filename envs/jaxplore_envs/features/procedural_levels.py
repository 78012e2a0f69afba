"""Procedural generation: no level comes twice."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxplore_envs.features.feature import LONGEST_SMALL_HORIZON, Branching, Feature
from jaxplore_envs.proofs.certificate import Proof
from jaxplore_envs.proofs.search import Graph, explore
from jaxplore_envs.world.mazes.draws import Draws
from jaxplore_envs.world.mazes.levels import Cell, Level, Random
from jaxplore_envs.world.mazes.strips import STRIP_DRAWS, rows_of_strips
from jaxplore_envs.world.mazes.winding import Maze, corridor, nodes, route_between, wander
from jaxplore_envs.world.sizes import BRANCHING_SIZES
from jaxplore_envs.world.state import STAGES, STRIP, Dial, GridParams
from jaxplore_envs.world.terrain import tile_at
from jaxplore_envs.world.tiles import Kind

_MIDDLE_MOVES = 12
_DEAD_ENDS = 3  # at most, in a strip
_LEVELS_SEARCHED = 32
_LEVELS_COMPARED = 4096


class ProceduralLevels(Feature):
    """A winding maze from left to right. Each strip of six columns is one of 160, and all floors get new colours.

    Control: one level, picked by `layout_seed`.
    Feature: a new level in every episode.
    Between: an episode has a new level with probability `strength`, and else the control's.
    """

    id = "ProceduralLevels-v0"
    dial = Dial.FRESHNESS
    needs_memory = True

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"shuffled": True}

    def draw(self, random: Random) -> list[Level]:
        return [self.stock(self._maze(random), random) for _ in range(STAGES)]

    def stock(self, maze: Maze, random: Random) -> Level:
        return maze.level()

    def _maze(self, random: Random) -> Maze:
        """Every maze crosses between strips in one row, and spends equally long in each, so any mix is as hard."""
        rows, columns = self.scale.shape
        row, strips = rows // 2 | 1, [set(nodes((rows, STRIP), left)) for left in range(0, columns - 1, STRIP)]
        outer_moves = self.scale.moves - (len(strips) - 2) * (_MIDDLE_MOVES + 2) - 2
        walks = [route_between((row, STRIP - 1), None, outer_moves // 4 * 2, strips[0], random)[::-1]]
        for number, free in enumerate(strips[1:-1], start=1):
            ends = (row, number * STRIP + 1), (row, (number + 1) * STRIP - 1)
            walks.append(route_between(*ends, _MIDDLE_MOVES, free, random))
        walks.append(route_between((row, columns - STRIP), None, outer_moves - len(walks[0]) + 1, strips[-1], random))

        route = corridor([cell for walk in walks for cell in walk])
        dead_ends: dict[int, list[Cell]] = {}
        for walk, free in zip(walks, strips, strict=True):
            free -= set(walk)
            for place in random.permutation(range(0, len(walk) - 1, 2))[:_DEAD_ENDS].tolist():
                if walk[place] != route[0] and (branch := wander(walk[place], random.choice([2, 4]), free, random)):
                    dead_ends[route.index(walk[place])] = branch[1:]
                    free -= set(branch)
        return Maze(self.scale.shape, route, dead_ends)

    def prove(self, graph: Graph, params: GridParams) -> Proof:
        """Search a sample of levels, and compare a larger one for repeats."""
        graphs = [explore(self, params, [self.reset(jax.random.key(x), params)[1]]) for x in range(_LEVELS_SEARCHED)]
        horizon = int(params.max_steps_in_episode)

        def level(key: jax.Array) -> tuple[jax.Array, jax.Array]:
            return tile_at(self.reset(key, params)[1], params, *jax.numpy.indices(params.tiles.shape[2:]))

        kinds, colours = jax.device_get(jax.jit(jax.vmap(level))(jax.random.split(jax.random.key(0), _LEVELS_COMPARED)))

        def repeats(levels: np.ndarray) -> float:
            return 1 - len({level.tobytes() for level in levels}) / len(levels)

        return {
            "all_solvable": all(0 < len(graph.walk()) <= horizon for graph in graphs),
            "easiest_level": max(graph.uniform_success(horizon) for graph in graphs),
            "best_reflex_on_any_level": max(x[0] for graph in graphs for x in graph.reflex_success(horizon).values()),
            "repeated_walls": repeats(kinds),
            "repeated_levels": repeats(np.stack([kinds, colours], axis=1)),
        }


class ProceduralLevels1(Branching, ProceduralLevels):
    """A branching maze from left to right, in which an arrow on each junction points the way to the goal.

    Control: one level, picked by `layout_seed`.
    Feature: a new level in every episode, with new colours, and so more views than the control has.
    Between: an episode has a new level with probability `strength`, and else the control's.
    """

    id = "ProceduralLevels-v1"
    # The small maze is three whole strips.
    sizes = BRANCHING_SIZES | {"small": replace(BRANCHING_SIZES["small"], moves=32, horizon=LONGEST_SMALL_HORIZON)}

    @property
    def draws(self) -> list[Draws]:
        return list(STRIP_DRAWS.values())

    def family(self) -> list[list[Level]]:
        levels = rows_of_strips(self.scale.shape[1])
        return [levels[first : first + STAGES] for first in range(0, len(levels), STAGES)]


class Heist(ProceduralLevels):
    """A new maze in each episode, with a chain of coloured keys and locks before the gem. Held keys are not shown.

    Control: one level, picked by `layout_seed`.
    Feature: a new level in every episode.
    Between: an episode has a new level with probability `strength`, and else the control's.
    """

    id = "Heist-v0"

    def _maze(self, random: Random) -> Maze:
        """Each strip but the last needs a dead end for its key."""
        while True:
            maze = super()._maze(random)
            if {end[1] // STRIP for *_, end in maze.dead_ends.values()} >= set(range(self._locks)):
                return maze

    @property
    def _locks(self) -> int:
        return min(self.scale.shape[1] // STRIP - 1, 3)

    def stock(self, maze: Maze, random: Random) -> Level:
        level = maze.level()
        crossings = [cell for cell in maze.route if cell[1] % STRIP == 0]
        for strip, lock in enumerate(crossings[: self._locks]):
            ends = [end for *_, end in maze.dead_ends.values() if end[1] // STRIP == strip]
            level.put(ends[random.randint(len(ends))], Kind.KEY, strip)
            level.put(lock, Kind.DOOR, strip)
        return level
