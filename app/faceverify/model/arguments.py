"""Checks of the Python API's arguments. Each error names its parameter."""

import os
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from faceverify.arrays import FloatArray, convert_real_array
from faceverify.errors import ImageError, InvalidRequestError

# A template has unit length. The margin admits one that was stored as float16 or rounded.
MAX_TEMPLATE_NORM = 1.001


@contextmanager
def name_image_errors(parameter_name: str) -> Iterator[None]:
    """Prefix `parameter_name` to the message of an `ImageError`."""
    try:
        yield
    except ImageError as error:
        error.args = (f"{parameter_name}: {error}",)
        raise


def convert_path(parameter_name: str, path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in (text := os.fsdecode(path)):
        raise InvalidRequestError(
            f"{parameter_name} is {reprlib.repr(path)}, but must be a string or a path."
        )
    # Path.expanduser raises an error for an unknown user, where this keeps the name.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def convert_template(parameter_name: str, template: ArrayLike, template_size: int) -> FloatArray:
    """Return `template` as a (template_size,) array. A longer vector would inflate a similarity."""
    array = convert_real_array(parameter_name, template)
    remedy = "Pass a result of this model's create_template."
    if array.shape != (template_size,):
        raise InvalidRequestError(
            f"{parameter_name} has the shape {array.shape}, but a template has the shape "
            f"({template_size},). {remedy}"
        )
    if not (norm := np.linalg.norm(array)) <= MAX_TEMPLATE_NORM:
        raise InvalidRequestError(
            f"{parameter_name} has the norm {norm:g}, but a template has the norm 1. {remedy}"
        )
    return array
