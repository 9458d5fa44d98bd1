"""The projection of each shipped model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from faceverify.features.extractor import FeatureExtractor
from faceverify.model.projection import Projection
from faceverify.training.trainer import train_model
from recipe.calibration.groups import Group


def create_embedding_projection(feature_count: int) -> Projection:
    """Return the projection that rejoins [max(e, 0), max(−e, 0)] into the embedding e."""
    identity = np.eye(feature_count // 2)
    phi = np.hstack([identity, -identity])
    return Projection(np.zeros(feature_count), phi, phi[:0], np.array([1.0, 0.0]))


def fit_nmffaces_projection(
    extractor: FeatureExtractor, groups: Sequence[Group]
) -> tuple[Projection, dict[str, Any]]:
    """Return the projection and its parameters, fitted on people whom the network never saw."""
    held_out = [group for group in groups if group.is_clean and group.set_name.endswith("held-out")]
    sets = [group.faces.select_rows(group.faces.has_face) for group in held_out]
    model = train_model(
        extractor,
        np.concatenate([faces.features for faces in sets]),
        np.concatenate([faces.people for faces in sets]),
        # The trainer's tables are replaced, so it need not read the shipped ones.
        options={"same_camera": True},
        store_client_ids=False,
    )
    parameters = {name: value for name, value in model.parameters.items() if name != "same_camera"}
    return model.projection, parameters
