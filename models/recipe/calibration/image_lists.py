"""The images that the calibration takes from each face set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from faceverify.datasets.directory import DatasetImage, create_sort_key
from recipe.embedding.held_out import is_held_out

# Some of Yale B's files are thumbnails of 24×24 pixels, which no camera gives.
MIN_IMAGE_SIDE = 40
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".pgm", ".bmp", ".webp")
PEOPLE_COHORT_SIZE = 2200
# Neutral, happy and angry from the front, and neutral at 45°, in both of KDEF's visits.
KDEF_SUFFIXES = ("NES", "HAS", "ANS", "NEHL")


@dataclass(frozen=True)
class Sources:
    """`faces` holds the small sets, and `large_sets` holds `kdef`, `rof` and `nuaa`.

    `people` is a further, large directory of people, in which look-alikes can be found.
    """

    faces: Path
    large_sets: Path
    people: Path | None = None

    def list_images(self, set_name: str) -> list[DatasetImage]:
        match set_name.split("-"):
            case ["kdef"]:
                # The first letter of a directory is the visit.
                images = _scan_people(self.large_sets / "kdef", lambda name: name[1:])
                return [image for image in images if image.path.stem[4:] in KDEF_SUFFIXES]
            case ["rof", condition]:
                directory = self.large_sets / "rof" / condition
                images = _scan_people(directory, lambda name: name.partition("_wearing")[0])
                return sample_images(images, 5 if condition == "masked" else 3)
            case ["lfw", "held", "out"]:
                return sample_images(_scan_people(self.faces / "lfw-train", keep=is_held_out), 6)
            case ["people", "held", "out"] | ["people", "test"] if self.people:
                return sample_images(_scan_people(self.people, keep=is_held_out), 6)
            case ["people", "cohort"] if self.people:
                names = sorted(path.name for path in self.people.iterdir())
                trained = set(
                    [name for name in names if not is_held_out(name)][:PEOPLE_COHORT_SIZE]
                )
                return sample_images(_scan_people(self.people, keep=trained.__contains__), 1)
            case ["yale", "b"]:
                images = _scan_people(self.faces / set_name)
                return [item for item in images if _read_short_side(item.path) >= MIN_IMAGE_SIDE]
            case ["nuaa"]:
                return sample_images(_scan_people(self.large_sets / "nuaa" / "ClientRaw"), 20)
            case ["essex94"]:
                # Its frames are nearly identical.
                return sample_images(_scan_people(self.faces / set_name), 5)
            case ["pointing04"]:
                images = _scan_people(self.faces / set_name)
                return [item for item in images if item.path.stem.endswith(("pan+0", "15"))]
        return _scan_people(self.faces / set_name)

    def list_degradable_images(self, set_name: str) -> list[DatasetImage]:
        """Return the frontal images of `set_name` that pass through each degradation."""
        images = [item for item in self.list_images(set_name) if not item.path.stem.endswith("HL")]
        person_step, image_count = DEGRADED_SETS[set_name]
        people = sorted({image.client_id for image in images})[::person_step]
        return sample_images([item for item in images if item.client_id in people], image_count)


# The step between the chosen people, and the images of each.
DEGRADED_SETS = {"essex94": (2, 2), "kdef": (1, 2), "nuaa-live": (1, 3)}


def sample_images(images: Sequence[DatasetImage], count: int) -> list[DatasetImage]:
    """Return up to `count` evenly spaced images of each person."""
    people = [list(group) for _, group in groupby(images, lambda image: image.client_id)]
    return [
        person[index]
        for person in people
        for index in np.unique(np.linspace(0, len(person) - 1, count).round().astype(int))
    ]


def _scan_people(
    directory: Path, get_person: Callable[[str], str] = str, keep: Callable[[str], bool] = bool
) -> list[DatasetImage]:
    images = [
        DatasetImage(get_person(person.name), path)
        for person in _list_entries(directory)
        if person.is_dir() and keep(person.name)
        for path in _list_entries(person)
        if path.suffix.lower() in IMAGE_SUFFIXES
    ]
    return sorted(images, key=lambda image: image.client_id)


def _list_entries(directory: Path) -> list[Path]:
    return sorted(directory.iterdir(), key=lambda path: create_sort_key(path.name))


def _read_short_side(path: Path) -> int:
    with Image.open(path) as image:
        return min(image.size)
