"""The cohort, and the groups of images within which impostors are compared."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2

from faceverify.arrays import FloatArray, IndexArray
from faceverify.features.extractor import APACHE_TERMS, FeatureExtractor
from recipe.calibration.degradations import COHORT_DEGRADATIONS, DEGRADATIONS, FITTED_DEGRADATIONS
from recipe.calibration.face_sets import FaceSet, FeatureCache
from recipe.calibration.image_lists import DEGRADED_SETS, Sources, sample_images

CAMERA_SET_NAMES = ("orl", "essex94", "yale-b", "kdef", "pointing04", "nuaa", "nuaa-live")
# These never set a threshold.
TEST_SET_NAMES = ("lfw-check", "rof-neutral", "rof-masked", "rof-sunglasses")
CLEAN_COHORT_SIZE = 1800
DEGRADED_COHORT_SIZE = 120
PEOPLE_PER_CLUSTER = 50
# Sex, age and ancestry vary along the first axes. More axes would pick single similar pairs.
CLUSTER_AXIS_COUNT = 8


@dataclass(frozen=True, eq=False)
class Group:
    """Images that share a set, and possibly a degradation or a cluster of look-alikes."""

    set_name: str
    faces: FaceSet
    degradation: str = ""
    cluster: int | None = None

    @property
    def source(self) -> str:
        """What is left out together: `nuaa` and `nuaa-live` show the same people."""
        return self.set_name.removesuffix("-live")

    @property
    def is_fitted(self) -> bool:
        is_fitted_degradation = not self.degradation or self.degradation in FITTED_DEGRADATIONS
        return is_fitted_degradation and self.set_name not in (*TEST_SET_NAMES, "people-test")

    @property
    def is_clean(self) -> bool:
        return not self.degradation and self.cluster is None

    @property
    def is_camera(self) -> bool:
        return self.is_clean and self.set_name in CAMERA_SET_NAMES


def may_use_people(extractor: FeatureExtractor) -> bool:
    """Return whether the network already has the terms of `Sources.people`, or else only test."""
    return extractor.terms_of_use != APACHE_TERMS


def load_groups(cache: FeatureCache, sources: Sources) -> list[Group]:
    names = [*CAMERA_SET_NAMES, "lfw-held-out", *TEST_SET_NAMES]
    if sources.people:
        names.append("people-held-out" if may_use_people(cache.extractor) else "people-test")
    groups = [Group(name, cache.load_faces(sources.list_images(name))) for name in names]
    for group in groups[:]:
        if group.set_name in ("lfw-check", "people-held-out", "people-test"):
            groups += _cluster_people(group)
    for name in DEGRADED_SETS:
        images = sources.list_degradable_images(name)
        groups += [Group(name, cache.load_faces(images, item), item) for item in DEGRADATIONS]
    return groups


def load_cohort(cache: FeatureCache, sources: Sources) -> tuple[FloatArray, IndexArray]:
    """Return one embedding per person, and its condition: 0, or a fitted degradation from 1."""
    images = sample_images(sources.list_images("lfw-train"), 1)
    images = [images[index] for index in np.random.default_rng(0).permutation(len(images))]
    parts = [(0, cache.load_faces(images[:CLEAN_COHORT_SIZE]))]
    if cache.extractor.name == "compact":
        # It is cheap, and separates some groups badly enough to need every face of them.
        parts.append((0, cache.load_faces(images[CLEAN_COHORT_SIZE:])))
    if sources.people and may_use_people(cache.extractor):
        parts.append((0, cache.load_faces(sources.list_images("people-cohort"))))
    for index, name in enumerate(COHORT_DEGRADATIONS):
        start = CLEAN_COHORT_SIZE + index * DEGRADED_COHORT_SIZE
        degraded = cache.load_faces(images[start : start + DEGRADED_COHORT_SIZE], name)
        parts.append((index + 1, degraded))
    features = np.array([row for _, faces in parts for row in faces.features[faces.has_face]])
    conditions = np.repeat([k for k, _ in parts], [faces.has_face.sum() for _, faces in parts])
    return join_signs(features).astype(np.float16), conditions


def join_signs(features: FloatArray) -> FloatArray:
    """Return the embeddings e of (n, F) `features` [max(e, 0), max(−e, 0)]."""
    positive, negative = np.hsplit(features, 2)
    return np.asarray(positive - negative)


def _cluster_people(group: Group) -> Iterator[Group]:
    faces = group.faces.select_rows(group.faces.has_face)
    embeddings, labels = join_signs(faces.features), faces.labels
    means = np.array([embeddings[labels == label].mean(axis=0) for label in np.unique(labels)])
    means -= means.mean(axis=0)
    axes = np.linalg.svd(means, full_matrices=False).Vh[:CLUSTER_AXIS_COUNT]
    cluster_count = len(means) // PEOPLE_PER_CLUSTER
    _, clusters = kmeans2(means @ axes.T, cluster_count, minit="++", rng=0)
    for cluster in range(cluster_count):
        yield Group(group.set_name, faces.select_rows(clusters[labels] == cluster), cluster=cluster)
