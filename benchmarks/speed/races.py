"""Seconds to solve a MiniGrid task with one bonus, beside RLeXplore. Each side has a process for each of two seeds.

RLLTE_PYTHON names the Python of an environment with RLeXplore, which docs/performance.md says how to make.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SEEDS, EPISODES, SUCCESS = (0, 1), 200, 0.9
SETTINGS = {"num_envs": 128, "rollout_length": 32, "minibatches": 8, "epochs": 2, "trunk": (64,), "clip": 0.2}
SETTINGS |= {"learning_rate": 2e-3, "entropy_weight": 0.015, "discount": 0.99}
OUR_SECONDS, TARGET = 90, 20


def our_side(task: str, bonus: str, seed: int, seconds: float, settings: Any, episodes: int, success: float) -> dict:
    import jax

    import jaxplore as jx
    from jaxplore_envs.core import platform

    method = jx.PPO(bonus={"rnd": jx.RND(weight=0.3), "e3b": jx.E3B()}[bonus], recurrent=False, **settings)
    began, latest, looks = time.perf_counter(), deque(), []
    agent = jx.make_agent(*jx.make(f"MiniGrid-{task}-v0"), method)
    with platform.forced(platform.path_of_devices()):  # these are the ways in which a sweep compiles
        state = jax.jit(agent.init, compiler_options=platform.compiler_options(runs_once=True))(jax.random.key(seed))
        update = jax.jit(agent.update, donate_argnums=0).lower(state).compile(platform.compiler_options(False))
    while True:
        state, metrics = update(state)
        latest.append([float(x) for x in metrics["success"]])
        looks.append(time.perf_counter())
        while sum(ended for _, ended in latest) - latest[0][1] >= episodes:
            latest.popleft()
        won, ended = map(sum, zip(*latest, strict=True))
        if (solved := ended >= episodes and won >= success * ended) or looks[-1] - began > seconds:
            speed = method.steps_per_update * (len(looks) - 1) / (looks[-1] - looks[0])
            steps = method.steps_per_update * len(looks)
            return {"solved": solved, "s": looks[-1] - began, "steps": steps, "steps/s": speed}


def _side(python: str, script: str, task: str, bonus: str, seconds: float) -> dict[str, float]:
    def run(seed: int) -> dict[str, float]:
        race = {"task": task, "bonus": bonus, "seed": seed, "seconds": seconds, "settings": SETTINGS}
        command = [python, Path(__file__).resolve().with_name(script)]
        command.append(json.dumps(race | {"episodes": EPISODES, "success": SUCCESS}))
        with tempfile.TemporaryDirectory() as folder:  # RLeXplore writes its logs where it is run
            return json.loads(subprocess.check_output(command, cwd=folder).splitlines()[-1])

    with ThreadPoolExecutor(len(SEEDS)) as pool:
        runs = list(pool.map(run, SEEDS))
    return {name: statistics.mean(run[name] for run in runs) for name in runs[0]}


def rlexplore() -> Iterator[dict[str, Any]]:
    """The peer is stopped at 20 times our seconds. Where it has not solved the task by then, the ratio is a bound."""
    if not (python := os.environ.get("RLLTE_PYTHON")):
        sys.exit(__doc__)
    for task, bonus in [("DoorKey-8x8", "rnd"), ("DoorKey-8x8", "e3b"), ("MultiRoom-N6", "e3b")]:
        ours = _side(sys.executable, "races.py", task, bonus, OUR_SECONDS)
        patience = TARGET * ours["s"] if ours["solved"] == 1 else OUR_SECONDS
        theirs = _side(python, "rlexplore_side.py", task, bonus, patience)
        figures = {f"our {name}": x for name, x in ours.items()} | {f"peer's {name}": x for name, x in theirs.items()}
        sooner = theirs["s"] / ours["s"] if ours["solved"] == 1 else None
        yield {"work": f"{task}, {bonus}", "ratio": ours["steps/s"] / theirs["steps/s"], "sooner": sooner} | figures


if __name__ == "__main__":
    print(json.dumps(our_side(**json.loads(sys.argv[1]))))
