"""Write this release's model file, database and backup, from synthetic crops.

Run it once for each release that changes a format, and never change an earlier release's files:

    uv run python -m tests.storage.create_release_fixtures
"""

import io
import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from faceverify.administration.startup import open_service
from faceverify.decision.fitting import LabeledTemplates, fit_calibration
from faceverify.features.registry import create_extractor
from faceverify.model.file_format import save_model
from faceverify.model.model import Model
from faceverify.model.projection import Projection
from faceverify.service.api_keys import KeyOptions, authenticate_key, create_api_key
from faceverify.service.clients import delete_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN, Scope
from faceverify.service.verification import verify_claim
from faceverify.settings import Settings
from faceverify.storage.backup import create_backup

RELEASES_DIRECTORY = Path(__file__).parent / "releases"
ENCRYPTION_KEY = "encryption-key-of-the-release-fixtures"
CLIENT_IDS = ("first", "zweité")


def create_crop(person, index):
    """Return a PNG of smooth random blobs, which differ little within one `person`."""
    pattern = np.random.default_rng(person).uniform(30, 225, (6, 6))
    pattern += np.random.default_rng([person, index + 1]).normal(0, 5, (6, 6))
    buffer = io.BytesIO()
    Image.fromarray(pattern.astype(np.uint8)).resize((64, 64)).save(buffer, "PNG")
    return buffer.getvalue()


def create_model():
    extractor = create_extractor("pixels", aligned=True)
    crops = [create_crop(person, index) for person in range(10, 50) for index in range(4)]
    features = np.array([extractor.extract_features(extractor.reader.read_face(c)) for c in crops])
    mean = features.mean(axis=0)
    axes = np.linalg.svd(features - mean, full_matrices=False).Vh
    projection = Projection(mean, axes[:7], axes[7:10], np.array([0.7, 0.3]))
    group = LabeledTemplates(projection.create_templates(features), np.repeat(range(40), 4))
    return Model(extractor, projection, fit_calibration([group], group.templates[::4], "synthetic"))


def create_fixtures(directory, data_directory):
    directory.mkdir(parents=True)
    model = create_model()
    save_model(model, directory / "model.npz")
    settings = Settings(
        data_dir=data_directory, model=str(directory / "model.npz"), encryption_key=ENCRYPTION_KEY
    )
    service = open_service(settings)
    for person, client_id in enumerate([*CLIENT_IDS, "deleted"]):
        crops = [create_crop(person, index) for index in range(2)]
        enroll_client(service, ADMIN, client_id, crops, force=True)
    delete_client(service, ADMIN, "deleted")
    api_key = create_api_key(
        service.settings, service.store, ADMIN, KeyOptions("door", [Scope.VERIFY, Scope.SCORES], 60)
    ).key
    probe = create_crop(0, 2)
    claims = [
        verify_claim(service, authenticate_key(service, api_key), id_, probe) for id_ in CLIENT_IDS
    ]
    create_backup(service.store, directory / "faceverify.backup")
    service.store.database.close()
    shutil.copyfile(data_directory / "faceverify.db", directory / "faceverify.sqlite")
    (directory / "probe.png").write_bytes(probe)
    expected = {
        "api_key": api_key,
        "template": model.create_template(probe).tolist(),
        "claims": {claim.client_id: [claim.verified, claim.similarity] for claim in claims},
    }
    (directory / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        create_fixtures(RELEASES_DIRECTORY / version("faceverify"), Path(temporary_directory))
