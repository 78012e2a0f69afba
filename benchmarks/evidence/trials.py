"""Train what an experiment needs, and keep one row for each run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import jaxplore as jx
from jaxplore.report.diagnostics import late_means
from jaxplore.report.matrix import SOLVED
from jaxplore_envs import FEATURE_IDS

ROOT = Path(__file__).parents[2]
_LABELS = ["env", "strength", "method", "weight", "seed"]


@dataclass(frozen=True)
class Trial:
    """One call of `jx.sweep`. Trials with one `table` share their runs, which are then trained once."""

    table: str
    envs: Sequence[str] | Callable[[str], Mapping[str, Any]]  # ids, or a function of the size
    methods: Sequence[str] | Mapping[str, Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    measure: Callable[[jx.Results], pd.DataFrame] | None = None  # further columns, by run


def of_matrix(methods: Sequence[str], envs: Sequence[str] = FEATURE_IDS) -> Trial:
    return Trial("matrix", envs, methods)


@dataclass(frozen=True)
class Tables:
    size: str = "small"

    @property
    def folder(self) -> Path:
        return ROOT / "benchmarks" / "results" / f"evidence-{self.size}"

    def train(self, trial: Trial, seeds: int) -> None:
        """The sweep stays in `runs/`, with its report, and resumes from there. Rows that it lacks stay as stored."""
        envs = trial.envs(self.size) if callable(trial.envs) else trial.envs
        out = ROOT / "runs" / self.folder.name / trial.table
        results = jx.sweep(envs, trial.methods, seeds=seeds, size=self.size, out=out, **trial.options)
        rows = results.runs.set_index("run").join(late_means(results.curves))
        self.store(trial.table, rows.join(trial.measure(results)) if trial.measure else rows)

    def store(self, table: str, rows: pd.DataFrame) -> None:
        file = self.folder / f"{table}.csv"
        if file.exists():
            rows = pd.concat([pd.read_csv(file), rows]).drop_duplicates(_LABELS, keep="last")
        self.folder.mkdir(parents=True, exist_ok=True)
        rows.astype({"first_success_step": "Int64"}).to_csv(file, index=False, float_format="%.4g")

    def has(self, trials: Sequence[Trial]) -> bool:
        return all((self.folder / f"{trial.table}.csv").exists() for trial in trials)

    def read(self, trials: Sequence[Trial]) -> pd.DataFrame:
        tables = dict.fromkeys(trial.table for trial in trials)
        runs = pd.concat([pd.read_csv(self.folder / f"{table}.csv") for table in tables], ignore_index=True)
        return runs.drop_duplicates(_LABELS).assign(
            solved=runs["success"] >= SOLVED,
            found=runs["first_success_step"].notna(),
            delay=(runs["first_success_step"] / runs["steps"]).fillna(1),
        )
