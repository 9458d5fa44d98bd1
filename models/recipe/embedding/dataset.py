"""The aligned crops on the training device, and the choice of each batch's images."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipe.embedding.held_out import is_held_out
from recipe.packs import Image, decode_image, read_pack
from recipe.sampling import sample_flags

GROUP_SIZE = 32
NEIGHBOR_COUNT = 64
# Of this many random people, the one with the closest neighbors starts a look-alike group.
SEED_CANDIDATE_COUNT = 4
# Under 1, it favors people with few images, such as LFW's.
IMAGE_COUNT_EXPONENT = 0.75


class FaceSet:
    """(n, 88, 88) uint8 `images` and their (n,) `labels`. A person's rows are consecutive."""

    def __init__(self, images: Sequence[Image], names: Sequence[str]) -> None:
        self.images = torch.tensor(np.stack(images))
        name_array = np.array(names)
        self.labels = torch.tensor(np.append(0, (name_array[1:] != name_array[:-1]).cumsum()))
        self._counts = self.labels.bincount()
        self._starts = self._counts.cumsum(0) - self._counts
        self.person_count = len(self._counts)

    def sample_rows(self, count: int, centers: Tensor, look_alike_fraction: float) -> Tensor:
        """Return `count` rows. Some runs of `GROUP_SIZE` show people with similar `centers`.

        Faces crowd together where the data has few of their kind, so this oversamples such groups.
        """
        group_count = -(-count // GROUP_SIZE)
        weights = self._counts**IMAGE_COUNT_EXPONENT
        people = weights.multinomial(group_count * GROUP_SIZE, replacement=True)
        centers = functional.normalize(centers)
        seeds = torch.randint(self.person_count, (group_count, SEED_CANDIDATE_COUNT))
        nearest = (centers[seeds] @ centers.T).topk(min(NEIGHBOR_COUNT, self.person_count))
        neighbors = nearest.indices[torch.arange(group_count), nearest.values.mean(2).argmax(1)]
        choices = weights[neighbors].multinomial(GROUP_SIZE, replacement=True)
        is_look_alike = sample_flags((group_count, 1), look_alike_fraction)
        people = neighbors.gather(1, choices).where(is_look_alike, people.view(group_count, -1))
        people = people.flatten()[:count]
        return self._starts[people] + torch.randint(2**30, (count,)) % self._counts[people]


def load_face_sets(pack_directory: Path) -> tuple[FaceSet, FaceSet]:
    """Return the training people and the held-out people of the packs in `pack_directory`."""
    parts: dict[bool, tuple[list[Image], list[str]]] = {False: ([], []), True: ([], [])}
    with ThreadPoolExecutor() as executor:
        for images, names in executor.map(_read_crops, sorted(pack_directory.glob("*.npz"))):
            image_counts = Counter(names)
            for image, name in zip(images, names, strict=True):
                # A person's only image would teach its pose and light as an identity.
                if image_counts[name] > 1:
                    part_images, part_names = parts[is_held_out(name)]
                    part_images.append(image)
                    part_names.append(name)
    return FaceSet(*parts[False]), FaceSet(*parts[True])


def _read_crops(pack_path: Path) -> tuple[list[Image], list[str]]:
    encoded_images, labels = read_pack(pack_path)
    return [decode_image(encoded) for encoded in encoded_images], labels["names"].tolist()
