"""Finished runs: two files of plain arrays for each batch. `docs/format.md` gives the format."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from jaxplore.core.probe import Probe
from jaxplore.nn.layers import TRANSPOSED
from jaxplore.sweep.store.digests import DIGEST, digest
from jaxplore.sweep.store.folder import Folder, files, reading, write
from jaxplore.sweep.store.manifest import NAME, Manifest, Origin, provenance
from jaxplore_envs import InputError
from jaxplore_envs.core.trees import leaves_by_path

BONUS = "trained_bonus"  # the group of a policy's file that only `results.bonus` reads
_OF_ONE_RUN = ("film_", "probe_")


@dataclass(frozen=True)
class _Results:
    """Those that every run has."""

    steps: int
    success: float | None
    episode_return: float | None
    coverage: float | None
    first_success_step: int | None
    failed: bool
    privileged: bool


@dataclass(frozen=True)
class _Header:
    runs: list[dict[str, Any]]
    steps: list[int]
    metrics: list[str]
    made_with: dict[str, str]


class Finished(NamedTuple):
    """A batch. Lists and arrays have an entry for each run, but for `steps` and `metrics`."""

    labels: list[dict[str, Any]]
    results: list[dict[str, Any]]
    steps: list[int]
    metrics: list[str]
    curves: np.ndarray  # [run, step, metric]
    pictures: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]

    def take(self, rows: list[int]) -> "Finished":
        of_one_run = {
            f"{kind}{to}": self.pictures[name]
            for kind in _OF_ONE_RUN
            for to, row in enumerate(rows)
            if (name := f"{kind}{row}") in self.pictures
        }
        return self._replace(
            labels=[self.labels[row] for row in rows],
            results=[self.results[row] for row in rows],
            curves=self.curves[rows],
            pictures={name: x[rows] for name, x in self.pictures.items() if not name.startswith(_OF_ONE_RUN)}
            | of_one_run,
            weights={name: array[rows] for name, array in self.weights.items()},
        )


class StoredRun(NamedTuple):
    origin: Origin
    results: dict[str, Any]
    steps: list[int]
    metrics: list[str]
    curve: np.ndarray
    batch: str  # the name of its files
    row: int  # its place in them
    filmed: bool
    probe: Probe | None
    made_with: dict[str, str]
    file: bytes  # its whole batch's, which stays compressed until a picture is wanted

    def picture(self, name: str) -> np.ndarray | None:
        with np.load(io.BytesIO(self.file), allow_pickle=False) as arrays:
            if name == "film":
                return arrays.get(f"film_{self.row}")
            return arrays[name][self.row] if name in arrays else None

    @property
    def labels(self) -> dict[str, Any]:
        return self.origin.labels


def named_arrays(tree: Any) -> dict[str, Any]:
    return leaves_by_path(tree, "/")


def _as_stored(name: str, array: np.ndarray) -> np.ndarray:
    # NumPy's files have no bfloat16.
    array = array.astype(np.float32) if array.dtype.kind == "V" else array
    return array.swapaxes(-1, -2) if name.endswith(TRANSPOSED) else array


def stored_name(name: str) -> str:
    """A layer's matrix is stored as [inputs, outputs], however training keeps it."""
    return name.removesuffix(TRANSPOSED)


def read_weights(arrays: Any, name: str, row: int) -> np.ndarray:
    return _as_stored(name, arrays[stored_name(name)][row])


def _packed(arrays: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def add(folder: Folder, manifest: Manifest, batch: Finished) -> None:
    name = f"{digest(*map(manifest.key, batch.labels))}.npz"
    runs = [
        # JSON has no NaN.
        asdict(manifest.origin(labels)) | {"results": {k: v if v == v else None for k, v in row.items()}}
        for labels, row in zip(batch.labels, batch.results, strict=True)
    ]
    header = json.dumps({"runs": runs, "steps": batch.steps, "metrics": batch.metrics, "made_with": provenance()})
    write(folder / "policies" / name, _packed({stored_name(k): _as_stored(k, v) for k, v in batch.weights.items()}))
    # A run counts as finished once this file stands, so it goes last.
    arrays = {"header": np.frombuffer(header.encode(), np.uint8), "curves": batch.curves}
    write(folder / "results" / name, _packed(arrays | batch.pictures))


def _reading(file: Folder) -> AbstractContextManager[None]:
    return reading(
        file, f"restore it from a copy, or delete results/{file.name} and sweep again to train its runs anew"
    )


@contextmanager
def opened(file: Folder) -> Iterator[Any]:
    with _reading(file), file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        yield arrays


def read(folder: Folder, manifest: Manifest, known: dict[str, list[StoredRun]] | None = None) -> Iterator[StoredRun]:
    """All finished runs, also those that are set aside. A file with a name of another form is the user's.

    `known` gathers the runs of each file, which is then not read again.
    """
    known = {} if known is None else known
    for file in files(folder / "results"):
        if re.fullmatch(DIGEST + r"\.npz", file.name):
            if file.name not in known:
                with _reading(file):
                    known[file.name] = list(_runs(file.name, file.read_bytes()))
            if not all(manifest.made(run.origin) for run in known[file.name]):
                problem = f"{file} is not of the sweep that {folder / NAME} describes"
                raise InputError(f"{problem}: move it out of this folder, or restore the {NAME} that it came with")
            yield from known[file.name]


def whole_batch(folder: Folder, run: StoredRun) -> Finished:
    runs = list(_runs(run.batch, run.file))
    with np.load(io.BytesIO(run.file), allow_pickle=False) as arrays:
        pictures = {key: arrays[key] for key in arrays.files if key not in ("header", "curves")}
    with opened(folder / "policies" / run.batch) as arrays:
        weights = dict(arrays)
    labels, results, curves = zip(*((run.labels, run.results, run.curve) for run in runs), strict=True)
    return Finished([*labels], [*results], run.steps, run.metrics, np.stack(curves), pictures, weights)


def _runs(name: str, file: bytes) -> Iterator[StoredRun]:
    arrays = np.load(io.BytesIO(file), allow_pickle=False)
    header, curves = msgspec.json.decode(arrays["header"].tobytes(), type=_Header), arrays["curves"]
    if curves.shape != (len(header.runs), len(header.steps), len(header.metrics)) or "episodes" not in header.metrics:
        raise ValueError("the curves are not those that the header describes")
    names = set(arrays.files)
    for row, run in enumerate(header.runs):
        results = run["results"] | vars(msgspec.convert(run["results"], _Results))
        results.setdefault("device", header.made_with["device"])
        probe = msgspec.json.decode(arrays[key].tobytes(), type=Probe) if (key := f"probe_{row}") in names else None
        origin, filmed = msgspec.convert(run, Origin), f"film_{row}" in names
        yield StoredRun(
            origin, results, header.steps, header.metrics, curves[row], name, row, filmed, probe, header.made_with, file
        )
