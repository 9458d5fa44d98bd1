"""The enroll protocol: the service's own thresholds, with every probe claiming every client."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from faceverify.arrays import BoolArray
from faceverify.biometrics.error_rates import (
    NO_FACE_SIMILARITY,
    compute_batched_eer,
    pool_scores,
    split_scores,
)
from faceverify.biometrics.intervals import ErrorTally
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.rule import Client, DecisionRule
from faceverify.evaluation.claim_tables import (
    ClaimsCallback,
    ClaimTable,
    WrongDecision,
    create_name_array,
    select_worst_errors,
)
from faceverify.evaluation.enrollment_splits import EnrollmentSplit
from faceverify.evaluation.results import SplitResult
from faceverify.evaluation.systems import System
from faceverify.model.probe import Probe, create_probe, find_low_quality
from faceverify.training.samples import Samples

# The rates count every claim. The plots use a sample of the impostor claims.
MAX_IMPOSTOR_SCORE_COUNT = 2_000_000


class EnrollmentTest:
    """Measures splits, and tallies their errors by person for the confidence intervals."""

    def __init__(self, system: System, samples: Samples, target_far: float) -> None:
        self._system, self._samples, self._target_far = system, samples, target_far
        self._labels, self._client_ids = samples.get_labels(), samples.get_client_ids()
        self.tallies = {name: ErrorTally(len(self._client_ids)) for name in ("far", "frr")}

    def measure_split(
        self, split: EnrollmentSplit, rng: np.random.Generator, on_claims: ClaimsCallback
    ) -> SplitResult:
        rule, clients, probes, is_refused = self._enroll_clients(split, rng)
        thresholds = [rule.compute_threshold(client, self._target_far) for client in clients]
        people = self._labels[split.probes]
        tables = partial(self._iterate_tables, split, rule, clients, probes, is_refused)
        kept_fraction = MAX_IMPOSTOR_SCORE_COUNT / (len(clients) * len(people))
        before = {name: (t.error_count, t.claim_count) for name, t in self.tallies.items()}
        kept_scores = []
        errors: list[WrongDecision] = []
        for label, table in zip(split.references, tables(), strict=True):
            on_claims(table)
            is_genuine, is_accepted = table.is_genuine, table.is_accepted
            self.tallies["far"].add_claims(label, people[~is_genuine], is_accepted[~is_genuine])
            self.tallies["frr"].add_claims(label, people[is_genuine], ~is_accepted[is_genuine])
            is_kept = is_genuine | (rng.random(len(people)) < kept_fraction)
            kept_scores.append(split_scores(table.similarities[is_kept], is_genuine[is_kept]))
            errors += table.find_worst_errors()

        scores = pool_scores(kept_scores)
        rates = {
            name: (tally.error_count - before[name][0]) / (tally.claim_count - before[name][1])
            for name, tally in self.tallies.items()
            if tally.claim_count
        }
        if scores.has_both_kinds:
            rates["eer"] = compute_batched_eer(
                scores.genuine, (t.scores.impostor for t in tables())
            )
        sources = Counter(threshold.source for threshold in thresholds)
        return SplitResult(
            rates=rates,
            scores=scores,
            thresholds=np.array([threshold.value for threshold in thresholds]),
            worst_errors=select_worst_errors(errors),
            settings={f"{source}_thresholds": count for source, count in sorted(sources.items())},
        )

    def compute_intervals(self, split: EnrollmentSplit) -> dict[str, tuple[float, float]]:
        """Return the intervals over all measured splits, whose people are those of `split`."""
        clients, people = set(split.references), set(self._labels[split.probes].tolist())
        common_count = len(clients & people)
        # Two people who claim each other are one pair.
        pair_count = len(clients) * len(people) - common_count - math.comb(common_count, 2)
        return {
            name: self.tallies[name].compute_interval(count)
            for name, count in (("far", pair_count), ("frr", common_count))
            if count
        }

    def _enroll_clients(
        self, split: EnrollmentSplit, rng: np.random.Generator
    ) -> tuple[DecisionRule, list[Client], Probe, BoolArray]:
        """Return the rule, its clients, the probes and which of them are `low_quality`."""
        samples = self._samples
        enrolled = samples.select_images(np.concatenate(list(split.references.values())))
        model = self._system.fit_model(enrolled)
        templates = model.projection.create_templates(samples.features)
        clients = [Client(self._client_ids[k], templates[v]) for k, v in split.references.items()]
        # The service draws this sample by a keyed hash, which is as good as random.
        sample = [clients[i] for i in rng.permutation(len(clients))[:CALIBRATION_SAMPLE_SIZE]]
        rule = DecisionRule(model.calibration, {c.client_id: c.references for c in sample})
        margins = model.calibration.pair_margins
        probes = create_probe(margins, templates[split.probes], samples.qualities[split.probes])
        return rule, clients, probes, find_low_quality(margins, probes)

    def _iterate_tables(
        self,
        split: EnrollmentSplit,
        rule: DecisionRule,
        clients: Sequence[Client],
        probes: Probe,
        is_refused: BoolArray,
    ) -> Iterator[ClaimTable]:
        """Yield the claims on one client at a time, which bounds the memory."""
        people = self._labels[split.probes]
        true_ids = create_name_array(self._client_ids)[people]
        paths = create_name_array(self._samples.images[index].path for index in split.probes)
        for label, client in zip(split.references, clients, strict=True):
            similarities, thresholds = rule.score_claims(client, probes, self._target_far)
            similarities[is_refused | ~self._samples.has_face[split.probes]] = NO_FACE_SIMILARITY
            yield ClaimTable(
                claimed_ids=np.broadcast_to(create_name_array([client.client_id]), people.shape),
                true_ids=true_ids,
                probes=paths,
                is_genuine=people == label,
                similarities=similarities,
                thresholds=thresholds,
            )
