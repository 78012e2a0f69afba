"""Continuous actions in the grid's mazes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxplore_envs as jxe
from jaxplore_envs.world.point_mass import PointMassEngine

CORNER = "#####\n#S..#\n###.#\n###G#\n#####"


def play(env, params, actions, key=0):
    """The states, rewards and infos of each step."""

    def step(state, now):
        _, state, reward, _, info = env.step_env(now[0], state, now[1], params)
        return state, (state, reward, info)

    keys = jax.random.split(jax.random.key(key), len(actions))
    return jax.lax.scan(step, env.reset(jax.random.key(0), params)[1], (keys, jnp.array(actions)))[1]


@pytest.mark.parametrize("env_id", ["RetraceSteps-v1", "DeadlyStates-v1", "ActionDegeneracy-v1", "NoisyTV-v1"])
def test_the_mass_keeps_up_with_the_shortest_walk(env_id):
    env, params = jxe.make(env_id, actions="continuous", layout_seed=3)
    (_, rewards, info), (_, *walked) = (play(x, params, x.route(params).actions) for x in (env, env.on_the_grid))
    assert rewards[-1] == 1 and jax.tree.all(jax.tree.map(np.array_equal, [rewards, info], walked))


def test_it_coasts_and_a_wall_stops_it():
    states, *_ = play(*jxe.from_map(CORNER, actions="continuous"), [[0, 0.2], [0, 0], [0, 0], [0, 9], [0, 1], [0, 1]])
    assert_allclose(states.column + states.offset[:, 1], [1.3, 1.45, 1.525, 2.525, 3.5, 3.5], rtol=1e-6)
    assert_allclose(states.velocity[:, 1], [0.3, 0.15, 0.075, 1, 0, 0], rtol=1e-6)


def test_it_slides_along_walls_and_cuts_no_corner():
    states, rewards, _ = play(*jxe.from_map(CORNER, actions="continuous"), [[1.0, 0.9]] * 4)
    assert np.transpose([states.row, states.column]).tolist() == [[1, 2], [1, 3], [2, 3], [3, 3]] and rewards[-1] == 1


def test_random_forces_never_leave_the_open_cells():
    env, params = jxe.make("Reversibility-v1", actions="continuous")
    forces = np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    forces[::97] = np.nan
    states, _, info = play(env, params, forces)
    assert env.open_cells(params).ravel()[info["cell"]].all() and (np.abs(states.offset) <= 0.5).all()
    assert len(set(info["cell"].tolist())) > 3


@pytest.mark.parametrize(("strength", "share"), [(0.0, 0.0), (1.0, 0.25)])
def test_a_force_sticks_as_a_move_does(strength, share):
    forces = np.random.default_rng(0).uniform(-1, 1, (2000, 2)).astype(np.float32)
    states, *_ = play(*jxe.make("StickyActions-v1", actions="continuous", strength=strength), forces)
    assert (states.last_control != forces).any(axis=1).mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("strength", "tells"), [(0.0, True), (1.0, False)])
def test_only_the_controls_gauge_tells_the_third_number(strength, tells):
    env, params = jxe.make("ActionDegeneracy-v1", actions="continuous", strength=strength)
    low, high = (play(env, params, [[0, 0, third]])[0].gauge for third in (-0.5, 0.5))
    assert (low != high) == tells


def test_the_third_number_presses_a_tvs_button():
    states, _, info = play(*jxe.make("NoisyTV-v1", actions="continuous"), [[0, 0, -0.5], [0, 0, 0.5], [0, 0, 0.5]])
    assert info["watching"].tolist() == [False, True, True] and len(set(states.screen.tolist())) == 3


def test_it_keeps_the_contract():
    env, params = jxe.make("ChaoticTV-v1", actions="continuous")
    assert isinstance(env.engine, PointMassEngine) and jxe.check_env(env, params) is None


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("NoisyTV-v0", {"actions": "continuous"}, "version 1"),
        ("NoisyTV-v1", {"actions": "continuous", "observation": "pixels"}, "velocity"),
        ("NoisyTV-v1", {"actions": "continous"}, "continuous"),
    ],
)
def test_what_has_no_meaning_is_refused(env_id, options, cause):
    with pytest.raises(jxe.InputError, match=cause):
        jxe.make(env_id, **options)
