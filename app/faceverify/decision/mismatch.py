"""The check that a client's images show one person."""

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.biometrics.acceptance import accept_claims, convert_to_z
from faceverify.model.calibration import Calibration

# The median of more images varies less, so its threshold is that of a lower FAR.
MIN_GROUP_SIZE = 5
GROUP_FAR_NUMERATOR = 0.5
MIN_GROUP_FAR = 0.03


def find_mismatch(
    calibration: Calibration, templates: FloatArray, stored_references: FloatArray
) -> int | None:
    """Return the index of the one of (n, d) `templates` that most clearly shows another person."""
    if not len(stored_references) and len(templates) < 2:
        return None
    similarities = measure_consistency(calibration, templates, stored_references)
    index = int(similarities.argmin())
    is_consistent = accept_claims(similarities[index], calibration.get_mismatch_threshold())
    if len(templates) >= MIN_GROUP_SIZE:
        # A weak model's impostors pass that threshold, but as a group they are not one person.
        far = max(GROUP_FAR_NUMERATOR / len(templates), MIN_GROUP_FAR)
        group_threshold = calibration.get_min_threshold(far, 1)
        is_consistent &= accept_claims(np.median(similarities), group_threshold)
    return None if is_consistent else index


def measure_consistency(
    calibration: Calibration, templates: FloatArray, stored_references: FloatArray
) -> FloatArray:
    """Return each template's median similarity to `stored_references`, or else to the others.

    Of two people, the one with fewer images has a median that is an impostor's similarity,
    however many images there are. New images cannot outvote the stored ones.
    """
    others = stored_references if len(stored_references) else templates
    z_values = convert_to_z(templates @ others.T)
    if margins := calibration.pair_margins:
        traits = margins.measure_traits(templates).select_rows(np.s_[:, None])
        pair_margins = margins.compute_margins(traits, margins.measure_traits(others))
        z_values -= margins.parameters.mismatch_gain * pair_margins
    if not len(stored_references):
        z_values = z_values[~np.eye(len(templates), dtype=bool)].reshape(len(templates), -1)
    return np.asarray(np.tanh(np.median(z_values, axis=1)))
