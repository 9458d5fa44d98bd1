"""The projection of each shipped model, with its cohort."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.features.extractor import FeatureExtractor
from faceverify.features.sface import EMBEDDING_SIZE
from faceverify.model.projection import Projection
from faceverify.training.trainer import train_model
from recipe.calibration.face_sets import load_face_set

# The trainer's tables are replaced, so it must not read the shipped ones, which may not exist yet.
DEFAULT_OPTIONS = {"same_camera": True}


@dataclass(frozen=True, eq=False)
class FittedProjection:
    projection: Projection
    cohort: FloatArray
    parameters: dict[str, Any]


def create_embedding_projection(embedding_size: int = EMBEDDING_SIZE) -> FittedProjection:
    """Return the projection that rejoins [max(e, 0), max(−e, 0)] into the embedding e."""
    identity = np.eye(embedding_size)
    phi = np.hstack([identity, -identity])
    projection = Projection(np.zeros(2 * embedding_size), phi, phi[:0], np.array([1.0, 0.0]))
    return FittedProjection(projection, identity[:0], {"method": "embedding"})


def fit_nmffaces_projection(extractor: FeatureExtractor, faces_directory: Path) -> FittedProjection:
    faces = load_face_set(extractor, faces_directory / "lfw-train")
    faces = faces.select_rows(faces.has_face)
    model = train_model(
        extractor, faces.features, faces.people, options=DEFAULT_OPTIONS, store_client_ids=False
    )
    parameters = {name: value for name, value in model.parameters.items() if name != "same_camera"}
    return FittedProjection(model.projection, model.calibration.cohort, parameters)
