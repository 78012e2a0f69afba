"""A batch's arrays on disk. Each host saves the shards that it holds, and reads only the files that it needs.

A file's name tells which runs' rows it holds, and each piece's name where that piece begins. No host waits for another,
and no folder is renamed, which a mounted bucket would refuse.
"""

import io
import re
from typing import Any

import jax
import numpy as np

from jaxplore.sweep.store.folder import Folder, files, write

Pieces = dict[tuple[int, int, int], np.ndarray]  # by the array's number and the first row and column


def own_pieces(arrays: list[Any], runs: int) -> Pieces:
    """Copies on this host. Rows past the runs are padding, and are left out."""
    pieces = {}
    for number, array in enumerate(arrays):
        if isinstance(array, np.ndarray):
            pieces[number, 0, 0] = array.copy()
            continue
        for shard in array.addressable_shards:
            row, column = (axis.start or 0 for axis in (*shard.index, slice(None))[:2])
            if shard.replica_id == 0 and row < runs:
                pieces[number, row, column] = np.asarray(shard.data)[: runs - row].copy()
    return pieces


def save(folder: Folder, pieces: Pieces) -> None:
    if not pieces:
        return
    first, end = min(row for _, row, _ in pieces), max(row + len(piece) for (_, row, _), piece in pieces.items())
    named: dict[str, Any] = {"_".join(map(str, place)): piece for place, piece in pieces.items()}
    np.savez(file := io.BytesIO(), **named)
    write(folder / f"{first}_{end}_{jax.process_index()}.npz", file.getvalue())


def parts(folder: Folder) -> list[Folder]:
    return [part for part in files(folder) if re.fullmatch(r"\d+_\d+_\d+\.npz", part.name)]


class Reader:
    def __init__(self, folder: Folder) -> None:
        self._parts = {part: range(*map(int, part.name.split("_")[:2])) for part in parts(folder)}
        self._loaded: dict[Folder, dict[str, np.ndarray]] = {}

    def _load(self, part: Folder) -> dict[str, np.ndarray]:
        if part not in self._loaded:
            with part.open("rb") as stream, np.load(stream, allow_pickle=False) as pieces:
                self._loaded[part] = dict(pieces)
        return self._loaded[part]

    def read(self, number: int, rows: np.ndarray, like: Any) -> np.ndarray:
        """Those rows of an array, whose other axes and dtype are as in `like`."""
        found, filled = np.empty((len(rows), *like.shape[1:]), like.dtype), 0
        for part in [part for part, held in self._parts.items() if np.isin(rows, held).any()]:
            for name, piece in self._load(part).items():
                owner, row, column = map(int, name.split("_"))
                if owner == number:
                    here = (row <= rows) & (rows < row + len(piece))
                    place: Any = (here, *(slice(column, column + width) for width in piece.shape[1:2]))
                    # NumPy's files keep a bfloat16 as plain bytes.
                    found[place] = taken = piece[rows[here] - row].view(like.dtype)
                    filled += taken.size
        if filled != found.size:
            raise ValueError(f"{found.size - filled} numbers of array {number} are missing")
        return found
