"""Train seeds until they solve a task, and keep a row for each. Stopped and run again, a table resumes."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import jax
import pandas as pd

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore_envs.core.platform import cores
from speed.solving import Outcome, solver

RESULTS = Path(__file__).parent / "results" / "learning"
VERSION_1 = [env_id for env_id in jxe.ids() if env_id.endswith("-v1") and "MiniGrid" not in env_id]
PATIENCE = 1e6  # steps after which a seed gives up, where its target is fewer


class Trainer:
    """Of one task. Methods and params that differ only in their floats share a program."""

    def __init__(self, env: Any, params: Any) -> None:
        self.env, self.params, self._solvers = env, params, {}

    def solver(self, method: jx.Method) -> Callable[[int, float], Outcome]:
        agent = jx.make_agent(self.env, self.params, method)
        if (structure := jax.tree.structure(agent.settings)) not in self._solvers:
            self._solvers[structure] = solver(agent)
        return partial(self._solvers[structure], settings=agent.settings, params=agent.params)


class Table:
    """Without a name, nothing is stored."""

    def __init__(self, name: str | None) -> None:
        self.file = name and RESULTS / f"{name}.csv"
        self.rows = pd.read_csv(self.file).to_dict("records") if self.file and self.file.exists() else []
        self._lock = Lock()

    def find(self, labels: dict[str, Any], seeds: Iterable[int]) -> list[dict[str, Any]]:
        return [row for row in self.rows if labels.items() <= row.items() and row["seed"] in seeds]

    def add(self, row: dict[str, Any]) -> None:
        with self._lock:
            self.rows.append(row)
            if self.file:
                RESULTS.mkdir(exist_ok=True)
                pd.DataFrame(self.rows).to_csv(self.file, index=False, float_format="%.4g")

    def race(
        self, labels: dict[str, Any], trainer: Trainer, method: jx.Method, seeds: range, most_steps: float
    ) -> pd.DataFrame:
        """A row for each seed. On a CPU each has a core to itself. One that once gave up sooner begins again."""
        too_short = [row for row in self.find(labels, seeds) if not row["solved"] and row["steps"] < most_steps]
        self.rows = [row for row in self.rows if row not in too_short]
        if missing := [seed for seed in seeds if not self.find(labels, [seed])]:
            solve = trainer.solver(method)

            def train(seed: int) -> None:
                self.add(labels | {"seed": seed} | solve(seed, most_steps)._asdict())

            with ThreadPoolExecutor(cores() if jax.default_backend() == "cpu" else 1) as pool:
                list(pool.map(train, missing))
        return pd.DataFrame(self.find(labels, seeds))

    def race_for_median(
        self, labels: dict[str, Any], trainer: Trainer, method: jx.Method, seeds: range, most_steps: float
    ) -> pd.DataFrame:
        """Where the first half of the seeds all give up, so does the median, and the rest are not trained."""
        half = self.race(labels, trainer, method, seeds[: len(seeds) // 2], most_steps)
        return self.race(labels, trainer, method, seeds, most_steps) if half["solved"].any() else half


def median(runs: pd.DataFrame, column: str = "steps") -> float:
    """A run that gave up counts as endless."""
    return float(runs[column].where(runs["solved"], math.inf).median())


def short(steps: float) -> str:
    if math.isinf(steps):
        return "over"
    return f"{steps / 1e6:.3g}M" if steps >= 999_500 else f"{steps / 1e3:.3g}k"


def summary(runs: pd.DataFrame) -> dict[str, str]:
    steps, seconds = median(runs), median(runs, "seconds")
    return {
        "solved": f"{runs['solved'].sum()} of {len(runs)}",
        "steps": short(steps) if math.isfinite(steps) else f"over {short(runs['steps'].max())}",
        "seconds": f"{seconds:.{int(seconds < 10)}f}" if math.isfinite(seconds) else "",
    }


def met(is_met: bool) -> dict[str, str]:
    return {"met": "yes" if is_met else "**no**"}


def markdown(rows: Iterable[dict[str, Any]]) -> Iterable[str]:
    """Line by line, as the rows come."""
    for number, row in enumerate(rows):
        if number == 0:
            yield from (f"| {' | '.join(row)} |", "|---" * len(row) + "|")
        yield f"| {' | '.join(map(str, row.values()))} |"
