"""The code that the README, the manual and the notebooks show runs as it stands."""

import re
import runpy
import sys
import types
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import nbclient
import nbformat
import pytest

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.registry import AGENTS
from jaxplore.bonuses.catalogue import BONUSES
from support import slow_but

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def short_sweeps(monkeypatch, tmp_path):
    """The text runs unchanged, and each sweep in it trains for two updates. Gives their results."""
    results = []

    def short(sweep, *arguments, **options):
        results.append(sweep(*arguments, **options | {"steps": 2048, "seeds": 1}))
        return results[-1]

    for name in ("sweep", "diagnose"):
        monkeypatch.setattr(jx, name, partial(short, getattr(jx, name)))
    monkeypatch.chdir(tmp_path)
    return results


@pytest.mark.parametrize("page", slow_but(PAGES[:1], filter(blocks, PAGES)), ids=lambda page: page.name)
def test_page(page, short_sweeps, monkeypatch):
    module = types.ModuleType("__main__")
    for name, stand_in in {"wandb": mock.Mock(), "tensorboardX": mock.Mock()}.items():
        monkeypatch.setitem(sys.modules, name, stand_in)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", category=DeprecationWarning, module="__main__")
        for block in blocks(page):
            exec(compile(block, page.name, "exec"), vars(module))
    assert len(short_sweeps) == len(re.findall(r"jx\.(sweep|diagnose)\(", "".join(blocks(page))))
    assert not any(results.runs["failed"].any() for results in short_sweeps)


def test_the_readmes_bonus_has_under_thirty_lines():
    [block] = [block for block in blocks(PAGES[0]) if "(jx.Bonus)" in block]
    assert len(block.splitlines()) < 30


def test_the_table_of_bonuses_gives_each_ones_defaults():
    text = (ROOT / "docs" / "bonuses.md").read_text()
    for name, bonus in BONUSES.items():
        [row] = re.findall(rf"^\| `{name}`.*", text, re.MULTILINE)
        assert f"| {bonus.weight:g}, {bonus.normaliser} | {'yes' if bonus.episodic_return else 'no'} |" in row


@pytest.mark.parametrize("name", AGENTS)
def test_each_agent_and_each_of_its_own_settings_is_documented(name):
    stems = "agents", "go-explore", "curricula", "replay", "actor-critics", "generalist"
    stems += "skills", "options", "goals", "information-gain"
    pages = [page.read_text() for page in PAGES if page.stem in stems]
    words = set(re.findall(r"`([\w-]+)[`=]", "".join(pages)))
    assert {name, type(AGENTS[name]).__name__, *vars(AGENTS[name])} <= words


@pytest.mark.parametrize("page", [*PAGES, ROOT / "envs" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_the_single_file_sweep(short_sweeps, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["tpu_vm_sweep.py", "study", "--envs", "StickyActions-v1"])
    runpy.run_path(str(ROOT / "colab" / "tpu_vm_sweep.py"))
    assert list(jx.load("study").runs["method"].value_counts().sort_index()) == [6, 2, 6]


class TestNotebooks:
    @pytest.mark.parametrize(
        ("name", "printed"),
        [
            ("tour", r"(?s)TV breaks episodic-count.*captured.*ppo +0/4 > 0/4"),
            ("your_own_bonus", r"(?s)use jnp.where.*TV breaks Distance.*captured"),
            ("your_own_agent", r"success at the end: (100|9\d)%"),
        ],
    )
    @pytest.mark.slow
    def test_it_runs_whole(self, name, printed, tmp_path, monkeypatch):
        notebook = nbformat.read(ROOT / "colab" / f"{name}.ipynb", as_version=4)
        strict = 'import warnings; warnings.filterwarnings("error", "", DeprecationWarning, "jaxplore|__main__")'
        notebook.cells.insert(0, nbformat.v4.new_code_cell(strict))
        monkeypatch.delenv("JAXPLORE_PLATFORM")
        nbclient.execute(notebook, cwd=tmp_path, timeout=600)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert re.search(printed, "".join(output.get("text", "") for output in outputs))
        assert any("image/png" in output.get("data", {}) for output in outputs)

    @pytest.mark.parametrize("name", ["tour", "your_own_bonus", "your_own_agent"])
    @pytest.mark.parametrize(
        ("files", "has_gpu", "wanted"),
        [
            (["jaxplore/envs/jaxplore_envs"], True, "jaxplore[gpu] @ file://{here}/jaxplore"),
            (["jaxplore-main.zip"], False, "jaxplore @ file://{here}/jaxplore-main.zip"),
            ([], False, "jaxplore @ git+https://example.org/jaxplore.git"),
        ],
    )
    def test_its_first_cell_installs_without_an_edit(self, name, files, has_gpu, wanted, tmp_path, monkeypatch):
        for file in files:
            (tmp_path / file).mkdir(parents=True)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("importlib.util.find_spec", lambda package: None)
        monkeypatch.setattr("shutil.which", lambda program: has_gpu)
        cell = nbformat.read(ROOT / "colab" / f"{name}.ipynb", as_version=4).cells[0].source
        names = {"input": lambda prompt: "https://example.org/jaxplore.git "}
        exec(cell.replace("%pip install --quiet ", "installed = f"), names)
        assert names["installed"] == wanted.format(here=tmp_path)


@pytest.mark.parametrize("package", [jx, jxe], ids=lambda package: package.__name__)
def test_the_reference_has_every_exported_name(package):
    text = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    assert set(package.__all__) <= set(re.findall(r"^::: .*\.(\w+)$", text, re.MULTILINE))
