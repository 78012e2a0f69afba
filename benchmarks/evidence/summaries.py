"""The matrix of methods on version 0 of the nine features."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from jaxplore.analysis.matrix import tabulate
from jaxplore.report.documents import drawn
from jaxplore.report.figures.overview import overview_figure
from trials import FEATURES, Tables, Trial, of_matrix

METHODS = """
    ppo oracle count episodic-count pseudo-count rnd icm icm-random icm-pixels inverse disagreement learning-progress
    ec ngu ride e3b noveld deir etd agac rae rac sil go-explore go-explore-replay go-explore-policy reverse-curriculum
    self-play-repeat self-play-reverse sorb dqn dqn-boltzmann noisy-dqn bootstrapped-dqn generalist
""".split()  # noqa: SIM905


class Summary(NamedTuple):
    trials: tuple[Trial, ...]
    show: Callable[[pd.DataFrame, Tables], Path]


def _in_order(runs: pd.DataFrame, envs: list[str], methods: list[str]) -> pd.DataFrame:
    places = {label: place for place, label in enumerate([*envs, *methods])}
    runs = runs[runs["env"].isin(envs) & runs["method"].isin(methods)]
    return runs.sort_values(["env", "method"], key=lambda labels: labels.map(places), kind="stable")


def matrix(runs: pd.DataFrame, tables: Tables) -> Path:
    runs, file = _in_order(runs, list(FEATURES), METHODS), tables.folder / "matrix.png"
    steps, devices = f"{runs['steps'].min():,.1g}".replace("e+0", "e"), " and ".join(runs["device"].unique())
    caption = f"Default settings, size {tables.size}, {steps} steps, on {devices}."
    file.write_bytes(drawn(overview_figure(tabulate(runs, []), caption), "png"))
    return file


SUMMARIES = {"matrix": Summary((of_matrix(METHODS),), matrix)}
