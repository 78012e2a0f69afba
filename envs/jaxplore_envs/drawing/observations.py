"""Draw what an agent saw, for an env whose own state is out of reach."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from jaxplore_envs.core import spaces

Painter = Callable[[Any], np.ndarray]
_LETTER = 14  # pixels a side
_LEAST_SIDE = 128


def _picture(pixels: np.ndarray) -> np.ndarray:
    """Of any other number of channels than three, the last is drawn in grey."""
    factor = -(-_LEAST_SIDE // max(pixels.shape[:2]))
    return (pixels if pixels.shape[-1] == 3 else pixels[..., [-1] * 3]).repeat(factor, 0).repeat(factor, 1)


def terminal(characters: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The bits of a colour are red, green, blue and bright, as NetHack has them."""
    image = Image.new("RGB", (_LETTER * characters.shape[1], _LETTER * len(characters)))
    for row, column in np.argwhere(characters > ord(" ")).tolist():
        colour = int(colours[row, column])
        fill = tuple(85 + (colour >> bit & 1) * (170 if colour & 8 else 110) for bit in range(3))
        place = (column + 0.5) * _LETTER, (row + 0.5) * _LETTER
        ImageDraw.Draw(image).text(place, chr(characters[row, column]), fill, anchor="mm", font_size=_LETTER - 1)
    return np.asarray(image)


def painter_of(space: Any) -> Painter | None:
    """Of the first picture among an observation's parts, or else of NetHack's terminal."""
    for number, (part, _) in enumerate(spaces.parts(space)):
        if (shape := spaces.spec_of(part).image_shape) and shape[-1] < min(shape[:2]):
            return lambda obs, at=number: _picture([*spaces.parts(space, obs)][at][1])  # type: ignore[misc]
    if {"chars", "colors"} <= set(getattr(space, "keys", list)()):
        return lambda obs: terminal(obs["chars"], obs["colors"])
    return None
