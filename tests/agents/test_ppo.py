import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.ppo.agent import PPOState
from jaxplore.agents.ppo.presets import PRESETS
from jaxplore.agents.ppo.value_scale import ValueScale, as_values
from jaxplore.nn.cells import CellEmbedding
from jaxplore.nn.layers import MLP
from jaxplore.nn.learner import Learner
from jaxplore.nn.one_hot import OneHot
from jaxplore.sweep.choices import read_grid
from jaxplore_envs.core import platform
from support import Timer, random_rollout, timer, tiny_ppo, trained


def first_batch(agent, change_params=lambda params: params):
    """The state before the first update, its rollout, and the training data made from it."""

    @jax.jit
    def run(key):
        state = agent.init(key)
        params = change_params(state.policy.params)
        envs, rollout = agent.collect(state.replace(policy=state.policy.replace(params=params)), state.key)
        return params, envs, rollout, agent.learning.prepare(params, envs, rollout, None)[0]

    return run(jax.random.key(0))


def worth_one(params):
    return jax.tree.map_with_path(
        lambda path, leaf: jnp.full_like(leaf, "critic" in str(path) and "bias" in str(path)), params
    )


def shaken(params):
    return jax.tree.map(lambda leaf: leaf + 0.3 * jax.random.normal(jax.random.key(leaf.size), leaf.shape), params)


@pytest.mark.parametrize(
    ("task", "bootstrap", "target"),
    [
        pytest.param(timer(3), True, 0.9, id="time-out"),
        pytest.param(timer(3), False, 0.0, id="time-out taken as terminal"),
        pytest.param(timer(9, terminates_at=3), True, 0.0, id="death"),
        pytest.param(timer(3, terminates_at=3, prize=1.0), True, 1.0, id="goal on the last allowed step"),
    ],
)
def test_value_target_at_the_end_of_an_episode(task, bootstrap, target):
    agent = jx.make_agent(*task, tiny_ppo(discount=0.9, bootstrap_timeouts=bootstrap))
    *_, batch = first_batch(agent, worth_one)
    assert_allclose(batch.value_target[2::3], target, atol=1e-6)


@pytest.fixture(scope="module")
def recurrent():
    env, params = jx.make("RetraceSteps-v0")
    agent = jx.make_agent(env, params.replace(max_steps_in_episode=5), tiny_ppo(trace_decay=0.0))
    return agent, *first_batch(agent, shaken)


def test_recurrent_replay_has_a_ratio_of_one_across_resets(recurrent):
    agent, params, envs, *_ = recurrent
    assert agent.settings.recurrent and envs.carry.any() and envs.age.all()
    later, rollout = agent.collect(PPOState(None, Learner(params, None), None, envs, None, None), jax.random.key(1))
    batch, _ = agent.learning.prepare(params, later, rollout, None)
    assert batch.first.sum() > 4

    def largest_error(batch):
        _, logits, _ = agent.network.apply(params, envs.carry, batch.obs, batch.first)
        chosen = jnp.take_along_axis(jax.nn.log_softmax(logits), batch.choice[..., None], -1)[..., 0]
        return jnp.abs(jnp.exp(chosen - batch.log_probability) - 1).max()

    assert largest_error(batch) < 1e-5
    assert largest_error(batch._replace(first=rollout.transitions.done)) > 1e-2


def test_recurrent_updates_begin_with_a_ratio_of_one():
    env, params = jx.make("RetraceSteps-v0")
    method = tiny_ppo(jx.Oracle(), epochs=1, minibatches=1, learning_rate=0.1)
    train = jx.make_train(env, params.replace(max_steps_in_episode=5), method, 5 * 64)
    _, metrics = jax.jit(train)(jax.random.key(0))
    assert metrics["entropy"][-1] < 1.3 and metrics["ratio_error"].max() < 1e-5


def test_recurrent_time_out_is_valued_with_the_memory_of_its_episode(recurrent):
    agent, params, _, rollout, batch = recurrent
    steps = rollout.transitions
    episode = jnp.concatenate([steps.obs[:5], steps.next_obs[4:5]])
    *_, values = agent.network.apply(params, agent.network.blank_carry(4), episode, jnp.zeros((6, 4), bool))
    assert steps.truncated[4].all()
    assert_allclose(batch.value_target[4], 0.99 * values[5], atol=1e-5)


def test_rollout_holds_the_final_observation(recurrent):
    agent, _, _, rollout, _ = recurrent
    steps = jax.device_get(rollout.transitions)
    start, _ = agent.coach.reset(jax.random.key(0), 0)
    going_on = ~steps.done[:-1]
    assert_array_equal(steps.next_obs[:-1][going_on], steps.obs[1:][going_on])
    assert (steps.obs[1:][~going_on] == start).all()
    moved = steps.next_state_id[steps.done] != steps.state_id[0, 0]
    assert moved.any()
    assert_array_equal((steps.next_obs[steps.done] != start).any(axis=(1, 2, 3)), moved)


class TestTwoHeads:
    steps = random_rollout(16, 4).replace(reward=np.random.default_rng(0).random((16, 4), np.float32))
    values, next_values = np.random.default_rng(1).random((2, 16, 4, 2), np.float32)
    intrinsic = np.random.default_rng(2).random((16, 4), np.float32)

    def advantages(self, episodic, change=lambda values: values, **settings):
        agent = jx.make_agent(*timer(12), tiny_ppo(jx.RND(episodic_return=episodic, neutral_endings=False), **settings))
        values = (change(v) for v in (self.values, self.next_values, self.next_values[-1]))
        return agent.learning.advantages(self.steps, self.intrinsic, self.steps.terminated, *values)

    @pytest.mark.parametrize("episodic", [True, False])
    def test_extrinsic_values_leave_intrinsic_advantages_alone(self, episodic):
        before, after = self.advantages(episodic), self.advantages(episodic, lambda v: v * np.float32([3, 1]))
        assert_array_equal(before[..., 1], after[..., 1])
        assert not np.allclose(before[..., 0], after[..., 0])

    def test_two_streams_sum_to_one(self):
        one = self.advantages(True, lambda v: v.sum(-1, keepdims=True), value_heads=1, extrinsic_weight=1.0)
        assert_allclose(self.advantages(True).sum(-1), one[..., 0], atol=1e-5)

    def test_a_non_episodic_return_runs_through_episode_ends(self):
        returns, expected = self.next_values[-1, :, 1], []
        for reward in self.intrinsic[::-1]:
            returns = reward + 0.99 * returns
            expected.insert(0, returns)
        assert self.steps.done.any()
        assert_allclose(self.advantages(False, trace_decay=1.0)[..., 1] + self.values[..., 1], expected, rtol=1e-5)


def on(env_id, method, **options):
    return method.for_env(method.adapted(jx.make(env_id, **options)[0]))


@pytest.mark.parametrize(("env_id", "expected"), [("Subtasks-v1", (96, 16)), ("NoisyTV-v1", (32, 32))])
def test_rollouts_are_lengthened_once_and_only_for_a_memory(env_id, expected):
    env = jx.PPO().adapted(jx.make(env_id)[0])
    settings = jx.PPO(long_rollouts=True).for_env(env)
    assert (settings.rollout_length, settings.num_envs) == expected and settings.for_env(env) == settings


def test_the_entropy_weight_halves_only_if_it_has_a_half_life():
    plain, fading = (on("NoisyTV-v1", jx.PPO(entropy_half_life=steps)) for steps in (0.0, 10 * 1024.0))
    assert_allclose([fading.entropy_weight_after(updates) for updates in (0, 10, 30)], [0.08, 0.04, 0.02], rtol=1e-6)
    assert plain.entropy_weight_after(10**6, 10**6) == np.float32(0.08)


def test_the_entropy_weight_settles_at_a_quarter_as_rewards_come():
    settings = on("NoisyTV-v1", jx.PPO(settling_rewards=30.0))
    assert_allclose([settings.entropy_weight_after(5, won) for won in (0, 30, 1e9)], [0.08, 0.05, 0.02], rtol=1e-6)


@pytest.mark.parametrize(("prize", "counted"), [(5.0, 2 * 4 * 4), (-5.0, 0)])
def test_only_positive_rewards_settle_it(prize, counted):
    state, _ = trained(*timer(9, terminates_at=4, prize=prize), tiny_ppo(), 2 * 4 * 16)
    assert state.rewards == counted


class TestPresets:
    HARD = "MiniGrid-DoorKey-8x8-v0"

    @pytest.mark.parametrize(
        ("env_id", "options", "preset"),
        [
            ("ProceduralLevels-v1", {}, "light"),
            ("NoisyTV-v1", {"size": "medium"}, "light"),
            ("NoisyTV-v1", {"size": "large"}, "heavy"),
            ("CartPole-v1", {}, "light"),
            (HARD, {}, "heavy"),
            (f"{HARD}+noisy-tv", {}, "heavy"),
        ],
    )
    def test_the_budget_chooses(self, env_id, options, preset):
        settings = vars(on(env_id, jx.PPO(), **options))
        assert (PRESETS[preset] | {"preset": preset}).items() <= settings.items()

    def test_without_a_budget_costly_levels_choose(self):
        class Costly(Timer):
            has_costly_levels = True

        envs = Timer(), Costly(), jxe.add_feature(Costly(), timer(4)[1], "sticky-actions")[0]
        assert [jx.PPO().for_env(jxe.adapt(env)).preset for env in envs] == ["light", "heavy", "heavy"]

    def test_a_given_setting_stays_even_at_the_other_presets_value(self):
        settings = on(self.HARD, jx.PPO(extrinsic_weight=2.0, layer_norm=False))
        assert (settings.extrinsic_weight, settings.layer_norm, settings.rollout_length) == (2, False, 64)
        assert on(self.HARD, jx.PPO(preset="light")).rollout_length == 32

    def test_a_method_stored_without_a_preset_keeps_the_light_network(self):
        assert not on(self.HARD, jx.PPO.from_stored({"num_envs": 32})).layer_norm
        assert on(self.HARD, jx.PPO.from_stored(vars(jx.PPO()))).layer_norm

    def test_training_takes_the_steps_that_were_asked_for(self):
        _, metrics = jax.eval_shape(jx.make_train(*jx.make(self.HARD), jx.PPO(), 4 * 64 * 32), jax.random.key(0))
        assert metrics["success"].shape == (4,)

    def test_a_float_that_is_left_to_the_preset_is_still_a_number_in_a_grid(self):
        with pytest.raises(jx.InputError, match="extrinsic_weight"):
            read_grid({"extrinsic_weight": ["much"]}, [jx.PPO()])

    def test_what_cannot_hold_is_refused(self):
        with pytest.raises(jx.InputError, match="preset"):
            jx.PPO(preset="medium")
        with pytest.raises(jx.InputError, match="follows the task"):
            jx.PPO().updates_for(1000)
        with pytest.raises(jx.InputError, match="minibatches"):
            on(self.HARD, jx.PPO(minibatches=5))


class TestValueScale:
    targets = np.random.default_rng(0).normal([5, -300], [2, 40], (32, 8, 2)).astype(np.float32)

    def test_each_head_gets_standard_targets_and_gives_back_values(self):
        scale = ValueScale.empty(2).following(self.targets, None)
        outputs = scale.to_outputs(self.targets)
        assert_allclose([outputs.mean((0, 1)), outputs.std((0, 1))], [[0, 0], [1, 1]], atol=1e-4)
        assert_allclose(scale.to_values(outputs), self.targets, rtol=1e-4)

    def test_steps_that_do_not_count_leave_no_mark(self):
        mask = np.broadcast_to(np.arange(8) < 3, (32, 8))
        scale = ValueScale.empty(2).following(self.targets, mask & False).following(self.targets, mask)
        assert_allclose(scale.mean, self.targets[:, :3].mean((0, 1)), rtol=1e-5)

    def test_a_large_return_is_valued_within_a_few_updates(self):
        def start_value(scale_values):
            settings = {"scale_values": scale_values, "scale_rewards": False, "discount": 1.0, "trace_decay": 1.0}
            task, method = timer(9, terminates_at=2, prize=1000.0), tiny_ppo(**settings)
            state, _ = jax.jit(jx.make_train(*task, method, 3 * method.steps_per_update))(jax.random.key(0))
            network, envs = jx.make_agent(*task, method).network, state.envs
            *_, outputs = network.step(state.policy.params, None, envs.obs, envs.age == 0)
            return as_values(state.value_scale, outputs).mean()

        assert start_value(True) == pytest.approx(1000, rel=0.01) and start_value(False) < 100


def test_a_cell_is_embedded_alike_wherever_it_stands():
    symbols = np.random.default_rng(0).integers(0, 3, (5, 4, 6, 2), np.uint8)
    layer, grid = CellEmbedding(3, "float32"), OneHot(symbols.reshape(5, 4, -1), (7, 3))
    params = layer.init(jax.random.key(0), grid)
    table = params["params"]["Dense_0"]["kernel_transposed"].T
    expected = table[symbols[..., 0]] + table[7 + symbols[..., 1]]
    for path in (platform.CPU, platform.ACCELERATOR):
        with platform.forced(path):
            assert_allclose(layer.apply(params, grid).reshape(5, 4, 3, 6).swapaxes(-1, -2), expected, atol=1e-6)


def test_layer_norm_takes_away_the_size_of_a_layers_weights():
    x, plain, normed = np.float32(np.random.default_rng(0).normal(size=(4, 6))), MLP((8,)), MLP((8,), layer_norm=True)
    params = plain.init(jax.random.key(0), x)
    larger = jax.tree.map(lambda leaf: 10 * leaf, params)
    assert_allclose(normed.apply(larger, x), normed.apply(params, x), atol=1e-3)
    assert not np.allclose(plain.apply(larger, x), plain.apply(params, x), atol=1)


@pytest.mark.parametrize("skips", [True, False])
def test_only_with_a_skip_do_the_heads_see_past_a_dead_memory(skips):
    agent = jx.make_agent(*jx.make("RetraceSteps-v0"), tiny_ppo(memory_skip=skips))
    obs = np.stack([np.full(agent.task.observation_shape, symbol, np.uint8) for symbol in (0, 1)])
    carry, first = agent.network.blank_carry(2), np.zeros(2, bool)
    params = agent.network.init(jax.random.key(0), carry, obs[None], first[None])
    params["params"]["memory"] = jax.tree.map(jnp.zeros_like, params["params"]["memory"])
    _, logits, _ = agent.network.step(params, carry, obs, first)
    assert (logits[0] != logits[1]).any() == skips
