"""The verdicts of the built-in methods, which ship with the package, and where another method stands among them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from jaxplore.analysis.sentences import NULLABLE_COLUMNS
from jaxplore.analysis.verdicts import HARMED, UNHARMED

FOLDER = Path(__file__).with_name("known_methods")
_FEWEST_TO_COMPARE, _MOST_NAMED = 3, 3


def read_verdicts(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, keep_default_na=False, na_values="", dtype=NULLABLE_COLUMNS)


def known_verdicts() -> pd.DataFrame:
    """What `diagnose` says of the built-in methods on the features and the distractors, with nothing to train.

    Returns:
        The columns of `Results.verdicts`, and whether each method is `privileged`.
    """
    return read_verdicts(FOLDER / "verdicts.csv")


@cache
def known_tasks() -> dict[str, dict[str, Any]]:
    """By id, the settings and the budget that those verdicts had."""
    return json.loads((FOLDER / "tasks.json").read_text(encoding="utf-8"))


def _names(rows: pd.DataFrame) -> pd.Series:
    return rows["method"] + rows["privileged"].map({True: " *", False: ""})


def _decided(verdicts: pd.DataFrame) -> pd.DataFrame:
    return verdicts[verdicts["verdict"].isin(HARMED + UNHARMED)]


@dataclass(frozen=True, eq=False)
class AmongKnown:
    own: pd.DataFrame  # a sweep's verdicts on the envs that are known
    known: pd.DataFrame  # the known ones there, under the sweep's labels

    @classmethod
    def of(cls, verdicts: pd.DataFrame, ids: dict[str, str]) -> "AmongKnown":
        """`ids` gives the known task that each label stands for."""
        labels = pd.DataFrame({"label": list(ids), "env": list(ids.values())}, dtype=str)
        known = known_verdicts().merge(labels).assign(env=lambda rows: rows["label"]).drop(columns="label")
        return cls(verdicts[verdicts["env"].isin(known["env"])], known)

    def _on_env(self, env: str) -> str:
        known = _decided(self.known[self.known["env"] == env])
        unharmed = _names(known[known["verdict"].isin(UNHARMED)])
        harmed = f"{env} breaks or slows {len(known) - len(unharmed)} of the {len(known)} known methods with a verdict."
        is_cure_wanted = self.own.loc[self.own["env"] == env, "verdict"].isin(HARMED).any()
        return harmed + f" It spares {', '.join(unharmed)}." * bool(is_cure_wanted and len(unharmed))

    def _likeness(self, method: str, own: pd.DataFrame) -> Iterator[str]:
        """By verdicts, and then by causes."""
        both = self.known[self.known["method"] != method].merge(own, on="env", suffixes=("", "_own"))
        same = both["verdict"] == both["verdict_own"]
        agreement = pd.DataFrame({"verdicts": same, "causes": same & (both["cause"] == both["cause_own"])})
        counts = agreement.groupby(_names(both), sort=False).sum().apply(tuple, axis=1)
        if len(own) >= _FEWEST_TO_COMPARE and 2 * (most := max(counts, default=(0,)))[0] > len(own):
            nearest = [name for name, count in counts.items() if count == most]
            more = f" and {len(nearest) - _MOST_NAMED} more" * (len(nearest) > _MOST_NAMED)
            names = ", ".join(map(str, nearest[:_MOST_NAMED])) + more
            yield f"{method} is most like {names}, with the same verdict on {most[0]} of {len(own)} features."

    def sentences(self) -> list[str]:
        own = _decided(self.own)
        told = [self._on_env(env) for env in own["env"].unique() if env in set(_decided(self.known)["env"])]
        return told + [
            x for method, rows in own.groupby("method", sort=False) for x in self._likeness(str(method), rows)
        ]

    def grid(self) -> list[tuple[str, bool, dict[str, Any]]]:
        """For each method, the sweep's first: its name, whether it is the sweep's, and its verdict's row by env."""
        sides = (True, self.own, self.own["method"]), (False, self.known, _names(self.known))
        return [
            (str(name), is_own, {str(row.env): row for row in rows.itertuples()})
            for is_own, verdicts, names in sides
            for name, rows in verdicts.groupby(names, sort=False)
        ]
