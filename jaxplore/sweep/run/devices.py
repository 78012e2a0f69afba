"""Spread a batch over every device of every host, and bring it back."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import psutil
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxplore_envs.core import platform
from jaxplore_envs.core.checks import InputError, check_name, check_range
from jaxplore_envs.core.trees import is_key, keys_as_bits, keys_from_bits

_SHARE_OF_DEVICE_MEMORY, _SHARE_OF_HOST_MEMORY = 0.8, 0.5
_OVERLAPPING_BATCHES = 4


def leads() -> bool:
    """Of several hosts, only the first writes results and prints."""
    return jax.process_index() == 0


def agree(*values: float) -> list[float]:
    """The largest of each value over the hosts, which must all take the same turns. Each waits here for the others."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.float32)).max(axis=0).tolist()


def fetch(tree: Any) -> Any:
    """Whole NumPy arrays on every host, so only for small things. Random keys come as their bits."""
    tree = keys_as_bits(tree)
    return jax.device_get(tree) if jax.process_count() == 1 else multihost_utils.process_allgather(tree, tiled=True)


class Devices:
    """Shards the runs of a batch, or with `shard="envs"` the envs of each run."""

    def __init__(self, shard: str = "runs", memory_gb: float | None = None) -> None:
        check_name("shard", shard, ["runs", "envs"])
        if memory_gb is not None:
            check_range("memory_gb", memory_gb, 1e-6)
        if jax.process_count() > 1 and not jax.distributed.is_initialized():
            raise InputError(
                f"this is one of {jax.process_count()} hosts, which cannot save checkpoints until they are joined: "
                "pass --pod, or call jax.distributed.initialize() before anything else uses JAX"
            )
        self.mesh, self.by_runs, self._memory_gb = Mesh(np.array(jax.devices()), "devices"), shard == "runs", memory_gb
        self.path = platform.path_of_devices()
        self.on_cpu = self.path == platform.CPU
        self.count = jax.device_count()
        self.run_multiple = self.count if self.by_runs else 1
        # One batch of small products keeps only one core busy, so a lone CPU device trains a batch on each.
        self.workers = platform.cores() if self.on_cpu and self.count == 1 else 1
        # An accelerator is given several batches at once, to fill the gaps in which the host launches, films or saves.
        # Not so where devices or hosts wait for one another, since all must then take their turns in one order.
        self.overlaps = not self.on_cpu and jax.process_count() == 1 and (self.by_runs or self.count == 1)
        self.batches_in_flight = _OVERLAPPING_BATCHES if self.overlaps else self.workers

    @property
    def bytes_for_a_batch(self) -> float:
        """On each device. It follows from totals and not from what is free, so a resumed sweep cuts alike."""
        given = None if self._memory_gb is None else 1e9 * self._memory_gb
        if platform.devices_are_cpus():
            total = given or _SHARE_OF_HOST_MEMORY * psutil.virtual_memory().total
            return total / (self.workers * jax.local_device_count())
        # Some allocators and plug-ins keep no statistics. Then only the compiler can refuse a batch.
        stats = jax.local_devices()[0].memory_stats() or {}
        return given or _SHARE_OF_DEVICE_MEMORY * (stats.get("bytes_limit") or math.inf)

    def sharding(self, per_env: bool = False) -> NamedSharding:
        """Of an array with a leading run axis, after which the env axis comes if it is `per_env`."""
        axes = ("devices",) if self.by_runs else (None, "devices") if per_env else ()
        return NamedSharding(self.mesh, PartitionSpec(*axes))

    def over_runs(self, function: Callable[..., Any], shared_arguments: int = 0, of: int = 1) -> Callable[..., Any]:
        """Map over the runs in the first `of` arguments. Devices that hold whole runs never wait for one another."""
        batched = jax.vmap(function, (0,) * of + (None,) * shared_arguments)
        if self.count == 1 or not self.by_runs:
            return batched
        runs = PartitionSpec("devices")
        specs = (runs,) * of + (PartitionSpec(),) * shared_arguments
        return jax.shard_map(batched, mesh=self.mesh, in_specs=specs, out_specs=runs, check_vma=False)


def place(types: Any, read: Callable[[int, slice], np.ndarray]) -> Any:
    """Arrays of these sharded types. `read` gives rows of the Nth leaf, and a host asks only for its own."""

    def array(number: int, kind: Any) -> jax.Array:
        bits = jax.eval_shape(jax.random.key_data, kind) if is_key(kind) else kind

        def shard(index: Any) -> np.ndarray:
            # A copy, since a CPU would share the buffer, and it may be donated.
            return np.array(read(number, index[0])[:, *index[1:]], bits.dtype)

        return jax.make_array_from_callback(bits.shape, kind.sharding, shard)

    kinds, structure = jax.tree.flatten(types)
    arrays = map(array, range(len(kinds)), kinds)
    return keys_from_bits(types, jax.tree.unflatten(structure, arrays))
