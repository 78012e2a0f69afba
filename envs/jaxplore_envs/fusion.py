"""Keeping XLA from repeating work."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def computed_once(value: Array) -> Array:
    """The same integers, stored before they are used.

    XLA on a CPU fuses a chain of cheap operations into its consumer, and then repeats it for each element of a larger
    result. Older versions fuse through a barrier too, but not through a reduction.
    """
    if jax.__version_info__ >= (0, 11, 2) or jax.default_backend() != "cpu":
        return jax.lax.optimization_barrier(value)
    padded = jnp.where(np.arange(2) == 0, value[..., None], jnp.zeros((), value.dtype))
    return padded.any(-1) if value.dtype.kind == "b" else padded.sum(-1, dtype=value.dtype)
