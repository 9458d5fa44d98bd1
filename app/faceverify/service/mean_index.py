"""One mean template per client, in memory, to shortlist the clients nearest to a probe."""

import time
from collections.abc import Callable

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.storage.clients import MeanChange

_ACCESS_TYPE = np.dtype([("active_until", np.float64), ("group_index", np.intp)])


class MeanTemplateIndex:
    """An exhaustive index with O(1) updates. Not thread-safe."""

    def __init__(self, template_size: int) -> None:
        self._matrix = np.empty((0, template_size), np.float32)
        self._access = np.empty(0, _ACCESS_TYPE)
        # By group_text, of which a site has few distinct ones.
        self._group_indices: dict[str, int] = {}
        self._client_hashes: list[int] = []
        self._row_indices: dict[int, int] = {}

    def reserve_rows(self, row_count: int) -> None:
        if row_count > len(self._matrix):
            # Rows that were never written take no memory.
            matrix = np.empty((2 * row_count, self._matrix.shape[1]), np.float32)
            used_count = len(self._client_hashes)
            matrix[:used_count] = self._matrix[:used_count]
            self._matrix = matrix
            self._access = np.resize(self._access, len(matrix))

    def apply_change(self, change: MeanChange) -> None:
        client_hash = change.client_hash
        if change.mean is None:
            self._remove_template(client_hash)
            return
        if client_hash not in self._row_indices:
            self.reserve_rows(len(self._client_hashes) + 1)
            self._row_indices[client_hash] = len(self._client_hashes)
            self._client_hashes.append(client_hash)
        group_index = self._group_indices.setdefault(change.group_text, len(self._group_indices))
        self._matrix[self._row_indices[client_hash]] = change.mean
        self._access[self._row_indices[client_hash]] = (change.active_until, group_index)

    def select_active_rows(self, may_access: Callable[[str], bool]) -> IndexArray:
        """Return the rows of the enabled, unexpired clients whose group_text passes."""
        access = self._access[: len(self._client_hashes)]
        is_accessible = np.fromiter(map(may_access, self._group_indices), bool)
        is_active = access["active_until"] > time.time()
        return np.flatnonzero(is_active & is_accessible[access["group_index"]])

    def find_nearest(
        self, probes: FloatArray, count: int, row_indices: IndexArray | None = None
    ) -> list[int]:
        """Return the hashes of the `count` clients nearest to each of the (n, d) `probes`."""
        row_count = len(self._client_hashes)
        rows = np.arange(row_count) if row_indices is None else row_indices
        if len(rows) > count:
            similarities = probes.astype(np.float32) @ self._matrix[:row_count].T
            if len(rows) < row_count:
                similarities = similarities[:, rows]
            rows = rows[np.unique(np.argpartition(similarities, -count)[:, -count:])]
        return [self._client_hashes[index] for index in rows.tolist()]

    def _remove_template(self, client_hash: int) -> None:
        row_index = self._row_indices.pop(client_hash, None)
        if row_index is None:
            return
        last_hash = self._client_hashes.pop()
        last_index = len(self._client_hashes)
        if last_hash != client_hash:
            self._matrix[row_index] = self._matrix[last_index]
            self._access[row_index] = self._access[last_index]
            self._client_hashes[row_index] = last_hash
            self._row_indices[last_hash] = row_index
        self._matrix[last_index] = 0
