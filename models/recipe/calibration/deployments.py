"""Error rates of the service's decisions, pooled over random deployments."""

import math
from collections.abc import Iterator

import numpy as np

from faceverify.arrays import BoolArray, FloatArray, IndexArray
from faceverify.biometrics.acceptance import accept_claims
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.rule import Client, DecisionRule, divide_target_far
from faceverify.model.calibration import Calibration
from faceverify.model.probe import create_probe, find_low_quality
from faceverify.model.projection import Projection
from faceverify.target_far import DEFAULT_TARGET_FAR
from recipe.calibration.face_sets import FaceSet

POOLED_CLIENT_COUNT = 70
ENROLLMENT_COUNT = 300


class Tally:
    """Pools rates, each of which counts once."""

    def __init__(self) -> None:
        self.rates: list[float] = []

    def add_outcomes(self, outcomes: BoolArray) -> None:
        if len(outcomes):
            self.rates.append(float(outcomes.mean()))

    def compute_mean(self) -> float:
        return float(np.mean(self.rates)) if self.rates else math.nan


class Simulation:
    """Deployments of the people in `faces`.

    An image without a face, or of low quality, enrolls nobody. It counts as a rejection in an FRR,
    and not at all in a FAR.
    """

    def __init__(self, calibration: Calibration, projection: Projection, faces: FaceSet) -> None:
        self._calibration, self._labels, self._names = calibration, faces.labels, faces.people
        templates: FloatArray = np.zeros((len(faces.paths), projection.template_size), np.float32)
        if faces.has_face.any():
            templates = projection.create_templates(faces.features)
        self._probes = create_probe(calibration.pair_margins, templates, faces.qualities)
        self.is_refused = faces.has_face & find_low_quality(calibration.pair_margins, self._probes)
        self.is_usable = faces.has_face & ~self.is_refused
        self._people = [
            np.flatnonzero(self.is_usable & (self._labels == label))
            for label in np.unique(self._labels[self.is_usable])
        ]

    def measure_claims(
        self, client_count: int, reference_count: int, target_far: float = DEFAULT_TARGET_FAR
    ) -> tuple[Tally, Tally]:
        """Return each client's FAR and FRR in `verify`. Every other person is an impostor."""
        fars, frrs = Tally(), Tally()
        for rule, clients in self._draw_deployments(client_count, reference_count):
            for client, rows in clients:
                scores = rule.score_claims(client, self._probes, target_far)
                is_accepted = accept_claims(*scores) & self.is_usable
                is_genuine = self._labels == self._labels[rows[0]]
                fars.add_outcomes(is_accepted[~is_genuine & self.is_usable])
                is_genuine[rows] = False
                frrs.add_outcomes(~is_accepted[is_genuine])
        return fars, frrs

    def measure_mixed_references(self, clean: Simulation) -> Tally:
        """Return the FAR of one client, with two `clean` references and one of these images."""
        fars, rule = Tally(), DecisionRule(self._calibration, {})
        for rows in self._people:
            name = self._names[rows[0]]
            clean_references = clean._probes.template[clean.is_usable & (clean._names == name)]
            references = np.vstack([clean_references[-2:], self._probes.template[rows[:1]]])
            scores = rule.score_claims(Client(name, references), self._probes, DEFAULT_TARGET_FAR)
            fars.add_outcomes(accept_claims(*scores)[self.is_usable & (self._names != name)])
        return fars

    def measure_identification(self, client_count: int, reference_count: int) -> Tally:
        """Return how often an unenrolled person matches anyone, with at most half enrolled."""
        client_count = min(client_count, max(len(self._people) // 2, 1))
        target_far = divide_target_far(DEFAULT_TARGET_FAR, client_count)
        matches = Tally()
        for rule, clients in self._draw_deployments(client_count, reference_count):
            scores = np.array([rule.score_claims(c, self._probes, target_far) for c, _ in clients])
            best = scores[scores[:, 0].argmax(axis=0), :, np.arange(len(self._labels))]
            is_enrolled = np.isin(self._labels, [self._labels[rows[0]] for _, rows in clients])
            matches.add_outcomes(accept_claims(*best.T)[self.is_usable & ~is_enrolled])
        return matches

    def measure_mismatches(self) -> FloatArray:
        """Return the rates of `face_mismatch` for the cases in `MISMATCH_CASES`."""
        generator, rule = np.random.default_rng(0), DecisionRule(self._calibration, {})
        templates = self._probes.template
        pairs, triples = ([rows for rows in self._people if len(rows) >= n] for n in (2, 3))
        outcomes = []
        for _ in range(ENROLLMENT_COUNT):
            own, own_triple = (
                templates[generator.choice(people[generator.integers(len(people))], n, False)]
                for people, n in ((pairs, 2), (triples, 3))
            )
            first = pairs[generator.integers(len(pairs))]
            others = np.flatnonzero(self.is_usable & (self._labels != self._labels[first[0]]))
            mixed = templates[[*generator.choice(first, 2, False), generator.choice(others)]]
            cases = (
                (own, own[:0]),
                (own_triple, own[:0]),
                (mixed, own[:0]),
                (mixed[2:], mixed[:2]),
            )
            outcomes.append([rule.find_mismatch(*case) is not None for case in cases])
        return np.asarray(np.mean(outcomes, axis=0))

    def _draw_deployments(
        self, client_count: int, reference_count: int
    ) -> Iterator[tuple[DecisionRule, list[tuple[Client, IndexArray]]]]:
        """Yield each deployment's rule, and its clients with the rows of their references."""
        generator = np.random.default_rng(0)
        people = [rows for rows in self._people if len(rows) >= reference_count]
        client_count = min(client_count, len(people))
        # Each permutation enrolls every person once, so that no one weighs more than another.
        for _ in range(math.ceil(POOLED_CLIENT_COUNT / len(people)) if people else 0):
            order = generator.permutation(len(people))
            for start in range(0, len(people) - client_count + 1, client_count):
                clients: list[tuple[Client, IndexArray]] = []
                for index in order[start : start + client_count]:
                    rows = generator.permutation(people[index])[:reference_count]
                    clients.append((Client(str(index), self._probes.template[rows]), rows))
                sample = {c.client_id: c.references for c, _ in clients[:CALIBRATION_SAMPLE_SIZE]}
                yield DecisionRule(self._calibration, sample), clients


MISMATCH_CASES = ("Honest, 2 images", "Honest, 3", "2 + 1 of another", "1 added to a client's 2")
