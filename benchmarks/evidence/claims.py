"""Twelve claims of the survey, each as the runs that it needs and the checks that it must pass."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

import figure_15
import jaxplore as jx
from checks import Check, beats, breaks, falls, holds, is_later, pick, rises
from trials import Trial, of_matrix

Checks = Iterator[Check]
ACROSS_EPISODES = ["count", "pseudo-count", "rnd", "icm"]
EPISODIC = ["episodic-count", "ec", "ngu", "e3b"]
_EPISODES_WATCHED = 16


class Claim(NamedTuple):
    trials: tuple[Trial, ...]
    checks: Callable[[pd.DataFrame], Checks]


CLAIMS: dict[str, Claim] = {}


def claim(*trials: Trial) -> Callable[[Any], None]:
    return lambda checks: CLAIMS.update({checks.__name__.replace("_", "-"): Claim(trials, checks)})


def captures(runs: pd.DataFrame, env: str, method: str) -> Checks:
    """Plain PPO finds no reward, so it watches as much as chance does."""
    yield breaks(runs, env, method)
    yield rises("and it watches more than `ppo`", pick(runs, env, "ppo"), pick(runs, env, method), "watching")


@claim(Trial("seven-rooms", figure_15.envs, {"icm": figure_15.METHOD}))
def seven_rooms(runs: pd.DataFrame) -> Checks:
    yield breaks(runs, "SevenRooms-v0", "icm")
    sticky = pick(runs, "SevenRooms-v0", "icm")
    yield rises("it covers less than two rooms", sticky, sticky.assign(coverage=2 / 7), "coverage")


@claim(Trial("noise", ["PixelNoise-v0", "NoisePanel-v0"], ["rnd", "icm-pixels", "icm"]))
def noise(runs: pd.DataFrame) -> Checks:
    for env in ("PixelNoise-v0", "NoisePanel-v0"):
        yield from (breaks(runs, env, "rnd"), breaks(runs, env, "icm-pixels"), holds(runs, env, "icm"))


@claim(of_matrix(["ppo", "icm", "icm-random", "ec"], ["NoisyTV-v0"]))
def noisy_tv(runs: pd.DataFrame) -> Checks:
    for method in ("icm", "icm-random"):
        yield from captures(runs, "NoisyTV-v0", method)
    yield holds(runs, "NoisyTV-v0", "ec")


@claim(
    Trial("deterministic-tvs", ["ChaoticTV-v0"], ["ppo", "rnd", "icm"]),
    Trial("deterministic-tvs", ["SequenceTV-v0"], ["ppo", "ec"]),
)
def deterministic_tvs(runs: pd.DataFrame) -> Checks:
    for env, method in [("ChaoticTV-v0", "rnd"), ("ChaoticTV-v0", "icm"), ("SequenceTV-v0", "ec")]:
        yield from captures(runs, env, method)


def _with_lives(size: str) -> dict[str, Any]:
    return {f"lives={lives}": jx.make("RetraceSteps-v0", size=size, lives=lives) for lives in (1, 6)}


def _wins_by_dying(results: jx.Results) -> pd.DataFrame:
    """The share of the final policy's episodes that lose a life and still reach the goal. Lava lies behind the key."""

    def share(run: int) -> float:
        episodes = map(results.policy(run).play, range(_EPISODES_WATCHED))
        return (
            sum(episode.states.deaths[-1] > 0 and episode.rewards[-1] > 0 for episode in episodes) / _EPISODES_WATCHED
        )

    return pd.DataFrame({"wins by dying": results.runs["run"].map(share)})


@claim(Trial("lives", _with_lives, ["pseudo-count"], measure=_wins_by_dying))
def lives(runs: pd.DataFrame) -> Checks:
    yield breaks(runs, "lives=1", "pseudo-count")
    one, six = (pick(runs, f"lives={lives}", "pseudo-count") for lives in (1, 6))
    yield beats("with six lives it does better", one, six)
    yield rises("and it dies to get back", one, six, "wins by dying")


@claim(of_matrix(ACROSS_EPISODES + EPISODIC, ["Subtasks-v0"]))
def subtasks(runs: pd.DataFrame) -> Checks:
    yield from (breaks(runs, "Subtasks-v0", method) for method in ACROSS_EPISODES)
    groups = (pick(runs, "Subtasks-v0", methods) for methods in (ACROSS_EPISODES, EPISODIC))
    yield rises("`episodic-count`, `ec`, `ngu` and `e3b` do better than those", *groups, "success")


@claim(of_matrix(["inverse"], ["ActionDegeneracy-v0"]))
def degeneracy(runs: pd.DataFrame) -> Checks:
    yield breaks(runs, "ActionDegeneracy-v0", "inverse")
    groups = (pick(runs, "ActionDegeneracy-v0", "inverse", strength) for strength in (1, 0))
    yield rises("it covers more in the control", *groups, "coverage")


# The survey's reason is that dying forfeits later bonuses, which it does only where their return is episodic.
_FORFEITING = {"count, forfeiting": jx.Count(episodic_return=True), "rnd, forfeiting": jx.RND(episodic_return=True)}


@claim(of_matrix(ACROSS_EPISODES, ["DeadlyStates-v0"]), Trial("deadly-states", ["DeadlyStates-v0"], _FORFEITING))
def deadly_states(runs: pd.DataFrame) -> Checks:
    for method in (*ACROSS_EPISODES, *_FORFEITING):
        groups = (pick(runs, "DeadlyStates-v0", method, strength) for strength in (0, 1))
        yield is_later(f"`{method}` finds the goal later", *groups)


@claim(of_matrix(["rnd", "icm", "ec", "ngu", "ride", "agac"], ["ProceduralLevels-v0"]))
def procedural(runs: pd.DataFrame) -> Checks:
    of = partial(pick, runs, "ProceduralLevels-v0")
    for method in ("ec", "ngu", "ride", "agac"):
        yield from (beats(f"`{method}` beats `{other}`", of(other), of(method)) for other in ("rnd", "icm"))


@claim(of_matrix(["ppo", "reverse-curriculum"], ["Resettability-v0", "Reversibility-v0"]))
def reverse_curriculum(runs: pd.DataFrame) -> Checks:
    """Where no state can be restored, all that is left of the curriculum is its PPO."""
    groups = pick(runs, "Resettability-v0", "reverse-curriculum"), pick(runs, "Resettability-v0", "ppo", 0)
    yield falls("without restored starts its PPO fails", *groups)
    yield breaks(runs, "Reversibility-v0", "reverse-curriculum")


_DETACHING = ["count", "rnd", "icm"]


@claim(
    Trial("detachment", ["Detachment-v0"], [*_DETACHING, "go-explore"]),
    of_matrix([*_DETACHING, "go-explore"], ["DeadlyStates-v0"]),
)
def detachment(runs: pd.DataFrame) -> Checks:
    """Derailment is exploration that spoils the way back to the frontier, as a slip does where it kills."""
    for env in ("Detachment-v0", "DeadlyStates-v0"):
        yield from (breaks(runs, env, method) for method in _DETACHING)
        yield holds(runs, env, "go-explore")


WEIGHTS = [0.001, 0.01, 0.1, 1, 10, 100]
_WEIGHED = ["count", "rnd", "episodic-count"]


@claim(Trial("weights", ["StickyActions-v0"], _WEIGHED, {"strengths": [0], "weights": WEIGHTS}))
def weights(runs: pd.DataFrame) -> Checks:
    for method in _WEIGHED:
        least, usual, most = (pick(runs, "StickyActions-v0", method, 0, x) for x in (WEIGHTS[0], 1, WEIGHTS[-1]))
        yield falls(f"`{method}` at {WEIGHTS[0]:g} times its weight finds the goal less", usual, least, "found")
        yield falls(f"at {WEIGHTS[-1]:g} times it finds more than it solves", most.assign(solved=most["found"]), most)
