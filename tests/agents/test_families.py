"""Skills, options, goals and information gain: each method's own trial at its small size, and their parts."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import goal_trials
import information_trials
import jaxplore as jx
import jaxplore_envs as jxe
import skill_trials
from jaxplore.agents.archive import Archive, sighting
from jaxplore.agents.hierarchy.hiro import Stretch
from jaxplore.agents.off_policy.learning import Experience
from jaxplore.agents.registry import AGENTS, METHODS
from jaxplore.agents.rlsvi import Data
from jaxplore.agents.sorb.actionable import actionable_distances
from jaxplore.core.replay import Distinct
from jaxplore.training.policy import Policy
from jaxplore_envs.core.trees import take
from support import slow_but, train_and_evaluate
from trial_parts import ROOM, Maze

TRIALS = information_trials.TRIALS | skill_trials.TRIALS | goal_trials.TRIALS


def assert_passes(name):
    """On one of three seeds, since processors round in their own ways, and training then takes another course."""
    trial, figures = TRIALS[name](small=True), []
    for seed in (16, 17, 18):
        if (finding := trial(seed)).passed:
            return
        figures.append(finding.figures)
    pytest.fail(f"{name} fails its trial: {figures}")


class TestInformation:
    @pytest.mark.parametrize("name", slow_but(["vime", "rlsvi"], information_trials.TRIALS))
    def test_its_own_trial(self, name):
        assert_passes(name)


class TestSkills:
    @pytest.mark.parametrize("name", slow_but(["smm"], skill_trials.TRIALS))
    def test_its_own_trial(self, name):
        assert_passes(name)


class TestGoals:
    @pytest.mark.parametrize("name", slow_but(["her"], goal_trials.TRIALS))
    def test_its_own_trial(self, name):
        assert_passes(name)


def test_a_table_keeps_the_latest_item_of_each_key_and_draws_them_alike():
    keys = jnp.uint32([3] * 98 + [5, 3])
    table = Distinct.empty((jnp.int32(0),) * 2, 8).add((jnp.arange(100), -jnp.arange(100)), keys)
    first, second = take(table.items, table.slots(jax.random.key(0), (1000,)))
    assert set(first.tolist()) == {98, 99} and (first == -second).all() and 450 < (first == 98).sum() < 550


def test_hiro_relabels_a_subgoal_as_the_one_that_explains_the_steps():
    """This lower level moves right where it is sent up the first feature, and left otherwise."""
    maze = Maze(ROOM)
    coach = jx.make_agent(maze.env, maze.params, jx.HIRO()).coach

    def forward(carry, shown, first):
        return None, shown[:, -2:-1] * jnp.array([[0, 0, -3, 3]]), None

    @jax.jit
    def corrected(asked, action):
        obs = jnp.broadcast_to(maze.obs[0], (8, *maze.obs.shape[1:]))
        summary = Experience(obs[0], jnp.array([asked, 0.0]), 0.0, 1.0, obs[0])
        stretch = Stretch(summary, obs, jnp.full(8, action), jnp.ones(8, bool))
        ready = coach.with_state(coach.init(jax.random.key(0)))
        return ready.corrected(Policy(maze.task.actions, forward), jax.random.key(1), stretch)[0]

    assert corrected(1.0, 3) == 1 and corrected(1.0, 2) < 0 < corrected(-1.0, 3)


def test_rlsvis_values_are_the_posterior_of_a_regression():
    """Four steps that each paid 1 and ended, beside an action that was never tried."""
    agent = jx.make_agent(*jxe.from_map(ROOM), jx.RLSVI(slots=1, noise_deviation=2.0, prior_deviation=3.0))
    count = jnp.zeros((2, 4)).at[0, 0].set(4)
    data = Data(Archive.of(sighting(jnp.uint32(1), False), 1), count, count, jnp.full((4, 2, 4), 2))
    mean, above = np.moveaxis(agent.values(data, jnp.ones((2, 4, 1)) * jnp.arange(2))[0, :2], -1, 0)
    assert_allclose([mean, above - mean], [[0.9, 0], [0.9**0.5, 3]], rtol=1e-5)


def test_goals_are_as_far_apart_as_the_policies_that_reach_them():
    policies = jnp.array([[[0.5, 0.5], [0.9, 0.1]], [[0.5, 0.5], [0.1, 0.9]]])
    assert_allclose(actionable_distances(jnp.log(policies)), 0.8 * np.log(9) * (1 - np.eye(2)), atol=1e-6)


@pytest.mark.parametrize("name", [name for name in TRIALS if not METHODS[name].discrete_only])
@pytest.mark.slow
def test_it_traces_on_the_point_mass(name):
    run = train_and_evaluate(*jx.make("NoisyTV-v1", actions="continuous"), METHODS[name])
    assert jax.eval_shape(run, jax.random.key(0))[0]["success"].shape == (1,)


@pytest.mark.parametrize("name", [name for name in TRIALS if name in AGENTS])
@pytest.mark.slow
def test_its_stored_policy_walks_to_a_near_goal(name, tmp_path):
    jx.sweep([jxe.from_map("S..\n..G", horizon=12)], [name], seeds=1, steps=1e5, out=tmp_path, progress=False)
    results = jx.load(tmp_path)
    assert results.runs["success"].item() > 0.8
    assert sum(results.policy(0).play(seed).rewards.sum() for seed in range(4)) >= 3
