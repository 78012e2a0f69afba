"""`jaxplore.sweep`, `jaxplore.diagnose` and `jaxplore.restore`."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from jaxplore.agents.registry import MethodLike
from jaxplore.core.index import DEFAULT_METHODS
from jaxplore.sweep import choices, designs
from jaxplore.sweep.plan import Plan
from jaxplore.sweep.results import Results
from jaxplore.sweep.rounds import Design, Rounds
from jaxplore.sweep.run.devices import Devices, leads
from jaxplore.sweep.session import Running, Session
from jaxplore.sweep.store import batches as store
from jaxplore.sweep.store.folder import locate
from jaxplore.sweep.store.lock import locked
from jaxplore.sweep.store.manifest import Manifest
from jaxplore_envs import FEATURE_IDS, InputError
from jaxplore_envs.core.checks import as_count, check_name

_WATCHED_SEEDS = 8


def sweep(
    envs: Iterable[Any] | Mapping[str, Any] = FEATURE_IDS,
    methods: Iterable[MethodLike] | Mapping[str, MethodLike] = DEFAULT_METHODS,
    *,
    strengths: Iterable[float] | None = None,
    weights: Iterable[float] = (1.0,),
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: int | Iterable[int] | Literal["auto"] = 8,
    tune_seeds: int | Iterable[int] | None = None,
    max_seeds: int | None = None,
    size: str | Iterable[str] | None = None,
    observation: str | Iterable[str] | None = None,
    distractor: str | Iterable[str | None] | None = None,
    sticky_probability: float | Iterable[float] | None = None,
    options: Mapping[str, Any] | None = None,
    steps: float | None = None,
    out: str | os.PathLike[str] | None = None,
    replace: bool = False,
    callback: Callable[[dict[str, Any]], None] | None = None,
    checkpoint_seconds: float = 120.0,
    shard: str = "runs",
    batch_size: int | None = None,
    memory_gb: float | None = None,
    dry_run: bool = False,
    progress: bool = True,
) -> Any:
    """Train every method on every environment, at every strength, weight, grid point and seed.

    Args:
        envs: ids of ours or gymnax's, map files or `file.py:Class`, each with any `+feature`, or
            `{label: (env, params)}`.
        methods: names, `file.py:Class`, bonuses or methods, or `{label: method}`.
        strengths: 0 is each environment's control, and 1 its full feature. The default is both, but for an
            env that was made at another strength, which keeps that.
        weights: multiples of each bonus's own weight.
        grid: values for any other settings, such as `{"learning_rate": [1e-3, 3e-3], "rollout_length": [32, 128]}`.
        seeds: how many, or which. A run's seed picks its key, and its layout unless the env was made with one.
            "auto" adds seeds in rounds, only where a verdict is still open.
        tune_seeds: how many, or which. They choose a weight and a grid point on each control, and are not reported.
        max_seeds: where "auto" stops. The default is 64.
        size: "small" (the default), "medium" or "large", for the environments that come in sizes.
        observation: "symbolic" (the default) or "pixels".
        distractor: one to put on them, such as "noisy-tv".
        sticky_probability: how often their actions repeat.
        options: any others of the envs that have them, such as `{"lives": [1, 3]}`. Each of these five arguments
            takes one value or a list, and the envs are run at every combination.
        steps: for each run, rounded up to whole updates. The default is the size's budget.
        out: a folder or a gs:// path that is new, empty or a sweep's. Only the runs that it lacks are trained.
        replace: set aside the stored runs of an env or a method that has changed, and do not refuse it.
        callback: gets each run's labels, step and metrics as a dict, at each point of its curve.
        checkpoint_seconds: between saves of the runs under way.
        shard: "runs" spreads the runs over the devices, and "envs" the envs of each run.
        batch_size: the most runs to train together.
        memory_gb: what batches may take on each accelerator, or in all on a CPU.
        dry_run: only print the runs, programs, memory and time that it would take.
        progress: show a progress bar, and print the table at the end.

    Returns:
        The `Results` of all runs in the folder, or for a dry run a DataFrame of the programs.
    """
    running = Running(out, replace, callback, checkpoint_seconds, shard, batch_size, memory_gb, dry_run, progress)
    devices, chosen = Devices(shard, memory_gb), choices.read_methods(methods)
    design = designs.of_sweep(chosen, weights, grid, seeds, tune_seeds, max_seeds, devices.on_cpu)
    dials = None if strengths is None else choices.read_numbers("strength", strengths, 0, 1)
    steps = None if steps is None else as_count("steps", steps)
    named = {"size": size, "observation": observation, "distractor": distractor}
    made = choices.read_envs(envs, options, sticky_probability=sticky_probability, **named)
    designs.check_fits(design, made, dials)
    results = _carry_out(Plan(made, chosen, dials, steps), design, running, devices)
    if progress and leads() and not dry_run:
        print(results.table())
    return results


def diagnose(
    method: MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike],
    envs: Iterable[Any] | Mapping[str, Any] = FEATURE_IDS,
    *,
    weights: Iterable[float] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: int | Iterable[int] | Literal["auto"] = "auto",
    tune_seeds: int | Iterable[int] | None = None,
    max_seeds: int | None = None,
    all_features: bool = False,
    size: str | Iterable[str] | None = None,
    observation: str | Iterable[str] | None = None,
    distractor: str | Iterable[str | None] | None = None,
    sticky_probability: float | Iterable[float] | None = None,
    options: Mapping[str, Any] | None = None,
    steps: float | None = None,
    **running: Any,
) -> Any:
    """Say which features break a method, and why.

    It tunes the method on each control, adds seeds until each verdict is decided, and confirms causes by intervention.

    Args:
        method: a name, `file.py:Class`, a bonus or a method, or several of them.
        envs: as in `sweep`. Each must have a dial.
        weights: the multiples of a bonus's own weight that tuning starts from. The default is 0.3, 1 and 3.
        grid: other settings to tune. Without a bonus, the default is those multiples of the learning rate.
        all_features: run a feature even where its control is not solved.
        running: `out`, `replace`, `callback` and the other arguments of `sweep` that say how to run. All the rest are
            as there, too.

    Returns:
        The `Results`, whose `verdicts` has a row for each feature. A dry run gives the programs of the first round.
    """
    for name in running:
        check_name("argument of diagnose", name, Running.__dataclass_fields__)
    how, chosen = Running(**running), choices.read_methods(method)
    devices = Devices(how.shard, how.memory_gb)
    design = designs.of_diagnosis(chosen, weights, grid, seeds, tune_seeds, max_seeds, devices.on_cpu, all_features)
    steps = None if steps is None else as_count("steps", steps)
    named = {"size": size, "observation": observation, "distractor": distractor}
    made = choices.read_envs(envs, options, sticky_probability=sticky_probability, **named)
    designs.check_fits(design, made, None)
    results = _carry_out(Plan(made, chosen, None, steps, always_controls=True), design, how, devices)
    if how.progress and leads() and not how.dry_run:
        print(f"{results.summary()}\n\n{results.among_known()}".rstrip())
    return results


def _carry_out(plan: Plan, design: Design, running: Running, devices: Devices) -> Any:
    rounds = Rounds(plan, design)
    rounds.check()
    foreseen = rounds.every_seed() if design.first_look or design.tune_seeds else []
    with Session(plan, running, devices, foreseen, design.seeds[:_WATCHED_SEEDS]) as session:
        for title, wanted in rounds.run(session.rows):
            if running.dry_run:
                return session.forecast(wanted, title)
            session.train(wanted, title)
        return session.results()


def restore(
    folder: str | os.PathLike[str], *, env: str | None = None, method: str | None = None, revision: int | None = None
) -> Results:
    """Bring back the runs that `replace` set aside, and set aside those that took their place.

    Args:
        folder: a stored sweep.
        env: the label that was replaced, if it is an env's.
        method: likewise, if it is a method's.
        revision: which of the label's, as `results.set_aside` lists them. The default is the last to be set aside.
    """
    if (env is None) == (method is None):
        raise InputError("name the one env, or the one method, to restore")
    source = locate(folder)
    Manifest.of_sweep(source)
    with locked(source):
        manifest = Manifest.of_sweep(source)
        manifest.restore("method" if env is None else "env", str(method if env is None else env), revision)
        results = Results(source, manifest, store.read(source, manifest))
        manifest.write(source)
        results.report()
    return results
