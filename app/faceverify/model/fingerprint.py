"""The arrays that define a model, and their digests."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceverify.features.extractor import FeatureExtractor
from faceverify.features.preprocessing import FORMAT_1_PREPROCESSING
from faceverify.model.calibration import Calibration
from faceverify.model.pair_format import collect_pair_arrays
from faceverify.model.projection import Projection

NETWORK_PREFIX = "network_"


def collect_template_arrays(
    extractor: FeatureExtractor, projection: Projection
) -> dict[str, NDArray[Any]]:
    """Return everything that affects a template, under its name in the file."""
    arrays = {
        "features": np.array(extractor.name),
        "feature_revision": np.array(extractor.revision),
        "aligned": np.array(extractor.aligned),
        **{
            NETWORK_PREFIX + name: np.frombuffer(network, np.uint8)
            for name, network in extractor.networks.items()
        },
        **vars(projection),
    }
    # Format 1's values are implied, so that its files keep their fingerprints.
    if extractor.preprocessing != FORMAT_1_PREPROCESSING[extractor.name]:
        arrays["preprocessing"] = np.array(json.dumps(asdict(extractor.preprocessing)))
    return arrays


def collect_arrays(
    extractor: FeatureExtractor, projection: Projection, calibration: Calibration
) -> dict[str, NDArray[Any]]:
    """Return everything that affects a template or a threshold, under its name in the file.

    A model of format 1 must give exactly that format's arrays: databases store its fingerprint.
    """
    arrays = collect_template_arrays(extractor, projection) | {
        "target_fars": calibration.target_fars,
        "reference_counts": calibration.reference_counts,
        "min_threshold": calibration.min_threshold,
        "impostor_margin": calibration.impostor_margin,
        "impostor_spread": np.array(calibration.impostor_spread, np.float64),
        "mismatch_threshold": np.array(calibration.mismatch_threshold, np.float64),
        "cohort": calibration.cohort,
        "client_ids": np.array(calibration.client_ids, np.str_),
        "thresholds": calibration.thresholds,
        "threshold_rank": np.array(calibration.threshold_rank, np.int64),
    }
    if (margins := calibration.pair_margins) and not margins.is_implied:
        arrays |= collect_pair_arrays(margins.parameters)
    if untrained := calibration.untrained:
        arrays["untrained_margin"] = np.array(untrained.margin, np.float64)
        arrays["client_templates"] = untrained.client_templates
    return arrays


def compute_fingerprint(arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
