"""Loops over time, in the form that suits the device. An accelerator pays for each kernel of each turn."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core import platform
from jaxplore_envs.core.trees import is_key

_STEPS_A_TURN = 8
_MOST_PACKED = 16  # numbers of one leaf, for each env


def unrolled_scan(step: Callable[[Any, Any], Any], start: Any, inputs: Any, reverse: bool = False) -> tuple[Any, Any]:
    """`jax.lax.scan` of a small step. On an accelerator several steps share the kernels that count, copy and stack."""
    scan = partial(jax.lax.scan, step, reverse=reverse)
    return platform.switch(start, inputs, cpu=scan, accelerator=partial(scan, unroll=_STEPS_A_TURN))


def linear_recurrence(term: Array, decay: Array, reverse: bool = False) -> Array:
    """x_t = term_t + decay_t x_t-1 along the first axis, from x = 0. In `reverse`, x_t+1 takes the place of x_t-1."""

    def in_turn(term: Array, decay: Array) -> Array:
        def step(before: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            return (now[0] + now[1] * before,) * 2

        return jax.lax.scan(step, jnp.zeros_like(term[0]), (term, decay), reverse=reverse)[1]

    def by_doubling(term: Array, decay: Array) -> Array:
        for reach in (2**power for power in range((len(term) - 1).bit_length())):
            shift = [(-reach, reach, 0) if reverse else (reach, -reach, 0)] + [(0, 0, 0)] * (term.ndim - 1)
            far_term, far_decay = (jax.lax.pad(x, jnp.zeros((), x.dtype), shift) for x in (term, decay))
            term, decay = term + decay * far_term, decay * far_decay
        return term

    return platform.switch(term, decay, cpu=in_turn, accelerator=by_doubling)


class _Packing:
    """The small leaves of a tree as one array of words [word, env], which one kernel writes."""

    def __init__(self, tree: Any, envs: int) -> None:
        leaves, self._structure = jax.tree.flatten(tree)
        self._types = [jax.typeof(leaf) for leaf in leaves]
        self._packed = [
            x.shape[:1] == (envs,) and 0 < x.size <= _MOST_PACKED * envs and not is_key(x) and _fits_a_word(x.dtype)
            for x in self._types
        ]

    def pack(self, tree: Any) -> tuple[Array | None, list[Any]]:
        for leaf, kind in zip(jax.tree.leaves(tree), self._types, strict=True):
            # `scan` itself would refuse that, but sees only words.
            if (now := jax.typeof(leaf)).dtype != kind.dtype or now.shape != kind.shape:
                raise TypeError(f"a step must keep the types of what it carries, and made {now} of {kind}")
        leaves = list(zip(jax.tree.leaves(tree), self._packed, strict=True))
        words = [_as_words(leaf).reshape(len(leaf), -1).T for leaf, is_packed in leaves if is_packed]
        return jnp.concatenate(words) if words else None, [leaf for leaf, is_packed in leaves if not is_packed]

    def unpack(self, words: Any, others: list[Any]) -> Any:
        """They may have gained leading axes."""
        leaves, first, rest = [], 0, iter(others)
        for kind, is_packed in zip(self._types, self._packed, strict=True):
            if not is_packed:
                leaves.append(next(rest))
                continue
            own = words[..., first : (first := first + math.prod(kind.shape[1:])), :]
            own = own.swapaxes(-1, -2).reshape(*words.shape[:-2], *kind.shape)
            leaves.append(own.astype(bool) if kind.dtype == bool else own.view(kind.dtype))
        return jax.tree.unflatten(self._structure, leaves)


def _fits_a_word(dtype: np.dtype) -> bool:
    return dtype.kind == "b" or dtype.itemsize == 4


def _as_words(leaf: Array) -> Array:
    return leaf.astype(jnp.uint32) if leaf.dtype.kind == "b" else leaf.view(jnp.uint32)


def scan_over_envs(step: Callable[[Any, Any], tuple[Any, Any]], start: Any, inputs: Any, envs: int) -> tuple[Any, Any]:
    """`jax.lax.scan`, where arrays lead with the envs. It has no gradient.

    An accelerator would launch a kernel to stack each output, and to copy each part of the carry, in every turn.
    """

    def packed(start: Any, inputs: Any) -> tuple[Any, Any]:
        carried, stacked = _Packing(start, envs), []

        def packed_step(carry: Any, now: Any) -> tuple[Any, Any]:
            carry, outputs = step(carried.unpack(*carry), now)
            stacked.append(_Packing(outputs, envs))
            return carried.pack(carry), stacked[-1].pack(outputs)

        end, outputs = jax.lax.scan(packed_step, carried.pack(start), inputs, unroll=2)
        return carried.unpack(*end), stacked[-1].unpack(*outputs)

    return platform.switch(start, inputs, cpu=lambda *operands: jax.lax.scan(step, *operands), accelerator=packed)
