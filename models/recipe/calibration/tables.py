"""Threshold tables that hold on each of several cameras."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from faceverify.arrays import FloatArray
from faceverify.decision.fitting import LabeledTemplates, fit_calibration
from faceverify.model.calibration import Calibration

type CameraSets = Mapping[tuple[str, str], LabeledTemplates]
"""Templates by face set and simulated camera. The camera "" is the set as it was captured."""

# The simulated cameras are worst cases, on which the FAR may reach its limit of twice the target.
SIMULATED_FAR_RATIO = 2


def fit_camera_calibration(
    camera_sets: CameraSets, cohort: FloatArray, mismatch_threshold: float
) -> Calibration:
    """Return the tables with the worst camera's `min_threshold`.

    A camera shifts impostor similarities but hardly widens them, so the margins are an average.
    """
    captured_sets = {name: group for (name, camera), group in camera_sets.items() if not camera}
    source = f"same-camera impostors of {', '.join(captured_sets)}, and simulated cameras"
    pooled = fit_calibration(list(captured_sets.values()), cohort, source)
    captured = [fit_calibration([group], cohort, source) for group in captured_sets.values()]
    simulated = [
        fit_calibration(
            [v for (_, name), v in camera_sets.items() if name == camera], cohort, source
        )
        for camera in {camera for _, camera in camera_sets if camera}
    ]

    def find_worst_threshold(far: float, count: int) -> float:
        return max(
            *(item.get_min_threshold(far, count) for item in captured),
            *(item.get_min_threshold(far * SIMULATED_FAR_RATIO, count) for item in simulated),
        )

    counts = pooled.reference_counts.astype(int).tolist()
    table = [[find_worst_threshold(far, count) for count in counts] for far in pooled.target_fars]
    return replace(
        pooled,
        min_threshold=np.array(table),
        impostor_margin=np.mean([item.impostor_margin for item in captured], axis=0),
        impostor_spread=float(np.mean([item.impostor_spread for item in captured])),
        mismatch_threshold=mismatch_threshold,
    )
