"""A worker's caches of the enrolled clients: the calibration sample and the search index."""

import threading
from collections.abc import Callable, Sequence

from faceverify.arrays import FloatArray
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.rule import Client, DecisionRule
from faceverify.model.model import Model
from faceverify.service.mean_index import MeanTemplateIndex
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
            self._apply_changes(transaction)
            client_hashes = self._index.find_nearest(probes, count)
        return _load_clients(transaction, client_hashes)

    def load_active_shortlist(
        self,
        transaction: Transaction,
        probes: FloatArray,
        count: int,
        may_access: Callable[[str], bool],
    ) -> tuple[list[Client], int]:
        """Shortlist only active clients whose group_text passes, and count all of those."""
        with self._index_lock:
            self._apply_changes(transaction)
            row_indices = self._index.select_active_rows(may_access)
            client_hashes = self._index.find_nearest(probes, count, row_indices)
        return _load_clients(transaction, client_hashes), len(row_indices)

    def _get_cached_rule(self, deployment: DeploymentRow) -> DecisionRule | None:
        cached = self._rule
        return cached[1] if cached and cached[0] >= deployment.calibration_revision else None

    def _apply_changes(self, transaction: Transaction) -> None:
        if transaction.deployment.change_sequence > self._index_sequence:
            self._index.reserve_rows(transaction.deployment.client_count)
            for change in read_mean_changes(transaction, self._index_sequence):
                self._index.apply_change(change)
                self._index_sequence = change.change_sequence


def _load_clients(transaction: Transaction, client_hashes: Sequence[int]) -> list[Client]:
    templates = read_templates(transaction, client_hashes)
    return [Client(client_id, references) for client_id, references in templates.items()]
