"""The people of a training set that the embedding is not trained on."""

import hashlib

HELD_OUT_FRACTION = 0.08


def is_held_out(name: str) -> bool:
    """Return whether the person whose directory has this `name` is kept for measurement."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:2]) < HELD_OUT_FRACTION * 2**16
