"""Each verdict as a sentence for a paper, and all of them as a table."""

import math
import re
from typing import Any, NamedTuple

import pandas as pd

from jaxplore.analysis.matrix import Cell, Entry, Matrix
from jaxplore.analysis.statistics import Estimate
from jaxplore.analysis.verdicts import SLOWER, Verdict

# By the name in an id, or after its plus.
_FEATURES = {
    "resettability": "restoring",
    "reversibility": "irreversibility",
    "retracesteps": "backtracking",
    "subtasks": "hidden subtasks",
    "noisytv": "the noisy TV",
    "stickyactions": "sticky actions",
    "actiondegeneracy": "degenerate actions",
    "degenerateactions": "degenerate actions",
    "deadlystates": "deadly states",
    "procedurallevels": "procedural levels",
    "pixelnoise": "pixel noise",
    "noisepanel": "the noise panel",
    "walltv": "the TV on the wall",
    "movingtv": "the moving TV",
    "chaotictv": "the chaotic TV",
    "sequencetv": "the sequence TV",
    "ball": "the ball",
}
_CAUSES = {
    "captured": "It is captured",
    "dies": "It dies",
    "hangs-back": "It hangs back",
    "stalls": "It stalls",
    "outbid": "The goal is outbid",
    "not-learnt": "The goal is not learnt",
    "unexplained": "The cause is unexplained",
}
NULLABLE_COLUMNS = dict.fromkeys(("control_solved", "feature_solved", "seeds_needed"), "Int64") | {
    "confirmed": "boolean"
}
_UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Sentence(NamedTuple):
    headline: str
    figures: str
    why: str = ""

    def __str__(self) -> str:
        return f"{self.headline}{self.figures}. {self.why}".strip()


def _feature(env: str) -> tuple[str, bool]:
    """In words, and whether they are plural."""
    if added := re.fullmatch(r"(?P<on>.+)\+(?P<name>[a-z-]+)(?P<options> \(.*\))?", env):
        name, rest = added["name"].replace("-", ""), f" on {added['on']}{added['options'] or ''}"
    elif own := re.fullmatch(r"(?P<name>\w+)-v(?P<version>\d+)(?P<options> \(.*\))?", env):
        name, rest = own["name"].lower(), f" of {env}" if own["version"] == "0" else own["options"] or ""
    else:
        name = rest = ""
    if name not in _FEATURES:
        return f"the feature of {env}", False
    return _FEATURES[name] + rest, _FEATURES[name].endswith("s")


def _count(cell: Cell) -> str:
    return cell.headline if cell.solved is None else f"solved {cell.headline}"


def _figures(entry: Entry) -> str:
    control, feature = (list(entry.cells.values())[end] for end in (0, -1))
    figures, word = [f"{_count(control)} -> {feature.headline.removeprefix('return ')}"], entry.verdict.word
    if (
        (steps := entry.verdict.slowdown)
        and word != "breaks"
        and (word == "helps" or entry.has_stand_in or steps.value >= SLOWER)
    ):
        figures.append(f"in {steps.value:.2g} times the steps")
    if entry.has_stand_in:
        figures.append("beside its twin that restores no states")
    return f" ({', '.join(figures)})"


def _doubt(verdict: Verdict) -> str:
    if verdict.reason == "runs failed":
        return "Some controls went NaN, and might have been solved."
    if verdict.seeds_needed:
        return f"About {verdict.seeds_needed} seeds would probably decide it."
    return "The effect lies too near the margin to be decided soon." if verdict.change else "It needs more seeds."


def sentence(method: str, env: str, entry: Entry) -> Sentence:
    verdict, (feature, is_plural) = entry.verdict, _feature(env)
    subject, reason = feature[0].upper() + feature[1:], f"{verdict.reason.capitalize()}. " * bool(verdict.reason)
    match verdict.word:
        case "breaks" | "slows" | "helps":
            headline = f"{subject} {verdict.word[:-1] if is_plural else verdict.word} {method}"
            why = f"{_CAUSES[x.name]}: {x.evidence}. {x.test}".strip() if (x := entry.cause) else ""
            return Sentence(headline, _figures(entry), why + " More seeds may show that it breaks." * verdict.is_open)
        case "holds":
            return Sentence(f"{method} holds with {feature}", _figures(entry), reason)
        case "fails-control":
            figures = ", ".join([_count(entry.cells["control"]), *entry.cells["control"].notes])
            why = f"{reason}That says nothing of the feature."
            return Sentence(f"{method} fails the control of {env}", f" ({figures})", why)
        case "inconclusive":
            headline = f"It is inconclusive whether {feature} {'harm' if is_plural else 'harms'} {method}"
            return Sentence(headline, _figures(entry), _doubt(verdict))
    return Sentence(f"There is no verdict for {method} on {env}", f": {verdict.reason}")


def _row(method: str, env: str, entry: Entry) -> dict[str, Any]:
    verdict, cause, solved = entry.verdict, entry.cause, {name: cell.solved for name, cell in entry.cells.items()}
    (effect, low, high), slowdown = map(float, verdict.change or _UNKNOWN), verdict.slowdown or _UNKNOWN
    return {
        "env": env,
        "method": method,
        "verdict": verdict.word,
        "cause": cause and cause.name,
        "effect": effect,
        "low": low,
        "high": high,
        "seeds": verdict.seeds,
        "control_solved": solved.pop("control", None),
        "feature_solved": next(reversed(solved.values()), None),
        "slowdown": slowdown.value,
        "slowdown_low": slowdown.low,
        "slowdown_high": slowdown.high,
        "confirmed": cause and cause.confirmed,
        "seeds_needed": verdict.seeds_needed,
        "reason": verdict.reason,
        "sentence": str(sentence(method, env, entry)),
    }


def verdict_table(matrix: Matrix) -> pd.DataFrame:
    pairs = [(name, env) for name in matrix.labels for env in matrix.settings if (name, env) in matrix.entries]
    table = pd.DataFrame([_row(matrix.labels[name], env, matrix.entries[name, env]) for name, env in pairs])
    return table.astype(NULLABLE_COLUMNS)
