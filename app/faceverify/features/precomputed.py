"""Features that another program computed."""

from typing import Never

from faceverify.errors import ModelError
from faceverify.features.extractor import ExtractorAssets, FeatureExtractor
from faceverify.features.preprocessing import Preprocessing
from faceverify.imaging.reader import LocatedFace


class PrecomputedExtractor(FeatureExtractor):
    """Identifies a features file's rows to the trainer. They may be signed, and have no images."""

    name = "precomputed"
    revision = "1"

    def __init__(self) -> None:
        super().__init__(ExtractorAssets({}, Preprocessing(0, 0, ())), aligned=True)

    def extract_embedding(self, face: LocatedFace) -> Never:
        raise ModelError("a model of precomputed features cannot read images.")
