"""New levels for the environments that ended, and for no others.

Under `vmap` a `cond` runs both branches, so a plain auto-reset generates a level for every environment on every
step. `restart` has its own batching rule: it sees the whole batch, however many `vmap`s deep, and loops over the ended
environments a group at a time. On a step where none ended, the loop does not run.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap

from jaxplore_envs.core import platform

Begin = Callable[[Array, Any], Any]


def restart(begin: Begin, ended: Array, noise: Array, state: Any, params: Any, uneven: bool = False) -> Any:
    """`begin(noise, params)` if `ended`, or else `state`.

    `begin` must not close over traced values. It is `uneven` if some levels take far longer than others.
    """
    # A batching rule traces again at each `vmap`; `jit` lets those traces share one of `begin`.
    # Those come later, and must keep the rule for broadcasting that holds now.
    begin = jax.jit(jax.numpy_rank_promotion(jax.numpy_rank_promotion.value)(begin))
    on_batch = custom_vmap(partial(_restart_batch, begin, uneven))

    @on_batch.def_vmap
    def add_axis(size: int, batched: Any, *operands: Any) -> tuple[Any, Any]:
        ended, noise, state, params = jax.tree.map(lambda x, has: x if has else x[None], operands, tuple(batched))
        # Params keep an axis of length 1 where they are shared, so they are never copied.
        ended, noise, state = jax.tree.map(lambda x: jnp.broadcast_to(x, (size, *x.shape[1:])), (ended, noise, state))
        return on_batch(ended, noise, state, params), jax.tree.map(lambda _: True, state)

    batch_of_one = jax.tree.map(lambda x: jnp.asarray(x)[None], (ended, noise, state, params))
    return jax.tree.map(lambda x: x[0], on_batch(*batch_of_one))


def _restart_batch(begin: Begin, uneven: bool, ended: Array, noise: Array, state: Any, params: Any) -> Any:
    """An accelerator pays for each turn of the loop. A CPU pays for each place in a group, at its slowest's cost."""
    if (envs := ended.size) == 0:
        return state
    on_cpu, on_accelerator = 1 if uneven else max(4, envs // 128), max(64, envs // 8)
    cpu, accelerator = (partial(_in_groups, begin, min(envs, group)) for group in (on_cpu, on_accelerator))
    return platform.switch(ended, noise, state, params, cpu=cpu, accelerator=accelerator)


def _in_groups(begin: Begin, group: int, ended: Array, noise: Array, state: Any, params: Any) -> Any:
    """Every leaf starts with the axes of `ended`; in `params` any of them may have length 1."""
    ended_so_far = jnp.cumsum(ended.ravel(), dtype=jnp.int32)

    def begin_one(env: Array) -> Any:
        index = jnp.unravel_index(env, ended.shape)
        own_noise, own_params = jax.tree.map(lambda x: x.at[index].get(mode="clip"), (noise, params))
        return begin(own_noise, own_params)

    def restart_group(carry: tuple[Array, Any]) -> tuple[Array, Any]:
        done, flat = carry
        # Spare places in the last group point past the batch, and their writes are dropped.
        envs = jnp.searchsorted(ended_so_far, done + jnp.arange(1, group + 1, dtype=jnp.int32), method="scan_unrolled")
        # Under `vmap`, even of one, a generator's loop would select among all that it carries in each turn.
        levels = jax.vmap(begin_one)(envs) if group > 1 else jax.tree.map(lambda x: x[None], begin_one(envs[0]))
        return done + group, jax.tree.map(lambda old, new: old.at[envs].set(new, mode="drop"), flat, levels)

    flat = jax.tree.map(lambda x: x.reshape(ended.size, *x.shape[ended.ndim :]), state)
    _, flat = jax.lax.while_loop(lambda carry: carry[0] < ended_so_far[-1], restart_group, (jnp.int32(0), flat))
    return jax.tree.map(lambda new, old: new.reshape(old.shape), flat, state)
