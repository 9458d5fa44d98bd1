"""The four protocols. Each gives every system the same splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from faceverify.datasets.pairs import Pair
from faceverify.evaluation.claim_tables import ClaimsCallback, ignore_claims
from faceverify.evaluation.enrollment import EnrollmentTest
from faceverify.evaluation.enrollment_splits import split_enrollment
from faceverify.evaluation.four_fold import FOLD_COUNT, evaluate_fold
from faceverify.evaluation.lausanne import evaluate_lausanne_split
from faceverify.evaluation.lausanne_splits import Configuration, draw_split
from faceverify.evaluation.pairs import assign_folds, measure_folds, score_pairs
from faceverify.evaluation.results import Evaluation, SplitResult
from faceverify.evaluation.scores_file import ScoresCallback
from faceverify.evaluation.systems import System
from faceverify.target_far import DEFAULT_TARGET_FAR
from faceverify.training.progress import ProgressCallback, ignore_progress
from faceverify.training.samples import Samples


@dataclass(frozen=True, eq=False)
class Experiment:
    """A system, and the features that it is measured on."""

    system: System
    samples: Samples
    on_progress: ProgressCallback = ignore_progress
    on_claims: ScoresCallback = ignore_claims

    def run_lausanne(
        self,
        *,
        split_count: int = 10,
        configuration: Configuration = "I",
        unseen_clients: bool = False,
        seed: int = 0,
    ) -> Evaluation:
        labels, rng = self.samples.get_labels(), np.random.default_rng(seed)
        results = []
        for _, on_claims in self._iterate_splits(split_count):
            split = draw_split(labels, configuration, rng, unseen_clients=unseen_clients)
            results.append(evaluate_lausanne_split(self.system, self.samples, split, on_claims))
        details = {"configuration": configuration, "unseen_clients": unseen_clients}
        return self._create_evaluation("lausanne", results, details)

    def run_four_fold(self) -> Evaluation:
        results = [
            evaluate_fold(self.system, self.samples, fold, on_claims)
            for fold, on_claims in self._iterate_splits(FOLD_COUNT)
        ]
        return self._create_evaluation("four-fold", results, {})

    def run_pairs(self, pairs: Sequence[Pair]) -> Evaluation:
        folds, similarities = assign_folds(pairs), np.empty(len(pairs))
        for fold, _ in self._iterate_splits(int(folds.max()) + 1):
            indices = np.flatnonzero(folds == fold)
            fold_pairs = [pairs[index] for index in indices.tolist()]
            similarities[indices] = score_pairs(self.system, self.samples, fold_pairs)
        on_claims = partial(self.on_claims, self.system.name)
        results = list(measure_folds(pairs, folds, similarities, on_claims))
        return self._create_evaluation("pairs", results, {"pair_count": len(pairs)})

    def run_enroll(
        self,
        *,
        reference_count: int = 3,
        probes: Samples | None = None,
        target_far: float = DEFAULT_TARGET_FAR,
        split_count: int = 1,
        seed: int = 0,
    ) -> Evaluation:
        """The first split enrolls each person's first images, and the others random ones."""
        samples = self.samples if probes is None else self.samples.append_samples(probes)
        probe_start = None if probes is None else len(self.samples.images)
        test, rng = EnrollmentTest(self.system, samples, target_far), np.random.default_rng(seed)
        results = []
        for index, on_claims in self._iterate_splits(split_count):
            split = split_enrollment(samples, reference_count, probe_start, rng if index else None)
            results.append(test.measure_split(split, rng, on_claims))
        details = {
            "target_far": target_far,
            **split.summarize_reference_counts(),
            "client_count": len(split.references),
            "genuine_claim_count": test.tallies["frr"].claim_count,
            "impostor_claim_count": test.tallies["far"].claim_count,
        }
        evaluation = replace(self, samples=samples)._create_evaluation("enroll", results, details)
        return replace(evaluation, intervals=test.compute_intervals(split))

    def _iterate_splits(self, split_count: int) -> Iterator[tuple[int, ClaimsCallback]]:
        """Yield each split's index and the callback for its claims, and report the progress."""
        name = self.system.name
        for index in range(split_count):
            self.on_progress(name, index, split_count)
            yield index, partial(self.on_claims, name, index)
        self.on_progress(name, split_count, split_count)

    def _create_evaluation(
        self, protocol: str, results: Sequence[SplitResult], details: dict[str, Any]
    ) -> Evaluation:
        counts = {
            "person_count": len(self.samples.get_client_ids()),
            "image_count": len(self.samples.images),
            "no_face_count": int(np.count_nonzero(~self.samples.has_face)),
        }
        return Evaluation(
            name=self.system.name,
            features=self.system.extractor.name,
            protocol=protocol,
            splits=tuple(results),
            details=details | counts,
        )
