"""Each adapter in a compiled loop, beside its package alone on the same cores. Actions are random."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

import jaxplore_envs as jxe
from jaxplore_envs.core import spaces

_ENVS, _STEPS, _REPEATS = 32, 50, 5
Loop = Callable[[], Any]


def _ours(env: Any, params: Any) -> Loop:
    door, keys = jxe.adapt(env, flat=False), jax.random.split(jax.random.key(0), _ENVS)
    states, draw = [jax.vmap(door.reset, (0, None))(keys, params)[1]], partial(spaces.random_action, env.action_space())

    def step(state: Any, now: tuple[jax.Array, Any]) -> Any:
        return jax.vmap(door.step, (0, 0, 0, None))(now[0], state, now[1], params).state, None

    keys = jax.random.split(jax.random.key(1), (_STEPS, _ENVS))
    inputs, play = (keys, jax.vmap(jax.vmap(draw))(keys)), jax.jit(partial(jax.lax.scan, step))
    return lambda: states.append(jax.block_until_ready(play(states.pop(), inputs)[0]))


def _vector(envs: Any) -> Loop:
    envs.reset(seed=0)
    return lambda: [envs.step(envs.action_space.sample()) for _ in range(_STEPS)]


def _mjx(arm: Any) -> Loop:
    """MJX's own step, with nothing observed or reset."""
    from mujoco import mjx

    model, blank = mjx.put_model(arm.mj_model, impl="jax"), mjx.make_data(arm.mj_model, impl="jax")

    def play(controls: jax.Array) -> jax.Array:
        return jax.lax.scan(lambda data, u: (mjx.step(model, data.replace(ctrl=u)), None), blank, controls)[0].qpos

    controls = np.random.default_rng(0).uniform(-1, 1, (_ENVS, _STEPS, 3)).astype(np.float32).repeat(4, axis=1)
    compiled = jax.jit(jax.vmap(play))
    return lambda: jax.block_until_ready(compiled(controls))


def _seconds(loop: Loop) -> float:
    began = time.perf_counter()
    loop()
    return time.perf_counter() - began


def _row(name: str, env: Any, params: Any, alone: dict[str, Loop]) -> dict[str, Any]:
    """They take turns, since a shared machine's speed drifts. The first turn compiles."""
    loops = {"ours": _ours(env, params)} | alone
    seconds = np.median([list(map(_seconds, loops.values())) for _ in range(1 + _REPEATS)][1:], axis=0)
    rates = dict(zip(loops, _STEPS * _ENVS / seconds, strict=True))
    way = max(alone, key=rates.__getitem__)
    return {"env": name, "ours": rates["ours"], "alone": rates[way], "by": way, "share": rates["ours"] / rates[way]}


def _beside_gymnasium(name: str, env: Any, params: Any, make: Callable[[], gymnasium.Env]) -> dict[str, Any]:
    with (
        closing(AsyncVectorEnv([make] * _ENVS)) as apart,
        closing(SyncVectorEnv([make] * _ENVS)) as joined,
        closing(env),
    ):
        return _row(name, env, params, {type(envs).__name__: _vector(envs) for envs in (apart, joined)})


def speed(_: Path) -> Iterator[dict[str, Any]]:
    from ale_py.vector_env import AtariVectorEnv

    from jaxplore_envs.hosted.minihack_task import MiniHackTask
    from jaxplore_envs.hosted.my_way_home import MyWayHome
    from unsaved_atari import UnsavedAtari

    for name in ("MontezumaRevenge-v0", "Breakout-v0"):
        env, params = jxe.make(name)
        theirs = AtariVectorEnv(env.game, _ENVS, repeat_action_probability=0.25, noop_max=0, use_fire_reset=False)
        yield _row(name, env, params, {"AtariVectorEnv": _vector(theirs)})
        yield _row(f"{name}, saving aside", UnsavedAtari(env.game), params, {"AtariVectorEnv": _vector(theirs)})
    tasks = {"MyWayHome-v0": partial(MyWayHome, "far")}
    tasks |= {name: partial(MiniHackTask, name) for name in ("MiniHack-MultiRoom-N4-v0", "MiniHack-Corridor-R3-v0")}
    for name, make in tasks.items():
        yield _beside_gymnasium(name, *jxe.make(name), make)
    make = partial(gymnasium.make, "CartPole-v1")
    yield _beside_gymnasium("Gymnasium's CartPole-v1", *jxe.from_gymnasium(make), make)
    env, params = jxe.make("ArmInsertion-v0")
    yield _row(env.name, env, params, {"mjx.step": _mjx(env.inner)})
