"""A researcher's own features: an .npz archive with the arrays `features` and `labels`."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from faceverify.datasets.directory import DatasetImage
from faceverify.errors import DatasetError, FaceVerifyError
from faceverify.subspace.training_arrays import convert_features, encode_labels
from faceverify.training.samples import Samples

SAVE_REMEDY = "Write it with numpy.savez(path, features=features, labels=labels)."


def read_features_file(path: Path) -> Samples:
    """Return the rows in `path`. A row's index, from 0, takes the role of an image's path."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            features = convert_features(_read_array(archive, "features", "float"))
            labels = _read_array(archive, "labels", "str")
        people, indices = encode_labels(labels, len(features), min_person_count=1)
    except FaceVerifyError as error:
        raise DatasetError(f"features file {str(path)!r}: {error}") from error
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DatasetError(
            f"{str(path)!r} is neither a directory of images nor a readable .npz archive "
            f"({error}). {SAVE_REMEDY}"
        ) from error
    client_ids = [_format_label(label) for label in people]
    images = (DatasetImage(client_ids[index], Path(str(row))) for row, index in enumerate(indices))
    return Samples(
        tuple(images), features, np.ones(len(features), bool), np.zeros((len(features), 2))
    )


def _read_array(archive: NpzFile, name: str, expected_dtype: str) -> NDArray[Any]:
    if name not in archive:
        raise DatasetError(f"it has no array {name!r}, only {archive.files}. {SAVE_REMEDY}")
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        raise DatasetError(
            f"{name} cannot be read ({error}). Python objects, such as a pandas column of text, "
            f"need a conversion first: numpy.asarray({name}, {expected_dtype})."
        ) from error


def _format_label(label: object) -> str:
    """Return the same id for 7, 7.0, "7" and b"7", so that two files' labels match."""
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)
