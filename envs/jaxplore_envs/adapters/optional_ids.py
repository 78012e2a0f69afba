"""The ids whose environments need another package. None is imported until one of its ids is asked for."""

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from jaxplore_envs.adapters.extras import import_extra
from jaxplore_envs.adapters.foreign import CRAFTAX_IDS, make_craftax
from jaxplore_envs.core.checks import check_name
from jaxplore_envs.drawing.observations import terminal
from jaxplore_envs.hosted import gymnasium_tasks

_ARM, _MY_WAY_HOME, _MAPPED_GAMES = "ArmInsertion-v0", "MyWayHome-v0", ["MontezumaRevenge-v0", "Pitfall-v0"]
OPTIONAL_IDS = [*CRAFTAX_IDS, _ARM, _MY_WAY_HOME, *_MAPPED_GAMES]
_LIKE_A_GAME = re.compile(r"[A-Z][A-Za-z0-9]+-v0")


class Maker(NamedTuple):
    make: Callable[..., tuple[Any, Any]]
    options: list[str]


def _atari(env_id: str, **options: Any) -> tuple[Any, Any]:
    return import_extra("jaxplore_envs.hosted.atari", "atari", env_id).make_atari(env_id, **options)


def _arm(**options: Any) -> tuple[Any, Any]:
    return import_extra("jaxplore_envs.adapters.arm", "mjx", _ARM).make_arm(**options)


def _my_way_home(start: str = "far", max_steps: int | None = None) -> tuple[Any, Any]:
    check_name("start", start, ["far", "random"])
    task = import_extra("jaxplore_envs.hosted.my_way_home", "vizdoom", _MY_WAY_HOME).MyWayHome
    options = {} if start == "far" else {"start": start}
    return gymnasium_tasks.hosted(partial(task, start), max_steps, id=_MY_WAY_HOME, task_options=options)


def _minihack(env_id: str, max_steps: int | None = None) -> tuple[Any, Any]:
    gymnasium_tasks.spec_of(env_id)
    task = import_extra("jaxplore_envs.hosted.minihack_task", "minihack", env_id).MiniHackTask

    def paint(obs: Any) -> Any:
        return terminal(obs[..., 0] + ord(" "), obs[..., 1])

    return gymnasium_tasks.hosted(partial(task, env_id), max_steps, id=env_id, paint=paint)


def _has_ale() -> bool:
    return bool(find_spec("ale_py") and find_spec("cv2"))


def _game_ids() -> list[str]:
    return list(import_extra("jaxplore_envs.hosted.atari", "atari", "Atari").games()) if _has_ale() else []


def maker(name: str) -> Maker | None:
    """For a name that is none of our own ids."""
    if name in CRAFTAX_IDS:
        return Maker(partial(make_craftax, name), ["max_steps"])
    if name == _ARM:
        return Maker(_arm, ["max_steps"])
    if name == _MY_WAY_HOME:
        return Maker(_my_way_home, ["start", "max_steps"])
    if name.startswith("MiniHack-"):
        return Maker(partial(_minihack, name), ["max_steps"])
    if name in _MAPPED_GAMES or (_LIKE_A_GAME.fullmatch(name) and name in _game_ids()):
        return Maker(partial(_atari, name), ["lives", "observation", "frames", "max_steps", "strength"])
    return None


def advice_for(name: str) -> str:
    """What to add to the error for a name that is not known."""
    return " (An Atari game needs pip install '.[atari]'.)" if _LIKE_A_GAME.fullmatch(name) and not _has_ale() else ""
