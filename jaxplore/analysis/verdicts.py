"""What a feature does to a method, from runs that are paired by seed. `docs/verdicts.md` gives the rules."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from jaxplore.analysis import statistics
from jaxplore.analysis.statistics import Estimate, paired_difference, paired_p_value

HARMED, UNHARMED = ("breaks", "slows"), ("holds", "helps")
MARGIN, SLOWER = 0.25, 2.0
FEWEST_PAIRS = 4  # with fewer the intervals are too narrow to trust
FALSE_DISCOVERIES = 0.05
# Seeds are added in rounds, by `diagnose` or by hand, and each look at them is a chance to err.
_LOOKS, _CONFIDENCE, _CONFIDENCE_OF_NO_FALL = 4, 0.975, 0.99
_DOUBT_OF_A_CONTROL = 0.2
_MOST_SEEDS_FORESEEN = 1024
_LOG_SLOWER = math.log(SLOWER)


@dataclass(frozen=True)
class Verdict:
    word: str  # fails-control, breaks, slows, holds, helps, inconclusive or n/a
    reason: str = ""
    change: Estimate | None = None  # in the share solved, or in the return as a share of the control's gain
    slowdown: Estimate | None = None  # the ratio of the steps to solve
    seeds: int = 0
    is_open: bool = False  # are more seeds worth training?
    seeds_needed: int | None = None  # in all, if it is inconclusive and more would probably decide it

    @property
    def is_harm(self) -> bool:
        return self.word in HARMED

    @property
    def difference(self) -> str:
        return "{:+.2f} [{:+.2f}, {:+.2f}]".format(*self.change).replace("+0.00", "0.00") if self.change else ""

    @property
    def figure(self) -> str:
        """The one that it rests on."""
        is_of_steps = self.word in ("slows", "helps") and self.change and abs(self.change.value) < MARGIN
        return f"steps \N{MULTIPLICATION SIGN}{self.ratio}" if is_of_steps else self.difference

    @property
    def ratio(self) -> str:
        return "{:.2g} [{:.2g}, {:.2g}]".format(*self.slowdown) if self.slowdown else ""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Arrays are [control or feature, seed]."""

    scores: np.ndarray  # was the run solved? Without a goal, its return as a share of the control's gain
    steps: np.ndarray | None = None  # to solve. A run that never did is censored at its budget
    failed: np.ndarray | None = None  # did it go NaN?

    @property
    def seeds(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def change(self) -> Estimate:
        """Newcombe's interval is too narrow where few pairs differ, so to rule out a fall Student's must agree."""
        before, after = self.scores
        estimate = paired_difference(before, after, confidence=_CONFIDENCE)
        cautious = paired_difference(1.0 * before, 1.0 * after, confidence=_CONFIDENCE_OF_NO_FALL)
        return estimate._replace(low=min(estimate.low, max(cautious.low, -1)))

    @cached_property
    def slowdown(self) -> Estimate | None:
        """The ratio of geometric means, restricted to the budget."""
        if self.steps is None:
            return None
        before, after = np.log(self.steps)
        return Estimate(*np.exp(paired_difference(before, after, _LOG_SLOWER, _CONFIDENCE)).round(12))

    @cached_property
    def claims(self) -> list[tuple[str, float]]:
        """The verdicts that the estimates are large enough for, the gravest first, each with its p-value."""
        found = []
        if abs(self.change.value) >= MARGIN:
            found.append(("breaks" if self.change.value < 0 else "helps", paired_p_value(*self.scores)))
        if self.steps is not None and self.slowdown and not 1 / SLOWER < self.slowdown.value < SLOWER:
            p_value = paired_p_value(np.log(self.steps[0]), np.log(self.steps[1]), _LOG_SLOWER)
            found.append(("slows" if self.slowdown.value > 1 else "helps", p_value))
        return [(word, min(_LOOKS * p_value, 1)) for word, p_value in found] if self.seeds >= FEWEST_PAIRS else []

    def repeated(self, times: int) -> "Pairs":
        arrays = (self.scores, self.steps, self.failed)
        return Pairs(*(None if array is None else np.tile(array, times) for array in arrays))  # type: ignore[arg-type]


def failed_control(outcomes: np.ndarray) -> Verdict | None:
    """From whether each control was solved. Without a goal, from how much more each gained than random actions do."""
    if (seeds := len(outcomes)) < FEWEST_PAIRS:
        return None
    if outcomes.dtype != bool:
        gain = statistics.mean(outcomes)
        reason = "it does no better than random actions"
        return None if gain.low > 0 else Verdict("fails-control", reason, seeds=seeds, is_open=gain.value > 0)
    if 2 * outcomes.sum() >= seeds:
        return None
    is_open = stats.binom.cdf(outcomes.sum(), seeds, 0.5) > _DOUBT_OF_A_CONTROL
    return Verdict("fails-control", seeds=seeds, is_open=bool(is_open))


def _decide(pairs: Pairs, level: float) -> Verdict:
    change = pairs.change
    verdict = Verdict("inconclusive", "too few seeds", change, pairs.slowdown, pairs.seeds, is_open=True)
    if word := next((word for word, p_value in pairs.claims if p_value <= level), None):
        may_yet_break = word == "slows" and (change.value <= -MARGIN or change.low <= -2 * MARGIN)
        return dataclasses.replace(verdict, word=word, reason="", is_open=may_yet_break)
    if pairs.seeds < FEWEST_PAIRS or change.low <= -MARGIN or any(word == "slows" for word, _ in pairs.claims):
        return verdict
    if pairs.failed is not None and pairs.failed[0].any():
        # A control that went NaN might have been solved, so it must not make the feature look harmless.
        control = np.where(pairs.failed[0], np.ones_like(pairs.scores[0]), pairs.scores[0])
        if Pairs(np.stack([control, pairs.scores[1]])).change.low <= -MARGIN:
            return dataclasses.replace(verdict, reason="runs failed")
    return dataclasses.replace(verdict, word="holds", reason="", is_open=False)


def _seeds_needed(pairs: Pairs, level: float) -> int | None:
    """Were further seeds to come out as these did."""
    multiples = (x for x in (2, 3, 4, 6, 8, 12, 16, 24, 32, 64) if x * pairs.seeds <= _MOST_SEEDS_FORESEEN)
    return next((x * pairs.seeds for x in multiples if _decide(pairs.repeated(x), level).word != "inconclusive"), None)


def judge(report: Sequence[Pairs], foresee: bool = True) -> list[Verdict]:
    """All the cells of a report together, since Benjamini and Hochberg's rule holds their false discoveries to 5%."""
    if not report:
        return []
    p_values = [min((p_value for _, p_value in pairs.claims), default=1.0) for pairs in report]
    discoveries = int(np.sum(stats.false_discovery_control(p_values) <= FALSE_DISCOVERIES))
    level = FALSE_DISCOVERIES * max(discoveries, 1) / len(report)
    verdicts = [_decide(pairs, level) for pairs in report]
    return [
        dataclasses.replace(x, seeds_needed=_seeds_needed(pairs, level)) if foresee and x.word == "inconclusive" else x
        for x, pairs in zip(verdicts, report, strict=True)
    ]


def looks(most_seeds: int, first: int = 8) -> list[int]:
    """The numbers of seeds at which an open verdict is looked at."""
    return [first, *looks(most_seeds, 2 * first)] if first < most_seeds else [most_seeds]
