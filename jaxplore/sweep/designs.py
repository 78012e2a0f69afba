"""From the arguments of `sweep` and `diagnose` to the design of their rounds."""

import dataclasses
import math
from typing import Any

from jaxplore.core.index import MAX_RUNS
from jaxplore.sweep.choices import paths_of, read_grid, read_numbers, read_seeds
from jaxplore.sweep.plan import CONTROL_AND_FEATURE
from jaxplore.sweep.rounds import Axes, Design
from jaxplore.training.agent import Method
from jaxplore_envs import InputError, adapt
from jaxplore_envs.core.checks import as_count

_FIRST_LOOK, _MOST_SEEDS = 8, 64
_MULTIPLES = (0.3, 1.0, 3.0)
# A seed's layout is its remainder by 32, so these are among the last layouts to be reported.
_TUNE_SEEDS, _FIRST_TUNE_SEED = 2, 1_000_030


def _axes(methods: dict[str, Method], weights: Any, grid: Any) -> dict[str, Axes]:
    """An axis that a method lacks adds no runs."""
    weights, grid = read_numbers("weight", weights, 0), read_grid(grid or {}, methods.values())
    if weights != [1] and not any("bonus.weight" in method.floats() for method in methods.values()):
        raise InputError(f"weights would change nothing: {', '.join(methods)} has no bonus")
    return {
        label: {"weight": weights if "bonus.weight" in method.floats() else [1.0]}
        | {f"grid.{name}": values for name, values in grid.items() if paths_of(name, method)}
        for label, method in methods.items()
    }


def _design(axes: dict[str, Axes], seeds: Any, tune_seeds: Any, max_seeds: Any, on_cpu: bool, tunes: bool) -> Design:
    is_auto = isinstance(seeds, str) and seeds == "auto"
    if max_seeds is not None and not is_auto:
        raise InputError('max_seeds would change nothing: it is for seeds="auto"')
    if isinstance(seeds, str) and not is_auto:
        raise InputError(f'seeds must be a count, a list or "auto", not {seeds!r}')
    chosen = read_seeds(as_count("max_seeds", _MOST_SEEDS if max_seeds is None else max_seeds) if is_auto else seeds)
    has_choice = any(len(values) > 1 for own in axes.values() for values in own.values())
    if tune_seeds is not None and not has_choice:
        raise InputError("tune_seeds would change nothing: give several weights, or a grid, to choose among")
    if tune_seeds is None and has_choice and (is_auto or tunes):
        tune_seeds = _TUNE_SEEDS
    tuning = [] if tune_seeds is None else read_seeds(tune_seeds, "tune_seeds", _FIRST_TUNE_SEED)
    if shared := sorted(set(tuning) & set(chosen)):
        raise InputError(f"seed {shared[0]} would both tune and be reported: choose tune_seeds above {max(chosen)}")
    # An accelerator trains all the seeds in about the time of a few.
    return Design(axes, chosen, (_FIRST_LOOK if on_cpu else len(chosen)) if is_auto else None, tuning)


def of_sweep(
    methods: dict[str, Method], weights: Any, grid: Any, seeds: Any, tune_seeds: Any, max_seeds: Any, on_cpu: bool
) -> Design:
    return _design(_axes(methods, weights, grid), seeds, tune_seeds, max_seeds, on_cpu, tunes=False)


def of_diagnosis(
    methods: dict[str, Method],
    weights: Any,
    grid: Any,
    seeds: Any,
    tune_seeds: Any,
    max_seeds: Any,
    on_cpu: bool,
    all_features: bool,
) -> Design:
    """Every method gets three settings: of its bonus's weight, or else of its learning rate."""
    axes = _axes(methods, [1] if weights is None else weights, grid)
    for label, method in methods.items():
        floats = method.floats()
        if "bonus.weight" in floats and weights is None:
            axes[label]["weight"] = list(_MULTIPLES)
        elif "bonus.weight" not in floats and floats.get("learning_rate") and len(axes[label]) == 1:
            rate = floats["learning_rate"]
            axes[label]["grid.learning_rate"] = [rate if x == 1 else float(f"{x * rate:.3g}") for x in _MULTIPLES]
    design = _design(axes, seeds, tune_seeds, max_seeds, on_cpu, tunes=True)
    return dataclasses.replace(design, skips_failed_controls=on_cpu and not all_features, finds_causes=True)


def check_fits(design: Design, envs: dict[str, tuple[Any, Any]], strengths: list[float] | None) -> None:
    variants = sum(math.prod(map(len, axes.values())) for axes in design.axes.values())
    seeds = len(design.seeds) * len(strengths or CONTROL_AND_FEATURE)
    most = len(envs) * (
        variants * len(design.tune_seeds) + len(design.axes) * seeds if design.tune_seeds else variants * seeds
    )
    if most > MAX_RUNS:
        raise InputError(f"this sweep has {most:,} combinations; the limit is {MAX_RUNS:,}")
    without_dial = [label for label, (env, params) in envs.items() if not adapt(env).has_dial(params)]
    if design.finds_causes and without_dial:
        example = without_dial[0].partition(" (")[0]
        raise InputError(f"{without_dial[0]} has no feature to turn on and off: add one, as in {example}+noisy-tv")
    is_usual = strengths is None or set(strengths) in ({1}, set(CONTROL_AND_FEATURE))
    if not is_usual and len(without_dial) == len(envs):
        raise InputError(f"strengths would change nothing: {', '.join(envs)} declares no dial")
