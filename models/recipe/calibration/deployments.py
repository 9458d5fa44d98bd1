"""Error rates of the service's decisions, pooled over random deployments."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray
from faceverify.decision.deployment import CALIBRATION_SAMPLE_SIZE
from faceverify.decision.fitting import LabeledTemplates
from faceverify.decision.rule import Client, DecisionRule
from faceverify.model.calibration import Calibration
from faceverify.target_far import DEFAULT_TARGET_FAR

POOLED_CLIENT_COUNT = 750


@dataclass(frozen=True)
class Scenario:
    """`client_count` clients of one camera, beside `other_count` who enrolled elsewhere."""

    client_count: int
    reference_count: int
    other_count: int = 0
    target_far: float = DEFAULT_TARGET_FAR


@dataclass(frozen=True, eq=False)
class Simulation:
    """Deployments of `camera`'s people. `others` holds one template per person of other cameras."""

    calibration: Calibration
    camera: LabeledTemplates
    others: FloatArray
    no_face_rate: float = 0

    def measure_claims(self, scenario: Scenario) -> tuple[float, float]:
        """Return the FAR and the FRR, averaged over clients. Every other person is an impostor."""
        fars, frrs = [], []
        for rule, clients, probes in self._draw_deployments(scenario):
            for client, genuine in zip(clients, probes, strict=True):
                threshold = rule.compute_threshold(client, scenario.target_far).value
                is_accepted = (client.references @ self.camera.templates.T).max(axis=0) > threshold
                fars.append(is_accepted[self.camera.labels != int(client.client_id)].mean())
                if len(genuine):
                    frrs.append(np.mean((client.references @ genuine.T).max(axis=0) <= threshold))
        return float(np.mean(fars)), self._add_no_face_rate(frrs)

    def measure_identification(self, scenario: Scenario) -> tuple[float, float]:
        """Return how often an unenrolled person matches anyone, and a client is not matched."""
        false_matches, misses = [], []
        for rule, clients, probes in self._draw_deployments(scenario):
            enrolled_labels = [int(client.client_id) for client in clients]
            impostors = self.camera.templates[~np.isin(self.camera.labels, enrolled_labels)]
            false_matches += [
                match is not None for match in _identify_probes(rule, clients, impostors, scenario)
            ]
            for client, genuine in zip(clients, probes, strict=True):
                matches = _identify_probes(rule, clients, genuine, scenario)
                misses += [match != client.client_id for match in matches]
        return float(np.mean(false_matches)), self._add_no_face_rate(misses)

    def measure_enrollment(self, scenario: Scenario) -> tuple[float, float, float, float]:
        """Return the rates of `face_mismatch` and `duplicate_face`, honest first, then deserved."""
        outcomes = []
        for rule, clients, probes in self._draw_deployments(scenario):
            for index, (client, genuine) in enumerate(zip(clients, probes, strict=True)):
                rest, references = clients[:index] + clients[index + 1 :], client.references
                rest = _shortlist_clients(rest, references)
                outcomes.append(
                    [
                        rule.find_mismatch(references, references[:0]) is not None,
                        rule.find_duplicate(rest, references, len(clients)) is not None,
                        rule.find_mismatch(clients[index - 1].references[:1], references)
                        is not None,
                        rule.find_duplicate([client], genuine[:1], len(clients)) is not None
                        if len(genuine)
                        else np.nan,
                    ]
                )
        first, second, third, fourth = np.nanmean(outcomes, axis=0).tolist()
        return first, second, third, fourth

    def _add_no_face_rate(self, rejections: ArrayLike) -> float:
        return self.no_face_rate + (1 - self.no_face_rate) * float(
            np.asarray(rejections, float).mean()
        )

    def _draw_deployments(
        self, scenario: Scenario
    ) -> Iterator[tuple[DecisionRule, list[Client], list[FloatArray]]]:
        """Yield each deployment's rule, its clients, and each client's other images."""
        generator, count = np.random.default_rng(0), scenario.reference_count
        people = [item for item in self.camera.split_by_person().items() if len(item[1]) >= count]
        client_count = min(scenario.client_count, len(people))
        # Each permutation enrolls every person once, so that no one weighs more than another.
        for _ in range(math.ceil(POOLED_CLIENT_COUNT / len(people))):
            order = generator.permutation(len(people))
            for start in range(0, len(people) - client_count + 1, client_count):
                chosen = [people[index] for index in order[start : start + client_count]]
                images = {str(label): generator.permutation(rows) for label, rows in chosen}
                clients = [Client(name, rows[:count]) for name, rows in images.items()]
                sample = self._draw_sample(clients, scenario.other_count, generator)
                probes = [rows[count:] for rows in images.values()]
                yield DecisionRule(self.calibration, sample), clients, probes

    def _draw_sample(
        self, clients: Sequence[Client], other_count: int, generator: np.random.Generator
    ) -> dict[str, FloatArray]:
        """Return a random calibration sample, which is what the service's keyed hash gives."""
        order = generator.permutation(len(clients) + other_count)
        indices = order[:CALIBRATION_SAMPLE_SIZE].tolist()
        sample = {clients[i].client_id: clients[i].references for i in indices if i < len(clients)}
        rows = generator.permutation(len(self.others))[: len(indices) - len(sample)]
        return sample | {f"other-{row}": self.others[[row]] for row in rows}


def _shortlist_clients(clients: Sequence[Client], probes: FloatArray) -> list[Client]:
    """Return the most similar client to each of the (n, d) `probes`."""
    references = np.array([client.references for client in clients])
    return [clients[index] for index in (references @ probes.T).max(axis=1).argmax(axis=0)]


def _identify_probes(
    rule: DecisionRule, clients: Sequence[Client], probes: FloatArray, scenario: Scenario
) -> list[str | None]:
    return [
        rule.identify_probe([best], probe, scenario.target_far, len(clients), 1).matched_client_id
        for best, probe in zip(_shortlist_clients(clients, probes), probes, strict=True)
    ]
