"""The error rates that a model file and the model card state."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faceverify.biometrics.error_rates import NO_FACE_SIMILARITY
from faceverify.datasets.pairs import read_pairs_file
from faceverify.evaluation.pairs import assign_folds, measure_folds
from faceverify.model.calibration import Calibration
from faceverify.model.projection import Projection
from faceverify.target_far import DEFAULT_TARGET_FAR
from recipe.calibration.degradations import DEGRADATIONS, FITTED_DEGRADATIONS
from recipe.calibration.deployments import MISMATCH_CASES, Simulation, Tally
from recipe.calibration.face_sets import FaceSet
from recipe.calibration.groups import Group

ALL_CLIENTS = 10_000


def measure_pair_accuracy(projection: Projection, faces: FaceSet, faces_directory: Path) -> float:
    """Return the accuracy on LFW's pairs, where `faces` is `lfw-check`."""
    pairs = read_pairs_file(faces_directory / "lfw-check-pairs.txt", faces_directory / "lfw-check")
    templates = projection.create_templates(faces.features)
    templates[~faces.has_face] = np.nan
    by_path = dict(zip(map(Path, faces.paths), templates, strict=True))
    products = [by_path[pair.first_path] @ by_path[pair.second_path] for pair in pairs]
    similarities = np.nan_to_num(np.array(products, float), nan=NO_FACE_SIMILARITY)
    folds = measure_folds(pairs, assign_folds(pairs), similarities)
    return float(np.mean([fold.rates["accuracy"] for fold in folds]))


class Report:
    """Measures each group with `get_calibration(group)`, which must not be fitted on it."""

    def __init__(
        self,
        projection: Projection,
        groups: Sequence[Group],
        get_calibration: Callable[[Group], Calibration],
    ) -> None:
        self._projection, self._groups = projection, groups
        self._get_calibration = get_calibration
        self.error_rates: list[dict[str, Any]] = []

    def format_sets(self) -> Iterator[str]:
        yield _format_row(
            *("Set", "No face", "Refused", "1 reference", "3 references"),
            *("All clients, 1 reference", "All, 3", "`identify` FAR"),
        )
        for group in self._groups:
            if not group.is_clean or group.set_name.endswith(("held-out", "people-test")):
                continue
            simulation = self._simulate(group)
            rates = {
                (clients, count): [
                    t.compute_mean() for t in simulation.measure_claims(clients, count)
                ]
                for clients in (1, ALL_CLIENTS)
                for count in (1, 3)
            }
            self.error_rates += [
                {
                    "dataset": f"{group.set_name} (left out of the fit)",
                    "protocol": "enroll",
                    "target_far": DEFAULT_TARGET_FAR,
                    "reference_count": count,
                    # The deployment threshold only rises with more clients.
                    "far": round(rates[1, count][0], 6),
                    "frr": round(rates[ALL_CLIENTS, count][1], 4),
                }
                for count in (1, 3)
                if not math.isnan(rates[ALL_CLIENTS, count][1])
            ]
            yield _format_row(
                group.set_name,
                [np.mean(~group.faces.has_face)],
                [simulation.is_refused.mean()],
                *rates.values(),
                [simulation.measure_identification(n, 1).compute_mean() for n in (3, 30)],
            )

    def format_populations(self) -> Iterator[str]:
        yield _format_row("People", "1 reference", "3 references", "Worst cluster's FAR")
        kdef = next(group for group in self._groups if group.set_name == "kdef")
        populations = {
            f"kdef, {name}": [
                Group("kdef", kdef.faces.select_rows(np.char.startswith(kdef.faces.people, letter)))
            ]
            for name, letter in (("women", "F"), ("men", "M"))
        }
        for group in self._groups:
            if group.cluster is not None:
                populations.setdefault(f"{group.set_name}, look-alikes", []).append(group)
        for name, groups in populations.items():
            simulations = [self._simulate(group) for group in groups]
            single, triple = ([item.measure_claims(1, n) for item in simulations] for n in (1, 3))
            worst_far = max(fars.compute_mean() for fars, _ in single)
            yield _format_row(name, _pool_rates(single), _pool_rates(triple), [worst_far])

    def format_degradations(self) -> Iterator[str]:
        yield _format_row(
            *("Degradation", "No face", "Refused", "1 client", "`identify` FAR, 3 / 30"),
            "FAR beside 2 clean references",
        )
        clean = {group.set_name: self._simulate(group) for group in self._groups if group.is_camera}
        for name in DEGRADATIONS:
            groups = [group for group in self._groups if group.degradation == name]
            simulations = [self._simulate(group) for group in groups]
            yield _format_row(
                name if name in FITTED_DEGRADATIONS else f"{name} (not fitted)",
                [np.mean(~np.concatenate([group.faces.has_face for group in groups]))],
                [np.concatenate([item.is_refused for item in simulations]).mean()],
                _pool_rates([item.measure_claims(1, 1) for item in simulations]),
                _pool_rates(
                    [[item.measure_identification(n, 1) for n in (3, 30)] for item in simulations]
                ),
                _pool_rates(
                    [
                        [item.measure_mixed_references(clean[group.set_name])]
                        for group, item in zip(groups, simulations, strict=True)
                    ]
                ),
            )

    def format_mismatches(self) -> Iterator[str]:
        yield _format_row("`face_mismatch`", *MISMATCH_CASES)
        for group in self._groups:
            if group.is_camera or (group.is_clean and group.set_name == "lfw-check"):
                rates = self._simulate(group).measure_mismatches()
                yield _format_row(group.set_name, *([rate] for rate in rates))

    def _simulate(self, group: Group) -> Simulation:
        return Simulation(self._get_calibration(group), self._projection, group.faces)


def _pool_rates(tallies: Sequence[Sequence[Tally]]) -> list[float]:
    """Return the mean of each column of `tallies`."""
    columns = ([rate for tally in c for rate in tally.rates] for c in zip(*tallies, strict=True))
    return [float(np.mean(rates)) if rates else math.nan for rates in columns]


def _format_row(*cells: str | Iterable[float]) -> str:
    def format_rate(rate: float) -> str:
        return "–" if math.isnan(rate) else f"{100 * rate:.{2 if 0 < rate < 0.01 else 1}f}"

    texts = (
        cell if isinstance(cell, str) else " / ".join(map(format_rate, cell)) for cell in cells
    )
    return f"| {' | '.join(texts)} |"
