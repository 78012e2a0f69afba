"""Train and judge the matrix, the carry-over study and the survey's claims.

Only the methods that lack stored rows are trained, and a method that was stopped resumes in `runs/evidence`.
"""

import argparse
from collections.abc import Sequence

import pandas as pd

import carry_over
from checks import as_table, verdict
from claims import CLAIMS
from experiments import Experiment
from jaxplore_envs import InputError
from matrix import MATRIX

parser = argparse.ArgumentParser(prog="python benchmarks/evidence", description=__doc__)
names = ["matrix", "predict", "carry-over", *CLAIMS]
parser.add_argument("names", nargs="+", metavar="NAME", choices=names, help=", ".join(names))
parser.add_argument("--stored", action="store_true", help="train nothing, and judge the stored rows")
parser.add_argument("--methods", nargs="+", metavar="METHOD", help="train only these, in this order")
options = parser.parse_args()


def train(lacking: Sequence[tuple[Experiment, str]]) -> None:
    wanted = [x for label in options.methods for x in lacking if x[1] == label] if options.methods else lacking
    for experiment, label in () if options.stored else wanted:
        print(f"\n{experiment.name}: {label}", flush=True)
        experiment.train(label)


def matrix() -> str:
    MATRIX.renew_stamps()
    train([(MATRIX, label) for label in MATRIX.lacking()])
    if len(MATRIX.verdicts()):
        MATRIX.draw()
    return "".join(f"\n| {name} | {figure} |" for name, figure in MATRIX.summary().items())


def predict() -> str:
    if any(len(experiment.verdicts()) for experiment in carry_over.TARGETS.values()):
        raise InputError("predictions come first, and the carry-over study has rows already")
    train([(MATRIX, label) for label in MATRIX.lacking() if label in carry_over.BONUSES])
    carry_over.predict()
    return f"commit {carry_over.PREDICTIONS} before you run carry-over"


def carried_over() -> str:
    if not carry_over.PREDICTIONS.exists():
        raise InputError("run predict first")
    train([(experiment, label) for experiment in carry_over.TARGETS.values() for label in experiment.lacking()])
    tables = carry_over.cells(), pd.DataFrame(carry_over.agreement())
    return "".join(f"\n\n{table.to_markdown(index=False)}" for table in tables)


def judged(name: str) -> str:
    train(CLAIMS[name].lacking())
    if CLAIMS[name].lacking():
        return "not yet run"
    checks = list(CLAIMS[name].checks())
    return f"{verdict(checks)}\n\n{as_table(checks)}"


try:
    for name in options.names:
        study = {"matrix": matrix, "predict": predict, "carry-over": carried_over}.get(name)
        print(f"\n{name}: {study() if study else judged(name)}")
except InputError as error:
    parser.error(str(error))
