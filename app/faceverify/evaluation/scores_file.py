"""The scores file: one CSV row per claim, written while a protocol runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from faceverify.atomic_files import write_atomically
from faceverify.csv_export import encode_csv, encode_csv_rows
from faceverify.errors import InvalidRequestError
from faceverify.evaluation.claim_tables import ClaimTable

# Each column after `method` and `split`, with its attribute of `ClaimTable`.
CLAIM_COLUMNS = {
    "claimed_id": "claimed_ids",
    "true_id": "true_ids",
    "probe": "probes",
    "similarity": "similarities",
    "threshold": "thresholds",
    "genuine": "is_genuine",
    "accepted": "is_accepted",
    "reference": "references",
    "rank": "ranks",
}
BATCH_SIZE = 10_000

type ScoresCallback = Callable[[str, int, ClaimTable], object]
"""Takes a system's name, a split's index and some of that split's claims."""


@contextmanager
def open_scores_file(path: Path) -> Iterator[ScoresCallback]:
    """Yield a callback that appends claims. `path` is replaced only if the block completes."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidRequestError(f"scores file {str(path)!r} is not a regular file.")
        with write_atomically(path.resolve(), mode=0o666) as file:
            file.writelines(encode_csv(["method", "split", *CLAIM_COLUMNS], []))
            yield partial(_write_claims, file)
    except OSError as error:
        raise InvalidRequestError(
            f"scores file {str(path)!r} cannot be written: {error.strerror}."
        ) from error


def _write_claims(file: BinaryIO, method: str, split_index: int, table: ClaimTable) -> None:
    arrays = [getattr(table, name) for name in CLAIM_COLUMNS.values()]
    for start in range(0, len(table.similarities), BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        empty_column = [None] * len(table.similarities[batch])
        columns = [empty_column if array is None else array[batch].tolist() for array in arrays]
        rows = ((method, split_index + 1, *cells) for cells in zip(*columns, strict=True))
        file.writelines(encode_csv_rows(rows))
