"""The model file: one .npz archive, read without pickle."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from faceverify.atomic_files import write_atomically
from faceverify.errors import ModelError
from faceverify.features.extractor import APACHE_TERMS, ExtractorAssets
from faceverify.features.preprocessing import FORMAT_1_PREPROCESSING, Preprocessing
from faceverify.features.registry import create_extractor
from faceverify.model.calibration import Calibration, Evidence, UntrainedThresholds
from faceverify.model.fingerprint import NETWORK_PREFIX, collect_arrays
from faceverify.model.model import Model
from faceverify.model.pair_format import find_shipped_pair_parameters, read_pair_parameters
from faceverify.model.pair_margins import PairMargins
from faceverify.model.projection import Projection

FORMAT_VERSION = 2
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError)


def serialize_model(model: Model) -> bytes:
    metadata = {
        "parameters": dict(model.parameters),
        "error_rates": [dict(rates) for rates in model.error_rates],
        "evidence": asdict(model.calibration.evidence),
        "terms_of_use": model.extractor.terms_of_use,
    }
    arrays: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "fingerprint": model.fingerprint,
        "metadata": json.dumps(metadata),
        **collect_arrays(model.extractor, model.projection, model.calibration),
    }
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def deserialize_model(data: bytes, model_directory: Path | None = None) -> Model:
    """Return the model in `data`. `model_directory` holds weights that the file does not embed."""
    try:
        with NpzFile(io.BytesIO(data), allow_pickle=False) as archive:
            version = int(archive["format_version"])
            if not 1 <= version <= FORMAT_VERSION:
                raise ModelError(
                    f"the file has format_version {version}, and this release reads 1 to "
                    f"{FORMAT_VERSION}. Upgrade faceverify."
                )
            model = _read_model(archive, model_directory)
            revision, fingerprint = str(archive["feature_revision"]), str(archive["fingerprint"])
    except _DAMAGE_ERRORS as error:
        raise ModelError(
            f"the file is damaged or is not a faceverify model ({error}). "
            "Use a file that `faceverify train` wrote."
        ) from error
    if revision != model.extractor.revision:
        raise ModelError(
            f"the file needs revision {revision!r} of the {model.extractor.name} features, and "
            f"this release has {model.extractor.revision!r}. Use the release that trained it."
        )
    if fingerprint != model.fingerprint:
        raise ModelError("the file's contents do not match its fingerprint. Train it again.")
    return model


def _read_assets(archive: NpzFile, metadata: dict[str, Any]) -> ExtractorAssets:
    networks = {
        name.removeprefix(NETWORK_PREFIX): archive[name].tobytes()
        for name in archive
        if name.startswith(NETWORK_PREFIX)
    }
    preprocessing = (
        Preprocessing.from_json(json.loads(str(archive["preprocessing"])))
        if "preprocessing" in archive
        else FORMAT_1_PREPROCESSING[str(archive["features"])]
    )
    return ExtractorAssets(networks, preprocessing, metadata.get("terms_of_use", APACHE_TERMS))


def _read_model(archive: NpzFile, model_directory: Path | None) -> Model:
    metadata = json.loads(str(archive["metadata"]))
    extractor = create_extractor(
        str(archive["features"]),
        aligned=bool(archive["aligned"]),
        model_directory=model_directory,
        assets=_read_assets(archive, metadata),
    )
    projection = Projection(
        archive["feature_mean"], archive["phi1"], archive["phi2"], archive["fusion_weights"]
    )
    stored_parameters = read_pair_parameters(archive)
    pair_margins = untrained = None
    if parameters := stored_parameters or find_shipped_pair_parameters(extractor):
        pair_margins = PairMargins(parameters, projection, is_implied=stored_parameters is None)
    if "untrained_margin" in archive:
        untrained = UntrainedThresholds(
            float(archive["untrained_margin"]), archive["client_templates"]
        )
    return Model(
        extractor,
        projection,
        Calibration(
            target_fars=archive["target_fars"],
            reference_counts=archive["reference_counts"],
            min_threshold=archive["min_threshold"],
            impostor_margin=archive["impostor_margin"],
            impostor_spread=float(archive["impostor_spread"]),
            mismatch_threshold=float(archive["mismatch_threshold"]),
            evidence=Evidence(**metadata["evidence"]),
            cohort=archive["cohort"],
            client_ids=tuple(archive["client_ids"].tolist()),
            thresholds=archive["thresholds"],
            threshold_rank=int(archive["threshold_rank"]),
            pair_margins=pair_margins,
            untrained=untrained,
        ),
        metadata["parameters"],
        tuple(metadata["error_rates"]),
    )


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path` atomically."""
    try:
        with write_atomically(Path(path), mode=0o666) as file:
            file.write(serialize_model(model))
    except OSError as error:
        raise ModelError(f"cannot write the model to {str(path)!r}: {error.strerror}.") from error
