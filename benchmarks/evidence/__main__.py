"""Train and judge the matrix and the survey's claims. Stopped and run again, it resumes."""

import argparse

from checks import as_table, verdict
from claims import CLAIMS
from jaxplore.analysis.verdicts import FEWEST_PAIRS
from jaxplore_envs import InputError
from jaxplore_envs.world.sizes import SIZES
from summaries import SUMMARIES
from trials import Tables

EXPERIMENTS = SUMMARIES | CLAIMS

parser = argparse.ArgumentParser(prog="python benchmarks/evidence", description=__doc__)
parser.add_argument("names", nargs="+", metavar="NAME", choices=list(EXPERIMENTS), help=", ".join(EXPERIMENTS))
parser.add_argument("--size", choices=list(SIZES), default="small")
parser.add_argument("--seeds", type=int, default=8)
parser.add_argument("--stored", action="store_true", help="train nothing, and judge the stored rows")
options = parser.parse_args()


def run(name: str, tables: Tables) -> str:
    trials = EXPERIMENTS[name].trials
    for trial in () if options.stored else trials:
        tables.train(trial, options.seeds)
    if not tables.has(trials):
        return "not yet run"
    if name in SUMMARIES:
        return f"\n\n{SUMMARIES[name].show(tables.read(trials), tables)}"
    checks = list(CLAIMS[name].checks(tables.read(trials)))
    return f"{verdict(checks)}\n\n{as_table(checks)}"


if options.seeds < FEWEST_PAIRS:
    parser.error(f"--seeds must be at least {FEWEST_PAIRS}")
try:
    for name in options.names:
        print(f"\n{name}: {run(name, Tables(options.size))}")
except InputError as error:
    parser.error(str(error))
