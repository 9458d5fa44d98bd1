"""Features from OpenCV's SFace network."""

from pathlib import Path

import numpy as np

from faceverify.features.downloads import WeightsFile, load_weights
from faceverify.features.extractor import Embedding, ExtractorAssets, FeatureExtractor
from faceverify.features.networks import create_detector
from faceverify.imaging.network import Network
from faceverify.imaging.reader import FaceReader, LocatedFace
from faceverify.imaging.yunet_detector import YUNET_PROFILE, YuNetDetector

EMBEDDING_SIZE = 128

YUNET_FILES = (
    WeightsFile(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
)
SFACE_FILES = (
    WeightsFile(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    ),
    WeightsFile(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec.onnx",
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
    ),
)


class SFaceExtractor(FeatureExtractor):
    """The unit embedding e as 256 non-negative features, [max(e, 0), max(−e, 0)].

    The quality is the embedding's norm before normalisation.
    """

    name = "sface"
    # The quantised and the float file hold the same network, so they share a revision.
    revision = f"1:{YUNET_FILES[0].sha256}:{SFACE_FILES[0].sha256}"
    max_thread_count = 2
    _network: Network

    def __init__(
        self, assets: ExtractorAssets, model_directory: Path | None, *, aligned: bool
    ) -> None:
        super().__init__(assets, aligned=aligned)
        self.reader = FaceReader(
            None if aligned else YuNetDetector(load_weights(YUNET_FILES, model_directory)),
            color=True,
            profile=YUNET_PROFILE,
            landmark_detector=create_detector(assets, aligned=aligned),
        )
        # The quantised file lists stale graph inputs, so the real one must be named.
        self._network = Network(load_weights(SFACE_FILES, model_directory), "data")

    def extract_embedding(self, face: LocatedFace) -> Embedding:
        embedding = self._network.run_inference(self.preprocessing.create_blob(face)).ravel()
        norm = np.linalg.norm(embedding)
        return Embedding(np.maximum(np.concatenate((embedding, -embedding)) / norm, 0), float(norm))
