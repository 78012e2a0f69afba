"""A stored sweep, and what is made from it."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxplore.agents.registry import MethodLike
from jaxplore.analysis import comparisons
from jaxplore.analysis.interactions import interactions
from jaxplore.analysis.known import AmongKnown, known_tasks
from jaxplore.analysis.sentences import verdict_table
from jaxplore.report import documents, methods
from jaxplore.report.catalogue import Figures
from jaxplore.report.evidence import Footage, Records
from jaxplore.report.tables import as_text
from jaxplore.sweep.plan import Plan
from jaxplore.sweep.rows import Rows
from jaxplore.sweep.store import batches as store
from jaxplore.sweep.store.folder import Folder, locate
from jaxplore.sweep.store.identity import setting_changes
from jaxplore.sweep.store.manifest import Manifest
from jaxplore.sweep.store.policies import load_bonus, load_policy
from jaxplore.sweep.store.report_files import write_report
from jaxplore.training.trained import TrainedBonus, TrainedPolicy
from jaxplore_envs import InputError


class Results:
    """What a sweep or a diagnosis found."""

    def __init__(
        self,
        source: Folder,
        manifest: Manifest,
        finished: Iterable[store.StoredRun],
        scratch: Any = None,
        plan: Plan | None = None,
    ) -> None:
        """`scratch` keeps alive the temporary folder of a sweep that is not stored. A `plan` has any user's code."""
        self._source, self._manifest, self._scratch = source, manifest, scratch
        self._envs, self._methods = (plan.envs, plan.methods) if plan else ({}, {})
        self.folder = None if scratch else source
        every = {run.origin.key: run for run in finished}.values()
        stored = [run for run in every if manifest.counts(run.origin)]
        self._set_aside = [run.origin for run in every if not manifest.counts(run.origin)]
        if not any("role" not in run.labels for run in stored):
            hint = f", but for {len(every)} that are set aside, which `jaxplore restore` brings back" * bool(every)
            hint = f", but for {len(stored)} that only prepare it, as tuning does" if stored else hint
            raise InputError(f"no run in {source} has finished yet{hint}")
        self._rows = Rows(stored, manifest)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run that is reported."""
        return self._rows.runs[self._rows.runs["role"].isna()].drop(columns="role")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each of those runs and each period of its training."""
        return self._rows.curves[self._rows.curves["role"].isna()].drop(columns="role")

    @property
    def other_runs(self) -> pd.DataFrame:
        """The runs that are not reported: tuning, plain PPO and interventions, each with its `role`."""
        return self._rows.runs[self._rows.runs["role"].notna()]

    @property
    def set_aside(self) -> pd.DataFrame:
        """How many finished runs do not count, by their labels and the revisions that those had."""
        columns = ["env", "env_revision", "method", "method_revision"]
        rows = [(x.labels["env"], x.revisions[0], x.labels["method"], x.revisions[1]) for x in self._set_aside]
        return pd.DataFrame(rows, columns=columns).groupby(columns).size().reset_index(name="runs")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """For each method and env: the verdict, its cause, the effect with its interval, and a sentence."""
        return verdict_table(self._rows.matrix)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """Where an env also ran with a distractor or sticky actions: how that changes the effect of its own feature."""
        made_as = {label: env.options | {"id": env.settings.get("id")} for label, env in self._manifest.env.items()}
        return interactions(self._rows.matrix, made_as)

    @property
    def outcomes(self) -> pd.DataFrame:
        """For each env, setting and method: the runs solved, the mean return and the median steps to solve."""
        return comparisons.outcomes(self._rows.matrix)

    def best(self) -> pd.DataFrame:
        """The weight and grid point that were chosen for each method on each env, and how they did on other seeds."""
        return comparisons.best(self._rows.matrix)

    def compare(self, first: str, second: str, strength: float | None = None) -> comparisons.Comparison:
        """The probability that the first method improves on the second, by default with each feature on."""
        return comparisons.compare(self._rows.matrix, first, second, strength)

    def table(self) -> str:
        """The matrix as text."""
        return as_text(self._rows.matrix)

    def summary(self) -> str:
        """A sentence for each verdict."""
        return "\n".join(self.verdicts["sentence"])

    @cached_property
    def _among_known(self) -> AmongKnown:
        """Only an env with the very same settings, budget and strength is the one that the known methods had."""
        ids = {
            label: env.settings["id"]
            for label, env in self._manifest.env.items()
            if (task := known_tasks().get(env.settings.get("id", "")))
            and not setting_changes(task, env.settings)
            and self._rows.matrix.settings.get(label, [""])[-1] in ("control", "feature")
        }
        return AmongKnown.of(self.verdicts, ids)

    def among_known(self) -> str:
        """How the built-in methods fare on the same features, and which of them each method is most like."""
        return "\n".join(self._among_known.sentences())

    def methods_paragraph(self) -> str:
        """The seeds, tuning, versions and rules, for a paper."""
        return methods.paragraph(self._rows.matrix, [run.made_with for run in self._rows.stored])

    @cached_property
    def figures(self) -> Figures:
        """Each figure of the report as a function, such as `results.figures.overlay()`."""
        return Figures(self._rows.matrix, self._records)

    @property
    def _records(self) -> Records:
        return Records(self._rows.curves, self._rows.probes, [run.filmed for run in self._rows.stored], self._footage)

    def report(self, out: str | os.PathLike[str] | None = None) -> Folder:
        """Write `report.html`, the figures and the tables in the sweep's folder, or in `out`. Returns the page."""
        folder = self.folder if out is None else locate(out)
        if folder is None:
            raise InputError("this sweep was not stored: say where to write with report(out=...)")
        rows = {name: getattr(self, name) for name in ("runs", "curves", "verdicts", "other_runs", "interactions")}
        made = dict(documents.make(self._rows.matrix, self._records, rows, self.methods_paragraph(), self._among_known))
        of_format_1 = folder == self.folder and any(env.stamp is None for env in self._manifest.env.values())
        return write_report(folder, made, of_format_1)["report.html"]

    def _footage(self, run: int) -> Footage:
        maps, cells, actions, film = map(self._rows.stored[run].picture, ("maps", "open_cells", "actions", "film"))
        return Footage(maps, cells, actions, None if film is None else film.tobytes())

    def _sources(self, run: int, env: Any, method: Any) -> tuple[Folder, Manifest, store.StoredRun, Any, Any]:
        if not isinstance(run, int | np.integer) or not 0 <= run < len(self._rows.stored):
            last = len(self._rows.stored) - 1
            raise InputError(f"run must be a number of the `run` column, from 0 to {last}, not {run!r}")
        stored = self._rows.stored[run]
        own = env or self._envs.get(stored.labels["env"]), method or self._methods.get(stored.labels["method"])
        return self._source, self._manifest, stored, *own

    def policy(self, run: int, env: tuple[Any, Any] | None = None, method: MethodLike | None = None) -> TrainedPolicy:
        """The final policy of a row of `runs`. After `load`, pass any `env` or `method` that is code of your own."""
        return load_policy(*self._sources(run, env, method))

    def bonus(self, run: int, env: tuple[Any, Any] | None = None, method: MethodLike | None = None) -> TrainedBonus:
        """The bonus of a row of `runs` as training left it, which can score any episode."""
        return load_bonus(*self._sources(run, env, method))

    def __repr__(self) -> str:
        return f"<Results of {len(self.runs)} runs{f' in {self.folder}' if self.folder else ''}>"


def load(folder: str | os.PathLike[str]) -> Results:
    """Open a stored sweep, finished or not."""
    source = locate(folder)
    manifest = Manifest.of_sweep(source)
    return Results(source, manifest, store.read(source, manifest))
