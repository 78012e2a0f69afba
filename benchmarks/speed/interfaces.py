"""Each way in that is not one compiled program: the sweep, the command, the report and the Gymnasium adapter."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import jax
import numpy as np

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.registry import METHODS
from timing import ON_CPU, measure, median_seconds, shares_of

Rows = Iterator[dict[str, Any]]
STORED = Path(__file__).parents[1] / "results" / "features"


def sweep_overhead() -> Rows:
    """Training in a stored sweep, with chunks, curves and checkpoints, beside the bare `jit(vmap(train))`.

    The sweep is timed from the first point of its curves to the last. What it does before and after is timed apart.
    """
    seeds, steps, env_id = 16 if ON_CPU else 1024, 1000 * 1024, "StickyActions-v0"
    for name in ("ppo", "rnd"):
        train = jax.vmap(jx.make_train(*jx.make(env_id), METHODS[name], steps // 4))
        keys = jax.random.split(jax.random.key(0), seeds).reshape(shares_of(seeds), -1)
        bare = measure(train, list(keys), seeds * steps // 4)
        times: list[float] = []
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            options = {"strengths": [1], "seeds": seeds, "steps": steps, "checkpoint_seconds": 8, "progress": False}
            jx.sweep([env_id], [name], out=folder, callback=lambda _, t=times: t.append(time.perf_counter()), **options)
            after = time.perf_counter() - times[-1]
        # Of its 50 periods, the first lies before the first point.
        speed = seeds * steps * 49 / 50 / (times[-1] - times[0])
        row = {"method": name, "sweep's steps/s": speed, "bare steps/s": bare.steps_per_second}
        yield row | {
            "more time, %": 100 * (bare.steps_per_second / speed - 1),
            "s before": times[0] - began,
            "s after": after,
        }


def _run(*arguments: str, cache: str) -> float:
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, *arguments]
    return median_seconds(
        lambda: subprocess.run(command, env=environment, check=True, capture_output=True).returncode, 1
    )


def compiling() -> Rows:
    """A sweep's three programs (start, train and finish), in a new process, without and then with a cache on disk."""
    script = (
        "import sys, pathlib, jaxplore as jx\n"
        "plan = jx.sweep(['RetraceSteps-v0'], [sys.argv[1]], strengths=[1], dry_run=True, progress=False)\n"
        "pathlib.Path(sys.argv[2]).write_text(str(plan['compile seconds'].sum()))"
    )
    for name in ("ppo", "ngu", "go-explore"):
        with tempfile.TemporaryDirectory() as folder:
            row, file = {"method": name}, Path(folder, "seconds")
            for state in ("cold s", "cached s"):
                _run("-c", script, name, str(file), cache=f"{folder}/cache")
                row[state] = float(file.read_text())
        yield row


def command() -> Rows:
    """Each in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        sweep = ["sweep", "--envs", "NoisyTV-v0", "--methods", "rnd", "--seeds", "4", "--out"]
        for work, arguments in {
            "sweep of 8 runs, cold": [*sweep, f"{folder}/first"],
            "sweep of 8 runs, cached": [*sweep, f"{folder}/second"],
            "resuming it when finished": [*sweep, f"{folder}/second"],
            "report of 8 runs": ["report", f"{folder}/second"],
        }.items():
            yield {"work": work, "s": _run("-m", "jaxplore", *arguments, cache=f"{folder}/cache")}
        results = jx.load(STORED)
        yield {
            "work": f"report() of {len(results.runs)} runs",
            "s": median_seconds(lambda: str(results.report(f"{folder}/page")), 1),
        }


def diagnosis() -> Rows:
    """From a cold cache, in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = _run("-m", "jaxplore", "diagnose", "rnd", "--out", f"{folder}/out", cache=f"{folder}/cache")
        results = jx.load(f"{folder}/out")
        yield {"work": "diagnose rnd", "runs": len(results.runs) + len(results.other_runs), "s": seconds}


def gymnasium_vector() -> Rows:
    for env_id, count in itertools.product(("NoisyTV-v1", "MiniGrid-DoorKey-8x8-v0"), (8, 1024)):
        envs = gymnasium.make_vec(f"jaxplore/{env_id}", count)
        actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(700, count))
        envs.reset(seed=0)
        envs.step(actions[0])
        seconds = median_seconds(lambda envs=envs, actions=actions: len([envs.step(action)[1] for action in actions]))
        yield {"work": f"{env_id}, {count:,} envs", "envs": count, "steps/s": actions.size / seconds}


def start_up() -> Rows:
    """Each in a new process."""
    for work in ("--help", "list"):
        yield {"work": work, "s": statistics.median(_run("-m", "jaxplore", work, cache="") for _ in range(5))}


def gymnasium_adapter() -> Rows:
    for env_id, observation in [
        ("NoisyTV-v0", "symbolic"),
        ("NoisyTV-v0", "pixels"),
        ("MiniGrid-DoorKey-8x8-v0", "symbolic"),
    ]:
        env = jxe.to_gymnasium(*jxe.make(env_id, observation=observation))
        actions = np.random.default_rng(0).integers(env.action_space.n, size=4000).tolist()

        def play(env: Any = env, actions: list[int] = actions) -> None:
            env.reset(seed=0)
            for action in actions:
                if any(env.step(action)[2:4]):
                    env.reset()

        play()
        yield {"env": env_id, "observation": observation, "steps/s": len(actions) / median_seconds(play)}
