"""The claims of the survey, each as the runs that it needs and the checks that it must pass."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import figure_15
import jaxplore as jx
from checks import Cell, Check, is_later, more_runs, rises
from experiments import Experiment
from matrix import MATRIX

Checks = Iterator[Check]
Needed = tuple[Experiment, Sequence[str]]
ACROSS_EPISODES = ["count", "pseudo-count", "rnd", "icm"]
EPISODIC = ["episodic-count", "ec", "ngu", "e3b"]
_EPISODES_WATCHED = 16
_EQUAL_SEEDS = {"all_features": True, "seeds": 16}
_PLAIN_MAZE = "StickyActions-v1"  # in its control

in_matrix = partial(Cell, MATRIX)


class Claim(NamedTuple):
    needs: list[Needed]
    checks: Callable[[], Checks]

    def lacking(self) -> list[tuple[Experiment, str]]:
        return [(x, label) for x, labels in self.needs for label in x.lacking() if label in labels]


CLAIMS: dict[str, Claim] = {}


def claim(*needs: Experiment | str) -> Callable[[Any], None]:
    """It needs whole experiments of its own, and those rows of the matrix that are named."""
    own = [(x, list(x.methods)) for x in needs if isinstance(x, Experiment)]
    needed = [*own, (MATRIX, [x for x in needs if isinstance(x, str)])]
    return lambda checks: CLAIMS.update({checks.__name__.replace("_", "-"): Claim(needed, checks)})


def _untuned(methods: Any, envs: Any, **options: Any) -> jx.Results:
    return jx.sweep(envs, methods, **options)


def _figure_15(name: str, steps: float) -> Experiment:
    return Experiment(name, {"icm": figure_15.METHOD}, figure_15.envs, {"seeds": 4, "steps": steps}, _untuned)


def _stays_near_the_first_room(experiment: Experiment) -> Checks:
    cell = Cell(experiment, "SevenRooms-v0", "icm")
    solved, sticky = cell.runs(0), cell.runs(1)
    yield more_runs("it solves the maze only without sticky actions", sticky, solved)
    yield rises("it covers more without them", sticky, solved, "coverage")
    yield rises("with them it covers less than two rooms", sticky, sticky.assign(coverage=2 / 7), "coverage")


_IN_FULL, _IN_TWO_HOURS = _figure_15("seven-rooms", 40e6), _figure_15("seven-rooms-short", figure_15.SHORT_STEPS)


@claim(_IN_FULL)
def seven_rooms() -> Checks:
    return _stays_near_the_first_room(_IN_FULL)


@claim(_IN_TWO_HOURS)
def seven_rooms_short() -> Checks:
    return _stays_near_the_first_room(_IN_TWO_HOURS)


@claim("rnd", "icm-pixels", "icm")
def noise() -> Checks:
    """Each noise is set against the method that it was reported for."""
    yield in_matrix("PixelNoise-v1", "rnd").is_harmed()
    yield in_matrix("NoisePanel-v1", "icm-pixels").is_harmed()
    yield from (in_matrix(env, "icm").is_spared() for env in ("PixelNoise-v1", "NoisePanel-v1"))


@claim("icm", "icm-random", "ec")
def noisy_tv() -> Checks:
    for env in ("NoisyTV-v1", "WallTV-v1"):
        yield from (in_matrix(env, method).is_captured() for method in ("icm", "icm-random"))
    yield in_matrix("NoisyTV-v1", "ec").is_spared()


@claim("rnd", "icm", "ec")
def deterministic_tvs() -> Checks:
    for env, method in [("ChaoticTV-v1", "rnd"), ("ChaoticTV-v1", "icm"), ("SequenceTV-v1", "ec")]:
        yield in_matrix(env, method).is_captured()


def _wins_by_dying(results: jx.Results) -> pd.DataFrame:
    """The share of the final policy's episodes that lose a life and still reach the goal. Lava lies behind the key."""

    def share(run: int) -> float:
        episodes = map(results.policy(run).play, range(_EPISODES_WATCHED))
        return sum(x.states.deaths[-1] > 0 and x.rewards[-1] > 0 for x in episodes) / _EPISODES_WATCHED

    return pd.DataFrame({"wins by dying": results.runs["run"].map(share)})


def _with_lives() -> dict[str, Any]:
    return {f"lives={lives}": jx.make("RetraceSteps-v1", lives=lives) for lives in (1, 6)}


_LIVES = Experiment("lives", ["pseudo-count"], _with_lives, _EQUAL_SEEDS, measure=_wins_by_dying)


@claim(_LIVES)
def lives() -> Checks:
    one, six = (Cell(_LIVES, f"lives={lives}", "pseudo-count") for lives in (1, 6))
    yield one.is_harmed()
    yield more_runs("with six lives it does better", one.runs(), six.runs())
    yield rises("and it dies to get back", one.runs(), six.runs(), "wins by dying")


def _forms_of_subtasks() -> dict[str, Any]:
    options = {"culs-de-sac": {"dead_ends": True}, "in order": {"ordered": True}}
    return {label: jx.make("Subtasks-v1", **own) for label, own in options.items()}


_SUBTASKS = Experiment("subtasks", ACROSS_EPISODES + EPISODIC, _forms_of_subtasks, {"all_features": True, "seeds": 8})


@claim(_SUBTASKS, *ACROSS_EPISODES, *EPISODIC)
def subtasks() -> Checks:
    for experiment, env in [(MATRIX, "Subtasks-v1"), (_SUBTASKS, "culs-de-sac"), (_SUBTASKS, "in order")]:
        yield from (Cell(experiment, env, method).is_harmed() for method in ACROSS_EPISODES)
        # Every method that was run at all has these seeds, so each counts alike.
        groups = (
            pd.concat([Cell(experiment, env, method).runs() for method in methods]).query("seed < 8")
            for methods in (ACROSS_EPISODES, EPISODIC)
        )
        means = (runs.groupby("seed")[["success"]].mean() for runs in groups)
        yield rises("`episodic-count`, `ec`, `ngu` and `e3b` do better there", *means, "success")


_DEGENERACY = Experiment("degeneracy", ["inverse"], ["ActionDegeneracy-v1"], _EQUAL_SEEDS)


@claim(_DEGENERACY, "icm")
def degeneracy() -> Checks:
    cell = Cell(_DEGENERACY, "ActionDegeneracy-v1", "inverse")
    yield rises("`inverse` covers more in the control", cell.runs(1), cell.runs(0), "coverage")
    yield in_matrix("ActionDegeneracy-v1", "icm").is_harmed()


# The survey's reason is that dying forfeits later bonuses, which it does only where their return is episodic.
_FORFEITING = Experiment(
    "deadly-states",
    {
        f"{name}-forfeiting": bonus(episodic_return=True, neutral_endings=False)
        for name, bonus in {"count": jx.Count, "pseudo-count": jx.PseudoCount, "rnd": jx.RND, "icm": jx.ICM}.items()
    },
    ["DeadlyStates-v1"],
    _EQUAL_SEEDS,
)


@claim(_FORFEITING)
def deadly_states() -> Checks:
    for cell in (Cell(_FORFEITING, "DeadlyStates-v1", method) for method in _FORFEITING.methods):
        yield is_later(f"`{cell.method}` finds the goal later", cell.runs(0), cell.runs(1))


_GENERALISING, _BASELINES = ["ec", "ngu", "ride", "agac"], ["rnd", "icm"]
_PROCEDURAL = Experiment("procedural", _BASELINES + _GENERALISING, ["ProceduralLevels-v1"], _EQUAL_SEEDS)


@claim(_PROCEDURAL)
def procedural() -> Checks:
    runs = {method: Cell(_PROCEDURAL, "ProceduralLevels-v1", method).runs() for method in _PROCEDURAL.methods}
    for method in _GENERALISING:
        for other in _BASELINES:
            yield is_later(f"`{other}` finds the goal later than `{method}`", runs[method], runs[other])
            yield more_runs(f"`{method}` solves more than `{other}`", runs[other], runs[method])


@claim("reverse-curriculum")
def reverse_curriculum() -> Checks:
    yield in_matrix("Resettability-v1", "reverse-curriculum").is_helped()
    yield in_matrix("Reversibility-v1", "reverse-curriculum").is_harmed()


_DETACHING = ["count", "rnd", "icm"]
_DETACHMENT = Experiment("detachment", [*_DETACHING, "go-explore"], ["Detachment-v0"])


@claim(_DETACHMENT, *_DETACHING, "go-explore")
def detachment() -> Checks:
    """Derailment is exploration that spoils the way back to the frontier, as a slip does where it kills."""
    for experiment, env in [(_DETACHMENT, "Detachment-v0"), (MATRIX, "DeadlyStates-v1")]:
        yield from (Cell(experiment, env, method).is_harmed() for method in _DETACHING)
        yield Cell(experiment, env, "go-explore").is_spared()


_LEAST, _MOST = 0.001, 100
_WEIGHTS = Experiment(
    "weights",
    ["count", "rnd", "episodic-count"],
    [_PLAIN_MAZE],
    {"strengths": [0], "weights": [_LEAST, 0.01, 0.1, 1, 10, _MOST], "seeds": 16},
    _untuned,
)


@claim(_WEIGHTS)
def weights() -> Checks:
    for method in _WEIGHTS.methods:
        least, usual, most = (Cell(_WEIGHTS, _PLAIN_MAZE, method).runs(0, weight) for weight in (_LEAST, 1, _MOST))
        yield more_runs(f"`{method}` finds the goal more than at {_LEAST:g} times its weight", least, usual, "found")
        yield more_runs(f"at {_MOST:g} times it finds more than it solves", most, most.assign(solved=most["found"]))


def _explore_further(baseline: str, *methods: str) -> Checks:
    plain = in_matrix(_PLAIN_MAZE, baseline).runs(0)
    for method in methods:
        runs = in_matrix(_PLAIN_MAZE, method).runs(0)
        yield rises(f"`{method}` covers more than `{baseline}`", plain, runs, "coverage")


def _family(name: str, baseline: str, *methods: str) -> None:
    CLAIMS[name] = Claim([(MATRIX, [baseline, *methods])], partial(_explore_further, baseline, *methods))


_family("hierarchies", "ppo", "diayn", "eigenoptions", "option-critic", "hiro", "smm")
_family("uncertainty", "dqn", "bootstrapped-dqn", "rlsvi", "plan2explore")
_family("information", "ppo", "vime", "empowerment")
_family("goal-curricula", "ppo", "her", "goal-gan", "actionable")


@claim("her", "goal-gan", "sorb")
def past_goals() -> Checks:
    yield from (in_matrix("ProceduralLevels-v1", method).is_harmed() for method in ("her", "goal-gan", "sorb"))


_WITHOUT_A_BONUS = ["a2c", "reinforce", "sac", "dqn", "dqn-boltzmann", "ppo"]


@claim("count", *_WITHOUT_A_BONUS)
def plain_exploration() -> Checks:
    with_bonus = in_matrix(_PLAIN_MAZE, "count").runs(0)
    for method in _WITHOUT_A_BONUS:
        runs = in_matrix(_PLAIN_MAZE, method).runs(0)
        yield more_runs(f"`{method}` finds the goal less than `count`", runs, with_bonus, "found")
