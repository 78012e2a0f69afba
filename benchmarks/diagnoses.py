"""Time `jaxplore diagnose` from a cold cache, and set each control against itself on other seeds.

python benchmarks/diagnoses.py rnd
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import jaxplore as jx
from jaxplore.analysis.matrix import tabulate

ROOT = Path(__file__).parents[1]


def against_itself(runs: pd.DataFrame) -> list[str]:
    """The verdicts where the odd seeds of each control play the feature of the even ones."""
    controls = runs[runs["strength"] == 0]
    halves = controls.assign(strength=controls["seed"] % 2.0, seed=controls["seed"] // 2)
    return [entry.verdict.word for entry in tabulate(halves, []).entries.values()]


def diagnose(name: str) -> None:
    out = ROOT / "runs" / "diagnoses" / name
    with tempfile.TemporaryDirectory() as scratch:
        command, began = [sys.executable, "-m", "jaxplore", "diagnose", name, "--out", str(out)], time.monotonic()
        subprocess.run(command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": scratch}, check=True)
        minutes = (time.monotonic() - began) / 60
    results = jx.load(out)
    trained = sum(
        x.reindex(columns=["trained_as"])["trained_as"].isna().sum() for x in (results.runs, results.other_runs)
    )
    words = pd.Series(against_itself(results.runs)).value_counts().to_dict()
    print(f"{name}: {minutes:.1f} minutes for {trained} runs. Its controls against themselves: {words}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="+", metavar="NAME")
names = parser.parse_args().names
if stale := [name for name in names if (ROOT / "runs" / "diagnoses" / name).exists()]:
    parser.error(f"runs/diagnoses/{stale[0]} would be resumed, and not timed: move it away")
for name in names:
    diagnose(name)
