"""Steps and seconds to 90% success on MiniGrid, with a fresh level in every episode, beside published figures.

    python benchmarks/minigrid_learning.py [TASK or BONUS...]

The settings were chosen on seeds from 16 up. Each seed trains alone on one core, and stops once 90% of its latest
200 or more training episodes succeed.
"""

import math
import sys
from typing import Any, NamedTuple

import jaxplore as jx
from jaxplore.agents.registry import default_label
from speed.solving import median_to_solve

SEEDS = range(4)
METHOD = jx.PPO(num_envs=128, minibatches=8, trunk=(128, 64), recurrent=False, entropy_weight=0.015, trace_decay=0.9)


class Race(NamedTuple):
    task: str
    bonus: Any
    published: str
    target: float  # of steps, which is also where a seed gives up


RACES = [
    Race("MultiRoom-N7-S4", jx.RIDE(weight=0.1), "6M (RIDE)", 6e6),
    Race("MultiRoom-N7-S4", jx.RND(weight=0.3), "12M (RND)", 12e6),
    Race("MultiRoom-N7-S4", jx.ICM(weight=0.1, epochs=1, detach=False, forward_share=0.5), "14M (ICM)", 14e6),
    Race("MultiRoom-N7-S8", jx.NovelD(weight=0.1), "1.5M (RAPID)", 0.75e6),
    Race("MultiRoom-N12-S10", jx.NovelD(weight=0.1), "4M (RAPID)", 2e6),
    Race("KeyCorridorS3R3", jx.NovelD(weight=0.1), "4M (RAPID)", 2e6),
    Race("ObstructedMaze-2Dlh", jx.NovelD(weight=0.1), "31M (RIDE)", 15e6),
]


def main(names: list[str]) -> None:
    print("| task | bonus | steps, median | each seed | seconds, median | target | published |\n" + "|---" * 7 + "|")
    for task, bonus, published, target in RACES:
        if names and not {task, default_label(bonus)} & set(names):
            continue
        agent = jx.make_agent(*jx.make(f"MiniGrid-{task}-v0"), METHOD.replace(bonus=bonus))
        middle, seconds, steps = median_to_solve(agent, SEEDS, target)
        median, *each = (f"{count / 1e6:.3g}M" if math.isfinite(count) else "over" for count in (middle, *steps))
        row = (
            task,
            default_label(bonus),
            median,
            " ".join(each),
            f"{seconds:.0f}",
            f"{target / 1e6:g}M",
            published,
        )
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
