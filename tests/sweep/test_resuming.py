"""Nothing is lost, and nothing stale is taken for fresh."""

import errno
import os
import shutil
import uuid

import pytest
from pandas.testing import assert_frame_equal

import jaxplore as jx
from jaxplore.sweep.results import Results
from jaxplore.sweep.store import folder, lock, shards
from support import timer, tiny_ppo

SCALE = 1.0


def scaled(value):
    return SCALE * value


class Mine(jx.Bonus):
    level: float = 1.0

    def step(self, task, state, transition):
        return scaled(self.level * transition.action), None


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr(Results, "report", lambda self: None)


def sweep(out, **changes):
    """The results, and the (method, seed, step) of every point that was trained for them."""
    points = []
    options = {"envs": {"timer": timer(4)}, "methods": {"mine": tiny_ppo(Mine())}, "seeds": 2, "steps": 256}
    results = jx.sweep(out=out, **options | {"callback": points.append, "batch_size": 2, "progress": False} | changes)
    return results, {(point["method"], point["seed"], point["step"]) for point in points}


def interrupt(point):
    if point["step"] == 128:
        raise KeyboardInterrupt


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("whole"))[0]


@pytest.fixture
def stored(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "copy")


@pytest.mark.parametrize("remote", [False, True])
def test_an_interrupted_sweep_goes_on_from_where_it_stopped(whole, tmp_path, remote):
    out = f"memory://{uuid.uuid4().hex}/sweep" if remote else tmp_path
    with pytest.raises(KeyboardInterrupt):
        sweep(out, callback=interrupt)
    with pytest.raises(jx.InputError, match="has finished yet"):
        jx.load(out)
    with pytest.raises(jx.InputError, match=r"since its 2 stored runs \(2 on timer\): bonus.level was 1.0 and is 2.0"):
        sweep(out, methods={"mine": tiny_ppo(Mine(level=2.0))})
    _, trained = sweep(out)
    assert trained == {("mine", seed, step) for seed in (0, 1) for step in (192, 256)}
    assert_frame_equal(jx.load(out).curves, whole.curves, check_exact=True)
    assert not folder.files(folder.locate(out) / "checkpoints")


@pytest.mark.slow
def test_some_runs_of_a_checkpoint_go_on_and_the_others_keep_it(whole, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, callback=interrupt)
    assert sweep(tmp_path, seeds=[1])[1] == {("mine", 1, 192), ("mine", 1, 256)}
    results, trained = sweep(tmp_path)
    assert trained == {("mine", 0, 192), ("mine", 0, 256)}
    assert_frame_equal(results.curves, whole.curves, rtol=1e-4)


def test_adding_trains_only_what_is_new(whole, stored):
    assert not sweep(stored)[1]
    results, trained = sweep(stored, seeds=3, methods={"plain": tiny_ppo(), "mine": tiny_ppo(Mine())})
    assert {point[:2] for point in trained} == {("mine", 2), ("plain", 0), ("plain", 1), ("plain", 2)}
    assert_frame_equal(results.runs[:2], whole.runs)
    results, trained = sweep(stored, envs={"longer": timer(8)})
    assert len(trained) == 8 and list(results.runs["env"].value_counts()) == [6, 2]


def test_an_edited_helper_is_refused_until_its_runs_are_set_aside(whole, stored, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    for envs in ({"timer": timer(4)}, {"another": timer(5)}):
        with pytest.raises(jx.InputError, match=r"method 'mine' has changed .*: its code was edited. .*--replace"):
            sweep(stored, envs=envs)
    results, _ = sweep(stored, replace=True, seeds=1)
    assert len(results.runs) == 1 and results.curves["bonus"][0] == 2 * whole.curves["bonus"][0]
    assert len(folder.files(stored / "results")) == 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"envs": {"timer": timer(5)}}, "env 'timer' has changed .*params.max_steps_in_episode was 4 and is 5"),
        ({"envs": {"timer": timer(4, terminates_at=2)}}, "env 'timer' has changed"),
        ({"methods": {"mine": tiny_ppo(Mine(), minibatches=1)}}, "minibatches was 2 and is 1"),
    ],
)
def test_other_settings_under_the_same_label_are_named(stored, changes, message):
    with pytest.raises(jx.InputError, match=message):
        sweep(stored, **changes)


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_sweep_in_the_same_folder_is_refused(stored, remote):
    out = f"memory://{uuid.uuid4().hex}" if remote else stored
    with lock.locked(folder.locate(out)), pytest.raises(jx.InputError, match="another process"):
        sweep(out)
    assert len(sweep(out)[0].runs) == 2


def test_the_lease_of_a_killed_process_runs_out():
    place = folder.locate(f"memory://{uuid.uuid4().hex}")
    (place / lock.LOCK).write_text("1.0 gone")
    with lock.locked(place):
        assert "gone" not in (place / lock.LOCK).read_text()


def test_a_full_disk_is_a_clear_error_and_leaves_the_folder_whole(whole, stored, monkeypatch):
    def sync_until_full(*paths):
        if paths[0].parent.name == "results":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(jx.StorageError, match=r"results.*npz: the disk is full"):
        patch.setattr(folder, "flush", sync_until_full)
        sweep(stored, seeds=4)
    assert_frame_equal(jx.load(stored).runs, whole.runs)
    assert not list(stored.rglob("*.partial")) and len(sweep(stored, seeds=4)[0].runs) == 4


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    write, room = shards.write, iter([True, True, True, False])

    def write_until_full(path, data):
        if not next(room):
            raise jx.StorageError("the disk is full")
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(jx.StorageError, match="the disk is full"):
        patch.setattr(shards, "write", write_until_full)
        sweep(tmp_path, checkpoint_seconds=0)
    assert len(folder.files(tmp_path / "checkpoints")) == 2
    assert {step for *_, step in sweep(tmp_path)[1]} == {128, 192, 256}


def test_a_later_format_is_named(stored):
    (stored / "manifest.json").write_text('{"format": "jaxplore-sweep", "format_version": 99}')
    with pytest.raises(jx.InputError, match="format version 99: upgrade"):
        jx.load(stored)


@pytest.mark.parametrize(
    "method",
    [
        jx.PolicyGoExplore(num_envs=4, slots=32, capacity=64),
        jx.BootstrappedDQN(bonus=jx.Count(), members=2, capacity=64),
    ],
    ids=["archive", "replay"],
)
@pytest.mark.slow
def test_other_agents_resume_with_their_archives_and_buffers(method, tmp_path):
    options = {"envs": {"timer": timer(9, terminates_at=5, prize=1.0)}, "steps": 512}
    options["methods"] = {"mine": method.replace(num_envs=4, rollout_length=16)}
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, callback=interrupt, **options)
    resumed, trained = sweep(tmp_path, **options)
    assert min(step for *_, step in trained) == 192
    assert_frame_equal(resumed.curves, sweep(None, **options)[0].curves, check_exact=True)
