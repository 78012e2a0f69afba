"""What a sweep meets on accelerators and their machines, played by CPUs and stand-ins."""

import contextlib
import json
import math
import os
import shutil
import subprocess
import sys
import threading
import types
from pathlib import Path

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import jaxplore as jx
from jaxplore.sweep.run import schedule, trainers
from jaxplore.sweep.run.batch import Batch
from jaxplore.sweep.run.devices import Devices
from jaxplore.sweep.run.trainer import Trainer
from jaxplore.sweep.store import shards
from jaxplore_envs.core import platform
from support import timer, tiny_ppo

STORED = Path(__file__).with_name("stored") / "format-1"
EXHAUSTED = "RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm.\nA long listing."


class Mine(jx.Bonus):
    def step(self, task, state, transition):
        return task.features(transition.obs).sum(), None


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr(jx.Results, "report", lambda self: None)


def sweep(**changes):
    options = {"envs": {"timer": timer(4)}, "methods": {"mine": tiny_ppo(Mine())}, "seeds": 2, "steps": 256}
    return jx.sweep(**options | {"progress": False} | changes)


def interrupt(point):
    raise KeyboardInterrupt


def test_reading_and_listing_start_no_backend(tmp_path):
    program = f"""
import jaxplore as jx, jaxplore_envs as jxe
from jaxplore.cli import main
print(len(jx.load({str(shutil.copytree(STORED, tmp_path / "copy"))!r}).runs), "runs", len(jxe.FEATURE_IDS))
main(["report", {str(tmp_path / "copy")!r}])
main(["list"])
main(["sweep", "--help"])
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"JAX_PLATFORMS": "absent"}, text=True
    )
    assert all(text in printed for text in (" runs 9", "report.html", "MiniGrid-DoorKey", "--pod"))


@pytest.mark.slow
def test_a_users_bonus_is_the_same_on_either_platform(tmp_path):
    sweep(out=tmp_path)
    before = json.loads((tmp_path / "manifest.json").read_text())
    with platform.forced(platform.ACCELERATOR):
        assert len(sweep(out=tmp_path, seeds=3).runs) == 3
    assert json.loads((tmp_path / "manifest.json").read_text()) == before


def test_the_callers_config_is_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    own, during = jax.config.jax_compilation_cache_dir, []
    jax.config.update("jax_compilation_cache_dir", None)
    try:
        before = dict(jax.config.values)
        sweep(callback=lambda point: during.append(jax.config.jax_compilation_cache_dir))
        assert jax.config.values == before and "jaxplore" in during[0]
    finally:
        jax.config.update("jax_compilation_cache_dir", own)


@pytest.mark.parametrize(("stats", "expected"), [(None, math.inf), ({}, math.inf), ({"bytes_limit": 10}, 8)])
def test_a_device_may_keep_no_statistics(stats, expected, monkeypatch):
    monkeypatch.setattr(platform, "devices_are_cpus", lambda: False)
    monkeypatch.setattr(jax, "local_devices", lambda: [types.SimpleNamespace(memory_stats=lambda: stats)])
    assert Devices().bytes_for_a_batch == expected and Devices(memory_gb=2).bytes_for_a_batch == 2e9


@pytest.mark.parametrize("fitting", [2, 0])
def test_a_compiler_that_runs_out_of_memory_is_heard(fitting, monkeypatch):
    compile_it = Trainer._compile

    def refuse(trainer):
        if trainer.batch_size > fitting:
            raise jax.errors.JaxRuntimeError(EXHAUSTED)
        return compile_it(trainer)

    monkeypatch.setattr(Trainer, "_compile", refuse)
    with pytest.warns(UserWarning, match="6 runs of mine on timer do not fit.*memory space hbm"):
        if fitting:
            assert len(sweep(seeds=6, batch_size=6).runs) == 6
        else:
            with pytest.raises(jx.InputError, match=r"one run of mine on timer does not fit .*hbm\.\): lower num_envs"):
                sweep(seeds=6, batch_size=6)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (EXHAUSTED, jx.InputError, "ran out of memory .*lower memory_gb"),
        ("INTERNAL: other", jax.errors.JaxRuntimeError, "other"),
    ],
)
def test_a_device_that_fails_in_training_is_heard(text, kind, message, monkeypatch):
    def fail(*arguments):
        raise jax.errors.JaxRuntimeError(text)

    monkeypatch.setattr(Batch, "advance", fail)
    with pytest.raises(kind, match=message):
        sweep()


@pytest.mark.slow
def test_a_checkpoints_size_has_a_bound(monkeypatch):
    [whole] = sweep(seeds=8, dry_run=True)["batch size"]
    monkeypatch.setattr(trainers, "MOST_SAVED_BYTES", 5000)
    [bounded], [chosen] = (sweep(seeds=8, dry_run=True, batch_size=size)["batch size"] for size in (None, 8))
    assert bounded < whole and chosen == 8


def test_no_folder_is_renamed_as_a_mounted_bucket_would_refuse(tmp_path, monkeypatch):
    def files_only(rename):
        def checked(source, target, **options):
            if os.path.isdir(source):
                raise OSError("Too many open files")  # what gcsfuse says
            return rename(source, target, **options)

        return checked

    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, files_only(getattr(os, name)))
    points = []
    with pytest.raises(KeyboardInterrupt):
        sweep(out=tmp_path, callback=interrupt, batch_size=2)
    resumed = sweep(out=tmp_path, callback=points.append, batch_size=2)
    assert points[0]["step"] == 128
    assert_frame_equal(resumed.curves, sweep(batch_size=2).curves)


def test_a_checkpoint_that_was_cut_off_before_its_note_is_not_read(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        sweep(out=tmp_path, callback=interrupt, batch_size=2)
    [note] = (tmp_path / "checkpoints").glob("*.json")
    note.unlink()
    shutil.rmtree(note.with_suffix("") / "state")
    points = []
    sweep(out=tmp_path, callback=points.append, batch_size=2)
    assert np.unique([point["step"] for point in points]).tolist() == [64, 128, 192, 256]


def test_hosts_that_are_not_joined_are_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "process_count", lambda: 4)
    with pytest.raises(jx.InputError, match=r"one of 4 hosts.*--pod"):
        sweep(out=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("fit_together", [True, False])
def test_an_accelerator_has_several_batches_in_flight_if_they_fit(fit_together, monkeypatch):
    both, train, met = threading.Barrier(2, timeout=10 if fit_together else 0.5), schedule.Schedule._train, []

    def train_once_the_other_has_begun(*arguments):
        with contextlib.suppress(threading.BrokenBarrierError):
            met.append(both.wait())
        train(*arguments)

    monkeypatch.setattr(schedule.Schedule, "_train", train_once_the_other_has_begun)
    monkeypatch.setattr(schedule, "MOST_SAVED_BYTES", 1e9 if fit_together else 1)
    with platform.forced(platform.ACCELERATOR):
        assert len(sweep(batch_size=1).runs) == 2 and len(met) == 2 * fit_together


@pytest.mark.slow
def test_an_accelerator_trains_on_while_its_checkpoint_is_written(tmp_path, monkeypatch):
    write, points, trained_on = shards.write, [], threading.Event()

    def slow_write(*arguments):
        assert trained_on.wait(10)
        write(*arguments)

    def stop_at_the_second(point):
        points.append(point["step"])
        if len(set(points)) == 2:
            trained_on.set()
            raise KeyboardInterrupt

    monkeypatch.setattr(shards, "write", slow_write)
    with platform.forced(platform.ACCELERATOR):
        with pytest.raises(KeyboardInterrupt):
            sweep(out=tmp_path, checkpoint_seconds=0, callback=stop_at_the_second)
        resumed = sweep(out=tmp_path, callback=lambda point: points.append(point["step"]))
        assert sorted(set(points)) == [64, 128, 192, 256] and points.count(64) == 2
        assert_frame_equal(resumed.curves, sweep().curves)


def test_a_save_that_fails_in_the_background_stops_the_sweep(tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise jx.StorageError("no space left")

    monkeypatch.setattr(shards, "write", full_disk)
    with platform.forced(platform.ACCELERATOR), pytest.raises(jx.StorageError, match="no space"):
        sweep(out=tmp_path, checkpoint_seconds=0)


def test_a_sweep_and_its_report_read_each_batch_once(tmp_path, monkeypatch):
    sweep(out=tmp_path)
    monkeypatch.undo()
    stored, opened, open_file = set((tmp_path / "results").iterdir()), [], Path.open
    monkeypatch.setattr(Path, "open", lambda file, *a, **k: opened.append(file) or open_file(file, *a, **k))
    sweep(out=tmp_path)
    assert stored and sorted(file for file in opened if file in stored) == sorted(stored)
