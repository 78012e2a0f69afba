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

import jaxplore_envs as jxe
from jaxplore_envs.core import spaces

_ENVS, _STEPS, _REPEATS = 32, 50, 3
Loop = Callable[[], Any]


def _ours(env: Any, params: Any) -> Loop:
    door, keys = jxe.adapt(env, flat=False), jax.random.split(jax.random.key(0), _ENVS)
    states, draw = [jax.vmap(door.reset, (0, None))(keys, params)[1]], partial(spaces.random_action, env.action_space())

    def step(state: Any, keys: jax.Array) -> Any:
        stepped = jax.vmap(door.step, (0, 0, 0, None))(keys, state, jax.vmap(draw)(keys), params)
        return stepped.state, stepped.reward

    play = jax.jit(lambda state, key: jax.lax.scan(step, state, jax.random.split(key, (_STEPS, _ENVS)))[0])
    return lambda: states.append(jax.block_until_ready(play(states[-1], jax.random.key(len(states)))))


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


def _rate(loop: Loop) -> float:
    loop()
    began = time.perf_counter()
    for _ in range(_REPEATS):
        loop()
    return _REPEATS * _STEPS * _ENVS / (time.perf_counter() - began)


def _row(name: str, ours: float, alone: dict[str, float]) -> dict[str, Any]:
    way = max(alone, key=alone.__getitem__)
    return {"env": name, "ours": ours, "alone": alone[way], "by": way, "share": ours / alone[way]}


def _hosted(env: Any, params: Any) -> float:
    with closing(env):
        return _rate(_ours(env, params))


def _by_gymnasium(make: Callable[[], gymnasium.Env]) -> dict[str, float]:
    rates = {}
    for kind in (gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv):
        with closing(kind([make] * _ENVS)) as envs:
            rates[kind.__name__] = _rate(_vector(envs))
    return rates


def speed(_: Path) -> Iterator[dict[str, Any]]:
    from ale_py.vector_env import AtariVectorEnv

    from jaxplore_envs.hosted.minihack_task import MiniHackTask
    from jaxplore_envs.hosted.my_way_home import MyWayHome

    for name in ("MontezumaRevenge-v0", "Breakout-v0"):
        env, params = jxe.make(name)
        theirs = AtariVectorEnv(env.game, _ENVS, repeat_action_probability=0.25, noop_max=0, use_fire_reset=False)
        yield _row(name, _hosted(env, params), {"AtariVectorEnv": _rate(_vector(theirs))})
    tasks = {"MyWayHome-v0": partial(MyWayHome, "far")}
    tasks |= {name: partial(MiniHackTask, name) for name in ("MiniHack-MultiRoom-N4-v0", "MiniHack-Corridor-R3-v0")}
    for name, make in tasks.items():
        yield _row(name, _hosted(*jxe.make(name)), _by_gymnasium(make))
    alone = _by_gymnasium(partial(gymnasium.make, "CartPole-v1"))
    yield _row("Gymnasium's CartPole-v1", _hosted(*jxe.from_gymnasium("CartPole-v1")), alone)
    env, params = jxe.make("ArmInsertion-v0")
    yield _row(env.name, _rate(_ours(env, params)), {"mjx.step": _rate(_mjx(env.inner))})
