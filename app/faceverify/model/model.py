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
from faceverify.model.fingerprint import (
    collect_arrays,
    collect_template_arrays,
    compute_fingerprint,
)
from faceverify.model.probe import Probe
from faceverify.model.projection import Projection
from faceverify.model.similarity import Decision, apply_threshold, compute_similarity
from faceverify.target_far import DEFAULT_TARGET_FAR, validate_target_far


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

    def create_template(self, image: ImageInput) -> FloatArray:
        """Return the template of the face in `image`, or raise an `ImageError`."""
        return self.create_face_template(
            self.extractor.reader.read_face(convert_image_input(image))
        )

    def create_face_template(self, face: LocatedFace) -> FloatArray:
        return self.projection.create_templates(self.extractor.extract_features(face))

    def create_face_probe(self, face: LocatedFace) -> Probe:
        return Probe(self.create_face_template(face), face.assess_quality())

    def compare_images(
        self,
        source_image: ImageInput,
        target_image: ImageInput,
        target_far: float = DEFAULT_TARGET_FAR,
    ) -> Decision:
        """Decide whether two images show one person."""
        templates = []
        for name, image in (("source_image", source_image), ("target_image", target_image)):
            with name_image_errors(name):
                templates.append(self.create_template(image))
        return self.compare_templates(templates[0], templates[1], target_far)

    def compare_templates(
        self, source: FloatArray, target: FloatArray, target_far: float = DEFAULT_TARGET_FAR
    ) -> Decision:
        """Decide whether two templates belong to one person. Their order does not matter."""
        validate_target_far(target_far)
        source = convert_template("source", source, self.projection.template_size)
        target = convert_template("target", target, self.projection.template_size)
        threshold = max(
            max(self.calibration.compute_model_thresholds(template[None], target_far).values())
            for template in (source, target)
        )
        return apply_threshold(compute_similarity(source[None], target), threshold)

    def describe(self, target_far: float = DEFAULT_TARGET_FAR) -> ModelDescription:
        """Return the model's properties, which name no client."""
        validate_target_far(target_far)
        projection, calibration = self.projection, self.calibration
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
            cohort_size=len(calibration.cohort),
            parameters=dict(self.parameters),
            error_rates=[dict(rates) for rates in self.error_rates],
            target_far=target_far,
            extrapolated=target_far < calibration.evidence.min_measured_far,
            min_threshold=calibration.get_min_threshold(target_far, 1),
            evidence=calibration.evidence,
        )
