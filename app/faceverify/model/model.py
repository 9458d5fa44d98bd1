"""A trained model: the pipeline from an image to a template."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from faceverify.arrays import FloatArray
from faceverify.features.extractor import FeatureExtractor
from faceverify.imaging.inputs import ImageInput, convert_image_input
from faceverify.imaging.reader import LocatedFace
from faceverify.model.arguments import convert_template, name_image_errors
from faceverify.model.calibration import Calibration, Evidence
from faceverify.model.comparison import Comparison
from faceverify.model.fingerprint import (
    collect_arrays,
    collect_template_arrays,
    compute_fingerprint,
)
from faceverify.model.probe import Probe, check_probe_quality, create_probe, measure_face
from faceverify.model.projection import Projection
from faceverify.model.similarity import Decision, apply_threshold
from faceverify.target_far import DEFAULT_TARGET_FAR, validate_target_far

# At this target, two faces in one image are clearly one person.
SAME_PERSON_FAR = 1e-4


@dataclass(frozen=True)
class ModelDescription:
    fingerprint: str
    template_fingerprint: str
    features: str
    terms_of_use: str
    aligned: bool
    feature_count: int
    regular_dimension: int
    irregular_dimension: int
    fusion_weights: list[float]
    trained_client_count: int
    threshold_rank: int
    cohort_size: int
    parameters: dict[str, Any]
    error_rates: list[dict[str, Any]]
    target_far: float
    extrapolated: bool
    min_threshold: float
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class Model:
    """Features, their projection and its thresholds. Safe to use from several threads."""

    extractor: FeatureExtractor
    projection: Projection
    calibration: Calibration
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The training parameters, as JSON values."""
    error_rates: tuple[Mapping[str, Any], ...] = ()
    """Measurements: `dataset`, `protocol`, and whichever rates and settings apply."""

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of everything that affects a template or a threshold."""
        return compute_fingerprint(
            collect_arrays(self.extractor, self.projection, self.calibration)
        )

    @cached_property
    def template_fingerprint(self) -> str:
        """A SHA-256 digest of everything that affects a template. It ignores the calibration."""
        return compute_fingerprint(collect_template_arrays(self.extractor, self.projection))

    def read_face(self, image: ImageInput) -> LocatedFace:
        """Return the one face in `image`. Several portraits of one person count as one."""
        return self.extractor.reader.read_face(
            convert_image_input(image), is_same_person=self._is_same_person
        )

    def create_probe(self, image: ImageInput) -> Probe:
        """Return the probe of the face in `image`, or raise an `ImageError`."""
        return self.create_face_probe(self.read_face(image))

    def create_face_probe(self, face: LocatedFace) -> Probe:
        """Return the probe of `face`, or raise a `LowQualityError`."""
        return check_probe_quality(self.calibration.pair_margins, *self._measure_face(face))

    def create_template(self, image: ImageInput) -> FloatArray:
        """Return the template of the face in `image`, or raise an `ImageError`."""
        return self.create_probe(image).template

    def create_face_template(self, face: LocatedFace) -> FloatArray:
        """Return the template of `face` whatever its quality, as a stored reference needs."""
        return self.projection.create_templates(self.extractor.extract_features(face))

    def compare_images(
        self,
        source_image: ImageInput,
        target_image: ImageInput,
        target_far: float = DEFAULT_TARGET_FAR,
    ) -> Decision:
        """Decide whether two images show one person."""
        probes = []
        for name, image in (("source_image", source_image), ("target_image", target_image)):
            with name_image_errors(name):
                probes.append(self.create_probe(image))
        return self.compare_probes(probes[0], probes[1], target_far)

    def compare_templates(
        self, source: FloatArray, target: FloatArray, target_far: float = DEFAULT_TARGET_FAR
    ) -> Decision:
        """Decide whether two templates belong to one person. Their order does not matter."""
        probes = []
        for name, value in (("source", source), ("target", target)):
            template = convert_template(name, value, self.projection.template_size)
            traits = create_probe(self.calibration.pair_margins, template).traits
            probes.append(Probe(template, (), traits and traits.assume_deficits()))
        return self.compare_probes(probes[0], probes[1], target_far)

    def compare_probes(
        self, source: Probe, target: Probe, target_far: float = DEFAULT_TARGET_FAR
    ) -> Decision:
        """Decide at the higher threshold of the two claims, each with one as the reference."""
        validate_target_far(target_far)
        thresholds = []
        for reference, probe in ((source, target), (target, source)):
            references = reference.template[None]
            comparison = Comparison(self.calibration, references, probe)
            threshold = max(
                self.calibration.compute_model_thresholds(references, target_far).values()
            )
            thresholds.append(float(comparison.raise_threshold(threshold, target_far)))
        return apply_threshold(float(comparison.similarity), max(thresholds))

    def describe(self, target_far: float = DEFAULT_TARGET_FAR) -> ModelDescription:
        """Return the model's properties, which name no client."""
        validate_target_far(target_far)
        projection, calibration = self.projection, self.calibration
        margins = calibration.pair_margins
        return ModelDescription(
            fingerprint=self.fingerprint,
            template_fingerprint=self.template_fingerprint,
            features=self.extractor.name,
            terms_of_use=self.extractor.terms_of_use,
            aligned=self.extractor.aligned,
            feature_count=len(projection.feature_mean),
            regular_dimension=len(projection.phi1),
            irregular_dimension=len(projection.phi2),
            fusion_weights=projection.fusion_weights.tolist(),
            trained_client_count=len(calibration.client_ids),
            threshold_rank=calibration.threshold_rank,
            cohort_size=len(calibration.cohort)
            + (len(margins.parameters.conditions) if margins else 0),
            parameters=dict(self.parameters),
            error_rates=[dict(rates) for rates in self.error_rates],
            target_far=target_far,
            extrapolated=target_far < calibration.evidence.min_measured_far,
            min_threshold=calibration.get_min_threshold(target_far, 1),
            evidence=calibration.evidence,
        )

    def _measure_face(self, face: LocatedFace) -> tuple[Probe, tuple[str, ...]]:
        features, qualities, issues = measure_face(self.extractor, face)
        template = self.projection.create_templates(features)
        return create_probe(self.calibration.pair_margins, template, qualities), issues

    def _is_same_person(self, first: LocatedFace, second: LocatedFace) -> bool:
        probes = (self._measure_face(face)[0] for face in (first, second))
        return self.compare_probes(next(probes), next(probes), SAME_PERSON_FAR).verified
