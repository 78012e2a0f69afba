"""A sweep touches only its own files, and counts only its own fresh runs."""

import json
import random
import shutil
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

import jaxplore as jx
from jaxplore import cli
from jaxplore.report import documents
from jaxplore.sweep.store import folder
from stand_ins import interrupt, paying, sweep, teller

FORMAT_1 = Path(__file__).with_name("stored") / "format-1"
USERS_FILES = [
    *("draft.partial", "notes.json", "results/mine.npz", "results/old.partial", "policies/best.npz"),
    *("checkpoints/notes.txt", "checkpoints/config.json", "checkpoints/old/weights.bin", "figures/mine.png"),
    *("figures/dose-response.png", "tables/matrix.md", "runs.csv"),
]


@pytest.fixture(autouse=True)
def blank_figures(monkeypatch):
    monkeypatch.setattr(documents, "drawn", lambda figure, kind: kind.encode())


def put(out, name, text):
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text(text)


def test_resuming_leaves_a_users_files_alone(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, callback=interrupt)
    [note] = (tmp_path / "checkpoints").glob("*.json")
    names = [*USERS_FILES, f"checkpoints/{note.stem}/why.txt"]
    for name in names:
        put(tmp_path, name, name)
    with pytest.warns(UserWarning, match="is yours or was edited"):
        assert len(sweep(tmp_path).runs) == 2
    assert [(tmp_path / name).read_text() for name in names] == names and not note.exists()
    assert len((tmp_path / "runs.new.csv").read_text().splitlines()) == 3


def test_a_folder_with_only_a_users_draft_is_not_empty(tmp_path):
    put(tmp_path, "draft.partial", "mine")
    with pytest.raises(jx.InputError, match=r"holds draft\.partial"):
        sweep(tmp_path)


def test_a_report_takes_its_old_figures_away(tmp_path):
    out = shutil.copytree(FORMAT_1, tmp_path / "copy")
    put(out, "figures/dose-response.png", "drawn by 0.3.0, when there were more strengths")
    put(out, "figures/mine.png", "mine")
    jx.load(out).report()
    before = {file.name for file in (out / "figures").iterdir()}
    assert {"mine.png", "sensitivity-weight.png"} <= before and "dose-response.png" not in before

    shared = tmp_path / "shared"
    jx.load(out).report(shared)
    sweep(None).report(shared)
    assert {file.name for file in (shared / "figures").iterdir()} == {"matrix.pdf"}


def test_replacing_an_env_says_what_it_sets_aside_and_can_be_undone(tmp_path, capsys):
    first = sweep(tmp_path, methods={"mine": teller(1), "other": teller(2)}).runs
    said = r"env 'task' has changed since its 4 stored runs \(2 of (mine|other), 2 of (mine|other)\)"
    with pytest.raises(jx.InputError, match=said):
        sweep(tmp_path, envs={"task": paying(5)})
    results = sweep(tmp_path, envs={"task": paying(5)}, replace=True)
    assert "2 of other" in (notice := capsys.readouterr().err) and "jaxplore restore DIR --env 'task'" in notice
    assert results.runs["episode_return"].tolist() == [5, 5]
    assert results.set_aside.values.tolist() == [["task", 0, "mine", 0, 2], ["task", 0, "other", 0, 2]]

    cli.main(["restore", str(tmp_path), "--env", "task"])
    assert jx.load(tmp_path).runs.equals(first) and "other" in (tmp_path / "runs.csv").read_text()
    trained = []
    again = sweep(tmp_path, envs={"task": paying(5)}, replace=True, callback=trained.append)
    assert not trained and again.runs.equals(results.runs)
    for options, message in [
        ({"method": "mine"}, "nothing of method 'mine'"),
        ({"env": "task", "revision": 7}, r"\[0\]"),
    ]:
        with pytest.raises(jx.InputError, match=message):
            jx.restore(tmp_path, **options)


@pytest.mark.parametrize("source", ["a sweep with the same labels", "format 1"])
def test_a_result_file_of_another_sweep_is_not_counted(source, tmp_path):
    sweep(tmp_path / "mine")
    other = FORMAT_1 if source == "format 1" else sweep(tmp_path / "other", seeds=[7]).folder
    copied = Path(shutil.copy(folder.files(other / "results")[0], tmp_path / "mine" / "results"))
    with pytest.raises(jx.InputError, match=f"{copied.name} is not of the sweep .* move it out"):
        jx.load(tmp_path / "mine")


class Killed(BaseException):
    """The process ends at this write, and does no more to the disk."""


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
def test_any_sequence_of_sweeps_kills_edits_and_reports(seed, tmp_path, monkeypatch):
    """The model: which runs have been seen to count, under which edit of the method and of the env."""
    dice, version, yours, seen, rename = random.Random(seed), {"mark": 1, "prize": 1}, {}, set(), folder.os.replace
    warnings.simplefilter("ignore", UserWarning)

    def counting():
        with suppress(jx.InputError):
            results = jx.load(tmp_path)
            marks = results.curves.groupby("run")["mark"].agg(set)
            assert results.curves["updates"].tolist() == [1, 2, 3] * len(results.runs)
            return {(*marks[row.run], row.episode_return, row.seed) for row in results.runs.itertuples()}
        with pytest.raises(jx.InputError, match="has finished yet"):
            jx.load(tmp_path)
        return set()

    def train(**options):
        seeds = dice.sample(range(5), 2)
        task = {"envs": {"task": paying(version["prize"])}, "methods": {"mine": teller(version["mark"])}}
        try:
            sweep(tmp_path, **task, seeds=seeds, checkpoint_seconds=0, **options)
        except jx.InputError as refusal:
            assert "has changed since" in str(refusal) and not options.get("replace")
        else:
            assert {(*version.values(), seed) for seed in seeds} <= counting()

    def kill():
        writes = iter(range(dice.randrange(18), -99, -1))

        def rename_or_die(*names):
            if next(writes) <= 0:
                raise Killed
            rename(*names)

        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(folder.os, "replace", rename_or_die)
            train(replace=dice.random() < 0.5)

    def leave_a_file():
        name = dice.choice(USERS_FILES)
        put(tmp_path, name, yours.setdefault(name, f"mine {dice.random()}"))

    def edit():
        version[dice.choice(list(version))] = dice.randint(1, 3)

    def report():
        if counting():
            jx.load(tmp_path).report()

    def restore():
        with suppress(jx.InputError):
            jx.restore(tmp_path, **dice.choice([{"env": "task"}, {"method": "mine"}]))

    train()
    for _ in range(30):
        dice.choice(
            [train, lambda: train(replace=True), kill, edit, edit, report, restore, leave_a_file, leave_a_file]
        )()
        now = counting()
        seen |= now
        assert len({run[:2] for run in now}) <= 1
        assert {name: (tmp_path / name).read_text() for name in yours} == yours
    assert len({run[:2] for run in seen}) > 1
    for mark, prize in {run[:2] for run in seen}:
        trained, seeds = [], [run[2] for run in seen if run[:2] == (mark, prize)]
        task = {"envs": {"task": paying(prize)}, "methods": {"mine": teller(int(mark))}}
        sweep(tmp_path, **task, seeds=seeds, replace=True, callback=trained.append)
        assert not trained


class TestDamage:
    @pytest.fixture(scope="class")
    @classmethod
    def whole(cls, tmp_path_factory):
        out = tmp_path_factory.mktemp("whole")
        sweep(out)
        with pytest.raises(KeyboardInterrupt):
            sweep(out, seeds=4, callback=interrupt)
        return out

    @pytest.fixture
    def out(self, whole, tmp_path):
        return shutil.copytree(whole, tmp_path / "copy")

    def use(self, out, file):
        """Either all is well, or one line names the file. Returns whether it was."""
        try:
            results = jx.load(out)
            assert results.table() and len(results.curves) and results.set_aside.empty
            results.policy(0, env=paying(1), method=teller(1))
        except jx.InputError as error:
            assert "\n" not in str(error) and "pickle" not in str(error)
            assert file.name in str(error) or "is not the stored one" in str(error) or "upgrade" in str(error)
            return False
        return True

    @pytest.mark.parametrize("pattern", ["manifest.json", "results/*.npz", "policies/*.npz"])
    def test_cut_flipped_and_missing_files(self, out, pattern):
        [file], dice = out.glob(pattern), random.Random(0)
        data = file.read_bytes()
        for length in (0, 1, 3, 40, len(data) // 2, len(data) - 2):
            file.write_bytes(data[:length])
            assert not self.use(out, file)
        for _ in range(100):
            changed = bytearray(data)
            changed[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
            file.write_bytes(changed)
            self.use(out, file)
        file.unlink()
        file.mkdir()
        assert not self.use(out, file)

    def test_each_entry_of_the_manifest_null_or_of_another_type(self, out):
        file = out / "manifest.json"
        text, refused = file.read_text(), 0

        def paths(node):
            for name, inner in node.items() if isinstance(node, dict) else ():
                yield (name,)
                yield from ((name, *rest) for rest in paths(inner))

        for *parents, name in paths(json.loads(text)):
            for value in (None, [None], "text", -1):
                node = manifest = json.loads(text)
                for parent in parents:
                    node = node[parent]
                node[name] = value
                file.write_text(json.dumps(manifest))
                refused += not self.use(out, file)
        assert refused > 50

    @pytest.mark.parametrize(
        "pattern", ["checkpoints/*.json", "checkpoints/*/state/*.npz", "checkpoints/*/curves/*.npz"]
    )
    def test_a_checkpoint(self, out, pattern):
        [file], [note] = out.glob(pattern), out.glob("checkpoints/*.json")
        file.write_bytes(file.read_bytes()[:30])
        with pytest.raises(jx.InputError, match=f"{note.stem}.* is damaged: delete"):
            sweep(out, seeds=4)
        note.unlink()
        assert len(sweep(out, seeds=4).runs) == 4
