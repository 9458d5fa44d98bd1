"""The routes that take images."""

from typing import Annotated

from fastapi import Query, Request

from faceverify.api.dependencies import (
    NO_QUERY,
    ClientId,
    CurrentService,
    create_router,
    require_scope,
)
from faceverify.api.openapi import describe_upload
from faceverify.api.schemas import (
    ClaimQuery,
    DetectedFace,
    DetectResponse,
    EnrollQuery,
    IdentifyQuery,
    Point,
)
from faceverify.api.uploads import ImageFields, process_images
from faceverify.imaging.face import LANDMARK_NAMES
from faceverify.imaging.reader import FaceDescription
from faceverify.model.similarity import Decision
from faceverify.service import enrollment, identification, verification
from faceverify.service.principal import Principal, Scope
from faceverify.service.results import Enrollment, IdentificationResult, Outcome, Verification
from faceverify.service.timing import measure_stage

ONE_IMAGE = ImageFields(("image",))
IMAGE_PAIR = ImageFields(("source_image", "target_image"))
REFERENCE_IMAGES = ImageFields(("images",), max_count=enrollment.MAX_IMAGES_PER_REQUEST)

router = create_router("Faces")


@router.post(
    "/clients/{client_id}/enroll", status_code=201, openapi_extra=describe_upload(REFERENCE_IMAGES)
)
async def enroll_client(
    request: Request,
    service: CurrentService,
    principal: Annotated[Principal, require_scope(Scope.ENROLL, single_images=True)],
    client_id: ClientId,
    query: Annotated[EnrollQuery, Query()],
) -> Enrollment:
    """Store 1 to 10 references, all or none. Resending stored images stores nothing.

    Scope: `enroll`; also `manage` to change an existing client or to force.
    """
    return await process_images(
        request,
        REFERENCE_IMAGES,
        lambda images: enrollment.enroll_client(
            service, principal, client_id, images, replace=query.replace, force=query.force
        ),
    )


@router.post("/clients/{client_id}/verify", openapi_extra=describe_upload(ONE_IMAGE))
async def verify_claim(
    request: Request,
    service: CurrentService,
    principal: Annotated[Principal, require_scope(Scope.VERIFY, single_images=True)],
    client_id: ClientId,
    query: Annotated[ClaimQuery, Query()],
) -> Verification:
    """Decide whether the image shows this client. Scope: `verify`."""
    result = await process_images(
        request,
        ONE_IMAGE,
        lambda images: verification.verify_claim(
            service, principal, client_id, images[0], target_far=query.target_far
        ),
    )
    request.state.outcome = Outcome.VERIFIED if result.verified else Outcome.REJECTED
    return result


@router.post("/identify", openapi_extra=describe_upload(ONE_IMAGE))
async def identify_face(
    request: Request,
    service: CurrentService,
    principal: Annotated[Principal, require_scope(Scope.IDENTIFY, single_images=True)],
    query: Annotated[IdentifyQuery, Query()],
) -> IdentificationResult:
    """Find the client whom the image shows, if any. Scope: `identify`."""
    result = await process_images(
        request,
        ONE_IMAGE,
        lambda images: identification.identify_face(
            service, principal, images[0], limit=query.limit, target_far=query.target_far
        ),
    )
    request.state.outcome = Outcome.MATCHED if result.matched_client_id else Outcome.UNMATCHED
    return result


@router.post(
    "/compare",
    dependencies=[require_scope(Scope.VERIFY)],
    openapi_extra=describe_upload(IMAGE_PAIR),
)
async def compare_images(
    request: Request, service: CurrentService, query: Annotated[ClaimQuery, Query()]
) -> Decision:
    """Decide whether two images show one person. Nothing is stored. Scope: `verify`."""
    result = await process_images(
        request,
        IMAGE_PAIR,
        lambda images: verification.compare_images(service, *images, target_far=query.target_far),
    )
    request.state.outcome = Outcome.VERIFIED if result.verified else Outcome.REJECTED
    return result


@router.post("/detect", dependencies=[NO_QUERY], openapi_extra=describe_upload(ONE_IMAGE))
async def detect_faces(request: Request, service: CurrentService) -> DetectResponse:
    """List the faces in the image, with their quality issues. Any key may call it."""

    def describe_faces(images: list[bytes]) -> list[FaceDescription]:
        with measure_stage("image"):
            return service.model.extractor.reader.describe_faces(images[0])

    faces = await process_images(request, ONE_IMAGE, describe_faces)
    return DetectResponse(faces=[convert_face(face) for face in faces])


def convert_face(face: FaceDescription) -> DetectedFace:
    points = () if face.landmarks is None else face.landmarks
    return DetectedFace(
        box=face.box,
        landmarks={
            name: Point(x=x, y=y) for name, (x, y) in zip(LANDMARK_NAMES, points, strict=False)
        },
        quality_issues=list(face.quality_issues),
    )
