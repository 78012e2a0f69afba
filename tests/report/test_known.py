"""A method among the known ones."""

import io
from importlib import import_module

import pandas as pd
import pytest

import jaxplore as jx
from jaxplore.analysis import known
from jaxplore.analysis.known import AmongKnown
from made_up import files_of, rows, table

KNOWN = """env,method,verdict,cause,privileged
TV,oracle,holds,,True
TV,rnd,breaks,captured,False
TV,icm,breaks,stalls,False
TV,ppo,fails-control,,False
Lava,oracle,holds,,True
Lava,rnd,holds,,False
Lava,icm,holds,,False
Key,oracle,holds,,True
Key,rnd,slows,stalls,False
Key,icm,slows,stalls,False
"""
IDS = {"TV": "TV", "Lava": "Lava", "Key": "Key"}


@pytest.fixture
def made_up_matrix(tmp_path, monkeypatch):
    (tmp_path / "verdicts.csv").write_text(KNOWN)
    monkeypatch.setattr(known, "FOLDER", tmp_path)


def verdicts(*lines, method="mine"):
    return pd.read_csv(io.StringIO("\n".join(["env,verdict,cause", *lines]))).assign(method=method)


@pytest.mark.usefixtures("made_up_matrix")
class TestSentences:
    def test_a_harm_names_the_methods_that_it_spares_and_a_cause_breaks_a_tie(self):
        own = verdicts("TV,breaks,captured", "Lava,holds,", "Key,slows,dies", "Mine,breaks,dies")
        assert AmongKnown.of(own, IDS).sentences() == [
            "TV breaks or slows 2 of the 3 known methods with a verdict. It spares oracle *.",
            "Lava breaks or slows 0 of the 3 known methods with a verdict.",
            "Key breaks or slows 2 of the 3 known methods with a verdict. It spares oracle *.",
            "mine is most like rnd, with the same verdict on 3 of 3 features.",
        ]

    def test_a_known_method_is_not_likened_to_itself(self):
        own = verdicts("TV,breaks,captured", "Lava,holds,", "Key,slows,stalls", method="rnd")
        assert AmongKnown.of(own, IDS).sentences()[-1].startswith("rnd is most like icm,")

    @pytest.mark.parametrize(
        "lines", [["TV,breaks,", "Lava,holds,", "Key,inconclusive,"], ["TV,helps,", "Lava,breaks,", "Key,slows,"]]
    )
    def test_few_verdicts_or_few_in_common_make_no_likeness(self, lines):
        assert "most like" not in "".join(AmongKnown.of(verdicts(*lines), IDS).sentences())

    def test_the_page_sets_a_label_of_the_users_above_the_known_rows(self):
        runs = table(rows({0: "+" * 8, 1: "-" * 8}, method="<b>mine", env="my <tv>"))
        page = files_of(runs, known_ids={"my <tv>": "TV"})["report.html"].decode()
        section = page[page.index("Among the known") : page.index("<h2>The evidence")]
        assert "my &lt;tv&gt; breaks or slows 2 of the 3" in section
        assert section.index("&lt;b&gt;mine") < section.index("breaks: captured") < section.index("fails-control")
        assert "Among the known" not in files_of(runs)["report.html"].decode()


def test_only_the_very_same_task_counts_as_known(monkeypatch):
    tasks = {name: task | {"steps": 1024} for name, task in known.known_tasks().items()}
    monkeypatch.setattr(import_module("jaxplore.sweep.results"), "known_tasks", lambda: tasks)
    env, params = jx.make("StickyActions-v1")
    envs = {"renamed": (env, params), "one layout": jx.make("StickyActions-v1", layout_seed=3)}
    envs |= {"weaker": jx.make("StickyActions-v1", strength=0.5)}
    results = jx.sweep(envs, ["go-explore-open-loop"], seeds=1, steps=1024, progress=False)
    assert set(results._among_known.known["env"]) == {"renamed"}
