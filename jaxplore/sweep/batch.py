"""One batch of runs under way: its place in training, its curves and maps so far, and what it comes to."""

import io
import math
from typing import Any

import jax
import numpy as np

from jaxplore.agents.record import NEVER
from jaxplore.agents.trained import TrainedPolicy
from jaxplore.report.matrix import SOLVED
from jaxplore.sweep.devices import fetch, leads
from jaxplore.sweep.plan import Run
from jaxplore.sweep.steps import Outcome
from jaxplore.sweep.store import Finished, named_arrays
from jaxplore.sweep.trainer import Trainer

CURVE_POINTS = 50
_MAPPED_SHARE = 0.1  # of training, at its start and at its end
_MOST_FILMS = 64


class Batch:
    def __init__(
        self, trainer: Trainer, runs: list[Run], updates: int = 0, saved: list[np.ndarray] | None = None
    ) -> None:
        """`saved` is a `snapshot` of these runs after `updates`, from any number of devices."""
        self.trainer, self.runs, self.updates, self._leaves = trainer, runs, updates, trainer.stack(runs)
        self.period_ends = np.unique(np.linspace(0, trainer.program.updates, CURVE_POINTS + 1).astype(np.int64))[1:]
        types = trainer.carry_types
        self.metrics = [*sorted(types.totals), "episodes"]
        if saved is None:
            maps = types.state.record.maps
            self._curves = np.zeros((len(runs), len(self.period_ends), len(self.metrics)), np.float32)
            self._maps = np.zeros((len(runs), 2, *((0, 2) if maps is None else maps.shape[1:])), np.float32)
            self._carry = trainer.start(self._leaves)
        else:
            self._curves, self._maps, *leaves = saved
            rows = np.minimum(np.arange(trainer.batch_size), len(runs) - 1)
            self._carry = trainer.devices.put(
                jax.tree.unflatten(jax.tree.structure(types), [x[rows] for x in leaves]), types
            )

    @property
    def done(self) -> bool:
        return self.updates == self.trainer.program.updates

    def _fetch(self, tree: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf[: len(self.runs)], fetch(tree))

    def snapshot(self) -> list[np.ndarray]:
        """Arrays with a row for each run."""
        return [self._curves, self._maps, *jax.tree.leaves(self._fetch(self._carry))]

    def advance(self, most_updates: int) -> int | None:
        """Train on, but not past the end of a period. Returns that period's number if it was reached."""
        period = int(np.searchsorted(self.period_ends, self.updates, side="right"))
        updates = min(most_updates, int(self.period_ends[period]) - self.updates)
        new_period = np.bool_(self.updates in self.period_ends)
        self._carry = jax.block_until_ready(
            self.trainer.advance(self._leaves, self._carry, np.int32(updates), new_period)
        )
        self.updates += updates
        if self.updates < self.period_ends[period]:
            return None
        totals, mapped = self._fetch(self._carry.totals), math.ceil(_MAPPED_SHARE * len(self.period_ends))
        with np.errstate(invalid="ignore"):
            means = [totals[name].mean for name in self.metrics[:-1]]
        self._curves[:, period] = np.stack([*means, totals["episode_return"].weight], axis=-1)
        for when, within in enumerate([period < mapped, period >= len(self.period_ends) - mapped]):
            if within and self._maps.size:
                self._maps[:, when] += self._fetch(self._carry.state.record.maps)
        return period

    @property
    def steps(self) -> list[int]:
        """At the end of each period."""
        return [end * self.trainer.program.steps_per_update for end in self.period_ends.tolist()]

    def points(self, period: int) -> list[dict[str, Any]]:
        """Each run's labels and metrics."""
        step, values = {"step": self.steps[period]}, self._curves[:, period].tolist()
        return [
            run.labels | step | dict(zip(self.metrics, row, strict=True))
            for run, row in zip(self.runs, values, strict=True)
        ]

    def finish(self) -> Finished:
        outcome = self._fetch(self.trainer.finish(self._leaves, self._carry))
        rows = [self._row(outcome, index) for index in range(len(self.runs))]
        pictures = {}
        if outcome.open_cells is not None and leads():
            maps = self._maps.swapaxes(2, 3).reshape(len(rows), 2, 2, *outcome.open_cells.shape[1:])
            pictures = {"maps": maps, "open_cells": outcome.open_cells} | self._films(outcome, rows)
        labels = [run.labels for run in self.runs]
        return Finished(labels, rows, self.steps, self.metrics, self._curves, pictures, named_arrays(outcome.weights))

    def _row(self, outcome: Outcome, index: int) -> dict[str, Any]:
        results, record = jax.tree.map(lambda leaf: leaf[index].item(), (outcome.results, outcome.record))
        per_update = self.trainer.program.steps_per_update
        first = record.first_success_update * per_update + record.first_success_offset
        archive = {}
        if "turned_away" in self.metrics:
            archive["archive_full"] = bool((self._curves[index, :, self.metrics.index("turned_away")] > 0).any())
        return {
            "steps": self.updates * per_update,
            **{name: math.nan if record.failed else results[name] for name in ("success", "episode_return")},
            "coverage": results["coverage"],
            "first_success_step": None if record.first_success_update == NEVER else first,
            "failed": record.failed,
            "privileged": self.runs[index].method.privileged,
        } | archive

    def _films(self, outcome: Outcome, rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
        """A GIF for each setting, of its first seed that ended as most did."""
        settings: dict[Any, list[int]] = {}
        for index, run in enumerate(self.runs):
            settings.setdefault(tuple((run.labels | {"seed": None}).values()), []).append(index)
        films, program = {}, self.trainer.program
        for indices in list(settings.values())[:_MOST_FILMS]:
            solved = [rows[index]["success"] >= SOLVED for index in indices]
            index = indices[solved.index(2 * sum(solved) > len(solved))]
            run, weights = self.runs[index], jax.tree.map(lambda leaf, at=index: leaf[at], outcome.weights)
            method = jax.tree.map(np.float32, run.method.for_acting())
            file = io.BytesIO()
            TrainedPolicy(program.env, run.params, method, program.task, weights).play().save_gif(file, longest_side=1)
            films[f"film_{index}"] = np.frombuffer(file.getvalue(), np.uint8)
        return films
