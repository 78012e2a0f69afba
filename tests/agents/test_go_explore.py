import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.agents.archive import Archive, Visit, by_runs_seen, by_steps_taken
from jaxplore.agents.go_explore.demonstration import Backward, best_of, no_demonstration
from jaxplore.agents.go_explore.policy_based import Route
from support import play, trained


def visits(rows):
    """Of cell, score and length. The way is the row's number."""
    cell, score, length = np.transpose(rows)
    return Visit(
        np.uint32(2 * cell + 1), np.float32(score), np.int32(length), cell < 0, np.arange(len(rows), dtype="i")
    )


add = jax.jit(lambda archive, visits: archive.add(visits, jnp.ones_like(visits.final)))


def archive_of(rows, slots=64):
    return add(Archive.of(jax.tree.map(lambda leaf: leaf[0], visits(rows)), slots), visits(rows))


def test_cells_are_chosen_by_how_seldom_they_were_seen():
    archive, _ = archive_of([(0, 0, 0), (1, 0, 1), (2, 0, 2)])
    cells = np.uint32([1, 3, 5])
    archive = archive.count(cells, np.array([0, 3, 15]))
    archive = archive.replace(choices=np.zeros(20_000, int)).choose(jax.random.key(0), by_runs_seen)
    chosen = archive.draw(jax.random.bits(jax.random.key(1), (100_000,))).cell
    assert_allclose((chosen[:, None] == cells).mean(axis=0), np.array([4, 2, 1]) / 7, atol=0.01)


@pytest.mark.parametrize(("recounts_shorter", "counts"), [(True, [0, 0, 7]), (False, [0, 7, 7])])
def test_which_visits_have_a_cell_counted_anew(recounts_shorter, counts):
    archive, _ = archive_of([(0, 0, 5), (1, 0, 5), (2, 0, 5)])
    later = visits([(0, 1, 9), (1, 0, 4), (2, 0, 6)])
    archive = archive.count(later.cell, np.full(3, 7))
    assert_array_equal(archive.count_at(later), [0, 7, 7])
    archive, _ = archive.add(later, np.ones(3, bool), recounts_shorter)
    assert_array_equal(archive.count_at(later), counts)


def test_an_empty_slot_is_never_chosen():
    archive, _ = archive_of([(cell, 0, 0) for cell in np.random.default_rng(0).integers(2**30, size=5000)], 2**16)
    archive = archive.replace(counts=300 * jax.random.exponential(jax.random.key(0), (2**16,)), choices=np.zeros(2**20))
    assert archive.held[archive.choose(jax.random.key(1), by_steps_taken).choices].all()


def test_a_policy_returns_to_cells_by_the_steps_taken_in_them():
    assert_allclose(by_steps_taken(np.array([0, 2, 6])), [1, 0.5, 0.25])


def test_reaching_a_later_cell_moves_the_goal_beyond_it():
    a, b, c, d = range(4)
    route = Route(jnp.array([a, b, c, d]), 4)
    assert route.cells[route.follow(1, c, window=10)] == d
    assert [route.follow(1, cell, window=2) for cell in (a, d)] == [1, 1]


@settings(deadline=None, derandomize=True, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(1, 4)), min_size=12, max_size=12))
def test_each_cell_keeps_its_best_visit_whole(rows):
    # Two new cells that want one slot take turns.
    archive, _ = add(archive_of(rows)[0], visits(rows))
    entries = jax.tree.map(lambda leaf: leaf[archive.held].tolist(), archive.entries)
    kept = {cell // 2: (score, -length) for cell, score, length in zip(*entries[:3], strict=True)}
    assert kept == {cell: max((s, -n) for c, s, n in rows if c == cell) for cell, *_ in rows}
    assert [rows[way] for way in entries.way] == [(cell, score, -length) for cell, (score, length) in kept.items()]


def test_a_full_archive_turns_new_cells_away_and_still_improves_old_ones():
    archive, _ = archive_of([(cell, 0, 5) for cell in range(4)], slots=4)
    archive, metrics = add(archive, visits([(9, 1, 1), (2, 0, 3), (3, 0, 7), (1, 1, 9)]))
    assert archive.entries.cell.tolist() == [1, 3, 5, 7] and archive.entries.length.tolist() == [5, 9, 3, 5]
    assert metrics["turned_away"].mean == 0.25


@pytest.mark.slow
def test_a_sweep_reports_a_full_archive():
    methods = {"cramped": jx.GoExplore(slots=8), "roomy": jx.GoExplore()}
    results = jx.sweep(["Resettability-v0"], methods, seeds=1, steps=8000, progress=False)
    assert results.runs["archive_full"].tolist() == [True, False] and (results.runs["strength"] == 1).all()
    assert "cramped turned cells away from a full archive in 1 run" in results.table()
    assert "n/a: GoExplore needs to restore states, which Resettability-v0 at strength 0" in results.table()
    assert results.curves["entropy"].isna().all() and "roomy turned" not in results.table()


def test_the_best_episode_is_the_shortest_of_the_highest():
    episodes = visits([(0, 1, 9), (0, 2, 8), (0, 2, 6), (0, 3, 1)])
    none = no_demonstration(jax.tree.map(lambda leaf: leaf[0], episodes))
    best, is_new = best_of(none, episodes, np.array([True, True, True, False]))
    assert (best.way, is_new) == (2, True)
    assert not best_of(best, episodes, np.array([True, True, True, False]))[1]
    assert best_of(none, episodes, np.zeros(4, bool))[0].length == 0


@pytest.mark.parametrize("succeeds", [True, False])
def test_the_pointer_moves_back_only_with_success(succeeds):
    def update(backward, noise):
        backward = backward.after(backward.start(noise, 8), noise >= 0, succeeds, 39, window=8, threshold=0.2)
        return backward, backward.pointer

    noise = jax.random.bits(jax.random.key(0), (30, 16))
    _, pointers = jax.lax.scan(update, Backward(jnp.int32(39), jnp.zeros(64)), noise)
    assert pointers[-1] == 0 if succeeds else (pointers == 39).all()


def test_every_stored_action_sequence_replays_to_its_cell_and_score():
    env, params = jx.make("DeceptiveReward-v0")
    method = jx.ReplayGoExplore(slots=128)
    archive, task = trained(env, params, method, 8000)[0].coach_state.archive, method.task(env, params)
    entries = jax.tree.map(lambda leaf: np.asarray(leaf)[archive.held & (archive.entries.length > 0)], archive.entries)
    assert len(entries.cell) > 15 and entries.score.min() < -0.02
    for cell, score, length, actions in zip(*entries[:3], entries.way.actions, strict=True):
        steps = play(env, params, actions[:length])
        assert method.cell_of(task, steps[-1]["final_observation"]) == cell
        assert_allclose(sum(step["reward"] for step in steps), score, atol=1e-6)


@pytest.mark.slow
def test_a_sticky_demonstration_is_played_again_exactly():
    env, params = jxe.from_map("S..#\n#.##\n#..G", horizon=24, sticky_probability=0.5)
    progress = trained(env, params, jx.GoExplore(patience=1, window=1, slots=64), 6000)[0].coach_state
    last = progress.best.length - 1
    assert progress.recorded == last and progress.states.time[last] == last
    state = jax.tree.map(lambda leaf: leaf[last], progress.states)
    assert (
        env.step(jax.random.key(progress.best.way.seeds[last + 1]), state, progress.best.way.actions[last], params)[2]
        == 1
    )


def test_pixels_are_downscaled():
    method = jx.GoExplore()
    env, params = jx.make("Resettability-v0", observation="pixels")
    image = np.full((12, 12, 3), 40, np.uint8)
    speck, patch = image.copy(), image.copy()
    speck[0, 0], patch[:4, :4] = 90, 90
    cells = [method.cell_of(method.task(env, params), picture) for picture in (image, speck, patch)]
    assert cells[0] == cells[1] != cells[2]


@pytest.mark.slow
def test_cells_from_a_function_or_the_true_state():
    env, params = jx.make("NoisyTV-v0")
    cells = {
        name: trained(env, params, jx.GoExplore(cell=cell, slots=512), 4000)[1]["cells"][-1]
        for name, cell in {"all": None, "view": lambda obs: (obs[..., 0], obs[..., 1]), "true": "state_id"}.items()
    }
    assert max(cells["view"], cells["true"]) < 45 and cells["all"] > 300
    assert jx.GoExplore(cell="state_id").privileged and not jx.GoExplore().privileged


@pytest.mark.slow
def test_an_edited_cell_function_is_noticed(tmp_path):
    def sweep(cell):
        method = jx.PolicyGoExplore(cell=cell, slots=64)
        return jx.sweep(["Resettability-v0"], [method], strengths=[1], seeds=1, steps=1, out=tmp_path, progress=False)

    results = sweep(lambda obs: obs[1, 1])
    with pytest.raises(jx.InputError, match="its code was edited"):
        sweep(lambda obs: obs[0, 1])
    with pytest.raises(jx.InputError, match="pass it as method="):
        results.policy(0)
    episode = results.policy(0, method=jx.PolicyGoExplore(cell=lambda obs: obs[1, 1], slots=64)).play()
    assert_array_equal(episode.rewards, np.zeros(64))


@pytest.mark.parametrize(
    "method", [jx.ReplayGoExplore(slots=64), jx.PolicyGoExplore(slots=64)], ids=["replay", "policy"]
)
@pytest.mark.slow
def test_without_a_goal_the_policy_learns_from_its_own_episodes(method):
    assert np.nanmax(trained(*jx.make("SparseCartPole-v0"), method, 6e4)[1]["episode_length"]) > 60
