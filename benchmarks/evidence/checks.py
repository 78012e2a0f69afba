"""What a claim expects of verdicts and of runs, and the verdict that those checks add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from experiments import Experiment
from jaxplore.analysis.statistics import Estimate, paired_difference, share
from jaxplore.analysis.verdicts import FEWEST_PAIRS, HARMED, MARGIN, UNHARMED

_NEGLIGIBLE = 0.05  # of a share, or of a logarithm


class Check(NamedTuple):
    expectation: str
    measured: str
    change: Estimate | None
    agrees: bool | None  # None where the runs cannot tell

    def as_row(self) -> str:
        change = "{:+.2f} [{:+.2f}, {:+.2f}]".format(*self.change) if self.change else ""
        agrees = {True: "yes", False: "**no**", None: "undecided"}[self.agrees]
        return f"| {self.expectation} | {self.measured} | {change} | {agrees} |"


@dataclass(frozen=True)
class Cell:
    """One method on one env of an experiment."""

    experiment: Experiment
    env: str
    method: str

    @property
    def verdict(self) -> pd.Series:
        return self.experiment.verdicts().set_index(["env", "method"]).loc[self.env, self.method]

    def runs(self, strength: float = 1, weight: float | None = None) -> pd.DataFrame:
        """By seed."""
        runs = self.experiment.runs_of(self.method)
        runs = runs[(runs["env"] == self.env) & (runs["strength"] == strength)]
        return (runs if weight is None else runs[runs["weight"] == weight]).set_index("seed")

    def _check(self, expectation: str, agreeing: Sequence[str]) -> Check:
        row = self.verdict
        word = row["verdict"]
        if pd.isna(row["effect"]):
            return Check(expectation, f"`{word}`", None, None)
        cause = f" ({row['cause']})" if pd.notna(row["cause"]) else ""
        measured = f"`{word}`{cause}: solved {row['control_solved']} to {row['feature_solved']}, of {row['seeds']}"
        agrees = word in agreeing if word in HARMED + UNHARMED else None
        return Check(expectation, measured, Estimate(*row[["effect", "low", "high"]]), agrees)

    def is_harmed(self) -> Check:
        return self._check(f"`{self.env}` harms `{self.method}`", HARMED)

    def is_spared(self) -> Check:
        return self._check(f"`{self.env}` spares `{self.method}`", UNHARMED)

    def is_helped(self) -> Check:
        return self._check(f"`{self.env}` helps `{self.method}`", ["helps"])

    def is_captured(self) -> Check:
        check = self._check(f"`{self.env}` captures `{self.method}`", HARMED)
        return check._replace(agrees=check.agrees and self.verdict["cause"] == "captured")


def _paired(before: pd.DataFrame, after: pd.DataFrame, measure: str) -> np.ndarray:
    return pd.concat([before[measure], after[measure]], axis=1).dropna().to_numpy(float)


def _not_run(expectation: str) -> Check:
    return Check(expectation, "not run, since a control fails", None, None)


def more_runs(expectation: str, fewer: pd.DataFrame, more: pd.DataFrame, measure: str = "solved") -> Check:
    """By the margin of the verdicts. A tie at no runs says only that the task is too hard for both."""
    if len(pairs := _paired(fewer, more, measure) > 0) < FEWEST_PAIRS:
        return _not_run(expectation)
    change = paired_difference(*pairs.T)
    is_rise, is_ruled_out = change.value >= MARGIN and change.low > 0, change.high < MARGIN and pairs.any()
    measured = "{} {} to {}, of {}".format(measure, *pairs.sum(axis=0), len(pairs))
    return Check(expectation, measured, change, True if is_rise else False if is_ruled_out else None)


def _mean_rises(expectation: str, measured: str, pairs: np.ndarray) -> Check:
    """With Student's interval. Where all seeds agree it would have no width, so it allows for those that might not."""
    changes = pairs[:, 1] - pairs[:, 0]
    margin = stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes) or share(0, len(changes)).high
    change = Estimate(changes.mean(), changes.mean() - margin, changes.mean() + margin)
    return Check(expectation, measured, change, bool(change.low > 0) or (False if change.high < _NEGLIGIBLE else None))


def rises(expectation: str, before: pd.DataFrame, after: pd.DataFrame, measure: str) -> Check:
    """Of a share."""
    if len(pairs := _paired(before, after, measure)) < FEWEST_PAIRS:
        return _not_run(expectation)
    check = _mean_rises(expectation, "{} {:.2f} to {:.2f}".format(measure, *pairs.mean(axis=0)), pairs)
    return check._replace(change=Estimate(*np.clip(check.change, -1, 1)))


def is_later(expectation: str, before: pd.DataFrame, after: pd.DataFrame) -> Check:
    """The change is in the logarithm of the steps to the first goal. A run that never finds it counts as its budget."""
    if len(pairs := np.log(_paired(before, after, "delay"))) < FEWEST_PAIRS:
        return _not_run(expectation)
    return _mean_rises(expectation, "{:.0f}k to {:.0f}k steps".format(*np.exp(pairs.mean(axis=0)) / 1e3), pairs)


def verdict(checks: Sequence[Check]) -> str:
    outcomes = {check.agrees for check in checks}
    if False in outcomes:
        return "partly reproduced" if True in outcomes else "not reproduced"
    return "inconclusive" if None in outcomes else "reproduced"


def as_table(checks: Sequence[Check]) -> str:
    return "\n".join(["| expected | measured | change | agrees |", "|---|---|---|---|", *map(Check.as_row, checks)])
