"""Unfinished runs: a checkpoint for each batch, and beside it a note of whose rows it holds."""

import json
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import msgspec

from jaxplore.sweep.store import shards
from jaxplore.sweep.store.digests import DIGEST, digest
from jaxplore.sweep.store.folder import Folder, files, is_partial, reading, write
from jaxplore.sweep.store.manifest import Manifest, Origin, provenance

_PARTS = ("curves", "state")


@dataclass(frozen=True)
class _Note:
    jaxplore: str
    updates: int
    origins: list[Origin] = field(default_factory=list)


class Saved(NamedTuple):
    name: str
    updates: int
    row: int
    origin: Origin


class Checkpoints:
    def __init__(self, folder: Folder, manifest: Manifest, finished: set[str]) -> None:
        """Those of runs that are set aside are kept too."""
        self._folder, self._manifest, self._lock = folder / "checkpoints", manifest, threading.Lock()
        self.latest: dict[str, Saved] = {}
        notes = {file.stem: _read_note(file) for file in self._own_files() if file.suffix}
        for name, note in sorted(notes.items(), key=lambda item: item[1].updates):
            # The state of an agent is no stable format, so under another release its runs begin again.
            for row, run in enumerate(note.origins if note.jaxplore == provenance()["jaxplore"] else ()):
                if manifest.made(run) and run.key not in finished:
                    self.latest[run.key] = Saved(name, note.updates, row, run)
        self._users = Counter(saved.name for saved in self.latest.values())

    def _own_files(self) -> list[Folder]:
        return [file for file in files(self._folder) if re.fullmatch(DIGEST + r"(\.json)?", file.name)]

    def find(self, labels: dict[str, Any]) -> Saved | None:
        return self.latest.get(self._manifest.key(labels))

    @contextmanager
    def opened(self, name: str) -> Iterator[tuple[shards.Reader, shards.Reader]]:
        """The readers of its curves and of its state."""
        source = self._folder / name
        with reading(source, f"delete {name}.json beside it to begin its runs again"), self._lock:
            yield shards.Reader(source / "curves"), shards.Reader(source / "state")

    def _name(self, runs: list[dict[str, Any]], updates: int) -> str:
        """Every host must come to the same one."""
        return digest(*map(self._manifest.key, runs), updates)

    def save(self, runs: list[dict[str, Any]], updates: int, curves: shards.Pieces, state: shards.Pieces) -> None:
        """This host's share. It counts once all hosts have saved theirs, and the first has called `commit`."""
        with self._lock:
            for part, pieces in zip(_PARTS, (curves, state), strict=True):
                shards.save(self._folder / self._name(runs, updates) / part, pieces)

    def commit(self, runs: list[dict[str, Any]], updates: int) -> None:
        name, origins = self._name(runs, updates), list(map(self._manifest.origin, runs))
        note = _Note(provenance()["jaxplore"], updates, origins)
        with self._lock:
            write(self._folder / f"{name}.json", json.dumps(asdict(note)).encode())
            self._forget([run.key for run in origins])
            self.latest |= {run.key: Saved(name, updates, row, run) for row, run in enumerate(origins)}
            self._users[name] = len(origins)

    def abandon(self, runs: list[dict[str, Any]], updates: int) -> None:
        """Free the room that a failed save took."""
        self._remove(self._name(runs, updates))

    def release(self, runs: list[dict[str, Any]]) -> None:
        """These runs are finished and stored."""
        with self._lock:
            self._forget([self._manifest.key(labels) for labels in runs])

    def _forget(self, keys: list[str]) -> None:
        for name in [self.latest.pop(key).name for key in keys if key in self.latest]:
            self._users[name] -= 1
            if not self._users[name]:
                self._remove(name)

    def tidy(self) -> None:
        """Remove what no run needs, such as a save that was cut off."""
        for name in {file.stem for file in self._own_files()}:
            if not self._users[name]:
                self._remove(name)

    def _remove(self, name: str) -> None:
        """The note goes first. Anything that a user has put beside the shards stays."""
        (self._folder / f"{name}.json").unlink(missing_ok=True)
        folder = self._folder / name
        for half in _PARTS:
            for file in [*shards.parts(folder / half), *filter(is_partial, files(folder / half))]:
                file.unlink()
        for emptied in (*(folder / half for half in _PARTS), folder):
            if not files(emptied):
                with suppress(OSError):
                    emptied.rmdir()


def _read_note(file: Folder) -> _Note:
    with reading(file, "delete it to begin its runs again"):
        return msgspec.json.decode(file.read_bytes(), type=_Note)
