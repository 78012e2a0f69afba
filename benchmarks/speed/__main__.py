"""Measure speed on the device at hand. Needs `pip install ".[benchmark]"`.

Without names it measures the targets of that device. At the end it prints every target beside its figure.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from scorecard import BY_FOLDER, scorecard

Tables = dict[str, Callable[[], Any]]


def measured() -> tuple[Tables, list[str], str]:
    """All tables, the names of the usual ones, and the machine in words."""
    import interfaces
    import layers
    import races
    import release
    import survey
    import targets
    from timing import ON_CPU

    usual = [targets.env_steps, targets.minigrid_ppo, targets.ppo_alone, targets.bonuses]
    of_a_cpu = [targets.hard_levels, targets.horizons, interfaces.gymnasium_vector, interfaces.start_up]
    of_an_accelerator = [survey.accelerator, survey.width, targets.learning, survey.limits, interfaces.diagnosis]
    usual += of_a_cpu if ON_CPU else of_an_accelerator
    others = [*of_a_cpu, *of_an_accelerator, targets.added_features, survey.envs, survey.methods, survey.scaling]
    others += [interfaces.sweep_overhead, interfaces.compiling, interfaces.command, interfaces.gymnasium_adapter]
    others += [targets.episodic, release.release, races.rlexplore]
    tables = {function.__name__: function for function in usual + others} | {"layers": layers.layers_timed}
    versions = ", ".join(f"{package} {version(package)}" for package in ("jax", "xminigrid", "navix", "rejax"))
    return tables, list(tables)[: len(usual)], f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {versions}"


def compiled() -> tuple[Tables, list[str], str]:
    jax.config.update("jax_platforms", "cpu")
    import h100
    import layers

    tables = {
        function.__name__: function for function in (h100.beside_release, h100.beside_peer, h100.methods, h100.envs)
    }
    return (
        tables | {"layers": layers.layers_compiled},
        list(tables)[:2],
        f"Compiled for an H100 and not run, jax {version('jax')}",
    )


parser = argparse.ArgumentParser(prog="python benchmarks/speed", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help="all, or tables that docs/performance.md names")
parser.add_argument("--out", type=Path, help="the folder for the tables (default: one in benchmarks/results)")
parser.add_argument(
    "--compile-for",
    choices=["h100"],
    help='run nothing, and count kernels, host waits, bytes and memory. Needs `pip install ".[gpu]"`, but no GPU',
)
parser.add_argument(
    "--methods", nargs="+", metavar="NAME", help="measure only these rows of `methods`, and keep the rest"
)
options = parser.parse_args()
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # several processes share the device
tables, usual, machine = compiled() if options.compile_for else measured()
names = list(tables) if options.names == ["all"] else options.names or usual
if unknown := set(names) - set(tables):
    parser.error(f"unknown table {unknown.pop()!r}: choose from {', '.join(tables)}")
if options.methods:
    tables["methods"] = partial(tables["methods"], options.methods)

jax.config.update("jax_enable_compilation_cache", False)
folder = f"compiled-{options.compile_for}" if options.compile_for else f"speed-{jax.default_backend()}"
folders = {name: Path(__file__).parents[1] / "results" / name for name in (*BY_FOLDER, folder)}
out = folders[folder] = options.out or folders[folder]
out.mkdir(parents=True, exist_ok=True)
print(machine)
(out / "machine.txt").write_text(machine + "\n")
rows = {}
if jax.default_backend() != "cpu":
    from ahead import measured_together

    together = [name for name in names if tables[name].__module__ not in ("interfaces", "races", "release")]
    rows = dict(zip(together, measured_together([tables[name] for name in together]), strict=True))
for name in names:
    so_far = []
    if name == "methods" and options.methods and (out / "methods.csv").exists():
        so_far = pd.read_csv(out / "methods.csv").query("method not in @options.methods").to_dict("records")
    for row in rows[name] if name in rows else tables[name]():
        so_far.append(row)  # some tables take half an hour, so each row is stored as it comes
        (table := pd.DataFrame(so_far)).to_csv(out / f"{name}.csv", index=False, float_format="%.4g")
    print(f"\n{name}\n\n{table.to_markdown(index=False, floatfmt='.3g')}", flush=True)
    if name == "scaling":
        from plot import plot_scaling

        plot_scaling(table, out / "scaling.png")
    jax.clear_caches()
card = scorecard(folders, {out / f"{name}.csv" for name in names})
print(f"\nTargets\n\n{card.astype(object).where(card.notna(), None).to_markdown(index=False, floatfmt='.3g')}")
