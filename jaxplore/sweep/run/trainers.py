"""Size the batches of a sweep's programs, and keep each program for later rounds."""

import dataclasses
import math
from collections.abc import Callable

from jaxplore.sweep.plan import Program, Run
from jaxplore.sweep.run.devices import Devices
from jaxplore.sweep.run.trainer import Trainer
from jaxplore_envs import adapt

MOST_SAVED_BYTES = 1e9  # by each device, since a preempted machine has about 30 seconds to save in
_ACCELERATOR_BATCH = 1024  # for each device
# Two runs stay within a core's cache, and train a fifth faster than eight. For short ones, storing a batch costs more.
_CPU_BATCHES, _LONG_RUN = (8, 2), 100_000


class Trainers:
    """Each program is compiled once, however many rounds of runs it trains."""

    def __init__(self, devices: Devices, batch_size: int | None, foreseen: list[Program]) -> None:
        """Batches are sized for the `foreseen` runs of a program, if those are more than its first round's."""
        self._devices, self._batch_size, self._made = devices, batch_size, dict[int, Trainer]()
        self._foreseen = {program.number: len(program.runs) for program in foreseen}

    def _most_runs(self, program: Program, runs_of_all: int) -> int:
        devices = self._devices
        if adapt(program.env).is_host_bound:
            return devices.run_multiple  # one run's envs already keep the host's cores busy
        if not devices.on_cpu:
            return _ACCELERATOR_BATCH * devices.run_multiple
        is_long = program.updates * program.steps_per_update >= _LONG_RUN
        return min(math.ceil(runs_of_all / devices.workers), _CPU_BATCHES[is_long] * devices.run_multiple)

    def prepare(self, programs: list[Program], is_new: Callable[[Run], bool]) -> list[Trainer]:
        """A trainer for the runs of each program that are still to do."""
        most_saved_bytes = MOST_SAVED_BYTES if self._batch_size is None else math.inf
        runs_of_all, trainers = max(sum(len(x.runs) for x in programs), sum(self._foreseen.values())), []
        for program in programs:
            if not (runs := list(filter(is_new, program.runs))):
                continue
            if made := self._made.get(program.number):
                trainers.append(made.for_runs(runs))
                continue
            # Another batch size can round differently, so a CPU cuts a resumed sweep as it cut the whole.
            total = max(len(program.runs if self._devices.on_cpu else runs), self._foreseen.get(program.number, 0))
            most_runs, program = (
                self._batch_size or self._most_runs(program, runs_of_all),
                dataclasses.replace(program, runs=runs),
            )
            trainers.append(Trainer(program, self._devices, most_runs, total, most_saved_bytes))
            self._made[program.number] = trainers[-1]
        return trainers
