"""Every speed target beside its figure, from the stored tables."""

import operator
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Target(NamedTuple):
    what: str
    table: str
    column: str
    bound: str  # such as ">= 10"
    rows: str = "index >= 0"  # a query for those that it covers


ON_A_CPU = [
    Target("env steps, times the faster peer's", "env_steps", "ratio", ">= 10"),
    Target("env steps, as a share of DoorKey's", "hard_levels", "ratio", ">= 0.333"),
    Target("PPO on MiniGrid, times the peer's", "minigrid_ppo", "ratio", ">= 3"),
    Target("PPO alone, times rejax's", "ppo_alone", "ratio", ">= 2"),
    Target("a bonus, times the textbook's", "bonuses", "ratio", ">= 2"),
    Target("one run, times RLeXplore's", "rlexplore", "ratio", ">= 40", "work.str.contains('DoorKey')"),
    Target("solved, times as soon as by RLeXplore", "rlexplore", "sooner", ">= 20"),
    Target("a step at a horizon of 3,600, times as long", "horizons", "times as long", "<= 2"),
    Target("training, times 0.3.0's", "release", "ratio", ">= 2", "work.str.contains(',|dqn')"),
    Target("steps/s through make_vec", "gymnasium_vector", "steps/s", ">= 1e6", "envs > 1000"),
    Target("seconds to start", "start_up", "s", "<= 0.3"),
]
ON_A_GPU = [
    Target("GPU: training steps/s on MiniGrid", "accelerator", "steps/s", ">= 1e8", "work == 'ppo'"),
    Target("GPU: seconds for 32 seeds of MultiRoom-N6", "accelerator", "s", "<= 10", "work == 'noveld'"),
    Target("GPU: PPO on MiniGrid, times the peer's", "minigrid_ppo", "ratio", ">= 4"),
    Target("GPU: a bonus, times the textbook's", "bonuses", "ratio", ">= 3"),
]
COMPILED = [
    Target(f"H100, compiled: {what}", table, column, bound)
    for what, column, bound in [
        ("kernels, as a share of 0.3.0's", "share of kernels", "<= 0.5"),
        ("bytes, as a share of 0.3.0's", "share of kB", "<= 0.5"),
        ("host waits in a rollout's tick", "waits in a rollout", "<= 0"),
    ]
    for table in ("beside_release", "beside_peer")
] + [Target("H100, modelled: PPO, times rejax's", "beside_peer", "ratio", ">= 4")]
BY_FOLDER = {"speed-cpu": ON_A_CPU, "speed-gpu": ON_A_GPU, "compiled-h100": COMPILED}


def _rows(target: Target, file: Path, is_fresh: bool) -> Iterator[dict[str, Any]]:
    row = {"target": target.what, "bound": target.bound}
    if not file.exists():
        yield row | {"verdict": "not measured"}
        return
    sign, limit = target.bound.split()
    for _, case in pd.read_csv(file).query(target.rows).iterrows():
        is_met = {">=": operator.ge, "<=": operator.le}[sign](case[target.column], float(limit))
        yield row | {
            "work": ", ".join(case[name] for name in ("work", "peer") if name in case),
            "figure": case[target.column],
            "verdict": "met" if is_met else "missed",
            "from": "this run" if is_fresh else "an earlier run",
        }


def scorecard(folders: dict[str, Path], fresh: set[Path]) -> pd.DataFrame:
    """`folders` says where each of BY_FOLDER is, and `fresh` which tables have just been written."""
    files = [(target, folders[name] / f"{target.table}.csv") for name in BY_FOLDER for target in BY_FOLDER[name]]
    rows = [row for target, file in files for row in _rows(target, file, file in fresh)]
    return pd.DataFrame(rows, columns=["target", "work", "bound", "figure", "verdict", "from"])
