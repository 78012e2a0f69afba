"""A gated recurrent unit with as little as can be in its sequential loops."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.nn.columns import as_columns, as_rows
from jaxplore.nn.layers import Dense, transposed_param
from jaxplore.nn.loops import unrolled_scan
from jaxplore.nn.one_hot import Inputs
from jaxplore.nn.precision import factors
from jaxplore_envs.core import platform


def _gates(driven: Any, echo: Any) -> tuple[Array, Array, Array]:
    """Reset, update and candidate, from the products of the input and of the carry. Their first axis is the gate."""
    reset = nn.sigmoid(driven[0] + echo[0])
    return reset, nn.sigmoid(driven[1] + echo[1]), jnp.tanh(driven[2] + reset * echo[2])


def _next_state(driven: Any, echo: Any, before: Array) -> Array:
    _, update, candidate = _gates(driven, echo)
    return candidate + update * (before - candidate)


def _echo(algorithm: Any, weights: Array, before: Array) -> Array:
    return (
        jnp.matmul(weights, before.astype(weights.dtype), precision=algorithm)
        .reshape(3, *before.shape)
        .astype(jnp.float32)
    )


def unroll(algorithm: Any, weights: Array, carry: Array, driven: Array, first: Array) -> Array:
    """The states [width, time x env], from `carry` [width, env] and `driven` [gate, width, time x env]."""
    (width, envs), steps, carry = carry.shape, len(first), jnp.where(first[:1], 0, carry)
    if steps == 1:
        return _next_state(driven, _echo(algorithm, weights, carry), carry)

    # The loop's arrays are flat, since a minibatch has too few envs to fill a CPU's vectors.
    def step(before: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        after = _next_state(now[0], _echo(algorithm, weights, before.reshape(width, envs)).reshape(3, -1), before)
        return jnp.where(now[1], 0, after), after

    cleared = jnp.tile(jnp.roll(first, -1, axis=0), (1, width))
    _, states = unrolled_scan(step, carry.ravel(), (_by_time(driven, steps).reshape(steps, 3, -1), cleared))
    return _by_unit(states.reshape(steps, width, envs))


def _by_time(columns: Array, steps: int) -> Array:
    return jnp.moveaxis(columns.reshape(*columns.shape[:-1], steps, -1), -2, 0)


def _by_unit(by_time: Array) -> Array:
    return by_time.swapaxes(0, 1).reshape(by_time.shape[1], -1)


def _unroll_keeping(algorithm: Any, *inputs: Array) -> tuple[Array, tuple[Array, ...]]:
    states = unroll(algorithm, *inputs)
    return states, (*inputs, states)


def _pull_back(algorithm: Any, kept: tuple[Array, ...], gradient: Array) -> tuple[Array, Array, Array, None]:
    """Gates act on each unit alone, so their slopes are found for all steps at once, as is the weights' gradient."""
    weights, carry, driven, first, states = kept
    before = jnp.where(first.reshape(1, -1), 0, jnp.concatenate([carry, states[:, : -carry.shape[1]]], axis=1))
    echo, times = _echo(algorithm, weights, before), partial(jnp.matmul, precision=algorithm)
    reset, update, candidate = _gates(driven, echo)
    by_candidate = (1 - update) * (1 - candidate**2)
    by_gates = by_candidate * echo[2] * reset * (1 - reset), (before - candidate) * update * (1 - update)
    by_echo, backward = jnp.stack([*by_gates, by_candidate * reset]), platform.unfused(weights.T)

    def step(later: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
        own, by_echo, update, first = now
        total = own + later
        to_echo = (total[None] * by_echo).reshape(len(weights), -1).astype(weights.dtype)
        return jnp.where(first[None], 0, total * update + times(backward, to_echo)), total

    by_time = [_by_time(columns, len(first)) for columns in (gradient, by_echo, update)]
    to_carry, totals = unrolled_scan(step, jnp.zeros_like(carry), (*by_time, first), reverse=True)
    totals = _by_unit(totals)
    to_echo = platform.unfused((totals[None] * by_echo).reshape(len(weights), -1).astype(weights.dtype))
    to_weights = times(to_echo, before.astype(weights.dtype).T)
    return to_weights, to_carry, totals[None] * jnp.stack([*by_gates, by_candidate]), None


fast_unroll = jax.custom_vjp(unroll, nondiff_argnums=(0,))
fast_unroll.defvjp(_unroll_keeping, _pull_back)


def _states(path: str, precision: str | None, weights: Array, carry: Array, driven: Array, first: Array) -> Array:
    """Columns and the gradient above suit both platforms: `benchmarks/speed layers` has the figures."""
    dtype, algorithm = factors(precision, path, rounds_result=True)
    driven = as_columns(driven).reshape(3, carry.shape[-1], -1)
    return as_rows(fast_unroll(algorithm, weights.astype(dtype), carry.T, driven, first), first.shape)


class GRU(nn.Module):
    width: int
    precision: str | None

    @nn.compact
    def __call__(self, carry: Array, inputs: Inputs, first: Array) -> Array:
        """The states [time, env, width]. The carry is cleared before each step marked `first`."""
        weights = transposed_param(self, "recurrent", (self.width, 3 * self.width), gain=1)
        driven = Dense(3 * self.width, self.precision, name="Dense_0")(inputs)
        cpu, accelerator = (partial(_states, path, self.precision) for path in (platform.CPU, platform.ACCELERATOR))
        return platform.switch(weights, carry, driven, first, cpu=cpu, accelerator=accelerator)
