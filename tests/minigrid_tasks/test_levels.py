"""Levels follow Farama's distribution, and can be solved."""

from operator import itemgetter

import jax
import numpy as np
import pytest
from minigrid.core.world_object import Box
from scipy import stats

from jaxplore_envs.minigrid import rules, view
from jaxplore_envs.minigrid import things as th
from jaxplore_envs.minigrid.certify import MOST_STATES, explore, solves
from jaxplore_envs.minigrid.solver import solve

FAMILIES = [
    "DoorKey-8x8-v0",
    "LavaCrossingS11N5-v0",
    "MultiRoom-N6-v0",
    "KeyCorridorS4R3-v0",
    "ObstructedMaze-1Dlhb-v0",
    "ObstructedMaze-Full-v1",
]
FALSE_ALARM = 1e-3  # for all the comparisons of one task together; the seeds are fixed


def our_sample(states):
    """Grids in Farama's encoding with boxes opened, and poses."""
    unboxed = states.replace(things=states.things & ~th.BOXED)
    grids = jax.jit(jax.vmap(lambda state: view.encode(state.tiles().T)))(unboxed)
    return np.asarray(grids), np.stack([states.x, states.y, states.heading], -1)


def their_sample(source, count):
    grids, poses = [], []
    for _ in range(count):
        source.reset()
        source.grid.grid = [cell.contains if isinstance(cell, Box) else cell for cell in source.grid.grid]
        grids.append(source.grid.encode())
        poses.append((*source.agent_pos, source.agent_dir))
    return np.array(grids), np.array(poses)


def measure(grids, poses):
    """Named whole numbers for each level."""
    kind, colour, door_state = np.moveaxis(grids.astype(int), -1, 0)
    level, (x, y) = np.arange(len(grids)), np.indices(kind.shape[1:])
    found = {"agent x": poses[:, 0], "agent y": poses[:, 1], "heading": poses[:, 2]}
    classes = {
        "closed door": door_state == 1,
        "locked door": door_state == 2,
        "key": kind == th.KEY,
        "blue ball": (kind == th.BALL) & (colour == th.BLUE),
        "ball": kind == th.BALL,
        "goal": kind == th.GOAL,
        "wall": kind == th.WALL,
        "lava": kind == th.LAVA,
    }
    for name, mask in classes.items():
        found[f"{name} count"] = mask.sum((1, 2))
        order = mask.reshape(len(mask), -1).cumsum(-1).reshape(mask.shape)
        for nth in range(8 if name not in ("wall", "lava") else 0):
            for what, values in (("x", x), ("y", y), ("colour", colour)):
                found[f"{name} {nth} {what}"] = np.where(mask & (order == nth + 1), values, -1).max((1, 2))
    solid = np.isin(kind, (th.WALL, th.OPEN_DOOR, th.LAVA))
    goals = np.stack([found["goal 0 x"], found["goal 0 y"]], -1)
    for name, (at_x, at_y) in {"agent": poses[:, :2].T, "goal": goals.T}.items():
        for axis, line, at in (("x", solid[level, :, at_y], at_x), ("y", solid[level, at_x], at_y)):
            offset = np.arange(line.shape[1]) - at[:, None]
            before, after = (np.where(line & (sign * offset > 0), abs(offset), 99).min(-1) for sign in (-1, 1))
            found[f"{name}'s room along {axis}"], found[f"{name}'s wall along {axis}"] = before + after, before
    for line in range(1, min(kind.shape[1:]) - 1):
        for axis, lava in (("column", kind[:, line] == th.LAVA), ("row", kind[:, :, line] == th.LAVA)):
            found[f"lava in {axis} {line}"], found[f"gap in {axis} {line}"] = lava.sum(-1), lava[:, 1:].argmin(-1)
    return found


def differences(our_levels, their_levels):
    """The measurements, and pairs of them, that two-sample tests tell apart."""
    ours, theirs = measure(*our_levels), measure(*their_levels)
    names = [name for name in ours if len(np.union1d(ours[name], theirs[name])) > 1]
    p_values = {}
    for name in names:
        table = np.array([np.bincount(sample[name] + 1, minlength=300) for sample in (ours, theirs)])
        rare = table.sum(0) < 20
        table = np.column_stack([table[:, ~rare], table[:, rare].sum(1)])
        p_values[name] = stats.chi2_contingency(table[:, table.any(0)]).pvalue

    a, b = (np.array([sample[name] for name in names], np.float32) for sample in (ours, theirs))
    centre = np.hstack([a, b]).mean(1, keepdims=True)
    for i, name in enumerate(names):
        for relation, pair in (
            ("times", lambda s, i=i: (s - centre)[:i] * (s[i] - centre[i])),
            ("equals", lambda s, i=i: s[:i] == s[i]),
        ):
            one, other = pair(a), pair(b)
            error = np.sqrt(np.hstack([one, other]).var(1) * (1 / one.shape[1] + 1 / other.shape[1])) + 1e-4
            for partner, p in zip(names, 2 * stats.norm.sf(abs(one.mean(1) - other.mean(1)) / error), strict=False):
                p_values[f"{name} {relation} {partner}"] = p
    return {name: p for name, p in p_values.items() if p < FALSE_ALARM / len(p_values)}


@pytest.mark.parametrize("name", FAMILIES)
def test_levels_are_distributed_as_faramas(farama, levels, name):
    ours, theirs = our_sample(levels(name)), their_sample(farama(name), 2000)
    assert differences(ours, theirs) == {}
    if "MultiRoom" not in name:  # whose rarest cells a sample this size misses
        for kind in (th.WALL, th.OPEN_DOOR, th.KEY, th.GOAL, th.LAVA):
            here, there = ((grids[..., 0] == kind).sum(0) for grids, _ in (ours, theirs))
            assert not ((here == 0) & (there > 15) | (there == 0) & (here > 15)).any()


def test_the_comparison_notices_coupled_draws(levels):
    grids, poses = our_sample(levels("DoorKey-8x8-v0"))
    assert differences((grids[:1000], poses[:1000]), (grids[1000:], poses[1000:])) == {}
    coupled = poses[1000:].copy()
    coupled[np.argsort(coupled[:400, 1]), 2] = np.sort(coupled[:400, 2])
    assert "heading times agent y" in differences((grids[:1000], poses[:1000]), (grids[1000:], coupled))


@pytest.mark.parametrize("name", [*FAMILIES, "MultiRoomNoisyTV-N7-S4-v0"])
def test_levels_are_solved_in_time(task, levels, name):
    env, count = task(name), 30
    states = jax.tree.map(itemgetter(slice(count)), levels(name))
    actions = np.full((env.horizon, count), rules.DONE)
    for index in range(count):
        solution = solve(jax.tree.map(itemgetter(index), states))
        actions[: len(solution), index] = solution
        assert len(solution) >= env.shortest_episode

    def step(state, action):
        _, state, _, _, info = env.step_env(jax.random.key(0), state, action, env.default_params)
        return state, (info["success"], info["death"])

    _, (success, death) = jax.lax.scan(jax.vmap(step), states, actions)
    assert (success.sum(0) == 1).all() and not death.any()


@pytest.mark.parametrize("name", ["DoorKey-8x8-v0", "KeyCorridorS4R3-v0", "ObstructedMaze-1Dlhb-v0"])
def test_no_level_is_solved_without_its_key(task, levels, name):
    for index in range(3):
        state = jax.tree.map(itemgetter(index), levels(name))
        keyless = state.replace(things=np.where(th.kind_of(state.things) == th.KEY, 0, state.things))
        graph = explore(task(name), keyless)
        assert len(graph.successor) >= 16 and not graph.info["success"].any()
        assert solve(keyless) is None


def test_small_levels_get_an_exact_certificate(task):
    env = task("DoorKey-5x5-v0")
    params = env.default_params.replace(max_steps_in_episode=100)
    certificate, (_, start) = env.certify(params), env.reset(jax.random.key(0))
    assert certificate.exact and certificate.shortest and len(certificate.solution) <= len(solve(start))
    assert not solves(env, params, start, certificate.solution[:-1])
    assert env.certify(params.replace(max_steps_in_episode=len(certificate.solution) - 1)).solution is None

    def step(state, action):
        _, state, _, _, info = env.step_env(jax.random.key(0), state, action, params)
        return state, info["success"]

    actions = np.random.default_rng(0).integers(7, size=(20_000, 100))
    successes = int(jax.vmap(lambda row: jax.lax.scan(step, start, row)[1].any())(actions).sum())
    assert successes > 100 and stats.binomtest(successes, len(actions), certificate.uniform_success).pvalue > 1e-3


def test_large_levels_get_a_solution_and_a_bound(task):
    env = task("ObstructedMaze-Full-v1")
    certificate = env.certify(env.default_params)
    assert not certificate.exact and not certificate.shortest and certificate.states == MOST_STATES
    assert rules.DROP in certificate.solution and certificate.solution[-1] == rules.PICK_UP
    successes, episodes = certificate.proof["sampled_successes"], certificate.proof["sampled_episodes"]
    assert stats.binom.cdf(successes, episodes, certificate.uniform_success) <= 1e-6 < certificate.uniform_success < 0.1
