"""The generalist's bonus, against sets of events."""

from collections import Counter
from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxplore as jx
from jaxplore.bonuses.parts.symbols import blurred
from support import TASK, fresh_state, pieces, random_rollout, score

ROLLOUT = random_rollout(steps=64, envs=4)
PIXELS = replace(TASK, observation_shape=(9, 8, 3), symbols=None)


def sights(step, first):
    """The view is one cell, and so is its own pocket."""
    return {(view, view != tuple(first)) for view in {tuple(step.next_obs)} - {tuple(step.obs)}}


def effects(step, first):
    ends = enumerate(zip(step.obs, step.next_obs, strict=True))
    return {(step.action, place, after) for place, (before, after) in ends if after != before}


def by_sets(rollouts, events_of, power, remembered):
    episodes, reached, seen, starts, bonuses = 0, Counter(), {}, {}, []
    for rollout in rollouts:
        kept, firsts = np.exp(-np.sum(rollout.age == 0) / remembered), []
        episodes = kept * episodes + np.sum(rollout.age == 0)
        reached = Counter({event: kept * count for event, count in reached.items()})
        for (time, env), age in np.ndenumerate(rollout.age):
            step = jax.tree.map(lambda leaf, at=(time, env): leaf[at], rollout)
            earlier, starts[env] = (seen[env], starts[env]) if age else (set(), step.obs)
            firsts.append(events_of(step, starts[env]) - earlier)
            seen[env] = earlier | firsts[-1]
            reached.update(firsts[-1])
        bonuses += [max([0, *((episodes / reached[event]) ** power for event in new)]) for new in firsts]
    return np.reshape(bonuses, (-1, rollouts[0].age.shape[1]))


def scored(bonus, rollouts, task=TASK):
    state, bonuses = fresh_state(bonus, rollouts[0].age.shape[1], task), []
    for rollout in rollouts:
        bonuses.append(result := score(bonus, state, rollout, task))
        state = state._replace(stats=result.stats, memory=result.memory)
    return np.concatenate([result.bonus for result in bonuses])


@pytest.mark.parametrize(("share", "power", "remembered"), [(0.0, 1.0, 1e9), (1.0, 0.5, 1e9), (0.4, 0.75, 10.0)])
@pytest.mark.parametrize("task", [TASK, replace(TASK, symbols=(3, 20, 4))], ids=["one word", "several words"])
def test_it_pays_for_the_rarest_event_that_is_new_to_the_episode(share, power, remembered, task):
    rollouts = pieces(ROLLOUT, 16)
    of_sights, of_effects = (by_sets(rollouts, kind, power, remembered) for kind in (sights, effects))
    bonus = jx.RareEvent(effect_share=share, power=power, remembered_episodes=remembered)
    assert of_sights.any() and of_effects.any()
    assert_allclose(scored(bonus, rollouts, task), (1 - share) * of_sights + share * of_effects, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kept", [0.0, 0.8], ids=["independent", "partly predictable"])
def test_noise_pays_far_less_than_one_new_symbol(kept):
    task, random = replace(TASK, observation_shape=(9, 1), symbols=(9,), horizon=64), np.random.default_rng(0)
    frames = random.integers(8, size=(65, 256, 9, 1), dtype=np.uint8)
    for time in range(1, 65):
        frames[time] = np.where(random.random(frames[0].shape) < kept, np.roll(frames[time - 1], 1, 1), frames[time])
    frames[60, 0, 4] = 8
    rollout = random_rollout(64, 256, horizon=64, ending=0).replace(obs=frames[:-1], next_obs=frames[1:])
    bonuses = scored(jx.RareEvent(), [rollout], task)
    assert bonuses[59, 0] == pytest.approx(256**0.75) and bonuses[59, 0] > 10 * np.sort(bonuses.ravel())[-2]


@pytest.mark.parametrize(("pocket", "paid"), [(True, [0, 1, 4, 5, 11]), (False, [0, 1, 4, 11])])
def test_old_sights_pay_again_once_the_slowest_place_has_changed(pocket, paid):
    """The first place never changes, the second goes to and fro, and the last gains a thing and then another."""
    frames = np.array([[0] * 13, [0, 1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1], [0] * 5 + [1] * 7 + [2]], np.uint8)
    frames, task = frames.T[:, None, :, None], replace(TASK, observation_shape=(3, 1), symbols=(3,), horizon=64)
    rollout = random_rollout(12, 1, horizon=64, ending=0).replace(obs=frames[:-1], next_obs=frames[1:])
    bonuses = scored(jx.RareEvent(effect_share=0.0, pocket=pocket), pieces(rollout, 6), task)
    assert np.flatnonzero(bonuses).tolist() == paid


def test_pixels_are_blurred_so_that_a_speck_changes_no_symbol():
    image = np.full((2, 9, 8, 3), 96, np.uint8)
    image[1, 0, 0], image[1, 4:8, 4:] = 255, (255, 0, 128)
    task, symbols = blurred(PIXELS, image)
    assert (task.observation_shape, task.symbols) == ((2, 2, 3), (4, 4, 4)) and (symbols[0] == 1).all()
    assert symbols[1].tolist() == [[[1, 1, 1], [1, 1, 1]], [[1, 1, 1], [3, 0, 2]]]


@pytest.mark.parametrize("setting", [{"effect_share": 1.5}, {"power": -1.0}, {"remembered_episodes": 0.0}])
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(jx.InputError, match=next(iter(setting))):
        jx.RareEvent(**setting)


def test_it_keeps_the_contract():
    assert jx.check_bonus(jx.RareEvent()) is None
