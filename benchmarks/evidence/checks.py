"""Comparisons of two groups of runs, paired by seed, and the verdict that they add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
from scipy import stats

from jaxplore.report.matrix import judge_pairs
from jaxplore.report.statistics import Estimate

_NEGLIGIBLE = 0.05  # every measure is a share


class Check(NamedTuple):
    expectation: str
    measured: str
    change: Estimate | None
    agrees: bool | None  # None where the runs cannot tell

    def as_row(self) -> str:
        change = "{:+.2f} [{:+.2f}, {:+.2f}]".format(*self.change) if self.change else ""
        agrees = {True: "yes", False: "**no**", None: "undecided"}[self.agrees]
        return f"| {self.expectation} | {self.measured} | {change} | {agrees} |"


def pick(
    runs: pd.DataFrame, env: str, methods: str | Sequence[str], strength: float = 1, weight: float = 1
) -> pd.DataFrame:
    """A row for each seed, averaged over the methods."""
    names = [methods] if isinstance(methods, str) else methods
    rows = runs[(runs["env"] == env) & (runs["strength"] == strength) & (runs["weight"] == weight)]
    if missing := set(names) - set(rows["method"]):
        raise LookupError(
            f"no run of {missing.pop()} on {env} at strength {strength:g} and weight {weight:g} is stored"
        )
    return rows[rows["method"].isin(names)].groupby("seed").mean(numeric_only=True)


def _paired(before: pd.DataFrame, after: pd.DataFrame, measure: str) -> pd.DataFrame:
    return pd.concat([before[measure], after[measure]], axis=1).dropna()


def falls(expectation: str, before: pd.DataFrame, after: pd.DataFrame, measure: str = "solved") -> Check:
    """Of a count of runs, by the rule that gives the matrix its verdicts."""
    pairs = _paired(before, after, measure).to_numpy(bool)
    verdict = judge_pairs(pairs)
    measured = "{} {} > {} of {}".format(measure, *pairs.sum(axis=0), len(pairs))
    return Check(expectation, measured, verdict.change, {"breaks": True, "holds": False}.get(verdict.word))


def rises(expectation: str, before: pd.DataFrame, after: pd.DataFrame, measure: str) -> Check:
    """Of a mean, with Student's interval. It disagrees where any rise is negligible."""
    pairs = _paired(before, after, measure).to_numpy(float)
    changes = pairs[:, 1] - pairs[:, 0]
    margin = stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes)
    change = Estimate(changes.mean(), changes.mean() - margin, changes.mean() + margin)
    agrees = False if change.high < _NEGLIGIBLE else True if change.low > 0 else None
    return Check(expectation, "{} {:.2f} > {:.2f}".format(measure, *pairs.mean(axis=0)), change, agrees)


def breaks(runs: pd.DataFrame, env: str, method: str) -> Check:
    return falls(f"`{env}` breaks `{method}`", pick(runs, env, method, 0), pick(runs, env, method))


def holds(runs: pd.DataFrame, env: str, method: str) -> Check:
    check = breaks(runs, env, method)
    agrees = None if check.agrees is None else not check.agrees
    return check._replace(expectation=f"`{method}` holds on `{env}`", agrees=agrees)


def verdict(checks: Sequence[Check]) -> str:
    outcomes = {check.agrees for check in checks}
    return "not reproduced" if False in outcomes else "inconclusive" if None in outcomes else "reproduced"


def as_table(checks: Sequence[Check]) -> str:
    return "\n".join(["| expected | measured | change | agrees |", "|---|---|---|---|", *map(Check.as_row, checks)])
