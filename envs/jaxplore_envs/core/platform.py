"""The one switch between the path for a CPU and the path for an accelerator.

It follows the platform that a program is lowered for, so a CPU's workarounds never reach a GPU's or a TPU's program.
`forced`, or the variable JAXPLORE_PLATFORM, takes one path whatever the devices are.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core.checks import check_name

CPU, ACCELERATOR = "cpu", "accelerator"
_FIRST_GPU_WITH_BFLOAT16 = 8  # compute capability; a T4 has 7.5 and a V100 7.0

_forced = jax.make_user_context(os.environ.get("JAXPLORE_PLATFORM") or None)


def forced(path: str) -> AbstractContextManager[Any]:
    """Trace this path alone, in this thread. That also halves the tracing where the devices are known."""
    check_name("platform", path, [CPU, ACCELERATOR])
    return _forced(path)


def _forced_path() -> str | None:
    if _forced.value is not None:
        check_name("JAXPLORE_PLATFORM", _forced.value, [CPU, ACCELERATOR])
    return _forced.value


def switch(*operands: Any, cpu: Callable[..., Any], accelerator: Callable[..., Any]) -> Any:
    """One of two functions of the operands. Their results must have the same types."""

    def take(path: str, *operands: Any) -> Any:
        with forced(path):
            return (cpu if path == CPU else accelerator)(*operands)

    if path := _forced_path():
        return take(path, *operands)
    return jax.lax.platform_dependent(*operands, cpu=partial(take, CPU), default=partial(take, ACCELERATOR))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def devices_are_cpus() -> bool:
    return jax.default_backend() == "cpu"


def path_of_devices() -> str:
    return _forced_path() or (CPU if devices_are_cpus() else ACCELERATOR)


def accelerator_has_bfloat16() -> bool:
    """Lowering does not tell one NVIDIA GPU from another, so the device is asked."""
    major, _, _ = str(getattr(jax.local_devices()[0], "compute_capability", "")).partition(".")
    return not major.isdigit() or int(major) >= _FIRST_GPU_WITH_BFLOAT16


def compiler_options(runs_once: bool) -> dict[str, Any] | None:
    """On a CPU, LLVM's higher levels double the compile time and gain nothing, least of all in what runs once."""
    options = {"xla_backend_optimization_level": 0 if runs_once else 1, "xla_cpu_prefer_vector_width": 512}
    if runs_once and jax.__version_info__ < (0, 11):
        options["xla_cpu_use_fusion_emitters"] = False  # they too double it
    return options if devices_are_cpus() else None


def _unchanged(value: Any) -> Any:
    return value


def unfused(value: Any) -> Any:
    """The same arrays, which a CPU is to compute apart from what uses them."""
    return switch(value, cpu=jax.lax.optimization_barrier, accelerator=_unchanged)


def computed_once(value: Array) -> Array:
    """The same integers, which a CPU is to store before they are used.

    XLA fuses a chain of cheap operations into its consumer, and then repeats it for each element of a larger result.
    Its older versions fuse through a barrier too, but not through a reduction.
    """

    def by_a_reduction(value: Array) -> Array:
        first = (np.arange(2) == 0).reshape(*(1,) * value.ndim, 2)
        padded = jnp.where(first, value[..., None], jnp.zeros((), value.dtype))
        return padded.any(-1) if value.dtype.kind == "b" else padded.sum(-1, dtype=value.dtype)

    if jax.__version_info__ >= (0, 11, 2):
        return unfused(value)
    return switch(value, cpu=by_a_reduction, accelerator=_unchanged)
