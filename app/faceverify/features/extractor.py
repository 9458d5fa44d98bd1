"""The interface of a feature extractor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.features.preprocessing import Preprocessing
from faceverify.imaging.network import Network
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

    max_thread_count = 1
    """More of OpenCV's threads would not shorten the time of one image."""

    _network: Network | None = None

    def __init__(self, assets: ExtractorAssets, *, aligned: bool) -> None:
        self.aligned = aligned
        self.assets = assets
        self.networks = assets.networks
        self.preprocessing = assets.preprocessing
        self.terms_of_use = assets.terms_of_use

    def preload_network(self, max_copy_count: int) -> None:
        """Load the embedding's network now, so that forked workers share its weights."""
        if self._network:
            size, channel_count = self.preprocessing.crop_size, self.preprocessing.channel_count
            self._network.limit_copies(max_copy_count)
            self._network.run_inference(np.zeros((1, channel_count, size, size), np.float32))

    @abstractmethod
    def extract_embedding(self, face: LocatedFace) -> Embedding:
        """Return the features and the quality of `face`."""

    def extract_features(self, face: LocatedFace) -> FloatArray:
        """Return the (feature_count,) float32 features of `face`."""
        return self.extract_embedding(face).features
