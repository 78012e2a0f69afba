"""The checks behind the claims, and that the package and the manual say what the stored runs say."""

import sysconfig
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import carry_over
import experiments
import figure_15
import jaxplore as jx
import matrix
from checks import Cell, Check, as_table, more_runs, rises, verdict
from claims import CLAIMS
from experiments import Experiment
from jaxplore.analysis import known
from jaxplore.analysis.matrix import tabulate
from jaxplore.bonuses.count import Count
from matrix import MATRIX
from stamps import code_stamp
from support import slow_but

DOCS = Path(__file__).parents[1] / "docs"
DIAGNOSED = list(jx.known_verdicts().query("verdict != 'n/a'")["method"].unique())


def seeds(values):
    return pd.DataFrame({"solved": values})


@pytest.mark.parametrize(
    ("fewer", "more", "agrees"),
    [
        ([0] * 8, [1] * 6 + [0] * 2, True),
        ([0] * 8, [1] * 2 + [0] * 6, None),
        ([1] * 8, [1] * 8, None),
        ([1] * 16, [1] * 16, False),
        ([0] * 32, [0] * 32, None),
        ([0] * 8, [], None),
    ],
)
def test_more_runs(fewer, more, agrees):
    assert more_runs("", seeds(fewer), seeds(more)).agrees is agrees


@pytest.mark.parametrize(
    ("after", "agrees"), [([0.9, 1, 0.8, 1], True), ([0.5, 0.49, 0.52, 0.51], False), ([0, 1, 1, 0.6], None)]
)
def test_a_rise(after, agrees):
    check = rises("", seeds([0.5] * 4), seeds(after), "solved")
    assert check.agrees is agrees
    assert_allclose(check.change[1:], np.clip(stats.ttest_rel(after, [0.5] * 4).confidence_interval(), -1, 1))


def test_seeds_that_all_tie_leave_room_for_doubt():
    assert rises("", seeds([0] * 8), seeds([0] * 8), "solved").agrees is None


def test_checks_add_up_to_a_verdict():
    outcomes = [(True, True), (True, None), (None, False), (True, False)]
    verdicts = [verdict([Check("", "", None, x) for x in xs]) for xs in outcomes]
    assert verdicts == ["reproduced", "inconclusive", "not reproduced", "partly reproduced"]


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """The package's verdicts and the stored rows begin empty, in another folder."""
    (tmp_path / "verdicts.csv").write_text(jx.known_verdicts().iloc[:0].to_csv(index=False))
    monkeypatch.setattr(known, "FOLDER", tmp_path)
    monkeypatch.setattr(experiments, "ROOT", tmp_path)


def keep(experiment, method, env, word, cause=None):
    row = {"env": env, "method": method, "verdict": word, "cause": cause, "seeds": 8, "sentence": ""}
    effect = {} if word == "fails-control" else {"effect": -1.0, "low": -1.0, "high": -0.5}
    experiment.keep_verdicts(method, pd.DataFrame([row | effect]))


@pytest.mark.parametrize(
    ("word", "cause", "harmed", "spared", "captured"),
    [
        ("breaks", "captured", True, False, True),
        ("slows", "stalls", True, False, False),
        ("holds", None, False, True, False),
        ("inconclusive", None, None, None, None),
        ("fails-control", None, None, None, None),
    ],
)
def test_a_claim_takes_the_verdict_of_diagnose(word, cause, harmed, spared, captured, elsewhere):
    keep(experiment := Experiment("made-up", ["rnd"], ["Maze"]), "rnd", "Maze", word, cause)
    cell = Cell(experiment, "Maze", "rnd")
    assert [x.agrees for x in (cell.is_harmed(), cell.is_spared(), cell.is_captured())] == [harmed, spared, captured]


def test_agreement_counts_only_cells_that_are_decided_on_both_sides(elsewhere, tmp_path, monkeypatch):
    monkeypatch.setattr(carry_over, "PREDICTIONS", tmp_path / "predictions.csv")
    words = {"count": ("breaks", "slows"), "rnd": ("breaks", "breaks"), "icm": ("holds", "breaks")}
    words |= {"ngu": ("holds", "holds"), "ride": ("holds", "fails-control")}
    experiment = carry_over.TARGETS["MultiRoom-N7-S4"]
    for method, (predicted, found) in words.items():
        keep(MATRIX, method, "NoisyTV-v1", predicted)
        keep(experiment, method, experiment.envs[0], found)
    with pytest.raises(jx.InputError, match="no rows yet for episodic-count, e3b, noveld"):
        carry_over.predict()
    monkeypatch.setattr(carry_over, "BONUSES", list(words))
    carry_over.predict()
    *_, total = carry_over.agreement()
    assert list(total.values()) == ["all", 5, 4, "3 (75%)", "3 (75%)", "2 (50%)", "2 (50%)"]


@pytest.mark.parametrize("name", CLAIMS)
def test_the_page_gives_each_claim_as_it_is_stored(name):
    claim, page = CLAIMS[name], (DOCS / "claims.md").read_text()
    checks = [] if claim.lacking() else list(claim.checks())
    assert f"| `{name}` | {verdict(checks) if checks else 'not yet run'} |" in page
    assert not checks or as_table(checks) in page


def test_the_page_gives_the_matrix_as_it_is_stored():
    page = (DOCS / "results.md").read_text()
    assert [row for row in MATRIX.summary().items() if "| {} | {} |".format(*row) not in page] == []


class TestTheKnownVerdicts:
    def test_they_are_of_the_present_code(self):
        stamps = {name: MATRIX.stamps()[name] for name in DIAGNOSED}
        if {stamp["python"] for stamp in stamps.values()} - {sysconfig.get_python_version()}:
            pytest.skip("another Python compiles the code to other bytecode")
        stale = [name for name, stamp in stamps.items() if not code_stamp(name).items() <= stamp.items()]
        assert stale == [], "run `python benchmarks/evidence matrix`"

    def test_they_are_of_the_present_tasks(self):
        assert known.known_tasks() == matrix.tasks()
        assert {MATRIX.stamps()[name]["tasks"] for name in DIAGNOSED} == set(matrix.tasks_stamp().values())

    @pytest.mark.parametrize("name", slow_but(["episodic-count"], DIAGNOSED))
    def test_they_follow_from_their_runs_by_the_present_rules(self, name):
        judged = {env: entry.verdict.word for (_, env), entry in tabulate(MATRIX.runs_of(name), []).entries.items()}
        shipped = jx.known_verdicts().query("method == @name and env in @judged")
        assert judged == dict(shipped[["env", "verdict"]].values)

    @pytest.mark.slow
    def test_an_edit_drops_them_only_if_it_changes_training(self, elsewhere, monkeypatch):
        small = matrix.Matrix("tiny", ["count"], ["NoisyTV-v1"], {"steps": 1024, "seeds": 4, "weights": [1]})
        small.train("count")
        assert small.lacking() == [] and list(small.runs_of("count")["seed"]) == [0, 1, 2, 3]
        score = Count.score

        monkeypatch.setattr(Count, "score", lambda *arguments: score(*arguments))
        monkeypatch.setattr(matrix, "code_stamp", lambda name: code_stamp(name) | {"code": "edited"})
        small.renew_stamps()
        assert small.lacking() == [] and small.stamps()["count"]["code"] == "edited"

        monkeypatch.setattr(Count, "score", lambda *arguments: (x := score(*arguments))._replace(bonus=x.bonus**2))
        monkeypatch.setattr(matrix, "code_stamp", code_stamp)
        jax.clear_caches()
        small.renew_stamps()
        assert small.lacking() == ["count"]


def test_figure_15_sees_its_last_four_views_in_grey():
    [(env, params)] = figure_15.envs().values()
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
