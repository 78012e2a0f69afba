"""Foreseen changes, against sets of symbols."""

from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxplore as jx
from jaxplore.bonuses.foreseen import _resampled
from support import fresh_state, pieces, random_rollout, score, score_in_pieces

ROLLOUT = random_rollout(steps=64, envs=4)
# It expects every symbol, and tells apart all changes that differ.
EXACT = jx.ForeseenChange(confidence=0.0, hit_rate=0.0, distrust=0.0, alike=0.99, rarity=0.0, power=0.0)


def arrivals(rollout, time, env):
    pairs = zip(rollout.obs[time, env], rollout.next_obs[time, env], strict=True)
    return frozenset((place, after) for place, (before, after) in enumerate(pairs) if after != before)


@pytest.mark.parametrize("repeat_share", [0.0, 0.25])
def test_a_change_pays_once_in_an_episode_and_no_change_never(repeat_share):
    expected = np.zeros(ROLLOUT.age.shape)
    for (time, env), age in np.ndenumerate(ROLLOUT.age):
        if change := arrivals(ROLLOUT, time, env):
            earlier = [arrivals(ROLLOUT, before, env) for before in range(time - age, time)]
            expected[time, env] = repeat_share if change in earlier else 1
    assert set(expected.ravel()) == {0, repeat_share, 1}
    assert_allclose(score_in_pieces(EXACT.replace(repeat_share=repeat_share), ROLLOUT, 16), expected)


def test_a_change_pays_less_for_each_remembered_sample_of_it():
    bonus, (first, second) = EXACT.replace(power=0.5), pieces(ROLLOUT, 32)
    scored = score(bonus, fresh_state(bonus, 4), first)
    state = fresh_state(bonus, 4)._replace(stats=scored.stats, memory=scored.memory)
    paid = np.array(score(bonus, state, second).bonus)
    counts = {arrivals(second, *place): round(paid[place] ** -2 - 1) for place in zip(*np.nonzero(paid), strict=True)}
    seen = Counter(arrivals(first, *place) for place in np.ndindex(first.age.shape))
    assert 16 < sum(counts.values()) <= 32 and all(seen[change] for change, count in counts.items() if count)


def test_samples_are_uniform_over_training():
    def add(samples, rollout):
        changes = jnp.stack([jnp.full(2, rollout), jnp.arange(2.0)], axis=-1)
        return _resampled(jax.random.key(rollout), samples, rollout, changes, jnp.arange(2) == 1), None

    samples, _ = jax.lax.scan(add, jnp.zeros((8, 500, 2)), jnp.arange(40))
    assert (samples[..., 1] == 1).all()
    assert_allclose(np.histogram(samples[..., 0], 4, (0, 40))[0] / 4000, 0.25, atol=0.03)


def test_lucky_guesses_are_not_foresight():
    expected, arrived = np.float32([[1, 1], [1, 1], [1, 0], [0, 0]]), np.float32([[1, 1], [0, 0], [0, 0], [1, 1]])
    assert jx.ForeseenChange(hit_rate=0.5).foreseen(expected.T, arrived.T).tolist() == [[0, 0, 0, 0], [1, 0, 0, 0]]


def test_an_action_loses_trust_only_after_many_surprises():
    tally = np.float32([[90_000, 0, 0, 40_000], [90_000, 100, 90_000, 90_000]])
    assert_allclose(jx.ForeseenChange(distrust=1.0).trust(tally), [1, 1 / 1.01, 0.1, 0.5], rtol=1e-5)


def test_the_bonus_keeps_the_contract():
    assert jx.check_bonus(jx.ForeseenChange()) is None


@pytest.mark.slow
def test_it_solves_the_noisy_tv_only_with_foresight():
    settings = {"intrinsic_discount": 0.93, "extrinsic_weight": 8.0, "entropy_weight": 0.04, "epochs": 4}
    bonuses = {"whole": jx.ForeseenChange(), "blind": jx.ForeseenChange(confidence=0.0, hit_rate=0.0, distrust=0.0)}
    methods = {name: jx.PPO(bonus=x, recurrent=True, scale_rewards=True, **settings) for name, x in bonuses.items()}
    results = jx.sweep(["NoisyTV-v0"], methods, strengths=[1], seeds=2, steps=1.2e5, progress=False)
    success = results.runs.groupby("method")["success"]
    assert success.min()["whole"] >= 0.5 > success.max()["blind"]
