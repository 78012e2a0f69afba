"""A2C, REINFORCE, DDPG and SAC, against known values."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxplore as jx
from jaxplore.agents.off_policy.learning import Experience
from jaxplore.nn.actions import Continuous, Discrete, Squashed
from jaxplore.nn.learner import Learner
from support import TASK

LINE = Continuous((1,), (-1.0,), (1.0,))


def test_reinforce_learns_only_from_episodes_that_end():
    done = jnp.array([[0, 1, 0, 1, 0], [0, 0, 0, 0, 0]], bool).T
    assert jx.REINFORCE().learnable(done).T.tolist() == [[True] * 4 + [False], [False] * 5]


def test_the_squashed_density_sums_to_one():
    actions, edges = Squashed(*dataclasses.astuple(LINE)), np.linspace(-1, 1, 2001)
    choices = np.arctanh((edges[1:] + edges[:-1]) / 2)[:, None]
    logits = LINE.around(jnp.full(choices.shape, 0.4), 0.6)
    assert_allclose(np.exp(actions.log_probability(logits, choices)).sum() * 2 / 2000, 1, rtol=1e-3)
    assert_allclose(LINE.choose(logits[0], jnp.ones(1)), [1.0], rtol=1e-5)


def on_a_bandit(method, actions, taken, reward):
    """The learning and its weights, after a batch of one-step episodes has been learnt well."""
    task = dataclasses.replace(TASK, actions=actions)
    learning = method.learning(method, task)
    obs = jnp.broadcast_to(task.blank_transition().obs, (len(taken), *task.observation_shape))
    batch = Experience(obs, taken, reward, jnp.zeros(len(taken)), obs)

    def descend(learner, key):
        return learner.descend(learning.loss(learner.params, learner.params, batch, key), 1e-2, 10.0)

    keys = jax.random.split(jax.random.key(0), 1500)
    params = jax.jit(lambda: jax.lax.scan(descend, Learner.of(learning.init(keys[0])), keys)[0].params)()
    return learning, learning.logits(params["actor"], obs, False)


@pytest.mark.parametrize("method", [jx.DDPG(trunk=(32,)), jx.SAC(trunk=(32,))], ids=["ddpg", "sac"])
def test_the_actor_finds_the_best_number(method):
    taken = jnp.linspace(-1, 1, 64)[:, None]
    learning, logits = on_a_bandit(method, LINE, taken, -jnp.abs(taken[:, 0] - 0.4))
    choices = learning.actions.choose(logits, jax.scipy.stats.norm.ppf((jnp.arange(64) + 0.5) / 64)[:, None])
    assert learning.actions.to_action(choices).mean() == pytest.approx(0.4, abs=0.1)
    if isinstance(method, jx.SAC):
        assert -learning.actions.log_probability(logits, choices).mean() == pytest.approx(np.log(0.6), abs=0.2)


def test_sacs_choices_are_a_softmax_of_their_values_at_the_target_entropy():
    method = jx.SAC(trunk=(32,), entropy_share=0.7, temperature=0.5)
    _, logits = on_a_bandit(method, Discrete(3), jnp.arange(3), jnp.array([0.0, 1.0, 3.0]))
    assert Discrete(3).entropy(logits)[0] == pytest.approx(0.7 * np.log(3), abs=0.03)
    assert (logits[0, 2] - logits[0, 0]) / (logits[0, 1] - logits[0, 0]) == pytest.approx(3, rel=0.1)


def test_ddpg_refuses_discrete_actions():
    with pytest.raises(jx.Unsupported, match="DDPG needs Box actions"):
        jx.make_agent(*jx.make("NoisyTV-v1"), jx.DDPG())
