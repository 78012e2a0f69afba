"""Measure speed on the device at hand. Needs `pip install ".[benchmark]"`.

Without names it measures the targets. On an accelerator those include the two aims for a GPU.
"""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

import jax
import pandas as pd

import interfaces
import survey
import targets
from plot import plot_scaling
from timing import ON_CPU

TARGETS = [targets.env_steps, targets.minigrid_ppo, targets.ppo_alone, targets.bonuses, targets.episodic]
TARGETS += [interfaces.sweep_overhead, interfaces.compiling] + [survey.accelerator] * (not ON_CPU)
OTHERS = [targets.learning, survey.limits, survey.envs, survey.methods, survey.scaling]
OTHERS += [interfaces.command, interfaces.gymnasium_adapter]
TABLES = {function.__name__: function for function in TARGETS + OTHERS}

parser = argparse.ArgumentParser(prog="python benchmarks/speed", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, or any of {', '.join(TABLES)}")
parser.add_argument(
    "--out", type=Path, default=Path(__file__).parents[1] / "results" / f"speed-{jax.default_backend()}"
)
options = parser.parse_args()
names = list(TABLES) if options.names == ["all"] else options.names or [function.__name__ for function in TARGETS]
if unknown := set(names) - set(TABLES):
    parser.error(f"unknown table {unknown.pop()!r}: choose from {', '.join(TABLES)}")

jax.config.update("jax_enable_compilation_cache", False)
options.out.mkdir(parents=True, exist_ok=True)
versions = ", ".join(f"{package} {version(package)}" for package in ("jax", "xminigrid", "navix", "rejax"))
print(machine := f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {versions}")
(options.out / "machine.txt").write_text(machine + "\n")
for name in names:
    table = pd.DataFrame(TABLES[name]())
    table.to_csv(options.out / f"{name}.csv", index=False, float_format="%.4g")
    print(f"\n{name}\n\n{table.to_markdown(index=False, floatfmt='.3g')}", flush=True)
    if name == "scaling":
        plot_scaling(table, options.out / "scaling.png")
    jax.clear_caches()
