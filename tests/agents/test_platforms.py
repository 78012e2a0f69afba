"""The accelerator's path, and JAX's switches for debugging."""

import re
import types

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.registry import METHODS
from jaxplore_envs.core import platform
from support import WINDING, slow_but, timer, tiny_ppo, train_and_evaluate


@pytest.fixture(autouse=True)
def nothing_forced():
    with platform._forced(None):
        yield


def lowered_for(target, task, method):
    exported = jax.export.export(jax.jit(train_and_evaluate(*task, method)), platforms=[target])
    return exported(jax.random.key(0)).mlir_module()


def products(program):
    return re.findall(r"stablehlo\.(?:dot_general|convolution).*", program)


def in_bfloat16(product):
    return "xbf16>" in product or "lhs_precision_type = bf16" in product


@pytest.mark.parametrize("name", slow_but(["ngu", "noisy-dqn", "go-explore"], METHODS))
def test_a_tpus_program_is_the_accelerators_and_passes_jaxs_checks(name):
    """For a method of each family, the platform that it is lowered for chooses the path. Forcing it is quicker."""
    path = None if name in ("ngu", "generalist", "noisy-dqn", "go-explore", "sorb") else platform.ACCELERATOR
    options = {"actions": "continuous"} if name in ("ddpg", "sac") else {"observation": "pixels"}
    with jax.numpy_rank_promotion("raise"), jax.debug_key_reuse(True), platform._forced(path):
        program = lowered_for("tpu", jx.make("RetraceSteps-v1", **options), METHODS[name])
    assert "optimization_barrier" not in program
    assert any(map(in_bfloat16, products(program))) or name in ("rlsvi", "go-explore-open-loop")  # they have no network
    assert all(in_bfloat16(product) or "HIGHEST" in product for product in products(program))


@pytest.mark.parametrize("name", ["ngu", "generalist", "noisy-dqn", "sorb"])
@pytest.mark.slow
def test_float32_is_float32_on_a_gpu(name):
    with jax.numpy_rank_promotion("raise"), platform.forced(platform.ACCELERATOR):
        program = lowered_for(
            "cuda",
            jx.make("MiniGrid-KeyCorridorS3R1-v0" if name == "ngu" else "Ball-v0"),
            METHODS[name].replace(precision="float32"),
        )
    assert "bf16" not in program and products(program) and all("HIGHEST" in product for product in products(program))


def test_a_cpus_program_keeps_its_workarounds_unless_the_other_path_is_forced():
    task = jx.make("RetraceSteps-v0")
    own = lowered_for("cpu", task, jx.PPO())
    with platform.forced(platform.ACCELERATOR):
        forced = lowered_for("cpu", task, jx.PPO())
    assert "optimization_barrier" in own and not any(map(in_bfloat16, products(own)))
    assert "optimization_barrier" not in forced and all(map(in_bfloat16, products(forced)))


@pytest.mark.parametrize(("capability", "expected"), [("7.5", False), ("8.0", True), ("10.0", True)])
def test_bfloat16_is_chosen_only_on_a_gpu_that_has_it(capability, expected, monkeypatch):
    monkeypatch.setattr(jax, "local_devices", lambda: [types.SimpleNamespace(compute_capability=capability)])
    assert ("bf16" in lowered_for("cuda", timer(4), tiny_ppo())) == expected


@pytest.mark.parametrize("path", [platform.CPU, platform.ACCELERATOR])
def test_logits_are_not_rounded_to_bfloat16(path):
    agent = jx.make_agent(*gymnax.make("CartPole-v1"), tiny_ppo(precision="bfloat16"))
    obs, first = jax.random.normal(jax.random.key(0), (1, 64, 4)), jnp.zeros((1, 64), bool)
    with platform.forced(path):
        _, logits, _ = agent.network.apply(agent.network.init(jax.random.key(1), None, obs, first), None, obs, first)
    assert logits.dtype == jnp.float32 and np.mean(logits != logits.astype(jnp.bfloat16)) > 0.9


@pytest.mark.parametrize(
    ("observation", "method"),
    [
        ("pixels", tiny_ppo(jx.RND())),
        ("symbolic", tiny_ppo(jx.NGU() + jx.ForeseenChange())),
        ("symbolic", jx.NoisyDQN()),
    ],
    ids=["pixels", "episodic", "dqn"],
)
@pytest.mark.slow
def test_both_paths_compute_the_same(observation, method):
    def metrics(path):
        task = jx.make("RetraceSteps-v0", observation=observation)
        with platform.forced(path):
            train = jx.make_train(*task, method.replace(precision="float32"), 2 * method.steps_per_update)
            return jax.jit(train)(jax.random.key(0))[1]

    cpu, accelerator = metrics(platform.CPU), metrics(platform.ACCELERATOR)
    assert cpu["value_loss"][-1] > 0
    jax.tree.map(lambda *pair: assert_allclose(*pair, rtol=2e-3, atol=1e-6), cpu, accelerator)


def test_a_sweep_learns_on_the_accelerators_path():
    with platform.forced(platform.ACCELERATOR):
        results = jx.sweep([jxe.from_map(WINDING, horizon=48)], ["rnd"], seeds=2, steps=1e5, progress=False)
    assert results.curves.groupby("seed")["success"].max().min() > 0.5


class NaNAtLast(jx.Bonus):
    def step(self, task, state, transition):
        return jnp.sqrt(2.0 - transition.age), None


@pytest.mark.slow
def test_debug_nans_passes_healthy_training_and_stops_at_a_users_nan():
    """No episode ends, so there is no return to report, and this env tells no success."""

    def train(method):
        return jax.jit(train_and_evaluate(*timer(99), method))(jax.random.key(0))

    assert np.isnan(train(tiny_ppo(jx.RND()))[0]["episode_return"])
    with jax.debug_nans(True):
        assert train(tiny_ppo(jx.RND()))[0]["episode_return"] == -np.inf
        with pytest.raises(FloatingPointError, match="invalid value"):
            train(tiny_ppo(NaNAtLast()))


@pytest.mark.slow
def test_without_jit_the_first_nan_that_is_met_is_the_users():
    train = jx.make_train(*timer(99), tiny_ppo(NaNAtLast(), rollout_length=4), 1)
    with jax.debug_nans(True), jax.disable_jit(), pytest.raises((FloatingPointError, jx.BonusError), match="in sqrt"):
        train(jax.random.key(0))


@pytest.mark.parametrize("generator", ["rbg", "unsafe_rbg"])
@pytest.mark.slow
def test_another_default_generator_of_random_numbers(generator):
    with jax.default_prng_impl(generator):
        for task in jx.make("NoisyTV-v0"), gymnax.make("CartPole-v1"):
            env = jxe.to_gymnasium(*task)
            env.reset(seed=0)
            assert env.observation_space.contains(env.step(1)[0])
            assert jax.eval_shape(train_and_evaluate(*task, tiny_ppo(jx.RND())), jax.random.key(0))[0]["bonus"].shape
