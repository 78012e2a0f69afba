"""What holds for every agent."""

import dataclasses

import gymnax
import jax
import jax.numpy as jnp
import pytest

import jaxplore as jx
from jaxplore.agents.registry import AGENTS, as_method, default_label
from jaxplore_envs.features.resettability import Resettability1
from support import train_and_evaluate

each_agent = pytest.mark.parametrize("method", AGENTS.values(), ids=list(AGENTS))
NEEDY = ["go-explore", "reverse-curriculum", "self-play-repeat", "sorb", "her", "actionable"]


@pytest.mark.parametrize("name", [name for name in AGENTS if not AGENTS[name].needs])
@pytest.mark.slow
def test_it_traces_on_other_envs_with_x64(name):
    env_id = "CartPole-v1" if AGENTS[name].discrete_only else "Pendulum-v1"
    ours = jx.make("NoisyTV-v1", actions="continuous") if AGENTS[name].box_only else jx.make("MiniGrid-DoorKey-5x5-v0")
    for task in gymnax.make(env_id), ours:
        with jax.enable_x64(task[0].name != env_id):
            metrics, outcome = jax.eval_shape(train_and_evaluate(*task, AGENTS[name]), jax.random.key(0))
        assert metrics["episode_return"].shape == (1,) and outcome["episode_return"].dtype == jnp.float32


def calls(jaxpr, name, times=1):
    """How many envs go through the jitted function of this name, loops included."""
    total = 0
    for equation in jaxpr.eqns:
        if equation.params.get("name") == name:
            total += times * equation.invars[0].aval.size
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            total += calls(inner, name, times * equation.params.get("length", 1))
    return total


@dataclasses.dataclass(frozen=True, kw_only=True)
class Counted(Resettability1):
    def step(self, key, state, action, params=None):
        @jax.jit
        def counted(time):
            return time

        return super().step(key, state.replace(time=counted(state.time)), action, params)


@each_agent
def test_every_env_step_is_counted(method):
    env = Counted(actions="continuous" if getattr(method, "box_only", False) else "discrete")
    method = method.for_env(method.adapted(env))
    traced = jax.make_jaxpr(jx.make_train(env, env.default_params, method, 3 * method.steps_per_update))
    assert calls(traced(jax.random.key(0)).jaxpr, "counted") == 3 * method.steps_per_update


@pytest.mark.parametrize("name", NEEDY)
@pytest.mark.parametrize(
    ("task", "message"),
    [
        (jx.make("Resettability-v0", strength=0), "needs to restore states, which Resettability-v0 at strength 0 does"),
        (gymnax.make("CartPole-v1"), "which CartPole-v1 does not grant"),
    ],
)
def test_what_an_env_does_not_grant_is_refused(name, task, message):
    with pytest.raises(jx.Unsupported, match=message):
        jax.jit(lambda: jx.make_train(*task, AGENTS[name], 1))()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: jx.GoExplore(bonus=jx.RND()), "GoExplore explores in its own way, and takes no bonus"),
        (lambda: as_method("sorb+rnd"), "takes no bonus"),
        (lambda: as_method("dqn+rdn"), "unknown bonus 'rdn': did you mean rnd"),
        (lambda: jx.GoExplore(cell="position"), "cell must be a function"),
        (lambda: jx.PolicyGoExplore(cell="state_id"), "from its observations"),
        (lambda: jx.make_train(*jx.make("Ball-v0"), jx.GoExplore(cell=lambda obs: int(obs.sum())), 1), "must trace"),
        (lambda: jx.make_train(*jx.make("Ball-v0"), jx.GoExplore(cell=lambda obs: None), 1), "returned nothing"),
        (lambda: jx.make_train(*gymnax.make("Pendulum-v1"), jx.DQN(), 1), "DQN needs Discrete actions"),
        (lambda: jx.RepeatSelfPlay(rollout_length=32), "must exceed game_length"),
        (lambda: jx.GoExplore(num_envs=1, minibatches=1), "leaves none of 1 envs to explore"),
        (lambda: jx.ReverseCurriculum(trials=1), "trials must be at least 2"),
        (lambda: jx.DQN(final_epsilon=2), r"final_epsilon must be a number in \[0, 1\]"),
        (lambda: jx.Eigenoptions(skills=4), "2 for each eigenvector"),
        (lambda: jx.HIRO(recurrent=True), "cannot be recurrent"),
        (lambda: jx.make_train(*jx.make("Ball-v0"), jx.HIRO(goal_length=40), 1), "at most rollout_length"),
        (lambda: jx.Plan2Explore(dreams=7), "must divide into minibatches"),
        (lambda: jx.make_train(*gymnax.make("CartPole-v1"), jx.GoalGAN(), 1), "needs to know which cell"),
        (lambda: jx.Actionable(reacher=jx.DQN()), "reacher must be an instance of SoRB"),
        (lambda: jx.BootstrappedDQN(members=0), "members must be a whole number"),
    ],
)
def test_bad_settings_name_their_cause(build, message):
    with pytest.raises(jx.InputError, match=message):
        build()


def test_an_agent_and_a_bonus_are_named_together():
    assert as_method("dqn + rnd") == jx.DQN(bonus=jx.RND())
    methods = "dqn + rnd", jx.SIL(bonus=jx.NGU()), jx.NoisyDQN(bonus=jx.RND() + jx.Count()), jx.SoRB(), "sil+a.py:Mine"
    assert list(map(default_label, methods)) == ["dqn+rnd", "sil+ngu", "noisy-dqn+(rnd + count)", "sorb", "sil+Mine"]
