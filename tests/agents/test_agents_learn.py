"""Each agent learns with its defaults, through a sweep, and its stored policy plays."""

import gymnax
import pytest

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.registry import AGENTS
from support import WINDING, slow_but

ROOM = "S.....\n......\n......\n.....G"


def sweep(env, method, steps, seeds=1):
    return jx.sweep([env], [method], seeds=seeds, steps=steps, batch_size=seeds, progress=False)


def assert_solves(results, env=None):
    """More than half of the seeds do, and so does the stored policy of the middle one."""
    ranked = results.runs.sort_values("success")
    middle = ranked.iloc[(len(ranked) - 1) // 2]
    assert middle["success"] >= 0.5
    policy = results.policy(middle["run"], env=env)
    assert max(policy.play(seed).rewards.sum() for seed in range(4)) > 0.5


@pytest.mark.parametrize(
    "method",
    slow_but(["go-explore-open-loop"], [*(x for x in AGENTS if "go-explore" in x), "reverse-curriculum", "sorb"]),
)
def test_it_walks_the_winding_way(method):
    assert_solves(sweep(jxe.from_map(WINDING, horizon=48), method, 1.5e5))


@pytest.mark.parametrize("method", ["self-play-repeat", "self-play-reverse"])
@pytest.mark.slow
def test_self_play_crosses_a_room(method):
    results = sweep(jxe.from_map(ROOM, horizon=24), method, 1e5, seeds=3)
    assert_solves(results)
    # A uniform Alice stops after 4 moves, and leaves Bob little to fail at.
    assert results.curves["alice_moves"].max() > 6


@pytest.mark.slow
def test_self_imitation_learns_where_ppo_does_not_move():
    assert_solves(sweep(jxe.from_map(ROOM, horizon=24), jx.SIL(learning_rate=0.0), 5e4))


@pytest.mark.parametrize("method", ["dqn", "dqn-boltzmann", "noisy-dqn"])
@pytest.mark.slow
def test_a_dqn_crosses_a_room(method):
    assert_solves(sweep(jxe.from_map(ROOM, horizon=24), method, 8e4))


@pytest.mark.slow
def test_a_dqn_with_a_bonus_walks_the_winding_way():
    assert_solves(sweep(jxe.from_map(WINDING, horizon=48), "dqn+count", 1.5e5, seeds=2))


@pytest.mark.parametrize("ucb", [False, True])
@pytest.mark.slow
def test_an_ensemble_explores_a_deep_sea(ucb):
    sea = gymnax.make("DeepSea-bsuite", size=10)
    assert_solves(sweep(sea, jx.BootstrappedDQN(ucb=ucb), 6e4, seeds=2), env=sea)


@pytest.mark.parametrize("method", ["ddpg+oracle", "sac+oracle", "oracle", "go-explore"])
@pytest.mark.slow
def test_a_point_mass_gets_through_the_winding_way(method):
    assert_solves(sweep(jxe.from_map(WINDING, horizon=48, actions="continuous"), method, 1e5))


@pytest.mark.parametrize("method", ["a2c+count", "reinforce+count", "sac+count"])
@pytest.mark.slow
def test_another_actor_critic_with_a_bonus_walks_the_winding_way(method):
    assert_solves(sweep(jxe.from_map(WINDING, horizon=48), method, 2e5))
