"""The features of our own small network."""

from faceverify.features.extractor import Embedding, ExtractorAssets, FeatureExtractor
from faceverify.features.networks import create_detector
from faceverify.imaging.network import Network
from faceverify.imaging.reader import FaceReader, LocatedFace


class CompactExtractor(FeatureExtractor):
    """The positive and the negative part of the network's unit-length embedding.

    The quality predicts the embedding's cosine to the center of its person's images.
    """

    name = "compact"
    revision = "1"
    _network: Network

    def __init__(self, assets: ExtractorAssets, *, aligned: bool) -> None:
        super().__init__(assets, aligned=aligned)
        self.reader = FaceReader(create_detector(assets, aligned=aligned))
        self._network = Network(self.networks["compact"])

    def extract_embedding(self, face: LocatedFace) -> Embedding:
        outputs = self._network.run_inference(self.preprocessing.create_blob(face)).ravel()
        if self.preprocessing.has_quality_output:
            return Embedding(outputs[:-1], float(outputs[-1]))
        return Embedding(outputs)
