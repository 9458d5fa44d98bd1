"""What a session in progress keeps between frames."""

import json
from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from faceverify.decision.liveness import Challenge
from faceverify.imaging.head_pose import PoseView
from faceverify.model.pair_margins import Traits
from faceverify.model.probe import Probe
from faceverify.storage.references import NewReference


@dataclass(frozen=True, eq=False)
class Candidate:
    """A frame that may become the probe or a reference. It has a `reference` only in `enroll`."""

    prompt: str
    sharpness: float
    probe: Probe
    reference: NewReference | None


@dataclass(frozen=True, eq=False)
class SessionState:
    challenge: Challenge
    replace: bool
    force: bool
    candidates: tuple[Candidate, ...] = ()
    previous_failed_at: float | None = None
    """The lockout's time before this session's failure was counted."""
    lockout_id: str | None = None
    """The id whose lockout counted that failure, in a `verify` session."""


_TYPES_BY_NAME: dict[str, Any] = {
    item.__name__: item
    for item in (SessionState, Candidate, Challenge, PoseView, NewReference, Probe, Traits)
}


def select_candidates(candidates: tuple[Candidate, ...], count: int) -> tuple[Candidate, ...]:
    """Return the best `count`: fewest quality issues, then distinct poses, then sharpest."""
    distinct = {candidate.probe.template.tobytes(): candidate for candidate in candidates}
    pose_counts, ranks = Counter[tuple[int, str]](), {}
    for candidate in sorted(distinct.values(), key=lambda candidate: -candidate.sharpness):
        issue_count = len(candidate.probe.quality_issues)
        pose_counts[issue_count, candidate.prompt] += 1
        ranks[candidate] = issue_count, pose_counts[issue_count, candidate.prompt]
    return tuple(sorted(ranks, key=ranks.__getitem__)[:count])


def serialize_state(state: SessionState) -> bytes:
    return json.dumps(state, default=_encode_value).encode()


def deserialize_state(data: bytes) -> SessionState:
    state: SessionState = json.loads(data, object_hook=_decode_object)
    return state


def _encode_value(value: Any) -> dict[str, Any]:
    if isinstance(value, bytes):
        return {"base64": b64encode(value).decode()}
    if isinstance(value, np.ndarray | np.generic):
        return {"dtype": value.dtype.str, "shape": value.shape, "data": value.tobytes()}
    values = {field.name: getattr(value, field.name) for field in fields(value)}
    return {"type": type(value).__name__, **values}


def _decode_object(values: dict[str, Any]) -> object:
    match values:
        case {"base64": text}:
            return b64decode(text)
        case {"dtype": dtype, "shape": shape, "data": data}:
            return np.frombuffer(data, dtype).reshape(shape)
    create_object = _TYPES_BY_NAME[values.pop("type")]
    return create_object(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})
