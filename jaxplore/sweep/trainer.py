"""Compile a program for the largest batch of its runs that fits in memory."""

import math
from typing import Any

import jax
import numpy as np
import platformdirs

from jaxplore.sweep.devices import Devices
from jaxplore.sweep.plan import Program, Run
from jaxplore.sweep.steps import Steps
from jaxplore_envs import InputError

_CACHE_BYTES = 2**31


def keep_compiled_programs() -> None:
    """Turn on JAX's persistent cache, unless the user has given it a folder of their own."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jaxplore"))


class Trainer:
    def __init__(self, program: Program, devices: Devices, most_runs: int, total_runs: int) -> None:
        """Tracing finds faults in a user's code, before anything compiles."""
        self.program, self.devices, self._total_runs = program, devices, total_runs
        self._steps = Steps(program)
        self._trace(most_runs)

    def _trace(self, most_runs: int) -> None:
        devices, steps, multiple = self.devices, self._steps, self.devices.run_multiple
        # The batches are as even as they can be, since a short one is padded.
        batches = math.ceil(self._total_runs / max(most_runs // multiple * multiple, multiple))
        self.batch_size = multiple * math.ceil(self._total_runs / batches / multiple)
        leaves = self._placed(
            jax.tree.map(lambda leaf: np.asarray(leaf)[None], self.program.runs[0].leaves), self.batch_size
        )
        start = jax.jit(devices.over_runs(steps.start))
        self.carry_types = carry = self._placed(start.eval_shape(leaves), self.batch_size)
        if not devices.by_runs and (envs := carry.state.envs.age.shape[1]) % devices.count:
            raise InputError(f"num_envs ({envs}) must divide among the {devices.count} devices to shard the envs")
        shardings = devices.shardings(carry)
        advance = jax.jit(devices.over_runs(steps.advance, 2, of=2), donate_argnums=1, out_shardings=shardings)
        self._traced = (
            jax.jit(start, out_shardings=shardings).trace(leaves),
            advance.trace(leaves, carry, np.int32(0), np.False_),
            jax.jit(devices.over_runs(steps.finish, of=2)).trace(leaves, carry),
        )

    def _placed(self, tree: Any, runs: int) -> Any:
        def typed(leaf: Any, sharding: Any) -> jax.ShapeDtypeStruct:
            dtype = jax.dtypes.canonicalize_dtype(leaf.dtype, allow_extended_dtype=True)
            return jax.ShapeDtypeStruct((runs, *leaf.shape[1:]), dtype, sharding=sharding)

        return jax.tree.map(typed, tree, self.devices.shardings(tree))

    def compile(self) -> "Trainer":
        allowed = self.devices.bytes_for_a_batch
        while (needed := self._try_compiling(allowed)) > allowed:
            if self.batch_size == self.devices.run_multiple:
                name = "{method} on {env}".format_map(self.program.runs[0].labels)
                advice = "lower num_envs or the horizon, shard the envs, or raise memory_gb"
                raise InputError(f"one run of {name} needs {needed / 1e9:.3g} GB, of {allowed / 1e9:.3g} GB: {advice}")
            self._trace(min(int(self.batch_size * allowed / needed), self.batch_size - 1))
        self.bytes_needed = needed
        del self._traced
        return self

    def _try_compiling(self, allowed: float) -> float:
        """The bytes on each device, by the compiler's own analysis."""
        # On a CPU, LLVM's higher levels double the compile time and gain nothing, least of all in what runs once.
        once, often = (
            {"xla_backend_optimization_level": level, "xla_cpu_prefer_vector_width": 512} for level in (0, 1)
        )
        options = [option if self.devices.on_cpu else None for option in (once, often, once)]
        try:
            programs = [traced.lower().compile(option) for traced, option in zip(self._traced, options, strict=True)]
        except jax.errors.JaxRuntimeError as error:
            # A TPU's compiler refuses a program that does not fit, and so gives no analysis.
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            return 3 * allowed
        self.start, self.advance, self.finish = programs
        return max(_bytes(program.memory_analysis()) for program in programs)

    def stack(self, runs: list[Run]) -> Any:
        """A short batch is filled up with its last run, so that it needs no compilation of its own."""
        padded = runs + runs[-1:] * (self.batch_size - len(runs))
        return self.devices.put(jax.tree.map(lambda *leaves: np.stack(leaves), *(run.leaves for run in padded)))


def _bytes(use: Any) -> int:
    return use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes - use.alias_size_in_bytes
