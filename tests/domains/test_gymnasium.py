import os
import signal
import subprocess
import sys
from functools import partial

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest

import jaxplore as jx
import jaxplore_envs as jxe
from support import tiny_ppo

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def cart():
    env, params = jxe.from_gymnasium("CartPole-v1")
    yield env, params
    env.close()


def reset(env, params, count):
    return jax.vmap(env.reset, (0, None))(jax.random.split(KEY, count), params)


def step(env, params, state, actions, seed=1):
    keys = jax.random.split(jax.random.key(seed), len(actions))
    return jax.vmap(jxe.adapt(env, flat=False).step, (0, 0, 0, None))(keys, state, jnp.asarray(actions), params)


def assert_same_as(make, env, params, steps):
    """Each env beside one of the package's own, which gets the same seeds. Returns how many episodes ended."""
    obs, state = reset(env, params, 3)
    theirs, ends, step_all = [make() for _ in range(3)], 0, jax.jit(partial(step, env, params))

    def assert_equal(ours, row, their):
        jax.tree.map(lambda many, one: np.testing.assert_array_equal(many[row], one), ours, their)

    for row, their in enumerate(theirs):
        assert_equal(obs, row, their.reset(seed=int(state.seed[row]))[0])
    for time, actions in enumerate(np.random.default_rng(0).integers(env.num_actions, size=(steps, 3))):
        ours = step_all(state, actions, time)
        state = ours.state
        for row, their in enumerate(theirs):
            last, reward, terminated, truncated, _ = their.step(actions[row])
            assert_equal((ours.info["final_observation"], ours.reward), row, (last, np.float32(reward)))
            assert (ours.terminated[row], ours.truncated[row]) == (terminated, truncated)
            if terminated or truncated:
                assert_equal(ours.obs, row, their.reset(seed=int(state.seed[row]))[0])
                ends += 1
    for each in (env, *theirs):
        each.close()
    return ends


def test_it_plays_as_the_package_does(cart):
    assert assert_same_as(partial(gymnasium.make, "CartPole-v1"), *cart, steps=50) >= 3


@pytest.mark.slow
def test_vizdoom_plays_as_the_package_does(monkeypatch, tmp_path):
    pytest.importorskip("vizdoom")
    monkeypatch.chdir(tmp_path)
    env, params = jxe.from_gymnasium("VizdoomMyWayHome-v1", frame_skip=50)
    assert params.max_steps_in_episode == 42
    assert assert_same_as(partial(gymnasium.make, "VizdoomMyWayHome-v1", frame_skip=50), env, params, steps=50) >= 3


@pytest.mark.parametrize(("start", "is_one_room"), [("far", True), ("random", False)])
def test_where_my_way_home_starts(start, is_one_room):
    task = pytest.importorskip("jaxplore_envs.hosted.my_way_home").MyWayHome
    with task(start) as env:
        rooms = {env.reset(seed=seed)[1]["cell"] for seed in range(8)}
    assert (rooms == {13}) == is_one_room


@pytest.mark.slow
@pytest.mark.parametrize("name", ["MiniHack-Room-Random-5x5-v0", "MiniHack-MultiRoom-N2-v0"])
def test_minihack_plays_as_the_package_does(name):
    task = pytest.importorskip("jaxplore_envs.hosted.minihack_task").MiniHackTask
    assert assert_same_as(partial(task, name), *jxe.make(name), steps=110) >= 3


@pytest.mark.slow
@pytest.mark.filmed
@pytest.mark.parametrize(("name", "package"), [("MyWayHome-v0", "vizdoom"), ("MiniHack-Room-5x5-v0", "minihack")])
def test_a_feature_and_the_report_work(name, package, tmp_path):
    pytest.importorskip(package)
    sweep = partial(jx.sweep, [f"{name}+noisy-tv"], [tiny_ppo(jx.RND())], seeds=1, strengths=[1], steps=256)
    sweep(options={"max_steps": 20}, out=tmp_path)
    assert "data:image/gif" in (tmp_path / "report.html").read_text()
    assert len(jx.load(tmp_path).policy(0).play().rewards) <= 20


def test_episodes_whose_workers_have_ended_time_out_and_begin_again(cart):
    env, params = cart
    before = step(env, params, reset(env, params, 3)[1], [0, 1, 0])
    env.close()
    cut = step(env, params, before.state, [0, 1, 0])
    assert cut.truncated.all() and not cut.terminated.any() and not cut.reward.any()
    assert np.array_equal(cut.info["final_observation"], before.obs)
    after = step(env, params, cut.state, [0, 1, 0])
    assert after.reward.all() and not after.truncated.any() and (after.state.time == 1).all()


def test_a_state_cannot_be_stepped_in_two_ways(cart):
    env, params = cart
    state = step(env, params, reset(env, params, 3)[1], [0, 0, 0]).state
    assert np.array_equal(step(env, params, state, [1, 1, 1]).obs, step(env, params, state, [1, 1, 1]).obs)
    with pytest.raises(Exception, match="cannot be saved"):
        jax.block_until_ready(step(env, params, state, [0, 1, 0]))
    assert not jxe.adapt(env).grants("restore", params) and jxe.adapt(env).is_host_bound


@pytest.mark.slow
def test_it_keeps_the_contract_and_ppo_learns(cart):
    jxe.check_env(*cart)
    runs = jx.sweep([cart], [jx.PPO(preset="light")], seeds=1, steps=40_000).runs
    assert runs["episode_return"].item() > 4 * runs["random_return"].item()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("CartPool-v1", "Did you mean: `CartPole`"),
        (gymnasium.make("CartPole-v1"), "each worker makes its own"),
        (lambda: gymnasium.make("CartPole-v1").unwrapped.__class__(), "pass max_steps"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
    ids=["id", "instance", "horizon", "fault"],
)
def test_refusals(env, message):
    with pytest.raises(jxe.InputError, match=message):
        jxe.from_gymnasium(env)


SWEEP = """
import sys
import jaxplore as jx, jaxplore_envs as jxe
method = jx.PPO(preset="light", num_envs=4, rollout_length=16, minibatches=2)
report = lambda point: print(point["step"], flush=True)
jx.sweep({"cart": jxe.from_gymnasium("CartPole-v1")}, [method], seeds=1, steps=3e4, out=sys.argv[1], callback=report)
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda x: x.name)
def test_workers_end_with_the_sweep_and_it_resumes(ending, tmp_path):
    command = [sys.executable, "-c", SWEEP, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as sweep:
        first = int(sweep.stdout.readline())
        workers = psutil.Process(sweep.pid).children(recursive=True)
        os.killpg(sweep.pid, ending)
        sweep.communicate()
    _, left = psutil.wait_procs(workers, timeout=10)
    assert workers and all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    resumed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    assert (int(resumed[0]) > first) == (ending != signal.SIGKILL)
    assert len(jx.load(tmp_path).runs) == 1
