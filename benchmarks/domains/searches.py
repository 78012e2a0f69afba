"""Go-Explore on Atari, until it reaches a target. Its best episode is then played in a fresh emulator."""

import gzip
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import jaxplore as jx
from jaxplore.agents.archive import Visit
from jaxplore.agents.go_explore.open_loop import OpenLoopState
from jaxplore.sweep.store.folder import locate, write
from jaxplore_envs.core import platform
from jaxplore_envs.drawing.pictures import save_gif

_FRAME_SKIP, _MOST_PICTURES, _FRAMES_BETWEEN_SAVES = 4, 300, 1e6
_MOST_STEPS = 9000  # of an episode, since the ways that a search finds are far from the shortest
_LEVEL = 57  # in the RAM of Montezuma's Revenge


class Replayed(NamedTuple):
    score: float
    ram: np.ndarray  # at the end
    pictures: list[np.ndarray]


def replay(game: str, best: Visit) -> Replayed:
    from ale_py import AtariEnv

    env, score, pictures = AtariEnv(game, frameskip=_FRAME_SKIP, repeat_action_probability=0), 0.0, []
    env.reset(seed=0)
    for step, action in enumerate(actions := np.asarray(best.way.actions[: best.length])):
        picture, reward, *_ = env.step(action)
        score += reward
        pictures += [picture] * (step % -(-len(actions) // _MOST_PICTURES) == 0)
    return Replayed(score, env.ale.getRAM(), pictures)


def _scores(least: float) -> Callable[[OpenLoopState], Any]:
    return lambda state: state.best.score >= least


def _finishes_a_level(state: OpenLoopState) -> bool:
    has_been_there = state.archive.entries.way.state.ram[:, _LEVEL].any()
    return has_been_there and replay("montezuma_revenge", state.best).ram[_LEVEL] > 0


@dataclass
class Search:
    env_id: str
    most_frames: float
    is_reached: Callable[[OpenLoopState], Any]
    from_ram: bool
    seed: int = 1

    def __call__(self, file: Path) -> list[dict[str, Any]]:
        seen = {"observation": "ram"} if self.from_ram else {"frames": 1}
        env, params = jx.make(self.env_id, strength=0, lives=1, max_steps=_MOST_STEPS, **seen)
        agent = jx.make_agent(env, params, jx.OpenLoopGoExplore(cell="state_id" if self.from_ram else None))
        update = jax.jit(agent.update, donate_argnums=0, compiler_options=platform.compiler_options(runs_once=False))
        checkpoint = Path("runs") / "domains" / f"{file.name}.pickle.gz"
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        if checkpoint.exists():
            state, frames = pickle.loads(gzip.decompress(checkpoint.read_bytes()))
        else:
            state, frames = jax.jit(agent.init)(jax.random.key(self.seed)), 0
        per_update = _FRAME_SKIP * agent.settings.steps_per_update

        def row() -> dict[str, Any]:
            found = {"score": float(state.best.score), "steps of the episode": int(state.best.length)}
            found |= {"rooms": int(state.record.visited.sum()), "cells": int(state.archive.held.sum())}
            return {"frames": frames} | found

        while not (is_met := bool(state.best.final and self.is_reached(state))):
            if frames + per_update > self.most_frames:
                break
            (state, _), frames = update(state), frames + per_update
            if frames % _FRAMES_BETWEEN_SAVES < per_update:
                write(locate(checkpoint), gzip.compress(pickle.dumps((state, frames)), compresslevel=1))
                print(row(), file=sys.stderr, flush=True)
        actions = np.asarray(agent.weights(state)["actions"][: state.best.length])
        np.savetxt(file.with_suffix(".txt"), actions[None], fmt="%d")
        replayed = replay(env.game, state.best)
        save_gif(replayed.pictures, file.with_suffix(".gif"), longest_side=1)
        checkpoint.unlink(missing_ok=True)
        return [row() | {"replayed score": replayed.score, "met": is_met}]


SEARCHES = {
    "montezuma-frames": Search("MontezumaRevenge-v0", 50e6, _scores(2500), from_ram=False),
    "montezuma-ram": Search("MontezumaRevenge-v0", 100e6, _finishes_a_level, from_ram=True),
    "pitfall-ram": Search("Pitfall-v0", 100e6, _scores(1), from_ram=True),
}
