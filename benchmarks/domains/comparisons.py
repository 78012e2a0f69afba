"""Methods with their defaults, beside `ppo`."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import jaxplore as jx

_LAST_SHARE = 0.2  # of training


@dataclass
class Comparison:
    env_id: str
    methods: tuple[str, ...]
    steps: float
    seeds: int

    def __call__(self, file: Path) -> pd.DataFrame:
        out, methods = Path("runs") / "domains" / file.name, ["ppo", *self.methods]
        results = jx.sweep([self.env_id], methods, strengths=[1], steps=self.steps, seeds=self.seeds, out=out)
        columns = ["method", "seed", "steps", "success", "episode_return", "coverage", "first_success_step"]
        runs, curves = results.runs.set_index("run")[columns], results.curves
        if "progress" in curves:
            runs["late_progress"] = (
                curves[curves["step"] > (1 - _LAST_SHARE) * self.steps].groupby("run")["progress"].mean()
            )
        return runs.dropna(axis="columns", how="all")


COMPARISONS = {
    "montezuma-rnd": Comparison("MontezumaRevenge-v0", ("rnd",), 1e6, 1),
    "minihack": Comparison("MiniHack-MultiRoom-N4-v0", ("episodic-count",), 5e5, 2),
    "my-way-home": Comparison("MyWayHome-v0", ("rnd",), 3e5, 2),
    "arm": Comparison("ArmInsertion-v0", ("reverse-curriculum",), 5e5, 4),
}
