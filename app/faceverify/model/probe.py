"""A template with what its threshold depends on, and the refusal of a low-quality image."""

from dataclasses import dataclass, replace

import numpy as np

from faceverify.arrays import BoolArray, FloatArray
from faceverify.errors import LowQualityError
from faceverify.features.extractor import FeatureExtractor
from faceverify.imaging.located_face import LocatedFace
from faceverify.imaging.quality import MAX_USABLE_DEFICIT, QUALITY_REMEDIES
from faceverify.model.pair_margins import PairMargins, Traits

# Only the embedding shows an occlusion to a model whose landmark network predicts none.
MIN_OCCLUSION_PROBABILITY = 0.9


@dataclass(frozen=True, eq=False)
class Probe:
    """One (d,) template, or for an evaluation (n, d) templates."""

    template: FloatArray
    quality_issues: tuple[str, ...] = ()
    traits: Traits | None = None
    """None for a model without pair margins."""


def measure_face(
    extractor: FeatureExtractor, face: LocatedFace
) -> tuple[FloatArray, FloatArray, tuple[str, ...]]:
    """Return the features of `face`, its (2,) qualities and its measured quality issues.

    The qualities are the network's, or 0 if it gives none, and the image's deficit.
    """
    embedding, measures = extractor.extract_embedding(face), face.measure_quality()
    qualities = np.array([embedding.quality or 0, measures.deficit])
    return embedding.features, qualities, measures.list_issues()


def create_probe(
    margins: PairMargins | None, template: FloatArray, qualities: FloatArray | None = None
) -> Probe:
    return Probe(template, (), margins.measure_traits(template, qualities) if margins else None)


def find_low_quality(margins: PairMargins | None, probe: Probe) -> BoolArray:
    """Return whether no usable threshold holds the FAR between images like each of `probe`."""
    if margins is None or probe.traits is None:
        return np.zeros(probe.template.shape[:-1], bool)
    self_margins = margins.compute_margins(probe.traits, probe.traits)
    is_blurred = probe.traits.image_deficit > MAX_USABLE_DEFICIT
    return np.asarray(is_blurred | (self_margins > margins.parameters.max_margin))


def check_probe_quality(
    margins: PairMargins | None, probe: Probe, measured_issues: tuple[str, ...]
) -> Probe:
    """Return `probe` with its quality issues, or raise a `LowQualityError` that names them."""
    issues = set(measured_issues)
    is_refused = bool(find_low_quality(margins, probe))
    if margins and probe.traits:
        probabilities = dict.fromkeys(QUALITY_REMEDIES, 0.0)
        for issue, probability in zip(
            margins.parameters.condition_issues, probe.traits.condition_probabilities, strict=True
        ):
            if issue:
                probabilities[issue] += probability
        if probabilities["occluded_face"] > MIN_OCCLUSION_PROBABILITY:
            issues.add("occluded_face")
        if is_refused and not issues:
            issues.add(max(probabilities, key=probabilities.__getitem__))
    ordered_issues = tuple(issue for issue in QUALITY_REMEDIES if issue in issues)
    if is_refused:
        error = LowQualityError(
            "The image's quality is too low to tell this face from others: "
            f"{', '.join(ordered_issues)}. "
            + " ".join(QUALITY_REMEDIES[issue] for issue in ordered_issues)
        )
        error.quality_issues, error.details = ordered_issues, {"quality_issues": ordered_issues}
        raise error
    return replace(probe, quality_issues=ordered_issues)
