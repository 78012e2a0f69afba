"""The generalist, with its defaults, beside each of its targets.

    python benchmarks/generalist.py minigrid small    # on seeds from 112 up, and without what is set aside
    python benchmarks/generalist.py all --final       # on seeds from 0, on everything, and stored

No setting may be chosen on the tasks and distractors in SET_ASIDE, nor on the seeds of the final run.
"""

import argparse
import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.analysis.signs import SOLVED
from jaxplore_envs.wrappers.features import ADDITIONS
from speed.solving import median_to_solve

SET_ASIDE = ("ObstructedMaze-Full", "Reversibility", "DeadlyStates", "ActionDegeneracy")
SET_ASIDE += ("MovingTV", "moving-tv", "NoisePanel", "noise-panel", "WallTV")
FIRST_TUNING_SEED = 112  # its layouts are 16 and up
MOST_STEPS = {"DoorKey-8x8-v0": 6e4, "MultiRoom-N12-S10-v0": 1e6, "KeyCorridorS6R3-v0": 1e7}
MOST_STEPS |= {"ObstructedMaze-2Dlhb-v1": 1e7, "ObstructedMaze-Full-v1": 2.5e7}
VERSION_1 = [env_id for env_id in jxe.ids() if env_id.endswith("-v1") and "MiniGrid" not in env_id]
PATIENCE = 1e6  # steps, where the target is fewer
ACHIEVEMENTS = 22  # of Craftax-Classic
OUT = Path(__file__).parent / "results" / "generalist"
Rows = Iterator[dict[str, Any]]


def allowed(names: Iterable[str]) -> list[str]:
    return [name for name in names if options.final or not any(aside in name for aside in SET_ASIDE)]


def seeds(count: int) -> range:
    first = 0 if options.final else FIRST_TUNING_SEED
    return range(first, first + count)


def race(env: Any, params: Any, most_steps: float) -> dict[str, float]:
    steps, seconds, _ = median_to_solve(jx.make_agent(env, params, jx.Generalist()), seeds(4), most_steps)
    return {"steps": steps, "seconds": seconds}


def minigrid() -> Rows:
    for task in allowed(MOST_STEPS):
        row = race(*jx.make(f"MiniGrid-{task}"), max(MOST_STEPS[task], PATIENCE))
        yield {"task": task} | row | {"target": MOST_STEPS[task], "met": row["steps"] <= MOST_STEPS[task]}


def added_features() -> Rows:
    """The target is three times the control's steps."""
    for feature in allowed(ADDITIONS):
        env, params = jx.make(f"MiniGrid-MultiRoom-N7-S4-v0+{feature}")
        control, row = race(env, params.replace(strength=0.0), PATIENCE)["steps"], race(env, params, PATIENCE)
        is_met = math.isfinite(row["steps"]) and row["steps"] <= 3 * control
        yield {"feature": feature} | row | {"the control's steps": control, "met": is_met}


def suite(envs: Iterable[str], count: int, share: float, **option: str) -> Rows:
    """The seconds are those of the whole sweep, compiling included."""
    for env in allowed(envs):
        began = perf_counter()
        runs = jx.sweep([env], ["generalist"], strengths=[1], seeds=seeds(count), **option).runs
        solved = int((runs["success"] >= SOLVED).sum())
        row = {"task": env, "solved": solved, "of": count, "steps": runs["steps"].max()}
        yield row | {"seconds": perf_counter() - began, "met": solved >= share * count}


def craftax() -> Rows:
    began = perf_counter()
    runs = jx.sweep(["Craftax-Classic-Symbolic-v1"], ["generalist"], seeds=seeds(4), steps=1e6).runs
    share = runs["episode_return"].median() / ACHIEVEMENTS
    yield {"share of the reward": share, "seconds": perf_counter() - began, "met": share >= 0.55}


TABLES = {function.__name__: function for function in (minigrid, added_features, craftax)}
TABLES["small"] = partial(suite, VERSION_1, 16, 0.9)
TABLES["pixels"] = partial(suite, VERSION_1, 16, 0.9, observation="pixels")
TABLES["medium"] = partial(suite, jxe.FEATURE_IDS, 4, 0.75, size="medium")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("names", nargs="+", choices=[*TABLES, "all"])
parser.add_argument("--final", action="store_true")
options = parser.parse_args()
for name in TABLES if "all" in options.names else options.names:
    rows = []
    for row in TABLES[name]():
        rows.append(row)
        print(name, row, flush=True)
        if options.final:
            OUT.mkdir(exist_ok=True)
            pd.DataFrame(rows).to_csv(OUT / f"{name}.csv", index=False, float_format="%.4g")
