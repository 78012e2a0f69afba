"""What matrix products are taken in. A precision is "float32", "bfloat16", or None for what suits the device."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore_envs.core import platform

PRECISIONS = ("float32", "bfloat16")


def in_bfloat16(precision: str | None, path: str) -> bool:
    if precision is None:
        return path == platform.ACCELERATOR and platform.accelerator_has_bfloat16()
    return precision == "bfloat16"


def factors(precision: str | None, path: str, rounds_result: bool) -> tuple[Any, Any]:
    """The dtype for a product's factors, and the `precision` argument for the product."""
    if not in_bfloat16(precision, path):
        # Left to itself, a GPU rounds float32 factors to 10 bits, and a TPU to 7.
        return jnp.float32, "highest" if path == platform.ACCELERATOR else None
    return (jnp.bfloat16, None) if rounds_result else (jnp.float32, jax.lax.DotAlgorithmPreset.BF16_BF16_F32)


def einsum(precision: str | None, axes: str, *arrays: Array) -> Array:
    """The factors are rounded as the precision says. The result is float32, and never is."""

    def product(path: str, *arrays: Array) -> Array:
        dtype, algorithm = factors(precision, path, rounds_result=False)
        return jnp.einsum(axes, *(array.astype(dtype) for array in arrays), precision=algorithm)

    return platform.switch(
        *arrays, cpu=partial(product, platform.CPU), accelerator=partial(product, platform.ACCELERATOR)
    )


def with_rounded_weights(precision: str | None, function: Callable[[Any], Any], params: Any) -> Any:
    """`function(params)`, which takes no gradient. XLA would round the matrices anew in each turn of its loops."""

    def rounded_first(params: Any) -> Any:
        dtype, _ = factors(precision, platform.ACCELERATOR, rounds_result=True)
        return function(jax.tree.map(lambda leaf: leaf.astype(dtype) if leaf.ndim == 2 else leaf, params))

    return platform.switch(params, cpu=function, accelerator=rounded_first)
