"""From a frame's bytes to a session's next state. Nothing here touches the database."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from faceverify.decision.liveness import Observation, Prompt, advance_challenge
from faceverify.errors import FaceTooSmallError, LowQualityError, MultipleFacesError, NoFaceError
from faceverify.imaging.face import Box
from faceverify.imaging.head_pose import HeadPose
from faceverify.imaging.located_face import LocatedFace
from faceverify.model.model import Model
from faceverify.model.probe import Probe
from faceverify.service.enrollment_plan import create_reference
from faceverify.service.session_state import Candidate, SessionState, select_candidates
from faceverify.service.state import Service

REFERENCE_COUNT = 3


@dataclass(eq=False)
class Frame:
    """`pose` is None if the frame has no usable face."""

    model: Model
    image: bytes
    face: LocatedFace | None = None
    pose: HeadPose | None = None
    quality_issues: tuple[str, ...] = ()

    @property
    def box(self) -> Box | None:
        return self.face.detection.box if self.face and self.face.detection else None

    @cached_property
    def probe(self) -> Probe:
        assert self.face is not None
        try:
            return self.model.create_face_probe(self.face)
        except LowQualityError as error:
            self.quality_issues = error.quality_issues
            raise


def read_frame(service: Service, image: bytes) -> Frame:
    """Raise an `ImageError` only if `image` cannot be decoded."""
    try:
        face = service.model.read_face(image)
    except NoFaceError, MultipleFacesError:
        return Frame(service.model, image)
    except FaceTooSmallError:
        return Frame(service.model, image, quality_issues=("small_face",))
    return Frame(service.model, image, face, *service.pose_reader.read_pose(face))


def judge_frame(
    service: Service, state: SessionState, frame: Frame, enrolled_id: str | None
) -> SessionState:
    """Return the state after `frame`. `enrolled_id` is the client of an `enroll` session."""
    if frame.face and frame.pose:
        observation = Observation(frame.pose, bool(frame.quality_issues), lambda: frame.probe)
        with suppress(LowQualityError):
            challenge, is_candidate = advance_challenge(state.challenge, observation, service.model)
            prompt, candidates = state.challenge.prompt, state.candidates
            if is_candidate and (enrolled_id or prompt is Prompt.FACE_CAMERA):
                reference = None
                if enrolled_id:
                    reference = create_reference(
                        service, enrolled_id, frame.image, frame.face, frame.probe
                    )
                sharpness = frame.face.measure_quality().sharpness
                candidates = select_candidates(
                    (*candidates, Candidate(str(prompt), sharpness, frame.probe, reference)),
                    REFERENCE_COUNT if enrolled_id else 1,
                )
            return replace(state, challenge=challenge, candidates=candidates)
    return replace(state, challenge=advance_challenge(state.challenge, None, service.model)[0])
