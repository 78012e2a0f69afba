"""Rows with chosen outcomes."""

import numpy as np
import pandas as pd

from jaxplore.analysis.known import AmongKnown
from jaxplore.analysis.matrix import tabulate
from jaxplore.analysis.sentences import verdict_table
from jaxplore.analysis.signs import steps_to_solve, with_signs
from jaxplore.report import documents
from jaxplore.report.evidence import Footage, Records


def rows(outcomes, method="count", env="Maze", weight=1.0, **columns):
    """For each strength, a character for each seed: solved, found only, unsolved, or NaN."""
    success = {"+": 0.5, "f": 0.49, "-": 0.0, "!": np.nan}
    labels = {"env": env, "method": method, "weight": weight, "steps": 100, "privileged": method == "oracle"}
    return [
        labels
        | {"strength": strength, "seed": seed, "success": success[mark], "episode_return": 0.0, "coverage": 0.5}
        | {"first_success_step": 10 if mark in "+f" else None, "failed": mark == "!"}
        | columns
        for strength, marks in outcomes.items()
        for seed, mark in enumerate(marks)
    ]


def table(*groups):
    return pd.DataFrame([row for group in groups for row in group]).reset_index(names="run")


def curves_of(runs):
    curves = runs.merge(pd.DataFrame({"step": [50, 100]}), how="cross")
    metrics = {"success": curves["success"].where(curves["step"] == 50), "watching": curves["step"] / 400}
    return curves[["run", "step"]].assign(**metrics, episodes=4)


def matrix_and_records(runs, footage=None):
    curves, footage = curves_of(runs), footage or Footage(None, None, None, None)
    runs = runs.assign(steps_to_solve=steps_to_solve(runs, curves))
    return tabulate(with_signs(runs, curves), []), Records(curves, {}, [True] * len(runs), lambda run: footage)


def files_of(runs, footage=None, known_ids=None):
    matrix, records = matrix_and_records(runs, footage)
    known = AmongKnown.of(verdict_table(matrix), known_ids or {})
    return dict(documents.make(matrix, records, {"runs": runs}, "Methods.", known))
