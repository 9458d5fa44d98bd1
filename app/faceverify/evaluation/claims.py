"""The claims of probes on every client, in the protocols that split one data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceverify.arrays import BoolArray, FloatArray, IndexArray
from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY, Scores, split_scores
from faceverify.biometrics.similarities import select_best_references
from faceverify.evaluation.claim_tables import ClaimTable, create_name_array
from faceverify.training.samples import Samples


@dataclass(frozen=True, eq=False)
class Claims:
    """Each of `probes` claims each person in `references`. Both index `samples`."""

    samples: Samples
    references: IndexArray
    probes: IndexArray
    client_impostors: bool = True
    """Whether a client's probes also claim the other clients."""

    @cached_property
    def labels(self) -> IndexArray:
        return self.samples.get_labels()

    @cached_property
    def clients(self) -> IndexArray:
        return np.unique(self.labels[self.references])

    @cached_property
    def is_genuine(self) -> BoolArray:
        """(probe_count, client_count)"""
        return np.equal.outer(self.labels[self.probes], self.clients)

    @cached_property
    def is_counted(self) -> BoolArray:
        """(probe_count, client_count)"""
        is_unenrolled = ~self.is_genuine.any(axis=1, keepdims=True)
        return np.logical_or(self.is_genuine, is_unenrolled | self.client_impostors)

    def reduce_similarities(self, similarities: FloatArray) -> FloatArray:
        """Map (probe_count, reference_count) similarities to each client's best."""
        has_face = self.samples.has_face
        has_faces = has_face[self.probes, None] & has_face[self.references]
        return select_best_references(
            np.where(has_faces, similarities, NO_FACE_SIMILARITY), self.labels[self.references]
        )

    def split_scores(self, similarities: FloatArray) -> Scores:
        """Return the counted claims among (probe_count, client_count) `similarities`."""
        return split_scores(similarities[self.is_counted], self.is_genuine[self.is_counted])

    def create_table(
        self, similarities: FloatArray, thresholds: FloatArray, ranks: FloatArray | None = None
    ) -> ClaimTable:
        """Return the counted claims. `thresholds` has one value, or one for each client."""
        rows, columns = np.nonzero(self.is_counted)
        client_ids = create_name_array(self.samples.get_client_ids())
        paths = create_name_array(self.samples.images[probe].path for probe in self.probes)
        return ClaimTable(
            claimed_ids=client_ids[self.clients][columns],
            true_ids=client_ids[self.labels[self.probes]][rows],
            probes=paths[rows],
            is_genuine=self.is_genuine[self.is_counted],
            similarities=similarities[self.is_counted],
            thresholds=np.broadcast_to(thresholds, similarities.shape)[self.is_counted],
            ranks=None if ranks is None else ranks[self.is_counted],
        )
