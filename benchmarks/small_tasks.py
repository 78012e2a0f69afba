"""Methods on small tasks of their own papers' kind, for docs/results.md. The sweeps resume in `runs/small-tasks`.

python benchmarks/small_tasks.py [NAME...]
"""

import sys
from pathlib import Path

import gymnax

import jaxplore as jx
import jaxplore_envs as jxe
from jaxplore.analysis.signs import SOLVED

ROOT = Path(__file__).parents[1]
OUT = ROOT / "benchmarks" / "results" / "small-tasks"
THREE_ROOMS = """
    S....#.....#....G
    .....#.....#.....
    ...........#.....
    .....#.....#.....
    .....#...........
"""
WINDING = """
    S..#...#G
    ##.#.#.#.
    ...#.#...
    .###.####
    .....####
"""
DQNS = ["dqn", "dqn-boltzmann", "noisy-dqn"]
CONTROL = {"envs": ["StickyActions-v1"], "strengths": [0]}
SWEEPS = {
    "mountain-car": {"envs": ["MountainCarContinuous-v0"], "methods": ["ppo", "rnd", "count"], "steps": 3e5},
    "deceptive-reward": {
        "envs": ["DeceptiveReward-v0"],
        "methods": ["ppo", "go-explore", "go-explore-replay", "go-explore-policy"],
        "strengths": [1],
    },
    "three-rooms": {
        "envs": {"three rooms": jxe.from_map(THREE_ROOMS, horizon=64)},
        "methods": ["ppo", "sil", "self-play-repeat", "self-play-reverse"],
    },
    "winding": {
        "envs": {"winding way": jxe.from_map(WINDING, horizon=48)},
        "methods": ["ppo", "self-play-repeat"],
        "seeds": [*range(16), *range(32, 48)],  # those between were used for tuning
    },
    "deep-sea": {
        "envs": {"DeepSea 20": gymnax.make("DeepSea-bsuite", size=20)},
        "methods": {name: name for name in ("dqn", "bootstrapped-dqn")} | {"ucb": jx.BootstrappedDQN(ucb=True)},
        "steps": 390 * 512,  # whole updates, and just under 10,000 episodes of 20 steps
    },
    "cart-pole": {"envs": ["SparseCartPole-v0"], "methods": DQNS, "steps": 3e5},
    "agents-with-bonuses": CONTROL | {"methods": ["sil+count", "dqn+count", "dqn+episodic-count", "dqn+rnd"]},
}

OUT.mkdir(exist_ok=True)
for name in sys.argv[1:] or SWEEPS:
    runs = jx.sweep(**{"seeds": 8} | SWEEPS[name], out=ROOT / "runs" / "small-tasks" / name, progress=False).runs
    # The pole has no goal. A return of -0.5 or more means that half the episodes or more lasted all 500 steps.
    solved = runs["episode_return"] >= -0.5 if name == "cart-pole" else runs["success"] >= SOLVED
    counts = runs.assign(runs=1, solved=solved, found=runs["first_success_step"].notna())
    table = counts.groupby("method", sort=False)[["runs", "solved", "found"]].sum()
    table.to_csv(OUT / f"{name}.csv")
    print(f"\n{name}\n\n{table.to_markdown()}", flush=True)
