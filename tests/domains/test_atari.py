import sys

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from ale_py import AtariEnv

import jaxplore as jx
import jaxplore_envs as jxe
from support import slow_but

KEY = jax.random.key(0)
NOOP, RIGHT, LEFT = 0, 3, 4


def play(env, params, actions, key=KEY):
    def step(state, now):
        stepped = jxe.adapt(env).step_without_reset(now[0], state, now[1], params)
        return stepped.state, stepped

    inputs = jax.random.split(key, len(actions)), jnp.asarray(actions)
    return jax.lax.scan(step, env.reset(key, params)[1], inputs)[1]


@pytest.mark.parametrize("name", slow_but(["Pitfall"], ["Pitfall", "MontezumaRevenge", "Breakout", "MsPacman"]))
def test_frames_and_rewards_are_those_of_the_package(name):
    env, params = jxe.make(f"{name}-v0", strength=0)
    bare = AtariEnv(env.game, frameskip=1, repeat_action_probability=0)
    theirs = gymnasium.wrappers.AtariPreprocessing(bare, noop_max=0)
    theirs = gymnasium.wrappers.FrameStackObservation(theirs, 4)
    actions = np.random.default_rng(0).integers(env.num_actions, size=20).repeat(6)
    ours = play(env, params, [*[RIGHT] * 40, *actions])
    assert np.array_equal(np.moveaxis(theirs.reset(seed=0)[0], 0, -1), env.reset(KEY, params)[0])
    for time, action in enumerate([*[RIGHT] * 40, *actions]):
        obs, reward, terminated, *_ = theirs.step(action)
        assert (reward, terminated) == (ours.reward[time], ours.terminated[time])
        if terminated:
            break
        assert np.array_equal(np.moveaxis(obs, 0, -1), ours.obs[time])
    assert name in ("MontezumaRevenge", "Breakout") or ours.reward.any()


def test_a_step_is_a_pure_function_under_any_vmap():
    env, params = jxe.make("MontezumaRevenge-v0")
    actions = np.random.default_rng(1).integers(18, size=(2, 3, 6))
    together = jax.vmap(jax.vmap(lambda actions: play(env, params, actions)))(actions)
    alone = play(env, params, actions[1, 2])
    assert all(jax.tree.leaves(jax.tree.map(lambda many, one: np.array_equal(many[1, 2], one), together, alone)))
    assert not np.array_equal(together.obs[0, 0], alone.obs)


def test_the_dial_makes_a_quarter_of_the_frames_stick(monkeypatch):
    env, params = jxe.make("Pitfall-v0", observation="ram")
    frames = []
    monkeypatch.setattr(env.host, "map", lambda *call: frames.append(call[-1]) or jax.tree.map(
        lambda x: np.broadcast_to(x, (call[1], *x.shape)), env.host.start
    ))  # fmt: skip
    state, keys = env.reset(KEY, params)[1], jax.random.split(KEY, 2000)
    for strength in (1.0, 0.0):
        stepped = jax.vmap(env.step, (0, None, None, None))(keys, state, RIGHT, params.replace(strength=strength))
        jax.block_until_ready(stepped)
    assert (frames[0] == NOOP).mean(axis=0) == pytest.approx(0.25 ** np.arange(1, 5), abs=0.025)
    assert (frames[1] == RIGHT).all()


def test_one_life_ends_the_episode_where_six_go_on():
    env, params = jxe.make("MontezumaRevenge-v0", lives=1, strength=0, observation="ram")
    one, six = jax.vmap(lambda lives: play(env, params.replace(lives=lives), [RIGHT] * 20), out_axes=1)(
        jnp.array([1, 6])
    ).terminated.T
    assert one.any() and not six.any()
    with pytest.raises(jxe.InputError, match="at most the 6"):
        jxe.make("MontezumaRevenge-v0", lives=7)


def test_pitfall_tells_each_death_once_and_as_it_happens():
    env, params = jxe.make("Pitfall-v0", strength=0, observation="ram")
    steps = play(env, params, [LEFT] * 520)  # into the swamp of the next screen
    [deaths], end = np.nonzero(steps.info["death"]), steps.terminated.argmax()
    assert len(deaths) == 3 and deaths[-1] == end
    lives_on_screen = steps.state.ram[:, 0]
    assert lives_on_screen[deaths[0] + 20] == lives_on_screen[0] != lives_on_screen[deaths[1]]


def test_pitfalls_screens_are_a_ring():
    env, params = jxe.make("Pitfall-v0", strength=0, observation="ram")
    assert np.unique(play(env, params, [LEFT] * 30).info["cell"]).tolist() == [0, 254]
    assert env.open_cells().sum() == 255 and jxe.make("MontezumaRevenge-v0")[0].open_cells().sum() == 24


@pytest.mark.slow
def test_it_keeps_the_contract_also_with_a_feature():
    for name in ("Pitfall-v0", "Pong-v0+noisy-tv"):
        jxe.check_env(*jxe.make(name))


@pytest.mark.filmed
def test_go_explores_best_episode_replays_in_a_fresh_emulator(tmp_path):
    options = {"max_steps": 80, "observation": "ram"}
    method, others = jx.OpenLoopGoExplore(num_envs=4, explore_steps=80), set(psutil.Process().children())
    results = jx.sweep(["MsPacman-v0"], [method], seeds=1, strengths=[0], steps=384, options=options)
    assert not set(psutil.Process().children()) - others
    fresh = AtariEnv("ms_pacman", frameskip=4, repeat_action_probability=0)
    fresh.reset(seed=1)
    score = sum(fresh.step(action)[1] for action in results.policy(0).play().actions)
    assert score == results.runs["episode_return"].item() == results.curves["best_score"].iloc[-1] > 0
    results.report(tmp_path)
    assert "data:image/gif" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "package", "extra"),
    [
        ("Pitfall-v0", "ale_py", "atari"),
        ("MyWayHome-v0", "vizdoom", "vizdoom"),
        ("MiniHack-Room-5x5-v0", "minihack", "minihack"),
        ("ArmInsertion-v0", "mujoco", "mjx"),
    ],
)
def test_a_missing_package_is_named(name, package, extra, monkeypatch):
    for module in ("hosted.atari", "hosted.my_way_home", "adapters.arm"):
        monkeypatch.delitem(sys.modules, f"jaxplore_envs.{module}", raising=False)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(jxe.InputError, match=rf"{name} needs {package}: .*pip install '\.\[{extra}\]'"):
        jxe.make(name)
