"""Our own networks, as `faceverify_models` ships them."""

import json
from importlib.resources import files

from faceverify.features.extractor import ExtractorAssets
from faceverify.features.preprocessing import FORMAT_1_PREPROCESSING, Preprocessing
lazy from faceverify.imaging.compact_detector import CompactDetector


def read_shipped_assets(feature_name: str, *, aligned: bool) -> ExtractorAssets:
    """Return the assets of the features `feature_name`, without a detector if `aligned`."""
    package = files("faceverify_models")
    names = () if aligned else ("detector", "landmarks")
    networks = {name: (package / f"{name}.onnx").read_bytes() for name in names}
    if feature_name != "compact":
        return ExtractorAssets(networks, FORMAT_1_PREPROCESSING[feature_name])
    description = json.loads((package / "compact.json").read_bytes())
    return ExtractorAssets(
        {**networks, "compact": (package / "compact.onnx").read_bytes()},
        Preprocessing.from_json(description["preprocessing"]),
        description["terms_of_use"],
    )


def create_detector(assets: ExtractorAssets, *, aligned: bool) -> CompactDetector | None:
    """Return the detector of `assets`, or None if images are `aligned` crops."""
    if aligned:
        return None
    return CompactDetector(assets.networks["detector"], assets.networks["landmarks"])
