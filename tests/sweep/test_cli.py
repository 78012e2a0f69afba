import re
import subprocess
import sys
from importlib import import_module

import pandas as pd
import pytest
from PIL import Image

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore import cli
from jaxplore.agents.registry import METHODS
from jaxplore.core.index import METHOD_NAMES
from jaxplore.sweep.run.trainer import Trainer

QUICK = ["sweep", "--envs", "NoisyTV-v0", "--methods", "ppo", "--seeds", "1"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refusal(capsys, monkeypatch):
    """Runs a command that must stop with one line, before any compiling."""

    def run(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
            patch.setattr(Trainer, "compile", lambda _: pytest.fail("compiled"))
            cli.main([str(argument) for argument in arguments])
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--envs NoisyTv", "unknown environment 'NoisyTv': did you mean NoisyTV-v1"),
        ("--methods RDN", "unknown method 'RDN': did you mean rnd"),
        ("--methods zzz", "choose from ppo, oracle"),
        ("--methods rnd rnd", "method 'rnd' is given twice"),
        ("--size tiny", "unknown size 'tiny'"),
        ("--observation smell", "unknown observation"),
        ("--seeds 0", "seeds must be a whole number of at least 1, not 0"),
        ("--seeds 1e12", "seeds must be a number in"),
        ("--steps -5", "steps must be a whole number"),
        ("--steps 1.5", "steps must be a whole number"),
        ("--steps inf", "steps must be a whole number"),
        ("--steps 1e30", "must be at most"),
        ("--steps many", "--steps: invalid number value: 'many'"),
        ("--strengths 0 1.5", "strength must be a number in [0, 1], not 1.5"),
        ("--strengths nan", "strength must be a number in [0, 1]"),
        ("--weights -1", "weight must be a number of at least 0"),
        ("--grid learning_rte=1,2", "did you mean learning_rate"),
        ("--grid learning_rate", "invalid option value"),
        ("--grid clip=0.1 --grid clip=0.2", "names a setting twice"),
        ("--seed 42", "unrecognized arguments: --seed 42"),
        ("--steps 1 --steps 2", "--steps is given twice"),
        ("--shard seeds", "unknown shard 'seeds'"),
        ("--memory-gb 0", "memory_gb must be a number"),
        ("--methods mine.py", "as file.py:Class"),
        ("--methods missing.py:Mine", "there is no file missing.py"),
        ("--batch-size 0", "batch_size must be a whole number"),
        ("--envs CartPole-v1 --methods oracle", "Oracle reads state_id"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refusal, tmp_path, arguments, message):
    usual = {"--envs": "NoisyTV-v0", "--methods": "ppo", "--seeds": "1"}
    others = [word for pair in usual.items() if pair[0] not in arguments.split() for word in pair]
    assert message in refusal("sweep", *others, *arguments.split(), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["thesis.tex", "runs.csv", "manifest.json"])
def test_a_folder_that_holds_something_else_is_left_alone(refusal, tmp_path, name):
    (tmp_path / name).write_text("[1]")
    assert f"holds {name} and no sweep's manifest.json" in refusal(*QUICK, "--out", tmp_path)
    assert "is a file" in refusal(*QUICK, "--out", tmp_path / name)
    assert "cannot write to" in refusal(*QUICK, "--out", tmp_path / name / "below")
    assert "holds no jaxplore sweep" in refusal("report", tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"[1]"}


def test_sweep_then_again_then_report(refusal, tmp_path, capsys):
    cli.main([*QUICK, "--steps", "2e3", "--out", str(tmp_path)])
    printed = capsys.readouterr()
    assert printed.err.startswith("Runs to train: 2 of 2,000 steps; 4,000 steps in all.")
    assert printed.err.count("\r") < 5 and "training: 100%" in printed.err and "<00:00" in printed.err
    assert "ppo 0/1 > 0/1 inconclusive" in " ".join(printed.out.split())
    assert list(pd.read_csv(tmp_path / "runs.csv")["steps"]) == [2048, 2048]

    before = contents(tmp_path)
    assert "steps was 2000 and is 3000" in refusal(*QUICK, "--steps", "3e3", "--out", tmp_path)
    cli.main([*QUICK, "--steps", "2_000", "--out", str(tmp_path)])
    (tmp_path / "matrix.png").unlink()
    cli.main(["report", str(tmp_path)])
    assert contents(tmp_path) == before


def test_list_names_every_id_and_method(capsys):
    cli.main(["list"])
    assert {*jxe.ids(), "ppo", "ngu"} <= set(capsys.readouterr().out.split())


def test_show_draws_a_map_file_and_saves_its_solution(refusal, tmp_path, capsys):
    level, gif, png = tmp_path / "level.txt", tmp_path / "way.gif", tmp_path / "level.png"
    level.write_text("Sa#\n.AG\n")
    cli.main(["show", str(level), "--gif", str(gif), "--png", str(png), "--observation", "pixels"])
    printed = capsys.readouterr().out
    assert "@ a ##\n. A G" in printed and "shortest solution: 3" in printed
    with Image.open(gif) as animation, Image.open(png) as picture:
        assert animation.n_frames == 4 and animation.size == picture.size

    before = contents(tmp_path)
    assert "way.gif exists" in refusal("show", level, "--gif", gif)
    assert "cannot read missing.txt" in refusal("show", "missing.txt")
    assert "has no option strength" in refusal("show", "SparseCartPole-v0", "--strength", 0)
    assert "level.png is not UTF-8" in refusal("show", png)
    assert contents(tmp_path) == before


def test_sweep_takes_a_map_file(refusal, tmp_path):
    level = tmp_path / "level.txt"
    level.write_text("S?G")
    command = ["sweep", "--envs", str(level), "--methods", "ppo", "--seeds", "1", "--out", str(tmp_path / "out")]
    assert "level.txt: line 1, column 2: unknown character" in refusal(*command)
    level.write_text("S.G")
    cli.main([*command, "--steps", "4e3"])
    [run] = pd.read_csv(tmp_path / "out" / "runs.csv").itertuples()
    assert run.success == 1 and pd.isna(run.strength)


BONUS_FILE = """
import jaxplore as jx
from neighbour import SIZE

class Steady(jx.Bonus):
    level = 1.0

    def step(self, task, state, transition):
        return SIZE * self.level * transition.action, None

both = Steady() + jx.Count()
"""


@pytest.mark.slow
def test_a_bonus_in_a_file_is_checked_and_swept(refusal, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    file = tmp_path / "random.py"
    file.write_text(BONUS_FILE, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "neighbour.py").write_text("SIZE = 2")
    cli.main(["check", f"{file}:both"])
    assert "both passes" in capsys.readouterr().out
    command = [*QUICK, "--methods", f"{file}:Steady", "--grid", "level=1,2", "--steps", "1", "--out", tmp_path / "out"]
    cli.main([str(word) for word in command])
    curves = pd.read_csv(tmp_path / "out" / "curves.csv").query("method == 'Steady' and strength == 0")
    assert list(curves["bonus"] / curves["bonus"].min()) == pytest.approx(list(curves["grid.level"])) == [1, 2]

    assert "did you mean Steady" in refusal("check", f"{file}:Stedy")
    file.write_text(BONUS_FILE.replace("SIZE * ", "SIZE + "))
    assert "since its 4 stored runs (4 on NoisyTV-v0): its code was edited" in refusal(*command)
    file.write_text(BONUS_FILE.replace("SIZE * ", "(1 if transition.done else 2) * "))
    assert "in step at random.py line 9: `if`" in refusal("check", f"{file}:Steady")
    file.write_text(BONUS_FILE.replace("1.0", "one"))
    assert "random.py, line 6: NameError" in refusal(*command)


def test_a_list_that_is_given_twice_is_added_to(monkeypatch):
    asked = {}
    monkeypatch.setattr(import_module("jaxplore.sweep.api"), "sweep", lambda **options: asked.update(options))
    cli.main(
        [
            "sweep",
            "--methods",
            "a",
            "--methods",
            "b",
            "c",
            "--weights",
            "1",
            "--envs",
            "x",
            "--weights",
            "3",
            "--dry-run",
        ]
    )
    assert asked == {"methods": ["a", "b", "c"], "weights": [1, 3], "envs": ["x"], "dry_run": True}


@pytest.mark.parametrize("argument", ["--help", "list"])
def test_help_and_the_list_import_no_jax(argument):
    command = [sys.executable, "-X", "importtime", "-m", "jaxplore", argument]
    imported = re.findall(r"\| +(\S+)$", subprocess.run(command, capture_output=True, text=True).stderr, re.MULTILINE)
    assert "jaxplore.cli.parser" in imported and not {"jax", "numpy", "pandas"} & set(imported)


def test_the_list_has_every_method_and_sweep_is_the_function():
    assert list(METHODS) == METHOD_NAMES and jx.sweep is import_module("jaxplore.sweep.api").sweep


def test_only_a_dry_run_needs_no_folder(refusal):
    assert "--out is required" in refusal(*QUICK)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert re.fullmatch(r"jaxplore \d+\.\d+\.\d+\n", capsys.readouterr().out)


def test_a_reader_that_stops_early_is_no_error():
    process = subprocess.Popen(
        [sys.executable, "-m", "jaxplore", "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert process.stderr.read() == b"" and process.wait() == 141


def test_a_dry_run_writes_nothing(tmp_path, capsys):
    cli.main([*QUICK, "--dry-run", "--out", str(tmp_path / "out")])
    summary = capsys.readouterr().out.splitlines()[-1]
    assert re.fullmatch(
        r"2 runs, of which 2 .* 1 programs on 1 device: 0.0\d+ GB .* about \d\d:\d\d of training", summary
    )
    assert not (tmp_path / "out").exists()
