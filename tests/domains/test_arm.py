import jax
import numpy as np
import pytest

import jaxplore as jx
import jaxplore_envs as jxe

pytestmark = pytest.mark.slow
KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def arm():
    pytest.importorskip("mujoco.mjx")
    return jxe.make("ArmInsertion-v0")


def test_it_moves_as_mujoco_itself_has_it_and_the_slot_stops_it(arm):
    import mujoco

    env, params = arm
    state = env.goal_state(env.reset(KEY, params)[1])
    assert state.inner.reward == 1
    data, step = mujoco.MjData(env.inner.mj_model), jax.jit(env.step_env)
    data.qpos[:], data.ctrl[:] = state.inner.data.qpos, [0.3, 0, 0.2]
    free = env.reset(KEY, params)[1]
    for _ in range(10):
        state, free = (step(KEY, x, np.float32(data.ctrl), params)[1] for x in (state, free))
        mujoco.mj_step(env.inner.mj_model, data, 4)
    assert state.inner.data.qpos == pytest.approx(data.qpos, abs=0.02)
    assert abs(state.obs[-1]) / 4 < 0.04 and free.obs[0] > 2.2


def test_it_keeps_the_contract(arm):
    jxe.check_env(*arm)


@pytest.mark.filmed
def test_a_feature_her_and_the_report_work(arm, tmp_path):
    jx.sweep(["ArmInsertion-v0+noisy-tv"], ["her"], seeds=1, strengths=[1], steps=1024, out=tmp_path)
    assert "data:image/gif" in (tmp_path / "report.html").read_text()
    assert not jx.load(tmp_path).runs["failed"].any()


def test_a_brax_env_steps_as_it_does_alone():
    envs = pytest.importorskip("brax.envs")
    inner = envs.get_environment("inverted_pendulum", backend="mjx")
    env, params = jxe.from_brax(inner, max_steps=5)
    state, action = env.reset(KEY, params)[1], np.float32([0.5])
    obs, after, reward, *_ = env.step(KEY, state, action, params)
    theirs = jax.jit(inner.step)(state.inner, action)
    assert np.allclose(obs, theirs.obs, atol=1e-5) and reward == theirs.reward
    assert np.ptp(env.render(after)) > 0
    with pytest.raises(jxe.InputError, match="without AutoResetWrapper"):
        jxe.from_brax(envs.create("inverted_pendulum", backend="mjx"))
