"""Does a verdict from the small mazes hold on other tasks, at a larger size, and in pixels?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from experiments import Experiment, save
from jaxplore.analysis.known import read_verdicts
from jaxplore.analysis.verdicts import HARMED, UNHARMED
from jaxplore_envs import InputError
from matrix import MATRIX

BONUSES = ["count", "episodic-count", "rnd", "icm", "ngu", "ride", "e3b", "noveld"]
# Each wrapper, and the env of the suite that has the same code on a small maze.
WRAPPERS = {"noisy-tv": "NoisyTV-v1", "sticky-actions": "StickyActions-v1", "moving-tv": "MovingTV-v1"}
_PART = ["count", "episodic-count", "rnd", "noveld"], ["NoisyTV-v1", "StickyActions-v1"]
_SEEDS = {"max_seeds": 16}


def _on_minigrid(name: str, task: str) -> Experiment:
    envs = [f"MiniGrid-{task}+{wrapper}" for wrapper in WRAPPERS]
    return Experiment(f"carry-over-{name}", BONUSES, envs, _SEEDS | {"steps": 500_000})


TARGETS = {
    "MultiRoom-N7-S4": _on_minigrid("multiroom", "MultiRoom-N7-S4-v0"),
    "KeyCorridorS3R2": _on_minigrid("keycorridor", "KeyCorridorS3R2-v0"),
    "`medium`": Experiment("carry-over-medium", *_PART, _SEEDS | {"size": "medium"}),
    "pixels": Experiment("carry-over-pixels", *_PART, _SEEDS | {"observation": "pixels"}),
}
PREDICTIONS = MATRIX.folder.parent / "predictions.csv"


def predict() -> None:
    if lacking := [name for name in MATRIX.lacking() if name in BONUSES]:
        raise InputError(f"the matrix has no rows yet for {', '.join(lacking)}, so nothing can be predicted of them")
    verdicts = MATRIX.verdicts()
    rows = verdicts[verdicts["method"].isin(BONUSES) & verdicts["env"].isin(WRAPPERS.values())]
    save(rows.drop(columns="sentence"), PREDICTIONS)


def cells() -> pd.DataFrame:
    """Each verdict that has been trained, beside its prediction."""
    found = pd.concat([x.verdicts().assign(target=target) for target, x in TARGETS.items()])
    found["env"] = [WRAPPERS.get(env.partition("+")[2], env) for env in found["env"]]
    both = found.merge(read_verdicts(PREDICTIONS), on=["env", "method"], suffixes=("", "_predicted"))
    return both[["target", "env", "method", "verdict_predicted", "verdict", "cause_predicted", "cause"]]


def _agreement(rows: pd.DataFrame) -> dict[str, Any]:
    """Of the cells that are decided on both sides. The guess is the commonest outcome there, known in hindsight."""
    words = rows[["verdict_predicted", "verdict"]]
    words = words[words.isin(HARMED + UNHARMED).all(axis=1)]
    counts = {}
    for name, (predicted, found) in {"harmed or not": words.isin(HARMED).T.values, "verdict": words.T.values}.items():
        counts[f"{name}: agree"] = sum(predicted == found)
        counts[f"{name}: always the commonest"] = max(pd.Series(found).value_counts(), default=0)
    shares = {name: f"{count} ({count / max(len(words), 1):.0%})" for name, count in counts.items()}
    return {"cells": len(rows), "decided": len(words)} | shares


def agreement() -> Iterator[dict[str, Any]]:
    every = cells()
    for target, rows in [*every.groupby("target", sort=False), ("all", every)]:
        yield {"on": target} | _agreement(rows)
