"""Measure the false reject rate against each quality measure, to set the quality limits.

    python benchmarks/quality_limits.py FACES_DIRECTORY [--model default] [--probe-count 60]

Each person enrolls with three clean images. Another image, which verifies when clean, is degraded
step by step. A step's row gives the median of the measure, the share of probes with no face, the
false reject rate of the others, and the share of those that report the issue.
"""

import argparse
import dataclasses
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from faceverify.arrays import FloatArray
from faceverify.datasets.directory import scan_directory
from faceverify.decision.rule import Client, DecisionRule
from faceverify.errors import ImageError, LowQualityError
from faceverify.features.batch import map_in_threads
from faceverify.imaging.detection import Detection
from faceverify.imaging.quality import QualityMeasures
from faceverify.model.loading import load_model
from faceverify.model.model import Model
from faceverify.settings import load_settings
from faceverify.target_far import DEFAULT_TARGET_FAR

DATASET_NAMES = ("orl", "essex94", "lfw-check")
REFERENCE_COUNT = 3
YAW_BIN_EDGES = (0, 0.1, 0.2, 0.3, 0.4, math.inf)

type Degradation = Callable[[Image.Image, Detection, float], Image.Image]


def reduce_width(image: Image.Image, face: Detection, width: float) -> Image.Image:
    size = [round(side * width / face.width) for side in image.size]
    return image.resize(size, Image.Resampling.LANCZOS)


def blur_image(image: Image.Image, face: Detection, sigma_ratio: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(sigma_ratio * face.width))


def change_exposure(image: Image.Image, _: Detection, gain: float) -> Image.Image:
    """Scale the gray levels and add a webcam's sensor noise, which does not scale."""
    pixels = np.asarray(image, float) * gain
    pixels += np.random.default_rng(0).normal(0, 2, (*pixels.shape[:2], 1))
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def rotate_image(image: Image.Image, _: Detection, degrees: float) -> Image.Image:
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="gray")


def crop_side(image: Image.Image, face: Detection, margin_ratio: float) -> Image.Image:
    left = max(0, round(face.landmarks[:, 0].min() - margin_ratio * face.width))
    return image.crop((left, 0, image.width, image.height))


# The issue, the field of QualityMeasures that decides it, the degradation, and its steps.
SERIES: tuple[tuple[str, str, Degradation, tuple[float, ...]], ...] = (
    ("small_face", "width", reduce_width, (48, 32, 24, 20, 16)),
    ("low_sharpness", "sharpness", blur_image, (0.01, 0.02, 0.03, 0.04)),
    ("low_brightness", "brightness", change_exposure, (0.25, 0.15, 0.1, 0.06)),
    ("high_brightness", "saturated_fraction", change_exposure, (1.3, 1.6, 2, 2.5)),
    ("extreme_pose", "roll_degrees", rotate_image, (25, 35, 42)),
    ("cropped_face", "edge_distance", crop_side, (0.2, 0.1, 0, -0.1)),
)


@dataclass(frozen=True)
class Claim:
    """A clean probe, the face in it, and the client whom it shows."""

    image: Image.Image
    face: Detection
    client: Client
    rule: DecisionRule


@dataclass(frozen=True)
class Outcome:
    verified: bool
    measures: QualityMeasures


def create_claims(model: Model, directory: Path, probe_count: int) -> Iterator[Claim]:
    """Enroll the people of one dataset, and yield up to `probe_count` claims on their ids."""
    paths = defaultdict(list)
    for dataset_image in scan_directory(directory).images:
        paths[dataset_image.client_id].append(dataset_image.path)
    client_ids = [client_id for client_id in paths if len(paths[client_id]) > REFERENCE_COUNT]
    client_ids = client_ids[:probe_count]
    references: defaultdict[str, list[FloatArray]] = defaultdict(list)
    probes = []
    for client_id in client_ids:
        for path in paths[client_id][: REFERENCE_COUNT + math.ceil(probe_count / len(client_ids))]:
            try:
                face = model.extractor.reader.read_face(path.read_bytes(), central=True)
            except ImageError:
                continue
            if len(references[client_id]) < REFERENCE_COUNT:
                references[client_id].append(model.create_face_template(face))
            else:
                probes.append((Image.open(path).convert("RGB"), face.detection, client_id))
    sample = {client_id: np.array(templates) for client_id, templates in references.items()}
    rule = DecisionRule(model.calibration, sample)
    for image, detection, client_id in probes[:probe_count]:
        if detection is None:
            raise ValueError(f"a probe of {client_id} has no detection: --model must detect faces")
        yield Claim(image, detection, Client(client_id, sample[client_id]), rule)


def decide_claim(model: Model, claim: Claim, image: Image.Image) -> Outcome | None:
    """Return the outcome of `claim` with `image` as its probe, or None if it has no face."""
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    reader = dataclasses.replace(model.extractor.reader, min_face_width=0)
    try:
        face = reader.read_face(buffer.getvalue(), central=True)
        probe = model.create_face_probe(face)
    except LowQualityError:
        return Outcome(False, face.measure_quality())
    except ImageError:
        return None
    decision = claim.rule.decide_claim(claim.client, probe, DEFAULT_TARGET_FAR)
    return Outcome(decision.verified, face.measure_quality())


def measure_step(
    model: Model, claims: list[Claim], degrade: Degradation, step: float
) -> list[Outcome | None]:
    def decide_degraded_claim(claim: Claim) -> Outcome | None:
        return decide_claim(model, claim, degrade(claim.image, claim.face, step))

    return list(map_in_threads(decide_degraded_claim, claims))


def print_row(issue: str, field: str, step: object, outcomes: Sequence[Outcome | None]) -> None:
    found = [outcome for outcome in outcomes if outcome]
    if not found:
        return
    median = np.median([getattr(outcome.measures, field) for outcome in found])
    frr = np.mean([not outcome.verified for outcome in found])
    reported = np.mean([issue in outcome.measures.list_issues() for outcome in found])
    print(
        f"| {issue} | {step} | {len(outcomes)} | {field} {median:.3g} "
        f"| {1 - len(found) / len(outcomes):.0%} | {frr:.0%} | {reported:.0%} |",
        flush=True,
    )


def measure_quality_limits() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces_directory", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--probe-count", type=int, default=60, help="probes from each dataset")
    arguments = parser.parse_args()
    model = load_model(arguments.model, load_settings().model_dir)
    claims = [
        claim
        for name in DATASET_NAMES
        for claim in create_claims(model, arguments.faces_directory / name, arguments.probe_count)
    ]
    print("| Issue | Step | Probes | Median measure | No face | FRR | Reported |")
    print("|---|---|---|---|---|---|---|")
    clean_outcomes = measure_step(model, claims, lambda image, *_: image, 0)
    pairs = zip(claims, clean_outcomes, strict=True)
    claims = [claim for claim, outcome in pairs if outcome and outcome.verified]
    for issue, field, degrade, steps in SERIES:
        for step in steps:
            print_row(issue, field, step, measure_step(model, claims, degrade, step))
    # A turned head cannot be simulated, so the clean probes are grouped by their own yaw.
    for low, high in pairwise(YAW_BIN_EDGES):
        outcomes = [item for item in clean_outcomes if item and low <= item.measures.yaw < high]
        print_row("extreme_pose", "yaw", f"{low} to {high}", outcomes)


if __name__ == "__main__":
    measure_quality_limits()
