"""A worker's caches of the enrolled clients: the calibration sample and the search index."""

import threading
from collections.abc import Sequence

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.rule import Client, DecisionRule
from faceverify.model.model import Model
from faceverify.storage.clients import read_mean_changes, read_sample
from faceverify.storage.deployment import DeploymentRow
from faceverify.storage.references import read_templates
from faceverify.storage.store import Store, Transaction


class Gallery:
    """Thread-safe. A `transaction` must see one committed state of the clients."""

    def __init__(self, model: Model) -> None:
        self.sample_size = CALIBRATION_SAMPLE_SIZE
        self._calibration = model.calibration
        self._rule_lock = threading.Lock()
        self._rule: tuple[int, DecisionRule] | None = None
        # By change_sequence, which identifies one version of one client.
        self._sample: dict[int, Client] = {}
        self._index_lock = threading.Lock()
        self._index = MeanTemplateIndex(model.projection.template_size)
        self._index_sequence = 0

    def load_current_rule(self, store: Store, deployment: DeploymentRow) -> DecisionRule:
        """Return a rule as recent as `deployment`, from the cache if possible."""
        if rule := self._get_cached_rule(deployment):
            return rule
        with store.begin_snapshot() as transaction:
            return self.load_rule(transaction)

    def load_rule(self, transaction: Transaction) -> DecisionRule:
        with self._rule_lock:
            if rule := self._get_cached_rule(transaction.deployment):
                return rule
            members = read_sample(transaction, self.sample_size)
            changed = [hash_ for hash_, sequence, _ in members if sequence not in self._sample]
            loaded = {client.client_id: client for client in _load_clients(transaction, changed)}
            self._sample = {
                sequence: client
                for _, sequence, client_id in members
                if (client := self._sample.get(sequence) or loaded.get(client_id))
            }
            sample = {client.client_id: client.references for client in self._sample.values()}
            rule = DecisionRule(self._calibration, sample)
            self._rule = (transaction.deployment.calibration_revision, rule)
            return rule

    def load_shortlist(
        self, transaction: Transaction, probes: FloatArray, count: int
    ) -> list[Client]:
        """Return the `count` clients whose mean is nearest to each of the (n, d) `probes`."""
        with self._index_lock:
            if transaction.deployment.change_sequence > self._index_sequence:
                self._index.reserve_rows(transaction.deployment.client_count)
                self._apply_changes(transaction)
            client_hashes = self._index.find_nearest(probes, count)
        return _load_clients(transaction, client_hashes)

    def _get_cached_rule(self, deployment: DeploymentRow) -> DecisionRule | None:
        cached = self._rule
        return cached[1] if cached and cached[0] >= deployment.calibration_revision else None

    def _apply_changes(self, transaction: Transaction) -> None:
        for client_hash, sequence, mean in read_mean_changes(transaction, self._index_sequence):
            if mean is None:
                self._index.remove_template(client_hash)
            else:
                self._index.set_template(client_hash, mean)
            self._index_sequence = sequence


def _load_clients(transaction: Transaction, client_hashes: Sequence[int]) -> list[Client]:
    templates = read_templates(transaction, client_hashes)
    return [Client(client_id, references) for client_id, references in templates.items()]


class MeanTemplateIndex:
    """An exhaustive index with O(1) updates. Not thread-safe."""

    def __init__(self, template_size: int) -> None:
        self._matrix = np.empty((0, template_size), np.float32)
        self._client_hashes: list[int] = []
        self._row_indices: dict[int, int] = {}

    def reserve_rows(self, row_count: int) -> None:
        if row_count > len(self._matrix):
            # Rows that were never written take no memory.
            matrix = np.empty((2 * row_count, self._matrix.shape[1]), np.float32)
            used_count = len(self._client_hashes)
            matrix[:used_count] = self._matrix[:used_count]
            self._matrix = matrix

    def set_template(self, client_hash: int, template: FloatArray) -> None:
        if client_hash not in self._row_indices:
            self.reserve_rows(len(self._client_hashes) + 1)
            self._row_indices[client_hash] = len(self._client_hashes)
            self._client_hashes.append(client_hash)
        self._matrix[self._row_indices[client_hash]] = template

    def remove_template(self, client_hash: int) -> None:
        row_index = self._row_indices.pop(client_hash, None)
        if row_index is None:
            return
        last_hash = self._client_hashes.pop()
        last_row = self._matrix[len(self._client_hashes)]
        if last_hash != client_hash:
            self._matrix[row_index] = last_row
            self._client_hashes[row_index] = last_hash
            self._row_indices[last_hash] = row_index
        last_row[:] = 0

    def find_nearest(self, probes: FloatArray, count: int) -> list[int]:
        """Return the hashes of the `count` clients nearest to each of the (n, d) `probes`."""
        if len(self._client_hashes) <= count:
            return list(self._client_hashes)
        matrix = self._matrix[: len(self._client_hashes)]
        similarities = probes.astype(np.float32) @ matrix.T
        nearest = np.argpartition(similarities, -count)[:, -count:]
        return [self._client_hashes[index] for index in set(nearest.ravel().tolist())]
