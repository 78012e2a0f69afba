"""Train methods one at a time, and keep their verdicts and a row for each reported run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import jaxplore as jx
from jaxplore.analysis.known import read_verdicts
from jaxplore.analysis.signs import SOLVED
from jaxplore.sweep.store.folder import locate, write

ROOT = Path(__file__).parents[2]
MOST_SEEDS = 32
_LABELS = ["env", "strength", "role", "method", "weight", "grid.learning_rate", "seed", "privileged", "trained"]
_OUTCOMES = ["steps", "failed", "success", "episode_return", "coverage", "first_success_step", "steps_to_solve"]
_SIGNS = ["watching", "death"]


def save(table: pd.DataFrame, file: Path, digits: int = 3) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write(locate(file), table.to_csv(index=False, float_format=f"%.{digits}g").encode())


@dataclass(frozen=True)
class Experiment:
    """Each method gets a call of `diagnose` to itself, so its verdicts are those that a user's command would give."""

    name: str
    methods: Sequence[str] | Mapping[str, Any]
    envs: Sequence[str] | Callable[[], Mapping[str, Any]]
    options: Mapping[str, Any] = field(default_factory=lambda: {"max_seeds": MOST_SEEDS})
    carry_out: Callable[..., jx.Results] = jx.diagnose
    measure: Callable[[jx.Results], pd.DataFrame] | None = None  # further columns, by run

    @property
    def folder(self) -> Path:
        return ROOT / "benchmarks" / "results" / "evidence" / self.name

    @property
    def verdicts_file(self) -> Path:
        return self.folder / "verdicts.csv"

    def verdicts(self) -> pd.DataFrame:
        is_begun = self.verdicts_file.exists()
        return read_verdicts(self.verdicts_file) if is_begun else jx.known_verdicts().iloc[:0]

    def lacking(self) -> list[str]:
        done = set(self.verdicts()["method"])
        return [label for label in self.methods if label not in done]

    def runs_of(self, label: str) -> pd.DataFrame:
        runs = pd.read_csv(self.folder / f"runs-{label}.csv", dtype={"role": str})
        first = runs["first_success_step"]
        return runs.assign(solved=runs["success"] >= SOLVED, found=first.notna(), delay=first.fillna(runs["steps"]))

    def train(self, label: str) -> None:
        """The sweep stays in `runs/evidence`, with its report, and resumes from there."""
        method = self.methods[label] if isinstance(self.methods, Mapping) else label
        envs = self.envs() if callable(self.envs) else {env_id: env_id for env_id in self.envs}
        out = ROOT / "runs" / "evidence" / self.name / label
        results = self.carry_out({label: method}, envs, out=out, replace=True, **self.options)
        self._keep_runs(label, results)
        self.keep_verdicts(label, results.verdicts.assign(privileged=results.runs["privileged"].any()))

    def _keep_runs(self, label: str, results: jx.Results) -> None:
        matrix = results._rows.matrix
        # Where nothing was tuned, every variant is a finding.
        rows = matrix.rows if len(matrix.tuning) or matrix.all_rows["variant"].nunique() == 1 else matrix.all_rows
        rows = rows.assign(trained=pd.factorize(rows["trained"])[0]).set_index("run")
        rows = rows[[name for name in _LABELS + _OUTCOMES + _SIGNS if name in rows]]
        save(rows.join(self.measure(results)) if self.measure else rows, self.folder / f"runs-{label}.csv", digits=4)

    def keep_verdicts(self, label: str, verdicts: pd.DataFrame) -> None:
        stored, places = self.verdicts(), {name: place for place, name in enumerate(self.methods)}
        rows = pd.concat([stored[stored["method"] != label], verdicts])
        save(rows.sort_values("method", key=lambda names: names.map(places), kind="stable"), self.verdicts_file)
