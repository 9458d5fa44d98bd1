"""The decision on a similarity."""

from dataclasses import dataclass

from faceverify.biometrics.acceptance import accept_claims


@dataclass(frozen=True)
class Decision:
    verified: bool
    similarity: float
    threshold: float


def apply_threshold(similarity: float, threshold: float) -> Decision:
    return Decision(bool(accept_claims(similarity, threshold)), similarity, threshold)
