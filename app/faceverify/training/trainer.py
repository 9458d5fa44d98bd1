"""Training of a model from labeled features."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.error_rates import Scores
from faceverify.biometrics.fusion import fit_fusion_weights
from faceverify.decision.fitting import LabeledTemplates, add_trained_thresholds, fit_calibration
from faceverify.errors import InvalidRequestError
from faceverify.features.extractor import FeatureExtractor
from faceverify.model.calibration import Calibration
from faceverify.model.model import Model
from faceverify.model.projection import Projection
from faceverify.subspace.option_fields import OptionValues
from faceverify.subspace.options import MethodName, TrainingOptions
from faceverify.subspace.registry import get_method
from faceverify.subspace.training_arrays import convert_features, encode_labels
from faceverify.training.cross_fitting import Fold, check_training_size, cross_fit
from faceverify.training.defaults import resolve_options
from faceverify.training.floors import add_shipped_thresholds, add_untrained_thresholds
from faceverify.training.fusion import create_projection
from faceverify.training.progress import ProgressCallback, ignore_progress
from faceverify.training.samples import group_by_label

MAX_COHORT_SIZE = 2000
HELD_OUT_SOURCE = "the training images, each person held out of the projection"


def train_model(
    extractor: FeatureExtractor,
    features: FloatArray,
    people: ArrayLike,
    *,
    method: MethodName = "nmffaces",
    options: OptionValues | None = None,
    store_client_ids: bool = True,
    on_progress: ProgressCallback = ignore_progress,
) -> Model:
    """Train on `extractor`'s (image_count, feature_count) `features`.

    `people` holds each image's client id. Without `store_client_ids`, the model names nobody and
    has no `trained` thresholds.
    """
    if not isinstance(extractor, FeatureExtractor):
        raise InvalidRequestError(
            f"extractor has the type {type(extractor).__name__}. Pass a model's `extractor`."
        )
    check_training_size(np.asarray(people, str))
    features = convert_features(features)
    client_ids, labels = encode_labels(people, len(features))
    implementation = get_method(method)
    training_options = TrainingOptions.select(options or {})
    method_options = resolve_options(
        implementation, implementation.create_options(options or {}), extractor.name, features
    )
    seed = training_options.seed
    fit = cross_fit(implementation, features, labels, method_options, on_progress, seed)

    on_progress("Thresholds", 0, 1)
    scores = fit.held_out_scores
    projection = create_projection(fit.subspace, fit_fusion_weights(scores))
    weights = projection.fusion_weights
    fold_templates = [
        create_projection(fold.subspace, weights).create_templates(features) for fold in fit.folds
    ]
    groups = [
        LabeledTemplates(templates[fold.held_out_indices], labels[fold.held_out_indices])
        for fold, templates in zip(fit.folds, fold_templates, strict=True)
    ]
    cohort = _select_cohort(projection, features, labels, seed)
    calibration = fit_calibration(groups, cohort, HELD_OUT_SOURCE, seed)
    calibration = add_shipped_thresholds(
        calibration, extractor, projection, same_camera=training_options.same_camera
    )
    if store_client_ids:
        calibration = _add_client_thresholds(
            calibration, [str(name) for name in client_ids], labels, fit.folds, fold_templates
        )
    if extractor.name == "pixels":
        trained = LabeledTemplates(projection.create_templates(features), labels)
        calibration = add_untrained_thresholds(
            calibration, trained, same_camera=training_options.same_camera
        )
    on_progress("Thresholds", 1, 1)

    fused = Scores(genuine=scores.genuine @ weights, impostor=scores.impostor @ weights)
    parameters = {"method": method, "image_count": len(labels), "person_count": len(client_ids)}
    option_values = asdict(training_options) | asdict(method_options)
    parameters |= {name: value for name, value in option_values.items() if value is not None}
    rates = {"dataset": HELD_OUT_SOURCE, "protocol": "all pairs", "eer": fused.compute_curve().eer}
    return Model(extractor, projection, calibration, parameters, (rates,))


def _select_cohort(
    projection: Projection, features: FloatArray, labels: IndexArray, seed: int
) -> FloatArray:
    rng = np.random.default_rng(seed)
    indices = rng.permutation([rng.choice(indices) for indices in group_by_label(labels)])
    return projection.create_templates(features[indices[:MAX_COHORT_SIZE]])


def _add_client_thresholds(
    calibration: Calibration,
    client_ids: Sequence[str],
    labels: IndexArray,
    folds: Sequence[Fold],
    fold_templates: Sequence[FloatArray],
) -> Calibration:
    """Add Q-th-order thresholds, scoring each impostor by the projection that never saw it."""
    # A reference holds every fold's template side by side. An impostor is zero but for its own
    # fold's, so one dot product gives the similarity under that fold's projection.
    impostors = [np.zeros_like(templates) for templates in fold_templates]
    for fold, templates, masked in zip(folds, fold_templates, impostors, strict=True):
        masked[fold.held_out_indices] = templates[fold.held_out_indices]
    return add_trained_thresholds(
        calibration,
        client_ids,
        references=LabeledTemplates(np.hstack(fold_templates), labels),
        impostors=LabeledTemplates(np.hstack(impostors), labels),
    )
