"""The ids and what they are, read from a file, since importing an env imports gymnax, which starts JAX's backend.

`python envs/gallery.py` writes the file from `registry.py`.
"""

import json
from importlib import resources
from typing import Any

_INDEX = json.loads(resources.files("jaxplore_envs").joinpath("index.json").read_text(encoding="utf-8"))
SUMMARIES: dict[str, dict[str, str]] = _INDEX["groups"]  # by group and id
DISTRACTOR_NAMES: list[str] = _INDEX["distractors"]
ADDED_FEATURES: list[str] = _INDEX["features"]
OF_OTHER_PACKAGES = {
    "With an optional package": {
        "MontezumaRevenge-v0": "Atari, host-bound. Any other game has such an id, as Pitfall-v0 and Breakout-v0 do.",
        "MyWayHome-v0": "ViZDoom's maze, host-bound.",
        "MiniHack-MultiRoom-N4-v0": "NetHack, host-bound. So is any other id of MiniHack's.",
        "ArmInsertion-v0": "A robot arm in MJX must put its tip into a slot.",
        "Craftax-Classic-Symbolic-v1": "Craftax. Its three other ids work too.",
    }
}
FEATURE_IDS = tuple(SUMMARIES["The nine features"])


def ids() -> list[str]:
    """Every id that `make` knows."""
    return [env_id for group in SUMMARIES.values() for env_id in group]


def make(env_id: str, **options: Any) -> tuple[Any, Any]:
    """An environment and its params. Options are `size`, `strength` and the others that its class lists.

    In `ID+feature`, a feature of `add_feature` is put on the id, and `strength` is that feature's.
    """
    from jaxplore_envs import lookup

    return lookup.make(env_id, **options)
