import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from gymnax.wrappers import StickyActionWrapper
from matplotlib.image import imread
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import jaxplore as jx
from jaxplore.sweep import choices
from jaxplore.sweep.run.batch import Batch
from jaxplore.sweep.run.devices import Devices
from jaxplore.sweep.run.trainer import Trainer
from jaxplore_envs import FEATURE_IDS
from stand_ins import programs_of
from support import timer, tiny_ppo

SETTINGS = {"envs": ["StickyActions-v0"], "methods": [tiny_ppo(jx.RND())], "steps": 640, "progress": False}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return jx.sweep(**SETTINGS, seeds=4, weights=[1, 3], batch_size=16, out=tmp_path_factory.mktemp("sweep"))


def test_folder_holds_the_runs_the_curves_and_the_pictures(stored):
    runs = pd.read_csv(stored.folder / "runs.csv")
    assert len(runs.drop_duplicates(["strength", "weight", "seed"])) == len(runs) == 16
    assert (runs["steps"] == 640).all() and (runs["method"] == "rnd").all() and (runs["success"] == 0).all()
    assert runs["coverage"].between(0.02, 0.9).all() and runs["first_success_step"].isna().all()
    assert all(imread(stored.folder / name).std() > 0 for name in ("matrix.png", "figures/curves.png"))
    loaded = jx.load(stored.folder)
    assert_frame_equal(loaded.runs, stored.runs, check_dtype=False)
    assert_frame_equal(loaded.curves, stored.curves, check_dtype=False)


def test_a_period_without_an_episode_is_missing_data(stored):
    curve = jx.load(stored.folder).curves.query("run == 0")
    assert list(curve["step"]) == list(range(64, 641, 64))
    assert list(curve["episodes"]) == [0, 0, 0, 4, 0, 0, 0, 4, 0, 0]
    assert list(curve["episode_return"].isna()) == list(curve["episodes"] == 0)


@pytest.mark.slow
def test_runs_in_small_batches_equal_runs_made_together(stored):
    split = jx.sweep(**SETTINGS, seeds=4, weights=[1, 3], batch_size=3)
    assert_frame_equal(split.runs, stored.runs)
    assert_frame_equal(split.curves, stored.curves, rtol=1e-3, atol=1e-6)


@pytest.mark.slow
def test_a_seed_alone_equals_that_seed_in_a_batch_and_in_make_train(stored):
    expected = stored.curves.query("seed == 3 and strength == 1 and weight == 1")["value_loss"]
    assert stored.curves.query("step == 640")["value_loss"].nunique() == 16
    assert_allclose(jx.sweep(**SETTINGS, seeds=[3], strengths=[1]).curves["value_loss"], expected, rtol=1e-3)
    train = jx.make_train(*jx.make("StickyActions-v0", layout_seed=3), *SETTINGS["methods"], 640)
    assert_allclose(jax.jit(train)(jax.random.key(3))[1]["value_loss"], expected, rtol=1e-3)


class Unlucky(jx.Bonus):
    level: float = 1.0

    def step(self, task, state, transition):
        return jnp.sqrt(self.level) * transition.action, None


def test_a_run_that_goes_nan_is_failed_and_spoils_no_other():
    options = {"envs": {"timer": timer(4)}, "methods": [tiny_ppo(Unlucky())], "seeds": 1, "steps": 256}
    mixed, clean = (jx.sweep(**options, grid={"level": [other, 3]}, batch_size=2) for other in (-1, 2))
    assert list(mixed.runs["failed"]) == [True, False] and "1 failed" in mixed.table()
    assert np.isnan(mixed.runs["episode_return"][0])
    assert_frame_equal(mixed.curves.query("run == 1"), clean.curves.query("run == 1"), check_exact=True)


def test_first_success_and_evaluation_on_a_task_that_is_hard_to_miss():
    env, params = jx.make("StickyActions-v0")
    tiles = jnp.full_like(params.tiles, 2 << 3)  # goals all around
    runs = jx.sweep({"easy": (env, params.replace(tiles=tiles))}, [tiny_ppo()], seeds=1, steps=100, progress=False).runs
    assert runs[["success", "episode_return", "first_success_step", "steps"]].values.tolist() == [[1, 1, 4, 128]] * 2


def test_nothing_compiles_after_a_programs_first_chunk():
    events = []

    def note(event, seconds, **_):
        events.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        jx.sweep([timer(4)], [tiny_ppo()], seeds=3, steps=640, batch_size=1, callback=lambda _: events.append("point"))
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    compiling = [index for index, event in enumerate(events) if "compile" in event]
    assert events.count("point") == 30 and 0 < max(compiling) < events.index("point")


def test_the_callback_gets_every_point_of_every_curve(stored):
    points = []
    jx.sweep(**SETTINGS, seeds=4, weights=[1, 3], batch_size=16, callback=points.append)
    table = pd.DataFrame(points).sort_values(["weight", "strength", "seed", "step"], ignore_index=True)
    del table["name"]
    assert_frame_equal(table, stored.curves[table.columns], check_dtype=False)


def test_step_counts_stay_right_past_two_to_the_31():
    [program] = programs_of({"timer": timer(4)}, {"ppo": tiny_ppo()}, steps=2**36)
    batch = Batch(Trainer(program, Devices(), 1, 1).compile(), program.runs)
    state = batch._carry.state
    record = state.record.replace(
        first_success_update=state.record.updates + 2**29, first_success_offset=state.record.updates + 8
    )
    batch.updates, batch._carry = 2**30 - 1, batch._carry._replace(state=state.replace(record=record))
    assert batch.advance(5) == 49 and batch.done
    finished = batch.finish()
    assert (finished.results[0]["steps"], finished.results[0]["first_success_step"]) == (2**36, 2**35 + 8)
    assert finished.steps[-1] == 2**36 and (np.diff(finished.steps) > 2**30).all()


@pytest.mark.slow
def test_batches_are_cut_to_the_memory_that_the_compiler_reports():
    options = {
        "envs": [timer(20_000)],
        "methods": [tiny_ppo(jx.EpisodicCount())],
        "seeds": 8,
        "steps": 64,
        "batch_size": 8,
    }
    [roomy] = jx.sweep(**options, dry_run=True).to_dict("records")
    allowed = 0.4 * roomy["GB on a device"]
    [tight] = jx.sweep(**options, dry_run=True, memory_gb=allowed * Devices().workers).to_dict("records")
    assert (roomy["batch size"], tight["batch size"], tight["batches"]) == (8, 3, 3) and tight[
        "GB on a device"
    ] <= allowed
    with pytest.raises(jx.InputError, match=r"one run of episodic-count on Timer needs .* GB"):
        jx.sweep(**options | {"seeds": 1}, memory_gb=1e-4)


def test_a_method_that_an_env_cannot_serve_is_not_applicable():
    results = jx.sweep([timer(4)], {"plain": tiny_ppo(), "oracle": "oracle"}, seeds=1, steps=64, progress=False)
    assert list(results.runs["method"]) == ["plain"] and "oracle n/a" in " ".join(results.table().split())


@pytest.mark.parametrize(("size", "count"), [("small", 4), ("large", 4)])
def test_one_method_on_the_nine_features_needs_few_programs(size, count):
    envs = choices.read_envs(FEATURE_IDS, size=size)
    programs = programs_of(envs, choices.read_methods(["rnd"]))
    assert len(envs) == 9 and len(programs) == count and sum(len(program.runs) for program in programs) == 18


def test_tasks_of_one_shape_share_a_program_and_weights_are_multiples():
    envs = choices.read_envs(["RetraceSteps-v0", "StickyActions-v0", "NoisyTV-v0"])
    methods = choices.read_methods([jx.PPO(recurrent=True), jx.PPO(bonus=jx.RND(weight=0.5), recurrent=True)])
    programs = programs_of(envs, methods, [0, 1], [1, 4], {"bonus.learning_rate": [0.25, 0.5]}, 3, 2**40)
    assert [len(program.runs) for program in programs] == [12, 48, 6, 24]
    assert {(run.method.bonus.weight, run.method.bonus.learning_rate) for run in programs[1].runs} == {
        (weight, rate) for weight in (0.5, 2) for rate in (0.25, 0.5)
    }
    assert all(run.params.layout_seed == run.labels["seed"] for run in programs[0].runs)


def test_wrapped_envs_do_not_share_a_program():
    env, params = jx.make("NoisyTV-v0")
    envs = {str(chance): (StickyActionWrapper(env, chance), params) for chance in (0.1, 0.5)}
    programs = programs_of(envs, {"ppo": tiny_ppo()}, [1], steps=64)
    assert [program.env for program in programs] == [env for env, _ in envs.values()]
