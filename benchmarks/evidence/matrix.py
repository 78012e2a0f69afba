"""Every method on the features and the distractors. Its verdicts ship in the package."""

import json
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

import jaxplore as jx
from experiments import ROOT, Experiment
from jaxplore.agents.registry import as_method
from jaxplore.analysis import known
from jaxplore.analysis.matrix import tabulate
from jaxplore.bonuses.catalogue import BONUSES
from jaxplore.core.index import METHOD_NAMES
from jaxplore.report.documents import drawn
from jaxplore.report.figures.overview import overview_figure
from jaxplore.sweep.store import identity
from jaxplore_envs import FEATURE_IDS
from jaxplore_envs.index import SUMMARIES
from stamps import code_stamp, program_stamp

# `oracle` reads the true state, `rac` only forbids actions, and `rae` charges for those that cannot be undone.
EXPLORATION_BONUSES = [name for name in BONUSES if name not in ("oracle", "rae", "rac")]


def tasks() -> dict[str, dict[str, Any]]:
    made = {env_id: jx.make(env_id) for env_id in MATRIX.envs}
    return {name: identity.of_env(env, params, env.step_budget).settings for name, (env, params) in made.items()}


def tasks_stamp() -> dict[str, str]:
    return {"tasks": identity.digest(tasks())}


def _write_json(file: Path, content: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content, indent=1) + "\n")


@dataclass(frozen=True)
class Matrix(Experiment):
    @property
    def verdicts_file(self) -> Path:
        return known.FOLDER / "verdicts.csv"

    def stamps(self) -> dict[str, dict[str, Any]]:
        return json.loads(file.read_text()) if (file := self.folder / "stamps.json").exists() else {}

    def _stamp(self, label: str, stamp: dict[str, Any]) -> None:
        _write_json(self.folder / "stamps.json", self.stamps() | {label: stamp})

    def renew_stamps(self) -> None:
        """Where the code was edited, keep the rows if the tasks and programs are the same, and else drop them."""
        present = tasks_stamp()
        for label, stamp in self.stamps().items():
            if ((code := code_stamp(label)) | present).items() <= stamp.items() or label in self.lacking():
                continue
            program = program_stamp(label)
            if program["jax"] != stamp["jax"]:
                raise jx.InputError(f"the programs of {label} can be compared only with JAX {stamp['jax']}")
            if (program | present).items() <= stamp.items():
                self._stamp(label, stamp | code)
            else:
                print(f"{label} trains otherwise than when its rows were made, so they are dropped")
                self.keep_verdicts(label, self.verdicts().iloc[:0])

    def train(self, label: str) -> None:
        began, stamp = time.monotonic(), code_stamp(label) | program_stamp(label) | tasks_stamp()
        try:
            super().train(label)
        except jx.Unsupported as reason:
            row = {"method": label, "verdict": "n/a", "reason": str(reason), "seeds": 0}
            rows = pd.DataFrame({"env": self.envs, **row, "privileged": as_method(label).privileged})
            self.keep_verdicts(label, rows)
        _write_json(known.FOLDER / "tasks.json", tasks())
        self._stamp(label, stamp | {"minutes": round((time.monotonic() - began) / 60, 1)})

    def draw(self) -> None:
        """Each method is judged alone, as it was diagnosed."""
        trained = self.verdicts().query("verdict != 'n/a'")["method"].unique()
        parts = [tabulate(self.runs_of(label), []) for label in trained]
        whole = replace(
            parts[0],
            labels={name: label for part in parts for name, label in part.labels.items()},
            settings={env: ["control", "feature"] for env in self.envs},
            entries={pair: entry for part in parts for pair, entry in part.entries.items()},
            rows=pd.concat([part.rows for part in parts]),
        )
        figure = overview_figure(whole, "A feature is not run where its control fails.")
        (ROOT / "docs" / "pictures" / "matrix.png").write_bytes(drawn(figure, "png"))

    def summary(self) -> dict[str, str]:
        verdicts = self.verdicts().query("verdict != 'n/a'")
        bonuses = verdicts.loc[verdicts["method"].isin(EXPLORATION_BONUSES), "verdict"]
        harms = verdicts[verdicts["verdict"] == "breaks"]
        counts = {
            "methods diagnosed": (len(self.methods) - len(self.lacking()), len(self.methods)),
            "controls that the exploration bonuses pass": ((bonuses != "fails-control").sum(), len(bonuses)),
            "cells that are `inconclusive`": ((verdicts["verdict"] == "inconclusive").sum(), len(verdicts)),
            "`breaks` whose cause is found": ((harms["cause"] != "unexplained").sum(), len(harms)),
        }
        return {name: f"{part} of {whole} ({part / max(whole, 1):.0%})" for name, (part, whole) in counts.items()}


MATRIX = Matrix("matrix", METHOD_NAMES, (*FEATURE_IDS, *SUMMARIES["More distractors"]))
