"""Episodes imported from Farama's `minigrid`, which this module reads without importing."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnax import EnvParams

from jaxplore_envs.core.checks import InputError
from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid import view
from jaxplore_envs.minigrid.catalogue import MINIGRID_ENVS
from jaxplore_envs.minigrid.env import MiniGrid
from jaxplore_envs.minigrid.levels.common import Levels
from jaxplore_envs.minigrid.levels.door_key import DoorKey
from jaxplore_envs.minigrid.levels.key_corridor import KeyCorridor
from jaxplore_envs.minigrid.levels.lava_crossing import LavaCrossing
from jaxplore_envs.minigrid.levels.multi_room import MultiRoom
from jaxplore_envs.minigrid.levels.obstructed_maze import ObstructedMaze
from jaxplore_envs.minigrid.state import MiniGridState

_DOORS = (th.OPEN_DOOR, th.CLOSED_DOOR, th.LOCKED_DOOR)
_LAYERS = {(th.WALL, th.GREY, 0): 0, (th.LAVA, th.RED, 0): 1}


def from_minigrid(gym_env: Any) -> tuple[MiniGrid, EnvParams, MiniGridState]:
    """Copy a task of Farama's MiniGrid and the state of its episode. Wrappers are looked through, and not copied."""
    source = getattr(gym_env, "unwrapped", gym_env)
    levels = _levels(source)
    env = next((task() for task in MINIGRID_ENVS.values() if task.levels == levels), None)
    if env is None or env.levels.shape != (source.height, source.width):
        name = getattr(getattr(source, "spec", None), "id", type(source).__name__)
        raise InputError(f"from_minigrid has no task that matches {name} with these settings")
    if source.agent_view_size != view.SIZE or source.see_through_walls:
        raise InputError(f"from_minigrid needs agent_view_size={view.SIZE} and see_through_walls=False")
    if source.agent_pos is None:
        raise InputError("from_minigrid needs an episode: call reset() on the environment first")
    return env, EnvParams(max_steps_in_episode=source.max_steps), _state(source, env)


def _levels(source: Any) -> Levels | None:
    """A subclass passes if it only chooses its parent's arguments, as the papers' tasks do."""
    for cls in type(source).__mro__:
        if cls.__module__.startswith("minigrid.") and "_gen_grid" in vars(cls):
            break
        if {"step", "_gen_grid", "_reward", "gen_obs"} & vars(cls).keys():
            return None
    match cls.__name__:
        case "DoorKeyEnv":
            return DoorKey(source.width)
        case "CrossingEnv" if source.obstacle_type.__name__ == "Lava":
            return LavaCrossing(source.width, source.num_crossings)
        case "MultiRoomEnv" if source.minNumRooms == source.maxNumRooms:
            return MultiRoom(source.maxNumRooms, source.maxRoomSize)
        case "KeyCorridorEnv" if source.obj_type == "ball":
            return KeyCorridor(source.room_size, source.num_rows)
        case "ObstructedMaze_1Dlhb":
            return ObstructedMaze(source.key_in_box, source.blocked)
        # The older generator differs from the newer only where a blocking ball can land on a key.
        case "ObstructedMaze_Full" | "ObstructedMaze_Full_V1" if cls.__name__.endswith("V1") or not source.blocked:
            return ObstructedMaze(source.key_in_box, source.blocked, source.num_quarters, tuple(source.agent_room))
    return None


def _state(source: Any, env: MiniGrid) -> MiniGridState:
    _, blank = jax.eval_shape(env.reset, jax.random.key(0))
    rows = np.zeros(blank.rows.shape, np.int32)
    things = [_thing(source, source.carrying, th.HAND)] if source.carrying else []
    for y, x in np.ndindex(source.height, source.width):
        if (found := source.grid.get(x, y)) is None:
            continue
        if (layer := _LAYERS.get(found.encode(), len(rows))) < len(rows):
            rows[layer, y] |= 1 << x
        else:
            things.append(_thing(source, found, th.cell_at(x, y)))
    if (spare := blank.things.size - len(things)) < 0:
        raise InputError(f"{env.id} has room for {blank.things.size} objects, and this level has {len(things)}")
    cell = th.cell_at(*source.agent_pos)
    state = MiniGridState.at_start(rows, source.width, jnp.array(things + [0] * spare), cell, source.agent_dir)
    return state.replace(time=jnp.int32(source.step_count))


def _thing(source: Any, found: Any, cell: int) -> int:
    kind, colour, door_state = found.encode()
    if kind == th.OPEN_DOOR:
        return th.thing(_DOORS[door_state], colour, cell)
    if kind in (th.KEY, th.BALL, th.GOAL):
        return th.thing(kind, colour, cell, th.PRIZE * (found is getattr(source, "obj", None)))
    if (kind, colour) == (th.BOX, th.GREY) and getattr(found.contains, "type", None) == "key":
        return _thing(source, found.contains, cell) | th.BOXED
    detail = " (boxes must be grey and hold a key)" * (kind == th.BOX)
    raise InputError(f"from_minigrid cannot import a {found.color} {found.type} in this task{detail}")
