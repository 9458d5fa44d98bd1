"""The Lausanne protocol's partition of people and images, scaled to a set of any size."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceverify.arrays import IndexArray
from faceverify.errors import DatasetError
from faceverify.training.samples import group_by_label

type Configuration = Literal["I", "II"]

# The eighths of a client's images for training and for evaluation. The rest are for testing.
EIGHTHS = {"I": (3, 3), "II": (4, 2)}
CLIENT_FRACTION = 0.7
MIN_PERSON_COUNT = 6
MIN_CLIENT_IMAGE_COUNT = 3


@dataclass(frozen=True, eq=False)
class LausanneSplit:
    """Image indices. The evaluation and the test set each have impostors of their own."""

    training: IndexArray
    references: IndexArray
    evaluation: IndexArray
    test: IndexArray


def draw_split(
    labels: IndexArray,
    configuration: Configuration,
    rng: np.random.Generator,
    *,
    unseen_clients: bool = False,
) -> LausanneSplit:
    """Draw a split. With `unseen_clients`, half of the clients only train the projection."""
    groups = group_by_label(labels)
    people = [rng.permutation(groups[label]) for label in rng.permutation(len(groups))]
    eligible = [images for images in people if len(images) >= MIN_CLIENT_IMAGE_COUNT]
    if len(eligible) < MIN_PERSON_COUNT:
        raise DatasetError(
            f"the lausanne protocol needs at least {MIN_PERSON_COUNT} people with "
            f"{MIN_CLIENT_IMAGE_COUNT} or more images each, and the data has {len(eligible)}."
        )
    client_count = round(CLIENT_FRACTION * len(eligible))
    impostors = eligible[client_count:]
    impostors += [images for images in people if len(images) < MIN_CLIENT_IMAGE_COUNT]
    evaluation_count = round(len(impostors) / 3)
    trainer_count = client_count // 2 if unseen_clients else 0

    references: list[IndexArray] = []
    evaluation, test = impostors[:evaluation_count], impostors[evaluation_count:]
    for images in eligible[trainer_count:client_count]:
        counts = [max(len(images) * eighths // 8, 1) for eighths in EIGHTHS[configuration]]
        parts = np.split(images, np.cumsum(counts))
        for destination, part in zip((references, evaluation, test), parts, strict=True):
            destination.append(part)
    training = eligible[:trainer_count] if unseen_clients else references
    return LausanneSplit(*map(np.concatenate, (training, references, evaluation, test)))
