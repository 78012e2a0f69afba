"""Random arrays that compile quickly."""

import math
from collections.abc import Callable
from typing import Any

from jax import Array


def flat_draw(sampler: Callable[..., Array], key: Array, shape: tuple[int, ...], **options: Any) -> Array:
    """What `sampler(key, shape=shape)` gives. Over short axes a CPU's compiler unrolls the generator, for seconds."""
    return sampler(key, shape=(math.prod(shape),), **options).reshape(shape)
