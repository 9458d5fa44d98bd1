"""The interface of a feature extractor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

from faceverify.arrays import FloatArray
from faceverify.features.preprocessing import Preprocessing
from faceverify.imaging.reader import FaceReader, LocatedFace

APACHE_TERMS = "Apache-2.0"


@dataclass(frozen=True, eq=False)
class Embedding:
    features: FloatArray
    """(feature_count,) non-negative float32 values."""

    quality: float | None = None
    """Higher is better, on the network's own scale. None if the network gives none."""


@dataclass(frozen=True)
class ExtractorAssets:
    """What a model file embeds of its extractor."""

    networks: Mapping[str, bytes]
    """ONNX files, by name."""

    preprocessing: Preprocessing
    terms_of_use: str = APACHE_TERMS


class FeatureExtractor(ABC):
    """Turns a face into non-negative features. Safe to call from several threads."""

    name: str
    reader: FaceReader

    revision: str
    """Identifies the computation and any weights outside `networks`. A model file records it."""

    def __init__(self, assets: ExtractorAssets, *, aligned: bool) -> None:
        self.aligned = aligned
        self.assets = assets
        self.networks = assets.networks
        self.preprocessing = assets.preprocessing
        self.terms_of_use = assets.terms_of_use

    @abstractmethod
    def extract_embedding(self, face: LocatedFace) -> Embedding:
        """Return the features and the quality of `face`."""

    def extract_features(self, face: LocatedFace) -> FloatArray:
        """Return the (feature_count,) float32 features of `face`."""
        return self.extract_embedding(face).features
