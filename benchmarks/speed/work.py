"""How much work a program holds, and how fast the device could do it."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.extend
import jax.numpy as jnp

from jaxplore_envs.core import platform
from timing import ON_CPU, measure_seeds

# These only rename or regroup numbers, or fuse into what uses them.
_FREE = {"reshape", "transpose", "broadcast_in_dim", "squeeze", "slice", "convert_element_type", "optimization_barrier"}
_MOVING = {"dot_general", "gather", "dynamic_slice"}


class Work(NamedTuple):
    operations: float  # two for each term of a product, and one for each result of anything else
    bytes: float  # into and out of products, through gathers and scatters, and stacked by loops

    @property
    def least_seconds(self) -> float:
        operations, traffic = ceilings()
        return max(self.operations / operations, self.bytes / traffic)


def _size(variables: Any) -> int:
    return sum(v.aval.size * v.aval.dtype.itemsize for v in variables if hasattr(v.aval, "dtype"))


def _count(jaxpr: Any) -> Work:
    """XLA's own analysis counts a loop's body once. Here a `scan` counts in full, and a `while` once."""
    operations = traffic = 0.0
    for equation in jaxpr.eqns:
        name, inner = equation.primitive.name, list(jax.extend.core.jaxprs_in_params(equation.params))
        results = sum(variable.aval.size for variable in equation.outvars)
        if inner and not name.startswith("scatter"):
            times = equation.params.get("length", 1)
            operations += times * sum(_count(body).operations for body in inner)
            traffic += times * sum(_count(body).bytes for body in inner) + (name == "scan") * _size(equation.outvars)
        elif name == "dot_general":
            contracted = equation.params["dimension_numbers"][0][0]
            operations += 2 * results * math.prod(equation.invars[0].aval.shape[axis] for axis in contracted)
            traffic += _size(equation.invars)
        elif name.startswith("scatter") or name == "dynamic_update_slice":
            traffic += 2 * _size(equation.invars[1:])
        elif name not in _FREE:
            operations += equation.invars[0].aval.size if name.startswith(("reduce", "arg")) else results
        traffic += (name in _MOVING) * _size(equation.outvars)
    return Work(operations, traffic)


def work_of(function: Callable[..., Any], steps: int) -> Work:
    """For each step of a function of a key, without what its results do not need."""
    with platform.forced(platform.path_of_devices()):  # or else both paths would count
        jaxpr = jax.make_jaxpr(function)(jax.random.key(0)).jaxpr
    needed, _ = jax.interpreters.partial_eval.dce_jaxpr(jaxpr, [True] * len(jaxpr.outvars))
    return Work(*(amount / steps for amount in _count(needed)))


@functools.cache
def ceilings() -> tuple[float, float]:
    """Operations a second in large products, and bytes a second in passes over an array as large as a minibatch's."""
    side, numbers, turns, dtype = (512, 2**17, 200, "float32") if ON_CPU else (8192, 2**28, 20, "bfloat16")

    def multiply(key: jax.Array) -> jax.Array:
        matrix = jax.random.normal(key, (side, side), dtype) / side**0.5
        return jax.lax.fori_loop(0, turns, lambda _, x: matrix @ x, matrix).sum(dtype=jnp.float32)

    def stream(key: jax.Array) -> jax.Array:
        start = jnp.full(numbers, jax.random.uniform(key))
        return jax.lax.fori_loop(0, 50 * turns, lambda turn, x: x + turn, start).sum()

    rates = (multiply, 2 * side**3 * turns), (stream, 8 * numbers * 50 * turns)
    return tuple(measure_seeds(function, 2, amount).steps_per_second for function, amount in rates)
