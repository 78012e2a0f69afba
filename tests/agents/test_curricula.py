import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import shortest_path

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.curricula.reverse import is_good
from jaxplore.agents.curricula.self_play import ALICE, BOB, rewards
from jaxplore.agents.sorb import search
from jaxplore.agents.sorb.distances import shifted
from jaxplore.training import rollout as rollouts
from jaxplore.training.policy import Policy
from jaxplore_envs.proofs.search import explore
from support import trained

UP, DOWN, LEFT, RIGHT, STOP = range(5)


def test_only_starts_of_middling_difficulty_are_good():
    assert is_good(np.array([0, 0.05, 0.5, 0.95, 1]), 0.1, 0.9).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(("cliff", "crosses"), [(">", False), (".", True)])
@pytest.mark.slow
def test_no_start_lies_above_a_cliff(cliff, crosses):
    env, params = jxe.from_map(f"S....{cliff}...G", horizon=10)
    state, _ = trained(env, params, jx.ReverseCurriculum(), 8000)
    good = state.coach_state.good
    columns = np.concatenate([good.items.column[: good.size], state.envs.state.start.column])
    cliff_column = env.reset(jax.random.key(0), params)[1].column + 5
    assert good.size > 30 and (columns.min() < cliff_column) == crosses


@pytest.mark.slow
def test_episodes_from_the_curriculums_starts_do_not_count_as_success():
    state, metrics = trained(*jx.make("Resettability-v0"), jx.ReverseCurriculum(), 8000)
    assert np.nanmax(metrics["good_starts"]) > 0 and np.nanmax(metrics["success"]) == 0
    assert state.record.first_success_update == -1


@pytest.mark.parametrize(
    ("alice", "bob", "won", "expected"),
    [(3, 7, True, (0.04, -0.07)), (5, 2, False, (0.10, -0.15)), (6, 4, True, (0, -0.04))],
)
def test_self_play_rewards(alice, bob, won, expected):
    assert_allclose(rewards(alice, bob, won, 20, 0.01), expected, rtol=1e-6)


def game(method, actions, length=24, horizon=30):
    """The transitions, the steps that each player learns from, and the player, of scripted games."""
    env, params = jxe.from_map("S......G", horizon=horizon)
    coach = jx.make_agent(env, params, method(game_length=12, rollout_length=length)).coach
    script = 1e3 * np.eye(5, dtype="f")[np.resize(actions, length)]
    policy = Policy(
        coach.policy_task.actions, lambda time, obs, first: (time + 1, jnp.tile(jnp.array(script)[time], (2, 1)), None)
    )
    key = jax.random.key(0)
    _, rollout = rollouts.collect(coach, policy, rollouts.reset(coach, key, 2, 0), key, length)
    review = coach.review(key, rollout.transitions, rollout.notes)
    return jax.tree.map(lambda leaf: leaf[:, 1], (review.transitions, review.mask, rollout.notes.player))


@pytest.mark.parametrize(("method", "way"), [(jx.RepeatSelfPlay, RIGHT), (jx.ReverseSelfPlay, LEFT)])
def test_a_whole_game(method, way):
    steps, mask, player = game(method, [RIGHT] * 3 + [STOP] + [UP] * 4 + [way] * 3)
    assert player[:12].tolist() == [ALICE] * 4 + [BOB] * 7 + [ALICE]
    assert np.flatnonzero(steps.terminated[:11]).tolist() == [3, 10]
    assert_allclose(steps.reward[:11], [0, 0, 0, 0.04] + [-0.01] * 7, atol=1e-6)
    # The third game begins too late to be sure of ending.
    assert_array_equal(mask[:, 0], (player == ALICE) & (np.arange(24) < 22))
    assert_array_equal(mask[:, 1], player == BOB)


def test_bob_fails_when_the_game_runs_out():
    steps, _, player = game(jx.RepeatSelfPlay, [RIGHT] * 3 + [STOP] + [UP] * 9)
    assert player[12:14].tolist() == [BOB, ALICE]
    assert_allclose([steps.reward[3], steps.reward[4:13].sum()], [0.06, -0.09], atol=1e-6)


def test_alice_gains_nothing_by_running_down_the_clock_that_bob_takes_over():
    steps, *_ = game(jx.ReverseSelfPlay, [RIGHT] * 5 + [STOP] + [LEFT] * 3, horizon=8)
    assert steps.terminated[8] and steps.reward[5] == 0


def test_a_distribution_of_distances_shifts_by_one():
    assert_allclose(shifted(jnp.array([0.5, 0.3, 0.2])), [0, 0.5, 0.5])


def test_routes_over_exact_distances_are_those_of_breadth_first_search():
    env, params = jx.make("Reversibility-v0")
    exact = shortest_path(explore(env, params).moves, unweighted=True)
    assert np.isinf(exact).any() and exact[np.isfinite(exact)].max() > 20
    assert_array_equal(search.shortest_routes(search.edges(jnp.array(exact), 3)), exact)


def test_the_waypoint_is_near_and_on_the_best_route():
    to_nodes, remaining = jnp.array([1.0, 2.0, 9.0]), jnp.array([7.0, 4.0, 1.0])
    assert search.waypoint(to_nodes, remaining, 5.0, 3) == (1, True)
    assert not search.waypoint(to_nodes, remaining, 3.0, 3)[1]
    assert not search.waypoint(to_nodes, remaining + jnp.inf, 5.0, 3)[1]
