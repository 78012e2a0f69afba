"""Every environment and method beside the device's ceilings, and how cost grows with size."""

from collections.abc import Collection, Iterator
from typing import Any

import jaxplore as jx
import jaxplore_envs as jxe
import ours
from jaxplore.agents.registry import METHODS
from timing import ON_CPU, measure_seeds
from work import ceilings, work_of

Rows = Iterator[dict[str, Any]]
WIDER = 1 if ON_CPU else 32


def limits() -> Rows:
    operations, traffic = ceilings()
    yield {"GFLOP/s in products": operations / 1e9, "GB/s": traffic / 1e9}


def _figures(program: Any, seeds: int, steps: int) -> dict[str, float]:
    timing, work = measure_seeds(program, seeds, steps), work_of(program, steps)
    return {
        "steps/s": timing.steps_per_second,
        "share of the limit": timing.steps_per_second * work.least_seconds,
        "operations/step": work.operations,
        "bytes/step": work.bytes,
        "compile s": timing.compile_seconds,
        "MB": timing.megabytes,
    }


def envs() -> Rows:
    for env_id in jxe.ids():
        for observation in ("symbolic", "pixels") if env_id != "SparseCartPole-v0" else (None,):
            task = jx.make(env_id, **{"observation": observation} if observation else {})
            shape = (256, (64 if observation == "pixels" else 512) * WIDER)
            figures = _figures(ours.stepping(*task, shape), 1, shape[0] * shape[1])
            yield {"env": env_id, "observation": observation or "vector"} | figures


def methods(names: Collection[str] = METHODS) -> Rows:
    """With their defaults, on RetraceSteps-v0. DDPG has the point mass of version 1. Some have no recurrent form."""
    for name, method in ((name, METHODS[name]) for name in names):
        metric = "cells" if name == "go-explore-open-loop" else "episode_return"  # it plays no episode of its own
        for recurrent in (False, True) if getattr(method, "recurrent", False) is not False else (None,):
            settings, steps = method if recurrent is None else method.replace(recurrent=recurrent), 2**13
            task = (
                jx.make("RetraceSteps-v1", actions="continuous")
                if getattr(method, "box_only", False)
                else jx.make("RetraceSteps-v0")
            )
            figures = _figures(ours.training(*task, settings, steps, metric), 8 * WIDER, steps)
            yield {"method": name, "policy": "recurrent" if recurrent else "feed-forward"} | figures


def scaling() -> Rows:
    def row(series: str, axis: str, size: int, program: Any, seeds: int, steps: int) -> dict[str, Any]:
        timing = measure_seeds(program, seeds, steps)
        return {
            "series": series,
            "axis": axis,
            "size": size,
            "steps/s": timing.steps_per_second,
            "MB": timing.megabytes,
        }

    grid, minigrid = jx.make("StickyActions-v0"), jx.make("MiniGrid-DoorKey-8x8-v0")
    for count in (16, 256, 4096, 65536):
        steps = max(2**20 // count, 32 * WIDER)
        for env, params in (grid, minigrid):
            yield row(
                f"{env.name}, stepping", "envs", count, ours.stepping(env, params, (steps, count)), 1, steps * count
            )
        steps = max(2**18, 32 * count) * WIDER
        yield row("ppo", "envs", count, ours.training(*grid, jx.PPO(num_envs=count), steps), 1, steps)
    for seeds in (1, 8, 64, 1024):
        for name in ("ppo", "rnd"):
            steps = max(2**18 // seeds, 2048) * WIDER
            yield row(name, "seeds", seeds, ours.training(*grid, METHODS[name], steps), seeds, steps)
    for horizon in (64, 640, 6400):
        for name in ("episodic-count", "e3b", "ngu"):
            task, steps = (grid[0], grid[1].replace(max_steps_in_episode=horizon)), 2**14
            yield row(name, "horizon", horizon, ours.training(*task, METHODS[name], steps), 2 * WIDER, steps)
    for steps in (2**18, 10 * 2**18):
        yield row("ppo", "steps", steps, ours.training(*grid, jx.PPO(), steps), 2, steps)


def width() -> Rows:
    """Training steps a second, against the runs that one program holds, and as a share of the modelled speed."""
    for name in ("ppo", "rnd", "icm", "e3b", "ngu", "generalist"):
        train, steps = ours.training(*jx.make("StickyActions-v1"), METHODS[name], 2**15), 2**15
        timings = {runs: measure_seeds(train, runs, steps) for runs in (8, 1024)}
        row = {f"{runs:,} runs": timing.steps_per_second for runs, timing in timings.items()}
        yield {"method": name} | row | {f"of the model at {runs:,}": x.share_of_model for runs, x in timings.items()}


def accelerator() -> Rows:
    """The two aims for a GPU: 100M training steps a second, and 32 seeds of MultiRoom-N6 solved in 10 s."""
    task = jx.make("MiniGrid-MultiRoom-N6-v0")
    small = jx.PPO(preset="light", num_envs=512, minibatches=2, epochs=1, recurrent=False)
    explorer = jx.PPO(
        preset="light",
        bonus=jx.NovelD(weight=0.1),
        num_envs=128,
        minibatches=8,
        trunk=(128, 64),
        recurrent=False,
        entropy_weight=0.015,
        trace_decay=0.9,
    )
    for work, method, seeds, steps in [("ppo", small, 256, 2**20), ("noveld", explorer, 32, 2**20)]:
        timing = measure_seeds(ours.training(*task, method, steps, "success"), seeds, steps)
        seconds = seeds * steps / timing.steps_per_second
        yield {"work": work, "seeds": seeds, "steps/s": timing.steps_per_second, "s": seconds, "success": timing.result}
