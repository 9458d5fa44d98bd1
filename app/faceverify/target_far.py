"""The default and the range of the target false accept rate."""

from numbers import Real

from faceverify.errors import InvalidRequestError

DEFAULT_TARGET_FAR = 0.001
MIN_TARGET_FAR = 1e-9
MAX_TARGET_FAR = 0.1


def validate_target_far(target_far: object) -> None:
    if not isinstance(target_far, Real):
        raise InvalidRequestError(f"target_far is {target_far!r}, but must be a number.")
    if not MIN_TARGET_FAR <= float(target_far) <= MAX_TARGET_FAR:
        raise InvalidRequestError(
            f"target_far={target_far:g} is out of range. "
            f"Use a fraction from {MIN_TARGET_FAR:g} to {MAX_TARGET_FAR:g}."
        )
