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
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jaxplore as jx
from solving import EPISODES, SUCCESS, solver

SEEDS = 0, 1
SETTINGS = {"num_envs": 128, "rollout_length": 32, "minibatches": 8, "epochs": 2, "trunk": (64,), "clip": 0.2}
SETTINGS |= {"learning_rate": 2e-3, "entropy_weight": 0.015, "discount": 0.99}
OUR_SECONDS, TARGET = 90, 20


def our_side(task: str, bonus: str, seed: int, seconds: float, settings: Any, **_: Any) -> dict:
    method = jx.PPO(
        bonus={"rnd": jx.RND(weight=0.3), "e3b": jx.E3B()}[bonus], preset="light", recurrent=False, **settings
    )
    began = time.perf_counter()
    solve = solver(jx.make_agent(*jx.make(f"MiniGrid-{task}-v0"), method))
    solved, steps, training, _ = solve(seed, most_seconds=seconds)
    return {"solved": solved, "s": time.perf_counter() - began, "steps": steps, "steps/s": steps / training}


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
