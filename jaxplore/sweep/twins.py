"""Runs that would come out the same, such as those of a control that features share, are trained once."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from jaxplore.sweep.plan import Program, Run, run_name
from jaxplore.sweep.store import batches as store
from jaxplore.sweep.store.batches import Finished, StoredRun
from jaxplore.sweep.store.checkpoints import Checkpoints
from jaxplore.sweep.store.folder import Folder
from jaxplore.sweep.store.manifest import Manifest

Callback = Callable[[dict[str, Any]], None]


class Twins:
    """Of each set of them one leads: one that is finished, or else one that is under way, or else the first."""

    def __init__(
        self, programs: list[Program], manifest: Manifest, finished: dict[str, StoredRun], checkpoints: Checkpoints
    ) -> None:
        sets, stored = defaultdict(list), dict[Run, StoredRun]()
        for run in (run for program in programs for run in program.runs):
            sets[run.recipe].append(run)
            if found := finished.get(manifest.key(run.labels)):
                stored[run] = found
        self._followers: dict[str, list[Run]] = {}  # those that are not stored yet, by their leader's name
        leaders = set()
        for runs in sets.values():
            leader = min(runs, key=lambda run: (run not in stored, not checkpoints.find(run.labels)))
            leaders.add(leader)
            if followers := [run for run in runs if run is not leader and run not in stored]:
                self._followers[leader.name] = followers
        self.programs = [dataclasses.replace(x, runs=[run for run in x.runs if run in leaders]) for x in programs]
        self.to_train = [run for program in self.programs for run in program.runs if run not in stored]
        self._finished_leaders = [stored[run] for run in stored if run.name in self._followers]

    @property
    def spared(self) -> int:
        return sum(map(len, self._followers.values()))

    def _rows_to_copy(self, batch: Finished) -> list[tuple[int, Run]]:
        return [(row, run) for row, x in enumerate(batch.labels) for run in self._followers.get(run_name(x), ())]

    def _with_rows(self, batch: Finished, kept: range, copied: list[tuple[int, Run]]) -> Finished:
        results = [batch.results[row] for row in kept]
        results += [{"trained_as": run_name(batch.labels[row])} | batch.results[row] for row, _ in copied]
        labels = [*batch.labels[: len(kept)], *(run.labels for _, run in copied)]
        return batch.take([*kept, *(row for row, _ in copied)])._replace(labels=labels, results=results)

    def with_followers(self, batch: Finished) -> Finished:
        return self._with_rows(batch, range(len(batch.labels)), self._rows_to_copy(batch))

    def copy_finished(self, folder: Folder, manifest: Manifest) -> None:
        """Store the runs whose leaders an earlier sweep has trained."""
        by_batch = defaultdict(list)
        for run in self._finished_leaders:
            by_batch[run.batch].append(run)
        for leading in by_batch.values():
            batch = store.whole_batch(folder, leading[0]).take(sorted({run.row for run in leading}))
            store.add(folder, manifest, self._with_rows(batch, range(0), self._rows_to_copy(batch)))

    def reporting_to(self, callback: Callback) -> Callback:
        def report(point: dict[str, Any]) -> None:
            metrics = {
                name: value for name, value in point.items() if name not in ("strength", "role") and "grid." not in name
            }
            twins = [metrics | run.labels | {"name": run.name} for run in self._followers.get(point["name"], ())]
            for each in (point, *twins):
                callback(each)

        return report
