"""One batch of runs under way: its place in training, its curves and maps so far, and what it comes to."""

import math
from typing import Any

import jax
import numpy as np

from jaxplore.sweep.plan import Run
from jaxplore.sweep.run.devices import fetch, leads, place
from jaxplore.sweep.run.footage import footage
from jaxplore.sweep.run.steps import Outcome
from jaxplore.sweep.run.trainer import Trainer
from jaxplore.sweep.store.batches import BONUS, Finished, named_arrays
from jaxplore.sweep.store.checkpoints import Checkpoints, Saved
from jaxplore.sweep.store.shards import Pieces, own_pieces
from jaxplore.training.record import NEVER
from jaxplore.training.stepper import ACHIEVEMENT
from jaxplore_envs import adapt
from jaxplore_envs.core.trees import keys_as_bits

CURVE_POINTS = 50
_MAPPED_SHARE = 0.1  # of training, at its start and at its end


class Batch:
    def __init__(self, trainer: Trainer, runs: list[Run], checkpoints: Checkpoints | None = None) -> None:
        """It goes on from the checkpoint that holds these runs, if there is one, from any number of devices."""
        self.trainer, self.runs, self.updates, self._leaves = trainer, runs, 0, trainer.stack(runs)
        self.period_ends = np.unique(np.linspace(0, trainer.program.updates, CURVE_POINTS + 1).astype(np.int64))[1:]
        period = trainer.carry_types.period
        self.metrics = [*sorted(period.totals), "episodes"]
        self._curves = np.zeros((len(runs), len(self.period_ends), len(self.metrics)), np.float32)
        self._maps = np.zeros((len(runs), 2, *((0, 2) if period.maps is None else period.maps.shape[1:])), np.float32)
        if checkpoints and (places := [saved for run in runs if (saved := checkpoints.find(run.labels))]):
            self._resume(checkpoints, places)
        else:
            self._carry = trainer.start(self._leaves)

    def _resume(self, checkpoints: Checkpoints, places: list[Saved]) -> None:
        types, rows = self.trainer.carry_types, np.array([saved.row for saved in places])
        padded = np.pad(rows, (0, self.trainer.batch_size - len(rows)), mode="edge")
        bits = jax.tree.leaves(jax.eval_shape(keys_as_bits, types))
        with checkpoints.opened(places[0].name) as (curves, state):
            self._curves, self._maps = (curves.read(at, rows, x) for at, x in enumerate([self._curves, self._maps]))
            self._carry = place(types, lambda leaf, shard: state.read(leaf, padded[shard], bits[leaf]))
        self.updates = places[0].updates

    @property
    def done(self) -> bool:
        return self.updates == self.trainer.program.updates

    def _fetch(self, tree: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf[: len(self.runs)], fetch(tree))

    def snapshot(self) -> list[Pieces]:
        """The curves so far, which the first host saves, and this host's share of the state."""
        parts = [self._curves, self._maps] if leads() else [], jax.tree.leaves(keys_as_bits(self._carry))
        return [own_pieces(arrays, len(self.runs)) for arrays in parts]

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
        (totals, episodes, maps), periods = self._fetch(self._carry.period), len(self.period_ends)
        with np.errstate(invalid="ignore"):
            means = [totals[name].total / totals[name].weight for name in self.metrics[:-1]]
        self._curves[:, period] = np.stack(
            [*means, np.full(len(self.runs), np.nan) if episodes is None else episodes], -1
        )
        mapped = math.ceil(_MAPPED_SHARE * periods)
        for when, within in enumerate([period < mapped, period >= periods - mapped]):
            if within and maps is not None:
                self._maps[:, when] += maps
        return period

    @property
    def steps(self) -> list[int]:
        """At the end of each period."""
        return [end * self.trainer.program.steps_per_update for end in self.period_ends.tolist()]

    def points(self, period: int) -> list[dict[str, Any]]:
        """Each run's labels, name and metrics."""
        step, values = {"step": self.steps[period]}, self._curves[:, period].tolist()
        return [
            run.labels | {"name": run.name} | step | dict(zip(self.metrics, row, strict=True))
            for run, row in zip(self.runs, values, strict=True)
        ]

    def finish(self) -> Finished:
        outcome = self._fetch(self.trainer.finish(self._leaves, self._carry))
        rows, pictures = [self._row(outcome, index) for index in range(len(self.runs))], {}
        maps, cells = self._maps.swapaxes(2, 3), 0 if outcome.open_cells is None else outcome.open_cells[0].size
        if maps[..., cells:].any():
            pictures["actions"] = maps[..., cells:]
        if outcome.open_cells is not None and leads():
            pictures["maps"] = maps[..., :cells].reshape(len(rows), 2, 2, *outcome.open_cells.shape[1:])
            pictures["open_cells"] = outcome.open_cells
        if leads() and (outcome.open_cells is not None or adapt(self.trainer.program.env).is_filmed):
            pictures |= footage(self.trainer, self.runs, rows, outcome)
        labels, weights = (
            [run.labels for run in self.runs],
            named_arrays(outcome.weights) | named_arrays({BONUS: outcome.bonus}),
        )
        return Finished(labels, rows, self.steps, self.metrics, self._curves, pictures, weights)

    def _row(self, outcome: Outcome, index: int) -> dict[str, Any]:
        results, record = jax.tree.map(lambda leaf: leaf[index].item(), (outcome.results, outcome.record))
        per_update = self.trainer.program.steps_per_update
        first = record.first_success_update * per_update + record.first_success_offset
        method, curves = self.runs[index].method, dict(zip(self.metrics, self._curves[index].T, strict=True))
        known = {name: value for name, value in results.items() if math.isfinite(value)}
        flags = {flag: bool((curves[metric] > 0).any()) for flag, metric in method.flags.items()}
        more = {
            name: x for name, x in known.items() if name in ("random_return", "score") or name.startswith(ACHIEVEMENT)
        }
        return (
            {
                "steps": self.updates * per_update,
                **{
                    name: math.nan if record.failed else known.get(name, math.nan)
                    for name in ("success", "episode_return")
                },
                "coverage": known.get("coverage", math.nan),
                "first_success_step": None if record.first_success_update == NEVER else first,
                "failed": record.failed,
                "privileged": method.privileged,
            }
            | flags
            | more
        )
