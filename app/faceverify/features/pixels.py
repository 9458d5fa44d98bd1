"""The papers' features: 64×64 histogram-equalised gray levels."""

import cv2
import numpy as np

from faceverify.features.extractor import Embedding, ExtractorAssets, FeatureExtractor
from faceverify.features.networks import create_detector
from faceverify.imaging.reader import FaceReader, LocatedFace


class PixelExtractor(FeatureExtractor):
    """4,096 gray levels from 0 to 1, row by row."""

    name = "pixels"
    revision = "1"

    def __init__(self, assets: ExtractorAssets, *, aligned: bool) -> None:
        super().__init__(assets, aligned=aligned)
        self.reader = FaceReader(create_detector(assets, aligned=aligned))

    def extract_embedding(self, face: LocatedFace) -> Embedding:
        crop = self.preprocessing.crop_face(face)
        return Embedding(cv2.equalizeHist(crop).astype(np.float32).ravel() / np.float32(255))
