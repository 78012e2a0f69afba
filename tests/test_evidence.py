"""The checks behind the verdicts, and that the manual says what the stored runs say."""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import figure_15
import jaxplore as jx
import trials
from checks import Check, as_table, beats, falls, pick, rises, verdict
from claims import CLAIMS
from jaxplore.agents.registry import METHODS
from summaries import SUMMARIES
from trials import Tables, Trial

DOCS, STORED = Path(__file__).parents[1] / "docs", Tables()


def seeds(values):
    return pd.DataFrame({"solved": values})


@pytest.mark.parametrize(
    ("before", "after", "agrees"),
    [([1] * 8, [0] * 8, True), ([1] * 8, [1] * 8, False), ([1] * 8, [1] * 6 + [0] * 2, None), ([0] * 8, [0] * 8, None)],
)
def test_a_fall(before, after, agrees):
    assert falls("", seeds(before), seeds(after)).agrees is agrees


@pytest.mark.parametrize(
    ("after", "agrees"), [([0.9, 1, 0.8, 1], True), ([0.5, 0.51, 0.52, 0.51], False), ([0, 1, 1, 0.6], None)]
)
def test_a_rise(after, agrees):
    check = rises("", seeds([0.5] * 4), seeds(after), "solved")
    assert check.agrees is agrees
    assert_allclose(check.change[1:], np.clip(stats.ttest_rel(after, [0.5] * 4).confidence_interval(), -1, 1))


def test_seeds_that_all_tie_leave_room_for_doubt():
    assert rises("", seeds([0] * 8), seeds([0] * 8), "solved").agrees is None


@pytest.mark.parametrize(("better", "agrees"), [([1] * 6 + [0] * 2, True), ([0] * 8, False), ([1] * 2 + [0] * 6, None)])
def test_beating_a_method_that_solves_nothing(better, agrees):
    check = beats("", seeds([0] * 8), seeds(better))
    assert check.agrees is agrees and check.change.value == np.mean(better)


def test_one_disagreement_refutes_and_one_doubt_suspends():
    verdicts = (verdict([Check("", "", None, x) for x in xs]) for xs in [(True, True), (True, None), (None, False)])
    assert list(verdicts) == ["reproduced", "inconclusive", "not reproduced"]


@pytest.mark.parametrize("name", CLAIMS)
def test_the_page_gives_each_claim_as_it_is_stored(name):
    claim, page = CLAIMS[name], (DOCS / "claims.md").read_text()
    checks = list(claim.checks(STORED.read(claim.trials))) if STORED.has(claim.trials) else []
    assert f"| `{name}` | {verdict(checks) if checks else 'not yet run'} |" in page
    assert not checks or as_table(checks) in page


def test_the_stored_matrix_is_whole():
    runs = STORED.read(SUMMARIES["matrix"].trials)
    seeds = runs.groupby(["method", "env", "strength"])["seed"].nunique()
    [trial] = SUMMARIES["matrix"].trials
    wanted = {(method, env, strength) for method in trial.methods for env in trials.FEATURES for strength in (0, 1)}
    refused = {(name, "Resettability-v0", 0) for name, method in METHODS.items() if method.needs}
    assert set(seeds.index) == wanted - refused and seeds.min() >= 8


@pytest.mark.slow
def test_training_replaces_its_own_rows_and_keeps_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(trials, "ROOT", tmp_path)
    trial, tables = Trial("tiny", ["StickyActions-v0"], ["ppo"], {"steps": 1024, "strengths": [1]}), Tables()
    labels = {"env": "StickyActions-v0", "strength": 1, "weight": 1, "seed": 0, "failed": False}
    labels |= {"steps": 9, "first_success_step": 5, "success": 1}
    rows = [labels | {"method": "rnd"}, labels | {"method": "rnd", "seed": 1, "failed": True}]
    tables.store("tiny", pd.DataFrame(rows))
    assert not tables.has([trial])
    tables.store("tiny", pd.DataFrame([labels | {"method": "ppo", "seed": seed} for seed in (0, 1)]))
    tables.train(trial, seeds=1)
    runs = tables.read([trial])
    assert tables.has([trial])
    assert [pick(runs, "StickyActions-v0", name)["solved"].item() for name in ("ppo", "rnd")] == [0, 1]


def test_figure_15_sees_its_last_four_views_in_grey():
    [(env, params)] = figure_15.envs("small").values()
    coloured, key = jx.make("SevenRooms-v0", observation="pixels")[0], jax.random.key(0)
    (obs, state), (view, plain) = env.reset(key, params), coloured.reset(key, params)
    views = [view] * 4
    for action in (0, 1, 2, 3, 3):
        (obs, state), (view, plain) = (
            env.step(key, state, action, params)[:2],
            coloured.step(key, plain, action, params)[:2],
        )
        views.append(view)
    assert len({np.array(view).tobytes() for view in views[-4:]}) > 1
    assert_allclose(obs, np.stack(views[-4:], axis=2) @ [0.299, 0.587, 0.114], atol=0.51)
    _, metrics = jax.eval_shape(jx.make_train(env, params, figure_15.METHOD, 40e6), key)
    assert_array_equal(metrics["success"].shape, [31_250])
