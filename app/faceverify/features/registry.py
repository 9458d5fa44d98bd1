"""Feature extractors by name."""

from pathlib import Path

from faceverify.errors import ModelError
lazy from faceverify.features.compact import CompactExtractor
lazy from faceverify.features.extractor import ExtractorAssets, FeatureExtractor
lazy from faceverify.features.networks import read_shipped_assets
lazy from faceverify.features.pixels import PixelExtractor
lazy from faceverify.features.sface import SFaceExtractor

FEATURE_NAMES = ("pixels", "compact", "sface")


def create_extractor(
    name: str,
    *,
    aligned: bool = False,
    model_directory: Path | None = None,
    assets: ExtractorAssets | None = None,
) -> FeatureExtractor:
    """Return the extractor `name`, with the `assets` of a model file or else the shipped ones."""
    if name not in FEATURE_NAMES:
        raise ModelError(f"features {name!r} are unknown. Use one of: {', '.join(FEATURE_NAMES)}.")
    assets = assets or read_shipped_assets(name, aligned=aligned)
    if name == "sface":
        return SFaceExtractor(assets, model_directory, aligned=aligned)
    return (PixelExtractor if name == "pixels" else CompactExtractor)(assets, aligned=aligned)
