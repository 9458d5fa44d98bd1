"""Models by name or path."""

import os
from importlib.resources import files

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.errors import ModelError
from faceverify.model.arguments import convert_path
from faceverify.model.file_format import deserialize_model
from faceverify.model.model import Model

SHIPPED_MODELS_BY_FEATURES = {"compact": "default", "sface": "sface"}


def load_model(
    model: str | os.PathLike[str] = "default", model_directory: str | os.PathLike[str] | None = None
) -> Model:
    """Load `default`, `sface` or a trained file.

    `model_directory` holds SFace's weights; without it they come from the Hugging Face hub.
    """
    path, name = convert_path("model", model), os.fspath(model)
    if model_directory is not None:
        model_directory = convert_path("model_directory", model_directory)
    is_shipped = model in SHIPPED_MODELS_BY_FEATURES.values()
    source = files("faceverify_models") / f"{name}.npz" if is_shipped else path
    try:
        data = source.read_bytes()
    except OSError as error:
        raise ModelError(
            f"model {name!r} cannot be read: {error.strerror}. "
            "Use 'default', 'sface' or the path of a file that `faceverify train` wrote."
        ) from error
    try:
        return deserialize_model(data, model_directory)
    except ModelError as error:
        raise ModelError(f"model {name!r}: {error}") from error


def read_shipped_min_threshold(feature_name: str) -> FloatArray | None:
    """Return the `min_threshold` table of the shipped model on these features, if any."""
    if feature_name not in SHIPPED_MODELS_BY_FEATURES:
        return None
    source = files("faceverify_models") / f"{SHIPPED_MODELS_BY_FEATURES[feature_name]}.npz"
    with source.open("rb") as file, np.load(file) as archive:
        return np.asarray(archive["min_threshold"])


def find_shipped_name(model: Model) -> str | None:
    """Return the name under which some release shipped `model`, or None if a user trained it."""
    is_trained = len(model.calibration.client_ids) > 0 or model.extractor.aligned
    return None if is_trained else SHIPPED_MODELS_BY_FEATURES.get(model.extractor.name)


def find_upgrade(model: Model) -> str | None:
    """Return the name of this release's model that supersedes another release's `model`."""
    if (name := find_shipped_name(model)) is None:
        return None
    with (files("faceverify_models") / f"{name}.npz").open("rb") as file, np.load(file) as archive:
        return name if str(archive["fingerprint"]) != model.fingerprint else None
