"""Files such as `ana_1.jpg` and `ana (2).jpg`, which may be one person's images or several ids."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faceverify.datasets.directory import DatasetImage

_NUMBER_SUFFIX = re.compile(
    r"(?i)(?<=\S)(?:[ _.-]+\d{1,4}|(?: - copy| copy)? ?\(\d+\)| - copy| copy)$"
)
# More files with one stem, such as emp_1.jpg to emp_40.jpg, are the ids of different people.
MAX_FILES_PER_PERSON = 10


def remove_number_suffix(client_id: str) -> str:
    return _NUMBER_SUFFIX.sub("", client_id)


def describe_numbered_files(directory: Path, images: Sequence[DatasetImage]) -> str | None:
    """Return advice on the layout if files directly in `directory` differ only in a number."""
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for image in images:
        if image.path.parent == directory:
            groups[remove_number_suffix(image.client_id)][image.client_id] = image.path.name
    for stem, names in groups.items():
        if 2 <= len(names) <= MAX_FILES_PER_PERSON:
            first, second, *_ = names.values()
            return (
                f"{first!r} and {second!r} are read as different client ids. If such files show "
                "one person, move them into a subdirectory per person, such as "
                f"{str(directory / stem)!r}."
            )
    return None
