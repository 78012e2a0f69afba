"""Look at some finished runs: film their policies, and hold them and their bonuses against a solution."""

import io
from contextlib import suppress
from typing import Any

import jax
import msgspec
import numpy as np

from jaxplore.analysis.signs import SOLVED
from jaxplore.bonuses.faults import BonusError
from jaxplore.core.probe import Probe
from jaxplore.sweep.plan import Run
from jaxplore.sweep.run.steps import Outcome
from jaxplore.sweep.run.trainer import Trainer
from jaxplore.training.trained import Episode, TrainedBonus, TrainedPolicy
from jaxplore_envs.core import platform
from jaxplore_envs.core.door import adapt
from jaxplore_envs.core.trees import keys_as_bits, keys_from_bits

_MOST_FILMS = 64
_PROBED_STEPS, _MOST_EPISODES = 2000, 8


def _paid(bonus: TrainedBonus, episode: Episode | None) -> list[float]:
    """A bonus that can score only rollouts of its training's shape goes without a trace, and keeps its run."""
    with suppress(BonusError):
        if episode and bonus.state is not None:
            return np.nan_to_num(bonus.score(episode)).tolist()
    return []


def _probe(policy: TrainedPolicy, bonus: Any, first: Episode) -> Probe:
    """`first` is an episode of the policy on level 0."""
    route = adapt(policy.env).route(policy.params)
    solution = policy.following(route.actions) if route else None
    paid = [_paid(TrainedBonus(policy, bonus), episode) for episode in (solution, first)]
    if solution is None or "state_id" not in solution.info:
        return Probe([], [], [], *paid)
    seeds = range(1, min(_PROBED_STEPS // policy.task.horizon, _MOST_EPISODES))
    episodes = [first, *(policy.play(seed, level=0) for seed in seeds)]
    reached = np.mean([np.isin(solution.info["state_id"], x.info["state_id"]) for x in episodes], axis=0)
    progress = solution.info.get("progress", np.zeros(len(reached), int))
    return Probe(reached.tolist(), list(route.deadly), progress.tolist(), *paid)


def footage(trainer: Trainer, runs: list[Run], rows: list[dict[str, Any]], outcome: Outcome) -> dict[str, np.ndarray]:
    """In each setting, a GIF and a probe of the first seed that ended as most did, and probes of the unsolved."""
    settings: dict[Any, list[int]] = {}
    for index, run in enumerate(runs):
        if run.is_watched:
            settings.setdefault(tuple((run.labels | {"seed": None}).values()), []).append(index)
    made, program, types = {}, trainer.program, trainer.outcome_types
    for indices in list(settings.values())[:_MOST_FILMS]:
        solved = [rows[index]["success"] >= SOLVED for index in indices]
        example = indices[solved.index(2 * sum(solved) > len(solved))]
        for index in (at for at, is_solved in zip(indices, solved, strict=True) if at == example or not is_solved):
            kept = jax.tree.map(lambda leaf, at=index: leaf[at], (outcome.weights, outcome.bonus))
            weights, bonus = keys_from_bits((types.weights, types.bonus), kept)
            policy = TrainedPolicy(program.env, runs[index].params, runs[index].method, program.task, weights)
            with platform.forced(trainer.devices.path):
                episode = policy.play(level=0)
                made[f"probe_{index}"] = msgspec.json.encode(_probe(policy, bonus, episode))
                if index == example and adapt(program.env).draws(policy.params):
                    episode.save_gif(file := io.BytesIO(), longest_side=1)
                    made[f"film_{index}"] = file.getvalue()
    return {name: np.frombuffer(data, np.uint8) for name, data in made.items()}


def rehearse(trainer: Trainer) -> None:
    """Film blank weights while an accelerator trains, so that the real films need no compiling."""
    watched = [run for run in trainer.program.runs if run.is_watched]
    if watched and not adapt(trainer.program.env).is_host_bound:
        types = jax.eval_shape(keys_as_bits, trainer.outcome_types)
        blank = jax.tree.map(lambda leaf: np.zeros((1, *leaf.shape[1:]), leaf.dtype), types)
        footage(trainer, watched[:1], [{"success": 0.0}], blank)
