import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jaxplore as jx
from jaxplore.bonuses.deir import Fakes
from jaxplore.bonuses.normaliser import Normaliser
from jaxplore.bonuses.parts import pairs
from jaxplore.bonuses.parts.dynamics import chained_mean
from jaxplore.bonuses.parts.episodic import nearest, squared_distances
from jaxplore.bonuses.parts.moments import Moments
from jaxplore.core.replay import Replay
from support import TASK, fresh_state, random_rollout

quick = settings(derandomize=True, deadline=None, database=None)


def test_ngu_multiplier_varies_on_a_real_rollout():
    agent = jx.make_agent(*jx.make("StickyActions-v0"), jx.PPO(bonus=jx.LifelongMultiplier()))

    @jax.jit
    def multiplier(key):
        state = agent.init(key)
        return agent.runner.pay(state.bonus, agent.collect(state, state.key)[1].transitions)[1].raw

    values = multiplier(jax.random.key(0))
    assert values.min() == pytest.approx(1) and 2 < values.max() < 5.001


def test_distances_are_never_negative():
    points = 100 + jax.random.normal(jax.random.key(0), (64, 1, 32))
    assert squared_distances(points, points.swapaxes(0, 1)).min() == 0


@quick
@given(st.lists(st.sampled_from([0, 1, np.inf]) | st.floats(2**-20, 2**20, width=32), min_size=14, max_size=14))
def test_nearest_is_a_partial_sort(values):
    found = jax.jit(nearest, static_argnums=1)(np.float32(values), 16)
    assert_allclose(found, [*sorted(values), np.inf, np.inf], rtol=1e-5)


@quick
@given(st.lists(st.booleans(), min_size=12, max_size=12))
def test_pairs_reach_an_episodes_last_observation_and_never_pass_it(ends):
    done, times = np.array(ends)[:, None], np.arange(12)[:, None]
    left = pairs.steps_left(done)
    last = [[next((later for later in range(time, 12) if ends[later]), 11)] for time in range(12)]
    assert_array_equal(pairs.observations_after(jnp.asarray(times), left), last)
    gaps = pairs.uniform_gap(jax.random.key(0), 1, jnp.tile(left, 200))
    assert (gaps.min(axis=1) == 1).all() and (gaps.max(axis=1) == left[:, 0]).all()


def test_fakes_are_the_latest_novel_observations():
    fakes = Fakes(Replay.empty(jnp.int32(0), 4), Moments.empty())
    fakes = fakes.admit(jnp.array([[1, 2, 3, 4, 5, 6]]), jnp.arange(6.0)[None])
    assert sorted(fakes.ring.items.tolist()) == [3, 4, 5, 6]
    fakes = fakes.admit(jnp.array([[7, 8]]), jnp.array([[0.0, 9.0]]))
    assert sorted(fakes.ring.items.tolist()) == [4, 5, 6, 8] and fakes.ring.size == 4


def test_moments_merge_exactly():
    samples = np.random.default_rng(0).normal(5, 2, (50, 3)).astype(np.float32)
    moments = Moments.empty(3).add(samples[:7]).add(samples[7:])
    assert_allclose([moments.mean, moments.std()], [samples.mean(axis=0), samples.std(axis=0)], rtol=1e-5)


def test_return_filter_runs_along_time():
    bonus = np.random.default_rng(0).exponential(size=(20, 6)).astype(np.float32) * np.arange(1, 7)
    order = [3, 0, 5, 1, 4, 2]
    scaled, permuted = (Normaliser.empty(6).apply("return-std", b, 0.9)[1] for b in (bonus, bonus[:, order]))
    assert_allclose(scaled[:, order], permuted, rtol=1e-5)
    returns = [sum(0.9 ** (now - then) * bonus[then] for then in range(now + 1)) for now in range(20)]
    assert_allclose(scaled, bonus / np.std(returns), rtol=1e-5)


def test_z_score_follows_moving_averages():
    normaliser, mean, variance = Normaliser.empty(6), 0, 1
    for bonus in np.random.default_rng(0).exponential(size=(3, 20, 6)).astype(np.float32):
        normaliser, scaled = normaliser.apply("z-score", bonus, 0.99)
        mean = 0.9 * mean + 0.1 * bonus.mean()
        variance = 0.9 * variance + 0.1 * np.mean((bonus - mean) ** 2)
        assert_allclose(scaled, (bonus - mean) / (np.sqrt(variance) + 1e-5), atol=1e-5)


@pytest.mark.slow
def test_embedding_each_observation_once_gives_the_same_steps():
    bonus, rollout = jx.Inverse(), jax.tree.map(jnp.asarray, random_rollout(32, 4))
    params = fresh_state(bonus, 4).params
    plain, chained = (bonus.network(TASK).apply(params, rollout, chained=chained)[2] for chained in (False, True))
    exact = np.isclose(plain, chained, atol=1e-5)
    assert exact[np.asarray(rollout.age) > 0].all() and not exact.all()
    assert chained_mean(jnp.abs(plain - chained), rollout) < 1e-6
    assert 0 < chained_mean(1.0 * (rollout.age == 0).at[0].set(False), rollout) < 4 / 100


@pytest.mark.parametrize("rule", ["return-std", "std"])
@pytest.mark.parametrize("scale", [1e17, 1e30, 1e-15])
def test_a_bonus_of_any_size_is_normalised_alike(rule, scale):
    rollouts = np.random.default_rng(0).random((3, 32, 4), np.float32) * np.float32([0, 1, 9])[:, None, None]

    def normalised(rollouts):
        return jax.lax.scan(lambda state, bonus: state.apply(rule, bonus, 0.99), Normaliser.empty(4), rollouts)[1]

    np.testing.assert_allclose(normalised(rollouts * np.float32(scale)), normalised(rollouts), rtol=1e-4)
