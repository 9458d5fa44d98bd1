"""Print each estimator's fit time on LFW's pixels, beside scikit-learn's PCA and LDA."""

import os
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks.harness.report import format_duration, format_table
from faceverify.datasets.directory import scan_directory
from faceverify.estimators import LPP, NPE, Eigenfaces, Fisherfaces, NMFfaces
from faceverify.features.registry import create_extractor
from faceverify.training.samples import Samples, extract_samples

IMAGE_COUNTS = (400, 2000)
COMPONENT_COUNT = 160
ESTIMATORS = {
    "`NMFfaces`": NMFfaces(),
    "`Eigenfaces`": Eigenfaces(COMPONENT_COUNT),
    "scikit-learn's `PCA`, exact": PCA(COMPONENT_COUNT, svd_solver="full"),
    "scikit-learn's `PCA`, default (randomized)": PCA(COMPONENT_COUNT),
    "`Fisherfaces`": Fisherfaces(basis_count=COMPONENT_COUNT),
    "scikit-learn's default `PCA`, then LDA": make_pipeline(
        PCA(COMPONENT_COUNT), LinearDiscriminantAnalysis()
    ),
    "scikit-learn's LDA alone": LinearDiscriminantAnalysis(),
    "`LPP`": LPP(),
    "`NPE`": NPE(),
}


def measure_fit(estimator: BaseEstimator, samples: Samples, image_count: int) -> str:
    features, labels = samples.features[:image_count], samples.get_labels()[:image_count]
    with threadpool_limits(1):
        start = time.process_time()
        clone(estimator).fit(features, labels)
        return format_duration(time.process_time() - start)


def print_fit_times() -> None:
    images = scan_directory(Path(os.environ["FACEVERIFY_FACES"], "lfw-train")).images
    client_ids, counts = np.unique_counts([image.client_id for image in images])
    people = set(client_ids[counts >= 4])
    selected = [image for image in images if image.client_id in people][: max(IMAGE_COUNTS)]
    samples = extract_samples(create_extractor("pixels", aligned=True), selected, print)
    rows = (
        [title, *(measure_fit(estimator, samples, count) for count in IMAGE_COUNTS)]
        for title, estimator in ESTIMATORS.items()
    )
    print(format_table(["CPU time", *(f"{count:,} × 4,096" for count in IMAGE_COUNTS)], rows))


if __name__ == "__main__":
    print_fit_times()
