"""Each bonus, with its defaults, on the MiniGrid tasks that its paper solves.

    python benchmarks/minigrid_learning.py [TASK or BONUS...] [--most-steps 1e7]

The defaults were chosen on seeds from 16 up. These runs take the seeds from 0, and are stored, so that they resume.
A seed stops once 90% of its latest 200 or more training episodes succeed.
"""

import argparse
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jaxplore as jx
from jaxplore.agents.registry import METHODS
from learning_tables import PATIENCE, Table, Trainer, markdown, median, met, short, summary

SEEDS = range(4)


class Race(NamedTuple):
    bonus: str
    task: str
    published: float  # steps


RACES = [
    Race("ride", "MultiRoom-N7-S4-v0", 6e6),
    Race("ride", "MultiRoomNoisyTV-N7-S4-v0", 11e6),
    Race("ride", "MultiRoom-N7-S8-v0", 16e6),
    Race("ride", "MultiRoom-N10-S4-v0", 5e6),
    Race("ride", "MultiRoom-N12-S10-v0", 20e6),
    Race("ride", "KeyCorridorS3R3-v0", 11e6),
    Race("ride", "ObstructedMaze-2Dlh-v0", 31e6),
    Race("count", "MultiRoom-N7-S4-v0", 6e6),
    Race("count", "MultiRoomNoisyTV-N7-S4-v0", 14e6),
    Race("count", "MultiRoom-N7-S8-v0", 23e6),
    Race("count", "MultiRoom-N10-S4-v0", 19e6),
    Race("count", "KeyCorridorS3R3-v0", 14e6),
    # RIDE's code counts whole grids, which no two levels share. So its Count is closer to this bonus.
    Race("episodic-count", "MultiRoom-N7-S4-v0", 6e6),
    Race("episodic-count", "MultiRoomNoisyTV-N7-S4-v0", 14e6),
    Race("episodic-count", "MultiRoom-N7-S8-v0", 23e6),
    Race("episodic-count", "MultiRoom-N10-S4-v0", 19e6),
    Race("episodic-count", "KeyCorridorS3R3-v0", 14e6),
    Race("rnd", "MultiRoom-N7-S4-v0", 12e6),
    Race("rnd", "MultiRoomNoisyTV-N7-S4-v0", 12e6),
    Race("rnd", "KeyCorridorS3R3-v0", 22e6),
    Race("rnd", "ObstructedMaze-2Dlh-v0", 59e6),
    Race("icm", "MultiRoom-N7-S4-v0", 14e6),
    Race("deir", "DoorKey-8x8-v0", 123e3),
    Race("deir", "ObstructedMaze-Full-v1", 50e6),
    Race("agac", "MultiRoom-N10-S10-v0", 0.8e6),
    Race("agac", "KeyCorridorS4R3-v0", 4e6),
    Race("noveld", "MultiRoom-N7-S8-v0", 120e6),
    Race("noveld", "MultiRoom-N12-S10-v0", 120e6),
    Race("noveld", "KeyCorridorS3R3-v0", 120e6),
    Race("noveld", "KeyCorridorS6R3-v0", 120e6),
    Race("noveld", "ObstructedMaze-2Dlh-v0", 120e6),
    Race("noveld", "ObstructedMaze-2Dlhb-v1", 120e6),
    Race("noveld", "ObstructedMaze-Full-v1", 120e6),
]


def rows(races: list[Race], most_steps: float) -> Iterator[dict[str, Any]]:
    table = Table("bonuses")
    for bonus, task, published in races:
        labels, trainer = {"bonus": bonus, "task": task}, Trainer(*jx.make(f"MiniGrid-{task}"))
        runs = table.race_for_median(labels, trainer, METHODS[bonus], SEEDS, min(max(published, PATIENCE), most_steps))
        row = {"bonus": f"`{bonus}`", "task": task} | summary(runs)
        is_open = math.isinf(median(runs)) and runs["steps"].max() < published
        yield row | {"published": short(published)} | ({"met": "open"} if is_open else met(median(runs) <= published))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="bonuses, tasks, or some of both; all by default")
    parser.add_argument("--most-steps", type=float, default=math.inf, help="give up here, if the paper went on longer")
    options = parser.parse_args()
    names, bonuses, tasks = set(options.names), {x.bonus for x in RACES}, {x.task for x in RACES}
    if unknown := names - bonuses - tasks:
        parser.error(f"{min(unknown)} is none of {', '.join([*sorted(bonuses), *sorted(tasks)])}")
    chosen = [x for x in RACES if x.bonus in (names & bonuses or bonuses) and x.task in (names & tasks or tasks)]
    for line in markdown(rows(chosen, options.most_steps)):
        print(line, flush=True)
