"""Every bonus against plain NumPy."""

import dataclasses
from functools import partial

import jax
import numpy as np
import plain_numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxplore as jx
from support import TASK, first_payment, fresh_state, pay, random_rollout, score, score_in_pieces

ROLLOUT = random_rollout(steps=64, envs=4)


def weights(bonus):
    return fresh_state(bonus, 4).params["params"]


@pytest.mark.parametrize("first_visit", [True, False])
@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        (jx.EpisodicCount, ROLLOUT.obs, ROLLOUT.next_obs),
        (partial(jx.Oracle, lifelong_power=0.0), ROLLOUT.state_id, ROLLOUT.next_state_id),
    ],
)
def test_episodic_counts(kind, before, after, first_visit):
    visits = plain_numpy.visits(ROLLOUT, before, after)
    assert visits.min() == 1 and visits.max() > 2
    expected = visits == 1 if first_visit else visits**-0.5
    assert_allclose(score_in_pieces(kind(first_visit=first_visit), ROLLOUT, 16), expected, rtol=1e-6)


def test_the_oracle_divides_by_a_count_of_all_training():
    states = ROLLOUT.next_state_id
    lifelong = [[(states[: time + 1] == state).sum() for state in row] for time, row in enumerate(states)]
    first = plain_numpy.visits(ROLLOUT, ROLLOUT.state_id, states) == 1
    assert_allclose(score_in_pieces(jx.Oracle(), ROLLOUT, 16), first / np.power(lifelong, 0.6), rtol=1e-6)


def test_count():
    assert_allclose(score_in_pieces(jx.Count(), ROLLOUT, 16), plain_numpy.count(ROLLOUT), rtol=1e-6)


def test_count_of_floats_joins_near_observations_and_parts_far_ones():
    task = dataclasses.replace(TASK, symbols=None, observation_dtype=np.dtype("float32"))
    jitter = 1e-6 * np.random.default_rng(0).random(ROLLOUT.obs.shape)
    rollout = ROLLOUT.replace(next_obs=np.float32(ROLLOUT.next_obs - 1.0 + jitter))
    bonus = jx.Count(simhash_bits=128)
    assert_allclose(
        bonus.score(task, fresh_state(bonus, 4, task), rollout).bonus, plain_numpy.count(ROLLOUT), rtol=1e-6
    )


@pytest.mark.parametrize(("context", "offsets"), [(False, ()), (True, (1, 2))])
def test_pseudo_count(context, offsets):
    task, bonus = dataclasses.replace(TASK, symbols=(3,)), jx.PseudoCount(context=context)
    expected = plain_numpy.pseudo_count(ROLLOUT.next_obs, 3, offsets)
    assert_allclose(bonus.score(task, fresh_state(bonus, 4, task), ROLLOUT).bonus, expected, rtol=1e-4)


def test_rnd():
    bonus = jx.RND()
    state = fresh_state(bonus, 4)
    scored, expected = score(bonus, state, ROLLOUT), plain_numpy.rnd(state.params, state.stats.target, ROLLOUT)
    assert_allclose(scored.bonus, expected, rtol=1e-4)
    loss = bonus.loss(TASK, state._replace(stats=scored.stats), ROLLOUT, scored.targets)
    assert_allclose(loss, expected.mean(), rtol=1e-4)


def test_icm():
    bonus = jx.ICM()
    state = fresh_state(bonus, 4)
    forward, inverse = plain_numpy.icm(state.params["params"], ROLLOUT)
    assert_allclose(score(bonus, state, ROLLOUT).bonus, forward, rtol=1e-4)
    # Of the episodes that begin after an env's first step, only the last trains on its first step.
    trained = np.ones(ROLLOUT.age.shape, bool)
    for env, ages in enumerate(np.transpose(ROLLOUT.age)):
        trained[1 + np.flatnonzero(ages[1:] == 0)[:-1], env] = False
    assert not trained.all()
    expected = (0.2 * forward + 0.8 * inverse)[trained].mean()
    assert_allclose(bonus.loss(TASK, state, ROLLOUT, None), expected, rtol=1e-4)


def test_inverse():
    *_, expected = plain_numpy.inverse_model(weights(jx.Inverse()), ROLLOUT)
    assert_allclose(score_in_pieces(jx.Inverse(), ROLLOUT, 64), expected, rtol=1e-4)


@pytest.mark.parametrize("bonus", [jx.ICMRandom(), jx.ICMPixels()], ids=["random", "pixels"])
def test_forward_errors(bonus):
    state, views = fresh_state(bonus, 4), np.stack([ROLLOUT.obs, ROLLOUT.next_obs])
    ends = plain_numpy.embed(state.stats["params"], ROLLOUT) if state.stats else plain_numpy.one_hot(views)
    expected = plain_numpy.forward_error(state.params["params"], *ends, ROLLOUT)
    assert_allclose(score(bonus, state, ROLLOUT).bonus, expected, rtol=1e-4)


def test_disagreement():
    state = fresh_state(jx.Disagreement(), 4)
    before, _ = plain_numpy.embed(state.stats["params"], ROLLOUT)
    members = [jax.tree.map(lambda leaf, k=k: leaf[k], state.params["params"]) for k in range(5)]
    expected = np.var([plain_numpy.predict(member, before, ROLLOUT) for member in members], axis=0).mean(axis=-1)
    assert expected.min() > 0.1
    assert_allclose(score(jx.Disagreement(), state, ROLLOUT).bonus, expected, rtol=1e-4)


def test_learning_progress():
    bonus = jx.LearningProgress()
    before = jx.BonusRunner(bonus, TASK).init(jax.random.key(0), 4)
    after, paid = pay(bonus, before, ROLLOUT)
    ends = plain_numpy.embed(before.bonus.stats["params"], ROLLOUT)
    errors = [plain_numpy.forward_error(at.bonus.learner.params["params"], *ends, ROLLOUT) for at in (before, after)]
    assert errors[0].mean() > errors[1].mean()
    assert_allclose(paid.raw, errors[0] - errors[1], atol=1e-4)


@pytest.mark.parametrize("percentile", [90, 100])
def test_ec(percentile):
    bonus = jx.EC(percentile=percentile)
    expected = plain_numpy.ec(weights(bonus), ROLLOUT, percentile)
    assert expected.min() < -0.2 and expected.max() > 0.2
    assert_allclose(score_in_pieces(bonus, ROLLOUT, 16), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("bonus", "formula"), [(jx.E3B(), plain_numpy.e3b), (jx.DEIR(), plain_numpy.deir), (jx.ETD(), plain_numpy.etd)]
)
def test_episodic_distances(bonus, formula):
    assert_allclose(score_in_pieces(bonus, ROLLOUT, 16), formula(weights(bonus), ROLLOUT), rtol=1e-3, atol=1e-4)


def test_ngu_and_its_multiplier_varies():
    running, paid = first_payment(jx.NGU(), ROLLOUT)
    inverse, rnd = (part.state() for part in running.parts)
    episodic, multiplier = plain_numpy.ngu(inverse.params["params"], rnd.params, rnd.stats.target, ROLLOUT)
    assert multiplier.min() == 1 and multiplier.max() > 2
    assert_allclose(paid.raw, episodic * multiplier, rtol=1e-3)


def test_ride():
    running, paid = first_payment(jx.RIDE(), ROLLOUT)
    assert_allclose(paid.raw, plain_numpy.ride(running.parts[0].learner.params["params"], ROLLOUT), atol=1e-4)


def test_noveld():
    running, paid = first_payment(jx.NovelD(), ROLLOUT)
    rnd = running.parts[0].state()
    assert_allclose(paid.raw, plain_numpy.noveld(rnd.params, rnd.stats.target, ROLLOUT), atol=1e-4)


def test_agac():
    bonus = jx.AGAC(weight=2.0, first=jx.EpisodicCount(weight=0.1), second=jx.Adversary(weight=0.25))
    running, paid = first_payment(bonus, ROLLOUT)
    ratio, divergence = plain_numpy.adversary(running.parts[1].learner.params["params"], ROLLOUT)
    assert_allclose(paid.reward, 0.2 * (plain_numpy.visits(ROLLOUT, ROLLOUT.obs, ROLLOUT.next_obs) == 1), rtol=1e-6)
    assert_allclose([paid.advantage, paid.value], [0.5 * ratio, 0.5 * divergence], atol=1e-5)


def sharpened(state):
    return state._replace(params=jax.tree.map(lambda leaf: 4 * leaf, state.params))


def test_rae():
    state = sharpened(fresh_state(jx.RAE(), 4))
    expected = -np.maximum(plain_numpy.precedence(state.params["params"], ROLLOUT) - 0.7, 0)
    assert expected.min() < -0.1 and expected.max() == 0
    assert_allclose(score(jx.RAE(), state, ROLLOUT).bonus, expected, atol=1e-5)


def test_rac_vetoes_after_its_warm_up_and_then_stays_as_it_is():
    bonus, obs, action = jx.RAC(warm_up_steps=200.0), ROLLOUT.obs[:, 0], ROLLOUT.action[:, 0]
    state = fresh_state(bonus, 4)
    learnt = sharpened(sharpened(state))
    assert_array_equal(
        bonus.veto(TASK, learnt._replace(stats=learnt.stats._replace(risk=learnt.params["risk"])), obs, action), action
    )
    scored = score(bonus, learnt, ROLLOUT)
    assert_allclose(scored.targets, plain_numpy.precedence(learnt.params["precedence"]["params"], ROLLOUT), atol=1e-4)
    later = score(bonus, state._replace(stats=scored.stats), ROLLOUT)

    risks = plain_numpy.expit(plain_numpy.mlp(learnt.params["risk"]["params"], plain_numpy.one_hot(obs)))
    expected = np.where(risks[np.arange(64), action] > 0.7, risks.argmin(axis=-1), action)
    assert 0 < (expected != action).mean() < 1 and not later.bonus.any()
    assert_array_equal(bonus.veto(TASK, state._replace(stats=later.stats), obs, action), expected)


def test_sum_product_and_gate():
    first, second = jx.Count(weight=2.0, normaliser="none"), jx.EpisodicCount(weight=0.5, first_visit=False)
    count, episodic = plain_numpy.count(ROLLOUT), plain_numpy.visits(ROLLOUT, ROLLOUT.obs, ROLLOUT.next_obs) ** -0.5
    for bonus, expected in [
        (first + second, 2 * count + 0.5 * episodic),
        (first * second, 2 * count * episodic),
        (first.gate(second, 0.6), 2 * count * (episodic > 0.6)),
        (first * second + second, 2 * count * episodic + 0.5 * episodic),
    ]:
        assert_allclose(first_payment(bonus, ROLLOUT)[1].reward, expected, rtol=1e-5)
