"""Finds the file that a table's `image` cell names, as it was typed on any system."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from faceverify.datasets.directory import remove_image_suffix

_MAX_DEPTH = 8

# Returns the paths that fit a cell equally well.
type ImageFinder = Callable[[str], list[str]]


def create_directory_finder(directory: Path) -> ImageFinder:
    """Search the table's `directory`. Another machine's absolute path is found by its end."""

    @cache
    def index_directory(path: Path) -> Mapping[str, list[str]]:
        try:
            return _index_paths(os.listdir(path))  # noqa: PTH208
        except OSError:
            return {}

    def find_files(start: Path, parts: tuple[str, ...]) -> list[str]:
        paths = [start]
        for part in parts:
            paths = [
                path / name for path in paths for name in _select_names(index_directory(path), part)
            ]
        return [str(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113

    def find_image(cell: str) -> list[str]:
        path = _parse_path(cell)
        if not path.anchor:
            return find_files(directory, path.parts)
        if os.path.isfile(path.as_posix()):  # noqa: PTH113
            return [path.as_posix()]
        suffixes = (path.parts[index:] for index in range(1, len(path.parts)))
        return next(filter(None, (find_files(directory, parts) for parts in suffixes)), [])

    return find_image


def create_upload_finder(paths: Iterable[str]) -> ImageFinder:
    """Search `paths`, which a browser gives with more or fewer directories than the table has."""
    by_suffix: dict[tuple[str, ...], list[str]] = defaultdict(list)
    by_whole_path: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        *directories, name = _fold_case(path).split("/")[-_MAX_DEPTH:]
        for alias in {name, remove_image_suffix(name)}:
            parts = (*directories, alias)
            by_whole_path[parts].append(path)
            for index in range(len(parts)):
                by_suffix[parts[index:]].append(path)

    def find_image(cell: str) -> list[str]:
        path = _parse_path(cell)
        parts = tuple(map(_fold_case, path.parts))
        # Another machine's absolute path may differ in every directory.
        candidates = by_suffix if path.anchor else by_whole_path
        suffixes = (candidates.get(parts[index:]) for index in range(len(parts)))
        matches = by_whole_path.get(parts) or by_suffix.get(parts)
        matches = matches or next(filter(None, suffixes), [])
        return [match for match in matches[:2] if match == path.as_posix()] or matches[:2]

    return find_image


def _parse_path(cell: str) -> PureWindowsPath:
    # Explorer's "Copy as path" adds quotation marks.
    text = cell.strip('"')
    return PureWindowsPath(unquote(text[len("file://") :]) if text.startswith("file://") else text)


def _index_paths(names: Iterable[str]) -> dict[str, list[str]]:
    """Index `names` in any case, with and without the suffix that Explorer hides."""
    index = defaultdict(list)
    for name in sorted(names):
        for alias in {name, remove_image_suffix(name)}:
            index[_fold_case(alias)].append(name)
    return dict(index)


def _select_names(index: Mapping[str, list[str]], part: str) -> list[str]:
    names = index.get(_fold_case(part), [])
    return [part] if part == ".." or part in names else names


def _fold_case(text: str) -> str:
    # macOS decomposes the accents of file names.
    return unicodedata.normalize("NFC", text).casefold()
