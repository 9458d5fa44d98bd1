"""The enroll protocol's division of images into references and probes."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from faceverify.arrays import IndexArray
from faceverify.errors import DatasetError
from faceverify.training.samples import Samples, group_by_label


@dataclass(frozen=True, eq=False)
class EnrollmentSplit:
    references: dict[int, IndexArray]
    """Image indices, by client label."""
    probes: IndexArray

    def summarize_reference_counts(self) -> dict[str, float]:
        """Return the references per client: their mean and range where clients differ."""
        counts = [len(indices) for indices in self.references.values()]
        if min(counts) == max(counts):
            return {"reference_count": counts[0]}
        return {
            "reference_count": round(fmean(counts), 2),
            "min_reference_count": min(counts),
            "max_reference_count": max(counts),
        }


def split_enrollment(
    samples: Samples,
    reference_count: int,
    probe_start: int | None,
    rng: np.random.Generator | None,
) -> EnrollmentSplit:
    """Enroll each person's first usable images, or random ones if `rng` is given.

    With `probe_start`, the images from that index on are the probes, and a person enrolls even
    with fewer images. Otherwise all other images are, and such a person is only an impostor.
    """
    references = {}
    labels = samples.get_labels()
    for label, images in enumerate(group_by_label(labels[:probe_start])):
        usable = images[samples.has_face[images]]
        if len(usable) >= (reference_count if probe_start is None else 1):
            references[label] = (rng.permutation(usable) if rng else usable)[:reference_count]
    enrolled = np.concatenate([np.empty(0, int), *references.values()])
    probes = np.setdiff1d(np.arange(probe_start or 0, len(labels)), enrolled)
    if probe_start is not None:
        # The two directories may overlap, and a reference is no test of itself.
        known = {samples.features[index].tobytes() for index in enrolled}
        probes = probes[[samples.features[index].tobytes() not in known for index in probes]]
    if not (references and len(probes)):
        raise DatasetError(
            f"with --reference-count {reference_count}, the data gives {len(references)} clients "
            f"and {len(probes)} probes. Lower --reference-count, add images of each person, or "
            "give --probe-directory with other images."
        )
    return EnrollmentSplit(references, probes)
