"""Keep the devices busy with a sweep's batches, save them in time, and show how far they are."""

import dataclasses
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax

from jaxplore.sweep.plan import Program, Run
from jaxplore.sweep.run.batch import Batch
from jaxplore.sweep.run.devices import agree, leads
from jaxplore.sweep.run.footage import rehearse
from jaxplore.sweep.run.progress import progress_bar
from jaxplore.sweep.run.trainer import Trainer, memory_shortage
from jaxplore.sweep.run.trainers import MOST_SAVED_BYTES
from jaxplore.sweep.store.batches import Finished
from jaxplore.sweep.store.checkpoints import Checkpoints
from jaxplore.sweep.store.folder import StorageError
from jaxplore.sweep.store.shards import Pieces
from jaxplore_envs import InputError, adapt
from jaxplore_envs.core.platform import cores

TERMINATED = 128 + signal.SIGTERM
_CHUNK_SECONDS = 2.0  # a preempted machine has about 30 to save in
_MOST_COMPILERS = 4
_WAKING_SECONDS = 0.2


def batches(trainer: Trainer, checkpoints: Checkpoints) -> list[list[Run]]:
    """Runs that were saved together go on together, and first."""
    groups: dict[str | None, list[Run]] = {}
    for run in trainer.program.runs:
        saved = checkpoints.find(run.labels)
        groups.setdefault(saved.name if saved else None, []).append(run)
    ordered, size = [groups[name] for name in sorted(groups, key=lambda name: name is None)], trainer.batch_size
    return [runs[first : first + size] for runs in ordered for first in range(0, len(runs), size)]


def updates_left(program: Program, run: Run, checkpoints: Checkpoints) -> int:
    saved = checkpoints.find(run.labels)
    return program.updates - (saved.updates if saved else 0)


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL if before is None else before)


class _Room:
    """Batches share an accelerator only while they fit its memory together, and could all be saved in time."""

    def __init__(self) -> None:
        self._freed, self._shares = threading.Condition(), list[float]()

    @contextmanager
    def taken_by(self, trainer: Trainer) -> Iterator[None]:
        memory = trainer.bytes_needed / trainer.devices.bytes_for_a_batch
        share = max(memory, trainer.saved_bytes / MOST_SAVED_BYTES) * trainer.devices.overlaps
        with self._freed:
            self._freed.wait_for(lambda: not self._shares or sum(self._shares) + share <= 1)
            self._shares.append(share)
        try:
            yield
        finally:
            with self._freed:
                self._shares.remove(share)
                self._freed.notify_all()


@dataclasses.dataclass
class Schedule:
    trainers: list[Trainer]
    checkpoints: Checkpoints
    checkpoint_seconds: float  # infinite where the sweep is not stored
    on_finished: Callable[[Finished], None]
    callback: Callable[[dict[str, Any]], None] | None
    progress: bool

    def run(self) -> None:
        """Whatever stops it, be that a signal or an error, the batches under way are saved first."""
        self._stopping, self._queue_lock, self._report_lock = threading.Event(), threading.Lock(), threading.Lock()
        programs, devices = [trainer.program for trainer in self.trainers], self.trainers[0].devices
        self._room, workers = _Room(), devices.batches_in_flight
        total = sum(updates_left(p, run, self.checkpoints) * p.steps_per_update for p in programs for run in p.runs)
        self._bar = progress_bar(
            self.progress, desc="compiling", total=total, unit="step", unit_scale=True, smoothing=0
        )
        # Several hosts must compile in one order.
        compilers = ThreadPoolExecutor(min(cores(), _MOST_COMPILERS) if jax.process_count() == 1 else 1)
        queue = self._queue([compilers.submit(trainer.compile) for trainer in self.trainers])
        for trainer in self.trainers if devices.overlaps else ():
            compilers.submit(rehearse, trainer)
        with _exit_on_sigterm(), self._bar, compilers, ThreadPoolExecutor(workers) as pool:
            try:
                working = [pool.submit(self._work, queue) for _ in range(workers)]
                # Python runs a handler only when this thread wakes, and a signal that came while the process was
                # suspended may go to another thread.
                while not (all(x.done() for x in working) or any(x.done() and x.exception() for x in working)):
                    wait(working, _WAKING_SECONDS, FIRST_EXCEPTION)
            finally:
                self._stopping.set()
                pool.shutdown()
                compilers.shutdown(cancel_futures=True)
                # A save that failed matters more than the signal that asked for it.
                for worker in working:
                    worker.result()

    def _queue(self, compiling: list[Future[Trainer]]) -> Iterator[tuple[Trainer, list[Run]]]:
        for compiled in compiling:
            trainer = compiled.result()
            if compiled is compiling[0]:
                self._bar.set_description("training", refresh=False)
                self._bar.reset()
            for runs in batches(trainer, self.checkpoints):
                yield trainer, runs

    def _must_stop(self) -> bool:
        [stop] = agree(self._stopping.is_set())
        if stop and not self._stopping.is_set():
            sys.exit(TERMINATED)  # another host was told to
        return bool(stop)

    def _work(self, queue: Iterator[tuple[Trainer, list[Run]]]) -> None:
        while not self._must_stop():
            with self._queue_lock:
                job = next(queue, None)
            if job is None:
                return
            try:
                with self._room.taken_by(job[0]), adapt(job[0].program.env).leased():
                    if job[0].devices.batches_in_flight > 1 and self._stopping.is_set():
                        return
                    with ThreadPoolExecutor(1) as saver:
                        self._train(self._begin(*job), saver)
            except Exception as error:
                if not (shortage := memory_shortage(error)):
                    raise
                advice = "What is stored stays whole: run it again with a lower memory_gb or batch_size"
                raise InputError(f"{job[0].name} ran out of memory ({shortage}). {advice}") from error

    def _begin(self, trainer: Trainer, runs: list[Run]) -> Batch:
        """A host that cannot read its shards must not leave the others waiting for it."""
        try:
            batch = Batch(trainer, runs, self.checkpoints)
        except InputError:
            agree(True)
            raise
        if any(agree(False)):
            raise StorageError("another host could not read its share of a checkpoint")
        return batch

    def _train(self, batch: Batch, saver: ThreadPoolExecutor) -> None:
        chunk, saved_at, stop, failure = 1, time.monotonic(), 0.0, None
        saving: Future[None] | None = None
        while not (batch.done or stop):
            began, before = time.monotonic(), batch.updates
            period = batch.advance(chunk)
            updates, now = batch.updates - before, time.monotonic()
            overdue = now - saved_at >= self.checkpoint_seconds
            try:
                self._report(batch, updates, period)
            except BaseException as error:
                failure = error
                self._stopping.set()
            stop, due, seconds = agree(self._stopping.is_set(), overdue, (now - began) / updates)
            if saving and (stop or due or batch.done or saving.done()):
                saving.result()
            if (stop or due) and not batch.done and math.isfinite(self.checkpoint_seconds):
                save = partial(self._save, batch.runs, batch.updates, batch.snapshot())
                if batch.trainer.devices.overlaps and not stop:
                    saving = saver.submit(save)
                else:
                    save()
                saved_at = time.monotonic()
            chunk = max(int(_CHUNK_SECONDS / max(seconds, 1e-6)), 1)
        if batch.done:
            finished = batch.finish()
            if leads():
                self.on_finished(finished)
                self.checkpoints.release(finished.labels)
        if failure:
            self._must_stop()  # the other hosts ask once more
            raise failure

    def _save(self, runs: list[Run], updates: int, snapshot: list[Pieces]) -> None:
        labels, failure = [run.labels for run in runs], None
        try:
            self.checkpoints.save(labels, updates, *snapshot)
        except StorageError as error:
            failure = error
        [failed] = agree(failure is not None)
        if leads():
            (self.checkpoints.abandon if failed else self.checkpoints.commit)(labels, updates)
        if failed:
            raise failure or StorageError("another host could not save its share of a checkpoint")

    def _report(self, batch: Batch, updates: int, period: int | None) -> None:
        with self._report_lock:
            self._bar.update(updates * batch.trainer.program.steps_per_update * len(batch.runs))
            if self.callback and period is not None and leads():
                for point in batch.points(period):
                    self.callback(point)
