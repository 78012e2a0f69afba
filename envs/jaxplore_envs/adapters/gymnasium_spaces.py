"""gymnax's spaces and their members, as Gymnasium has them."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from jaxplore_envs.core import spaces


def convert(space: Any) -> gymnasium.Space:
    if isinstance(space, gymnasium.Space):
        return space
    if spaces.is_composite(space):
        if isinstance(space.spaces, Mapping):
            return gymnasium.spaces.Dict({name: convert(part) for name, part in space.spaces.items()})
        return gymnasium.spaces.Tuple(map(convert, space.spaces))
    spec = spaces.spec_of(space)
    if hasattr(space, "low"):
        return gymnasium.spaces.Box(spec.low.astype(spec.dtype), spec.high.astype(spec.dtype), dtype=spec.dtype.type)
    start, counts = spec.low.astype(np.int64), (spec.high - spec.low + 1).astype(np.int64)
    if spec.shape:
        return gymnasium.spaces.MultiDiscrete(counts, start=start)
    return gymnasium.spaces.Discrete(int(counts), start=int(start))


def as_member(space: Any, value: Any) -> Any:
    """In NumPy, with the dtypes and shapes that the space states."""
    if not spaces.is_composite(space):
        return np.array(value, space.dtype).reshape(space.shape)[()]
    return spaces.assembled(space, (as_member(*pair) for pair in spaces.parts(space, value)))
