"""Pairs files in the format of Labeled Faces in the Wild."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from faceverify.datasets.directory import DatasetImage, remove_image_suffix, scan_directory
from faceverify.errors import DatasetError

LINE_FORMAT = "'NAME NUMBER NUMBER' or 'NAME NUMBER NAME NUMBER'"
# A name may hold spaces, so the numbers delimit the fields.
NUMBER_FIELD = r"\s+([0-9]{1,9})(?=\s|$)"
MAX_LINE_LENGTH = 400

type ImageIndex = dict[str, dict[int, list[Path]]]


@dataclass(frozen=True)
class Pair:
    """Two images to compare. `fold` counts from 0."""

    first_path: Path
    second_path: Path
    first_id: str
    second_id: str
    fold: int

    @property
    def is_genuine(self) -> bool:
        return self.first_id == self.second_id


def read_pairs_file(path: Path, directory: Path) -> list[Pair]:
    """Return the pairs that `path` lists, with their images in `directory`."""
    return read_indexed_pairs(path, _index_images(directory))


def read_indexed_pairs(path: Path, index: ImageIndex) -> list[Pair]:
    """Return the pairs that `path` lists, with the images that `index` gives their numbers.

    The optional header is `FOLD_COUNT PAIR_COUNT`, or `PAIR_COUNT` for one fold; a fold has
    `PAIR_COUNT` genuine and as many impostor pairs.
    """
    lines = _read_lines(path)
    header: list[int] = []
    if lines and re.fullmatch(r"[0-9]{1,9}(\s+[0-9]{1,9})?", lines[0][1]):
        header = [int(field) for field in lines.pop(0)[1].split()]
    if not lines:
        raise DatasetError(f"pairs file {str(path)!r} lists no pairs. Each line is {LINE_FORMAT}.")
    fold_count = header[0] if len(header) == 2 else 1
    fold_size = 2 * header[-1] if header else len(lines)
    pairs = []
    for position, (line_number, line) in enumerate(lines):
        try:
            pairs.append(Pair(*_parse_line(line, index), position // max(fold_size, 1)))
        except DatasetError as error:
            raise DatasetError(f"pairs file {str(path)!r}, line {line_number}: {error}") from None
    if len(pairs) != fold_count * fold_size:
        raise DatasetError(
            f"pairs file {str(path)!r} lists {len(pairs)} pairs, but its header states "
            f"{fold_count} × {fold_size}. Correct the header or restore the missing lines."
        )
    return pairs


def index_rows(images: Iterable[DatasetImage]) -> ImageIndex:
    """Number each person's `images` from 1, in their order."""
    index: ImageIndex = {}
    for image in images:
        paths = index.setdefault(unicodedata.normalize("NFC", image.client_id), {})
        paths[len(paths) + 1] = [image.path]
    return index


def _read_lines(path: Path) -> list[tuple[int, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DatasetError(f"pairs file {str(path)!r} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DatasetError(f"pairs file {str(path)!r} is not UTF-8. Save it as UTF-8.") from error
    lines = enumerate(map(str.strip, unicodedata.normalize("NFC", text).splitlines()), start=1)
    return [(line_number, line) for line_number, line in lines if line]


def _index_images(directory: Path) -> ImageIndex:
    """Return the paths by client id and by the number that ends the file's stem."""
    index: ImageIndex = defaultdict(lambda: defaultdict(list))
    for image in scan_directory(directory).images:
        if number := re.search(r"[0-9]+$", remove_image_suffix(image.path.name)):
            index[image.client_id][int(number[0])].append(image.path)
    return dict(index)


def _parse_line(line: str, index: ImageIndex) -> tuple[Path, Path, str, str]:
    readings: list[tuple[str, str, str, str]] = []
    numbers = list(re.finditer(NUMBER_FIELD, line)) if len(line) <= MAX_LINE_LENGTH else []
    if numbers and (last := numbers.pop()).end() == len(line):
        for number in numbers:
            name, other_name = line[: number.start()], line[number.end() : last.start()].strip()
            readings.append((name, number[1], other_name or name, last[1]))
    if not readings:
        raise DatasetError(f"{line[:80]!r} is not {LINE_FORMAT}.")
    # With numbers in names, a line has several readings: the directory's names decide.
    first_name, first_number, second_name, second_number = next(
        (reading for reading in readings if reading[0] in index and reading[2] in index),
        readings[0],
    )
    return (
        _find_image(first_name, int(first_number), index),
        _find_image(second_name, int(second_number), index),
        first_name,
        second_name,
    )


def _find_image(name: str, number: int, index: ImageIndex) -> Path:
    if name not in index:
        raise DatasetError(f"the data has no numbered images of {name!r}.")
    paths = index[name].get(number, [])
    if len(paths) != 1:
        raise DatasetError(
            f"{len(paths)} files of {name!r} have the number {number}. Exactly one must, "
            f"such as '{name}_{number:04}.jpg'. A features file numbers a person's rows from 1."
        )
    return paths[0]
