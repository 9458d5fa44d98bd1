"""Array type aliases shared by every package, and the conversion of a caller's array."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceverify.errors import InvalidRequestError

type FloatArray = NDArray[np.floating]
type IndexArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool_]
type Pixels = NDArray[np.uint8]
"""An upright image: (height, width) gray or (height, width, 3) RGB."""


def convert_real_array(parameter_name: str, values: ArrayLike) -> FloatArray:
    """Return `values` in float32 where that is exact, and otherwise in float64."""
    message = f"{parameter_name} must be a dense, rectangular array of real numbers"
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InvalidRequestError(f"{message}: {error}") from error
    if array.dtype.kind not in "buif":
        raise InvalidRequestError(
            f"{message}, but has the type {type(values).__name__} and the dtype {array.dtype}."
        )
    dtype = np.float32 if np.can_cast(array.dtype, np.float32) else np.float64
    return array.astype(dtype, copy=False)
