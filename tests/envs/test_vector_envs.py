"""The vmapped vector env against Gymnasium's own, which steps single envs one by one."""

import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.testing import assert_array_equal

import jaxplore_envs as jxe
from support import timer

SHORT = "S.G\n.~."  # episodes end in each of the three ways, and nothing is random


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_each_mode_of_resetting_is_gymnasiums(mode):
    task = jxe.from_map(SHORT, horizon=5)
    both = [
        jxe.to_gymnasium_vector(*task, 6, autoreset_mode=mode),
        SyncVectorEnv([lambda: jxe.to_gymnasium(*task)] * 6, autoreset_mode=mode),
    ]
    assert both[0].observation_space == both[1].observation_space and both[0].action_space == both[1].action_space
    np.testing.assert_equal(*(envs.reset(seed=0) for envs in both))
    endings = np.zeros(3)
    for actions in np.random.default_rng(0).integers(4, size=(40, 6)):
        ours, theirs = (envs.step(actions) for envs in both)
        assert jax.tree.structure(ours) == jax.tree.structure(theirs)
        assert [x.dtype for x in ours[:4]] == [x.dtype for x in theirs[:4]]
        for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
            np.testing.assert_equal(list(found), list(expected))
        _, reward, terminated, truncated, _ = ours
        endings += [reward.sum(), (terminated & (reward == 0)).sum(), truncated.sum()]
        if mode == AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                both[0].step(actions)
            np.testing.assert_equal(*(envs.reset(options={"reset_mask": ended}) for envs in both))
    assert endings.all()


def test_make_vec_takes_options_and_wrappers_and_an_envs_seed_alone_decides_its_levels():
    def first_views(seed, count):
        envs = gymnasium.make_vec("jaxplore/MiniGrid-DoorKey-5x5-v0", count, autoreset_mode="SameStep")
        envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
        first, _ = envs.reset(seed=seed)
        *_, (second, _, _, truncated, info) = (envs.step(np.zeros(count, int)) for _ in range(250))
        assert truncated.all() and (info["episode"]["l"] == 250).all() and second.flags.writeable
        return np.stack([first, second], axis=1)

    views = first_views(3, 8)
    assert len(np.unique(views, axis=0)) > 4 and (views[:, 0] != views[:, 1]).any()
    assert_array_equal(first_views([10, 9, 8, 7, 6, 5, 4, 3], 8), views[::-1])
    envs = gymnasium.make_vec("jaxplore/NoisyTV-v1", 2, size="medium", render_mode="rgb_array")
    assert envs.reset()[0].shape == (2, 5, 5, 3) and [frame.ndim for frame in envs.render()] == [3, 3]


def test_bad_calls_are_refused_by_name():
    envs = jxe.to_gymnasium_vector(*timer(3), 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0)
    for call, cause in [
        (lambda: envs.step([0, 2]), "action 2 is not in"),
        (lambda: envs.step([0, 0.5]), "action 0.5 is not in"),
        (lambda: envs.step([0, 1, 0]), "actions must be 2 of"),
        (lambda: envs.reset(seed=[1]), "one for each of the 2 envs"),
        (lambda: envs.reset(options={"reset_mask": [0]}), "reset_mask must be 2 booleans"),
        (lambda: jxe.to_gymnasium_vector(*timer(3), 0), "num_envs must be"),
        (lambda: jxe.to_gymnasium_vector(*timer(3), 1, autoreset_mode="samestep"), "did you mean SameStep"),
    ]:
        with pytest.raises(jxe.InputError, match=cause):
            call()


@pytest.mark.slow
def test_stable_baselines_learns_a_map():
    sb3 = pytest.importorskip("stable_baselines3")
    task = jxe.from_map("#####\nS...#\n###.G", horizon=8)
    envs = sb3.common.vec_env.VecMonitor(jxe.to_stable_baselines(*task, 16))
    model = sb3.PPO("MlpPolicy", envs, n_steps=32, batch_size=128, learning_rate=1e-3, seed=0).learn(16_000)
    assert np.mean(model.ep_success_buffer) > 0.8 and np.mean([x["r"] for x in model.ep_info_buffer]) > 0.8
