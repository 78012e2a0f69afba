"""Compile every method and env with XLA's compiler for an H100, on a machine that needs no GPU. Nothing runs.

A tick is one step of all envs, with its share of the update.
"""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import topologies

import jaxplore as jx
import jaxplore_envs as jxe
import ours
from hlo import Program
from jaxplore.agents.registry import METHODS

Rows = Iterator[dict[str, Any]]
RUNS, ENVS = 1024, 65536
TURNS = 1009  # a prime, which no other loop has as its length

# An H100 SXM5 with 80 GB, in the fields of XLA's GpuTargetConfigProto.
_CHIP = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_929_347_584,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_core": 228 * 2**10,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "threads_per_warp": 32,
    "threads_per_core_limit": 2048,
    "threads_per_block_limit": 1024,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "cuda_compute_capability": "{ major: 9 }",
}


@functools.cache
def _device() -> Any:
    jax.devices()  # which finds the CUDA plug-in
    chip = " ".join(f"{name}: {value}" for name, value in _CHIP.items())
    target = f'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" gpu_device_info {{ {chip} }}'
    target += " runtime_version { major: 13 } dnn_version_info { major: 9 minor: 7 }"
    return topologies.get_topology_desc(platform="cuda", topology="1x1x1", target_config=target).devices[0]


def figures(function: Callable[..., Any], arguments: Any, ticks: int, steps: int) -> dict[str, float]:
    """The function holds a loop of TURNS turns, each of so many ticks and env steps."""
    sharding = jax.sharding.SingleDeviceSharding(_device())
    types = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arguments)
    # Autotuning would run kernels.
    compiled = jax.jit(function).lower(*types).compile({"xla_gpu_autotune_level": 0})
    cost, use = Program(compiled.as_text()).turn_of_loop(TURNS), compiled.memory_analysis()
    memory = use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes - use.alias_size_in_bytes
    return {
        "kernels a tick": cost.kernels / ticks,
        "host waits a tick": cost.host_waits / ticks,
        "waits in a rollout": cost.waits_in_loops / ticks,
        "kB a step": cost.bytes / steps / 1e3,
        "GB": memory / 1e9,
        "modelled steps/s": steps / cost.seconds,
    }


def keys(count: int) -> Any:
    return jax.eval_shape(lambda: jax.random.split(jax.random.key(0), count))


def training(env: Any, params: Any, method: Any, runs: int) -> dict[str, float]:
    """The whole of a run is compiled, its start and its evaluation too, and its updates are counted."""
    method = method.for_env(method.adapted(env))

    def run(key: jax.Array) -> Any:
        state, metrics = jx.make_train(env, params, method, _steps(method))(key)
        agent = jx.make_agent(env, params, method)
        return metrics, agent.record(state), agent.evaluate(state, key)

    return _updates(run, method, runs)


def methods(names: Collection[str] = METHODS) -> Rows:
    """Each with its defaults, and then the other kinds of network."""
    cases = [
        (name, "StickyActions-v0", "symbolic", RUNS)
        for name in METHODS
        if not getattr(METHODS[name], "box_only", False)
    ]
    cases += [(name, "StickyActions-v1", "continuous", RUNS) for name in ("ddpg", "sac")]
    cases += [("rnd", "RetraceSteps-v0", "symbolic", RUNS), ("rnd", "StickyActions-v0", "pixels", RUNS)]
    cases += [("noveld", "MiniGrid-MultiRoom-N6-v0", "symbolic", RUNS // 4)]
    for name, env_id, observation, runs in (case for case in cases if case[0] in names):
        row = {"method": name, "env": env_id, "observation": observation, "runs": runs}
        option = {"actions" if observation == "continuous" else "observation": observation}
        yield row | training(*jx.make(env_id, **option), METHODS[name], runs)


def beside_release() -> Rows:
    """The cases that were counted for release 0.3.0, with its kernels and kB."""
    for name, env_id, runs, kernels, kilobytes in [
        ("rnd", "NoisyTV-v0", 8, 49, 38),
        ("rnd", "NoisyTV-v0", RUNS, 54, 38),
        ("ppo", "StickyActions-v0", RUNS, 40, 18),
        ("e3b", "StickyActions-v0", RUNS, 68, 47),
        ("ngu", "StickyActions-v0", RUNS, 65, 55),
        ("icm", "StickyActions-v0", RUNS, 88, 100),
        ("noveld", "MiniGrid-MultiRoom-N6-v0", 256, 196, 181),
    ]:
        method = METHODS[name].replace(preset="light")  # that release had no other
        counted = _updates(ours.training(*jx.make(env_id), method, _steps(method)), method, runs)
        yield _beside(f"{name}, {env_id}, {runs:,} runs", counted, kernels, kilobytes)


def beside_peer() -> Rows:
    """The work of `minigrid_ppo`."""
    import peers

    task, method, steps = "DoorKey-16x16", peers.METHOD, _steps(peers.METHOD)
    (env, params), theirs = jx.make(f"MiniGrid-{task}-v0"), peers.XMiniGridForRejax(task, peers.as_numbers)
    for runs, kernels, kilobytes in [(8, 79, 58), (2048, 95, 54)]:
        counted = _updates(ours.training(peers.WithNumbers(env), params, method, steps), method, runs)
        peer = _updates(peers.rejax_training(theirs, theirs.default_params, steps), method, runs)["modelled steps/s"]
        row = _beside(f"ppo, {task}, {runs:,} runs", counted, kernels, kilobytes)
        yield row | {"rejax's modelled steps/s": peer, "ratio": counted["modelled steps/s"] / peer}


def _steps(method: Any) -> int:
    return TURNS * method.steps_per_update


def _updates(train: Callable[..., Any], method: Any, runs: int) -> dict[str, float]:
    return figures(jax.vmap(train), [keys(runs)], method.rollout_length, runs * method.steps_per_update)


def _beside(work: str, counted: dict[str, float], kernels: float, kilobytes: float) -> dict[str, Any]:
    shares = {"share of kernels": counted["kernels a tick"] / kernels, "share of kB": counted["kB a step"] / kilobytes}
    return {"work": work} | counted | shares


def _random_play(env: Any, params: Any) -> Callable[..., Any]:
    def play(key: jax.Array) -> Any:
        def step(carry: Any, _: None) -> Any:
            key, action_key, step_key = jax.random.split(carry[0], 3)
            action = jax.random.randint(action_key, (), 0, env.num_actions)
            obs, state, reward, *_ = env.step(step_key, carry[2], action, params)
            return (key, obs, state, carry[3] + reward + carry[1].sum(dtype=jnp.float32)), None

        key, reset_key = jax.random.split(key)
        return jax.lax.scan(step, (key, *env.reset(reset_key, params), jnp.float32(0)), length=TURNS)[0]

    return jax.vmap(play)


def envs() -> Rows:
    for env_id in jxe.ids():
        yield {"env": env_id, "envs": ENVS} | figures(_random_play(*jxe.make(env_id)), [keys(ENVS)], 1, ENVS)
