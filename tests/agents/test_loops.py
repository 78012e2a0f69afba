"""The accelerator's loops give what plain ones do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.interpreters.partial_eval import dce_jaxpr
from numpy.testing import assert_allclose, assert_array_equal

import jaxplore as jx
from jaxplore.nn.loops import linear_recurrence, scan_over_envs
from jaxplore.training import rollout as rollouts
from jaxplore.training.policy import Policy
from jaxplore.training.stepper import Stepper
from jaxplore_envs.core import platform
from jaxplore_envs.core.door import adapt
from jaxplore_envs.core.trees import keys_as_bits


@pytest.fixture(autouse=True)
def on_the_accelerators_path():
    with platform.forced(platform.ACCELERATOR):
        yield


@pytest.mark.parametrize("steps", [1, 8, 13])
def test_a_linear_recurrence_in_both_directions(steps):
    term, decay = np.random.default_rng(0).random((2, steps, 3), np.float32)
    expected = np.zeros((steps + 1, 3))
    for time in range(steps):
        expected[time + 1] = term[time] + decay[time] * expected[time]
    assert_allclose(linear_recurrence(term, decay), expected[1:], rtol=1e-5)
    assert_allclose(linear_recurrence(term[::-1], decay[::-1], reverse=True), expected[:0:-1], rtol=1e-5)


def test_packing_keeps_every_bit_of_every_kind_of_leaf():
    start = {
        "floats": jnp.array([[np.nan, -0.0], [np.inf, 1e-3], [1, 2]]),
        "flags": jnp.array([True, False, True]),
        "whole": jnp.array([-1, 0, 2**31 - 9]),
        "bytes": jnp.arange(3, dtype=jnp.uint8),
        "large": jnp.ones((3, 99)),
        "empty": jnp.ones((3, 0)),
        "keys": jax.random.split(jax.random.key(0), 3),
        "shared": jnp.float32(2),
    }

    def step(carry, added):
        return carry | {"flags": ~carry["flags"], "whole": carry["whole"] + added}, carry

    found, expected = (
        keys_as_bits(x)
        for x in (scan_over_envs(step, start, jnp.arange(4), 3), jax.lax.scan(step, start, jnp.arange(4)))
    )
    jax.tree.map(lambda *pair: assert_array_equal(*pair, strict=True), found, expected)
    with pytest.raises(TypeError, match="must keep the types"):
        scan_over_envs(step, start, jnp.arange(4.0), 3)


@pytest.mark.parametrize("env_id", ["MiniGrid-MultiRoom-N6-v0", "MiniGrid-DoorKey-16x16-v0+noisy-tv"])
def test_starts_that_are_drawn_ahead_are_new_and_leave_no_wait_in_a_rollout(env_id):
    env, params = jx.make(env_id)
    params = params.replace(max_steps_in_episode=3)
    stepper = Stepper(adapt(env), params, task := jx.Task.of(env, params))

    policy = Policy(task.actions, lambda carry, obs, first: (None, jnp.zeros((4, task.actions.size)), None))

    def collect(envs):
        return rollouts.collect(stepper, policy, envs, jax.random.key(1), 11)

    traced = jax.jit(collect).trace(envs := jax.jit(lambda: rollouts.reset(stepper, jax.random.key(0), 4, None))())
    needed, _ = dce_jaxpr(traced.jaxpr.jaxpr, [True] * len(traced.jaxpr.out_avals))
    [loop] = (x for x in needed.eqns if x.primitive.name == "scan" and x.params["length"] == 11)
    assert "while" not in str(loop)
    steps = traced.lower().compile()(envs)[1].transitions
    assert_array_equal(steps.age[:, 0], np.arange(11) % 3)
    assert len(np.unique(steps.state_id[::3])) == 16
    assert_array_equal((steps.state_id[1:] == steps.next_state_id[:-1]), ~steps.done[:-1])
    assert (steps.obs[1:] == steps.next_obs[:-1])[~steps.done[:-1]].all()
