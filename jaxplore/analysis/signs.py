"""What each run's curves say of how it fared: how soon it solved its task, and what it did until then."""

import numpy as np
import pandas as pd

SOLVED = 0.5
_ALWAYS = 0.9
_WHILE_UNSOLVED = ["watching", "death", "progress", "bonus", "bonus_watching", "bonus_elsewhere"]
_AT_THE_GOAL = ["goal_pays", "goal_forgoes"]


def steps_to_solve(runs: pd.DataFrame, curves: pd.DataFrame) -> pd.Series:
    """By run, when half of a period's episodes first succeeded. It is empty if even the final policy's do not.

    Without a goal, the return must come halfway from that of random actions to the final one of the run's controls.
    """
    runs = runs.set_index("run").reindex(columns=[*runs.columns.drop("run").union(["random_return"])])
    setting = [runs["env"], runs["method"]]
    is_control = runs["strength"].fillna(0) == runs["strength"].fillna(0).groupby(setting).transform("min")
    reached = runs["episode_return"].where(is_control).groupby(setting).transform("mean")
    halfway = ((runs["random_return"] + reached) / 2).where(reached > runs["random_return"])
    points = curves.reindex(columns=["run", "step", "success", "episode_return"])
    arrived = points[(points["success"] >= SOLVED) | (points["episode_return"] >= points["run"].map(halfway))]
    at_the_end = runs["steps"].where((runs["success"] >= SOLVED) | (runs["episode_return"] >= halfway))
    return (
        arrived.groupby("run")["step"].min().reindex(runs.index).fillna(at_the_end).mask(runs["failed"]).astype("Int64")
    )


def with_signs(runs: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Add the means of the metrics that tell of a cause, over the later half of the time that a run was unsolved."""
    points = curves.reindex(
        columns=["run", "step", "success", "episodes", "death_pays", *_WHILE_UNSOLVED, *_AT_THE_GOAL]
    )
    points = points.astype({"episodes": float}).replace([np.inf, -np.inf], np.nan)
    until = runs["steps_to_solve"].where(runs["success"] >= SOLVED).fillna(runs["steps"]).astype(float)
    end = points["run"].map(until.set_axis(runs["run"]))
    signs = points[points["step"].between(end / 2, end)].groupby("run")[_WHILE_UNSOLVED].mean()
    goals = points["success"] * points["episodes"]
    signs["goals"] = goals.groupby(points["run"]).sum(min_count=1).round()
    signs["peak_death"] = points.groupby("run")["death"].max()
    # Once it always dies, dying is no better than what it does anyway, and so has no advantage.
    has_choice = (points["death"] < _ALWAYS) | ~points["run"].duplicated()
    signs["death_pays"] = points[has_choice].groupby("run")["death_pays"].mean()
    for name in _AT_THE_GOAL:
        signs[name] = (points[name] * goals).groupby(points["run"]).sum(min_count=1) / signs["goals"]
    return runs.drop(columns=signs.columns, errors="ignore").join(signs, on="run")
