"""A sweep at work on its folder. It trains whichever runs it is asked for and the folder lacks, round after round."""

import math
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import jax
import pandas as pd

from jaxplore.sweep.plan import Labels, Plan
from jaxplore.sweep.results import Results
from jaxplore.sweep.rows import Rows
from jaxplore.sweep.run import forecast
from jaxplore.sweep.run.devices import Devices, agree, leads
from jaxplore.sweep.run.schedule import Schedule
from jaxplore.sweep.run.trainer import Trainer, compiled_programs_kept
from jaxplore.sweep.run.trainers import Trainers
from jaxplore.sweep.store import batches as store
from jaxplore.sweep.store.checkpoints import Checkpoints
from jaxplore.sweep.store.folder import files, is_partial, locate
from jaxplore.sweep.store.lock import locked
from jaxplore.sweep.store.manifest import Manifest, identities
from jaxplore.sweep.twins import Twins
from jaxplore_envs import InputError
from jaxplore_envs.core.checks import as_count, check_range


@dataclass(frozen=True)
class Running:
    """The arguments of a sweep that change no result. `jaxplore.sweep` explains them."""

    out: str | os.PathLike[str] | None = None
    replace: bool = False
    callback: Callable[[dict[str, Any]], None] | None = None
    checkpoint_seconds: float = 120.0
    shard: str = "runs"
    batch_size: int | None = None
    memory_gb: float | None = None
    dry_run: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        check_range("checkpoint_seconds", self.checkpoint_seconds, 0)
        if not (self.callback is None or callable(self.callback)):
            raise InputError(f"callback must be a function of one dict, not {self.callback!r}")
        if self.out is None and jax.process_count() > 1:
            raise InputError("a sweep on several hosts needs out=, a folder or bucket that all of them see")
        if self.out == "":
            raise InputError("out is empty: name a folder")
        if self.batch_size is not None:
            vars(self)["batch_size"] = as_count("batch_size", self.batch_size)


class Session(ExitStack):
    """It leaves the folder alone until its first round has been traced, and then holds it to its end."""

    def __init__(
        self, plan: Plan, running: Running, devices: Devices, foreseen: list[Labels], watched_seeds: list[int]
    ) -> None:
        super().__init__()
        self._plan, self._running, self._devices, self._watched_seeds = plan, running, devices, watched_seeds
        self._scratch = tempfile.TemporaryDirectory() if running.out is None else None
        self._folder = locate(self._scratch.name if self._scratch else str(running.out))
        self._identities, self._holds_folder = identities(plan), False
        self._read: dict[str, list[store.StoredRun]] = {}
        self._trainers = Trainers(devices, running.batch_size, plan.programs(foreseen))
        self._progress, self._notices = running.progress and leads(), self._open()
        for label, moved in plan.moved.items():
            self._notices += [
                f"On {label}, strength {x:g} makes the task of {y:g}, and is run as that." for x, y in moved.items()
            ]

    def _open(self) -> list[str]:
        """Read the folder, and enter this sweep's labels. Returns what that sets aside, in words."""
        self._manifest = Manifest.of_output(self._folder)
        self._read_finished()
        self._checkpoints = Checkpoints(self._folder, self._manifest, set(self._finished))
        begun = [run.origin for run in self._finished.values()] + [x.origin for x in self._checkpoints.latest.values()]
        notices = self._manifest.admit(self._identities, begun, self._running.replace)
        self._manifest.note_unsupported(self._plan)
        return notices

    def _read_finished(self) -> None:
        self._finished = {run.origin.key: run for run in store.read(self._folder, self._manifest, self._read)}

    def _prepare(self, wanted: list[Labels], title: str) -> tuple[Twins, list[Trainer]]:
        programs = self._plan.programs(wanted, self._watched_seeds)
        twins = Twins(programs, self._manifest, self._finished, self._checkpoints)
        if self._progress and twins.to_train:
            self._notices.append(f"{title} {self._plan.summary(twins.to_train, twins.spared)}".strip())
        return twins, self._trainers.prepare(twins.programs, set(twins.to_train).__contains__)

    def _tell(self) -> None:
        if self._notices and leads():
            print(*self._notices, sep="\n", file=sys.stderr)
        self._notices = []

    def _hold_folder(self) -> None:
        if leads():
            self.enter_context(locked(self._folder))
        self.enter_context(compiled_programs_kept())
        # Tracing took a while, in which another process may have been at work.
        before, self._holds_folder = self._finished.keys(), True
        self._open()
        if self._finished.keys() != before:
            raise InputError(f"another process has just trained in {self._folder}: run this again")
        agree(0)
        if leads():
            self._manifest.write(self._folder)
            self._checkpoints.tidy()
            for place in ("", "results", "policies", "checkpoints", "figures", "tables"):
                for file in filter(is_partial, files(self._folder / place)):
                    file.unlink()
        agree(0)
        if not leads():
            self._open()  # for the stamps that the first host drew

    def forecast(self, wanted: list[Labels], title: str) -> pd.DataFrame:
        _, trainers = self._prepare(wanted, title)
        self._tell()
        with compiled_programs_kept():
            programs = forecast.forecast(trainers, self._checkpoints, self._progress)
        if leads():
            print(forecast.as_text(programs, len(wanted), self._devices))
        return programs

    def train(self, wanted: list[Labels], title: str) -> None:
        twins, trainers = self._prepare(wanted, title)
        if not self._holds_folder:
            self._hold_folder()
        if leads():
            twins.copy_finished(self._folder, self._manifest)
        self._tell()
        if trainers:
            Schedule(
                trainers,
                self._checkpoints,
                math.inf if self._scratch else self._running.checkpoint_seconds,
                lambda batch: store.add(self._folder, self._manifest, twins.with_followers(batch)),
                self._running.callback and twins.reporting_to(self._running.callback),
                self._progress,
            ).run()
        agree(0)
        if trainers or twins.spared:
            self._read_finished()
        agree(0)

    def rows(self, wanted: list[Labels]) -> Rows:
        """Those runs, and all of other methods and envs. So a sweep that is resumed decides as the whole would have."""
        keys = set(map(self._manifest.key, wanted))
        stored = [
            run
            for key, run in self._finished.items()
            if key in keys
            or (
                self._manifest.counts(run.origin)
                and (run.labels["env"], run.labels["method"]) not in self._plan.pairings
            )
        ]
        return Rows(stored, self._manifest)

    def results(self) -> Results:
        results = Results(self._folder, self._manifest, self._finished.values(), self._scratch, self._plan)
        if self._running.out and leads():
            results.report()
        return results
