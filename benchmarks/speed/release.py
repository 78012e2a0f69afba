"""This checkout beside release 0.3.0, at the same time and on one core each. It needs the git history."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

ROOT, RELEASE, REPEATS = Path(__file__).resolve().parents[2], "8185c7f", 7


def _fastest(work: Callable[[], Any]) -> float:
    """Of several times, since other work on the machine only ever adds to them."""
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def _compiled(function: Callable[..., Any], count: int, steps: int) -> dict[str, float]:
    import jax

    keys, began = jax.random.split(jax.random.key(0), count), time.perf_counter()
    compiled = jax.jit(jax.vmap(function)).lower(keys).compile()
    compiling = time.perf_counter() - began
    return {"steps/s": count * steps / _fastest(lambda: jax.block_until_ready(compiled(keys))), "compile s": compiling}


def training(name: str, env_id: str, steps: int, **options: Any) -> dict[str, float]:
    import jaxplore as jx
    from jaxplore.agents.registry import METHODS

    return _compiled(jx.make_train(*jx.make(env_id, **options), METHODS[name], steps), 2, steps)


def figure_15() -> dict[str, float]:
    """Each checkout has its own form of that set-up."""
    sys.path.append(str(Path.cwd() / "benchmarks" / "evidence"))
    import figure_15
    import jaxplore as jx

    env, steps = figure_15.GreySevenRooms(observation="pixels"), figure_15.METHOD.steps_per_update
    return _compiled(jx.make_train(env, env.default_params, figure_15.METHOD, steps), 2, steps)


WORK: dict[str, Callable[[], dict[str, float]]] = {
    **{name: partial(training, name, "StickyActions-v0", 2**16) for name in ("ppo", "rnd")},
    "rnd, pixels": partial(training, "rnd", "StickyActions-v0", 2**15, observation="pixels"),
    "icm, Figure 15": figure_15,
    "rnd, recurrent": partial(training, "rnd", "RetraceSteps-v0", 2**16),
    **{name: partial(training, name, "StickyActions-v0", 2**15) for name in ("dqn", "noisy-dqn", "bootstrapped-dqn")},
}


def _in_a_process(name: str, checkout: Path, core: int) -> dict[str, float]:
    variables = {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'envs'}", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [sys.executable, Path(__file__).resolve(), name, str(core)]
    return json.loads(subprocess.check_output(command, env=os.environ | variables, cwd=checkout).splitlines()[-1])


def release() -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-xC", old], input=archive, check=True)
        for name in WORK:
            with ThreadPoolExecutor(2) as pool:
                both = pool.map(partial(_in_a_process, name), (Path(old), ROOT), (0, -1))
                sides = dict(zip(("0.3.0's", "our"), both, strict=True))
            figures = {f"{side} {key}": x for side, measured in sides.items() for key, x in measured.items()}
            yield {"work": name, "ratio": figures["our steps/s"] / figures["0.3.0's steps/s"]} | figures


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # left to share cores, two runs of one program differ by up to half
        os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[int(sys.argv[2])]])
    print(json.dumps(WORK[sys.argv[1]]()))
