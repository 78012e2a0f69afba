"""Episodes that outgrow one block of memory get the bonuses of the plain formulas."""

import dataclasses

import jax
import numpy as np
import plain_numpy
import pytest
from numpy.testing import assert_allclose

import jaxplore as jx
from jaxplore.bonuses.parts import episodic
from support import TASK, fresh_state, random_rollout, score_in_pieces

LONG = dataclasses.replace(TASK, horizon=600)
ROLLOUT = random_rollout(steps=960, envs=3, horizon=LONG.horizon, ending=0.002)


def test_the_episodes_are_long_and_short():
    lengths = 1 + ROLLOUT.age[ROLLOUT.done]
    assert lengths.max() == LONG.horizon > 2 * episodic.BLOCK and lengths.min() < episodic.BLOCK


@pytest.mark.parametrize(("symbols", "ending"), [(2, 0.05), (7, 0.002), (250, 0.0)])
def test_counts_in_a_hash_table(symbols, ending):
    rollout = random_rollout(steps=960, envs=3, horizon=LONG.horizon, ending=ending, symbols=symbols)
    # Each view is then met again, some 300 steps later.
    rollout = rollout.replace(next_obs=np.roll(rollout.obs, 300, axis=0))
    visits = plain_numpy.visits(rollout, rollout.obs, rollout.next_obs)
    assert visits.min() == 1 and visits.max() > 1
    found = score_in_pieces(jx.EpisodicCount(first_visit=False), rollout, 48, task=LONG)
    assert_allclose(found, visits**-0.5, rtol=1e-6)


@pytest.mark.parametrize(
    ("bonus", "formula"),
    [
        (jx.DEIR(), plain_numpy.deir),
        (jx.ETD(), plain_numpy.etd),
        (jx.EC(), lambda weights, rollout: plain_numpy.ec(weights, rollout, 100)),
    ],
    ids=["deir", "etd", "ec"],
)
@pytest.mark.slow
def test_distances(bonus, formula):
    rollout = jax.tree.map(lambda leaf: leaf[:336, :2], ROLLOUT)
    expected = formula(fresh_state(bonus, 2, LONG).params["params"], rollout)
    assert_allclose(score_in_pieces(bonus, rollout, 48, task=LONG), expected, rtol=1e-3, atol=1e-3)


def test_neighbours_and_matches_across_blocks():
    entries, queries = np.random.default_rng(0).normal(size=(2, *ROLLOUT.age.shape, 4)).astype(np.float32)

    def look(memory, piece):
        entries, queries, age = piece
        episode = memory, entries, age

        def distances(seen):
            return episodic.squared_distances(queries, seen)

        near = episodic.matches(*episode, lambda seen: distances(seen) < 2)
        found = episodic.neighbours(*episode, queries, 3), episodic.closest(*episode, distances), near
        return episodic.remember(*episode), found

    pieces = [x.reshape(-1, 48, *x.shape[1:]) for x in (entries, queries, ROLLOUT.age)]
    _, found = jax.lax.scan(look, np.stack([episodic.blank_memory(LONG, 4)] * 3), pieces)
    nearest, closest, near = (np.concatenate(x) for x in found)
    for time, env, memory in plain_numpy.episodes_so_far(ROLLOUT, entries):
        distances = np.sort([*np.sum((memory - queries[time, env]) ** 2, axis=-1), np.inf, np.inf])
        assert np.allclose([closest[time, env], *nearest[time, env]], distances[[0, 0, 1, 2]], rtol=1e-3, atol=1e-4)
        assert (distances < 1.9999).sum() <= near[time, env] <= (distances < 2.0001).sum()
