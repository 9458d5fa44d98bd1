"""The margin by which a probe and a reference raise their threshold.

Two faces look alike to a network when their images share a degradation, or when both belong to a
group that it separates badly. A cohort of clean and degraded images measures both.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faceverify.arrays import BoolArray, FloatArray, IndexArray
from faceverify.features.extractor import FeatureExtractor
from faceverify.model.cohort import Cohort
from faceverify.model.projection import Projection

TERM_NAMES = (
    "intercept",
    "shared_degradation",
    "shared_occlusion",
    "shared_novelty",
    "quality_deficit",
    "image_deficit",
    "cohort_similarity",
    "cohort_crowding",
    "degraded_similarity",
)
ASSUMED_QUALITY_DEFICIT = 0.3


def compute_network_digest(extractor: FeatureExtractor) -> str:
    """Return a digest of the network that computes the embedding, without the detector."""
    network = extractor.networks.get(extractor.name, b"")
    return hashlib.sha256(f"{extractor.name} {extractor.revision}".encode() + network).hexdigest()


@dataclass(frozen=True, eq=False)
class PairParameters:
    """What is fitted once for a network, and serves every projection of its features."""

    network_digest: str
    embeddings: FloatArray  # (C, feature_count / 2): the cohort, one image per person
    conditions: IndexArray  # (C,): each embedding's condition; 0 is clean
    condition_issues: tuple[str, ...]  # each condition's quality issue, or ""
    weights: FloatArray  # of the first names in TERM_NAMES; any others have none
    good_quality: float  # the network's quality above which there is no deficit; 0 without one
    base_threshold: float  # what margins are added to, at the default target with one reference
    max_margin: float  # an image that needs more, paired with itself, is `low_quality`
    mismatch_threshold: float
    mismatch_gain: float  # the fraction of a pair's margin that raises `mismatch_threshold`


@dataclass(frozen=True, eq=False)
class Traits:
    """What the margin needs to know of (..., d) templates."""

    condition_probabilities: FloatArray  # (..., condition_count)
    cohort_similarity: FloatArray  # (...,): the Q-th highest, in Fisher's z
    cohort_crowding: FloatArray  # (...,): 0 for a typical cohort face
    degraded_similarity: FloatArray  # (...,): the mean to the nearest degraded cohort faces
    novelty: FloatArray  # (...,): the relative excess of the distance from the clean cohort
    quality_deficit: FloatArray  # (...,): the network's quality under `good_quality`, from 0 to 1
    image_deficit: FloatArray  # (...,): `QualityMeasures.deficit`

    @property
    def degradation(self) -> FloatArray:
        """The (...,) probability that the image is not clean."""
        return 1 - self.condition_probabilities[..., 0]

    def assume_deficits(self) -> Traits:
        """Return these traits with the deficits of a degraded image, for a template alone."""
        return replace(
            self,
            quality_deficit=ASSUMED_QUALITY_DEFICIT * self.degradation,
            image_deficit=self.degradation,
        )

    def select_rows(self, indices: IndexArray | tuple[slice, None]) -> Traits:
        return Traits(*(np.asarray(array)[indices] for array in vars(self).values()))


@dataclass(frozen=True, eq=False)
class PairMargins:
    parameters: PairParameters
    projection: Projection
    is_implied: bool = False
    """Whether the parameters come from this release, because the model file has format 1."""

    def measure_traits(self, templates: FloatArray, qualities: FloatArray | None = None) -> Traits:
        """Measure (..., d) `templates`. Without (..., 2) `qualities`, they have no deficit."""
        quality_deficits: FloatArray = np.zeros(templates.shape[:-1])
        image_deficits = quality_deficits
        if qualities is not None:
            image_deficits = qualities[..., 1]
            if good_quality := self.parameters.good_quality:
                quality_deficits = np.clip(1 - qualities[..., 0] / good_quality, 0, 1)
        return Traits(
            self._cohort.classify_conditions(templates),
            *self._cohort.measure_clean_neighbors(templates),
            self._cohort.measure_degraded_similarity(templates),
            self._cohort.measure_novelty(templates),
            quality_deficits,
            image_deficits,
        )

    def compute_terms(self, probes: Traits, references: Traits) -> list[FloatArray]:
        """Return the terms of `TERM_NAMES` for two `Traits` whose shapes broadcast."""
        return [
            np.ones(()),
            probes.degradation * references.degradation,
            np.vecdot(
                probes.condition_probabilities * self._is_occlusion,
                references.condition_probabilities,
            ),
            np.minimum(probes.novelty, references.novelty),
            probes.quality_deficit,
            probes.image_deficit,
            (probes.cohort_similarity + references.cohort_similarity) / 2,
            (probes.cohort_crowding + references.cohort_crowding) / 2,
            (probes.degraded_similarity + references.degraded_similarity) / 2,
        ]

    def compute_margins(self, probes: Traits, references: Traits) -> FloatArray:
        """Return each pair's margin in Fisher's z, which is never negative."""
        terms = zip(self.parameters.weights, self.compute_terms(probes, references), strict=False)
        return np.asarray(np.maximum(sum(weight * term for weight, term in terms), 0))

    @cached_property
    def _cohort(self) -> Cohort:
        embeddings = self.parameters.embeddings
        features = np.hstack([embeddings, -embeddings]).clip(min=0)
        return Cohort(self.projection.create_templates(features), self.parameters.conditions)

    @cached_property
    def _is_occlusion(self) -> BoolArray:
        return np.array([issue == "occluded_face" for issue in self.parameters.condition_issues])
