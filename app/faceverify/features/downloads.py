"""Weights from the Hugging Face hub or from a directory, checked by SHA-256."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import huggingface_hub
lazy from huggingface_hub.constants import HF_HUB_CACHE

from faceverify.errors import ModelError

HUB_TIMEOUT_SECONDS = 12


@dataclass(frozen=True)
class WeightsFile:
    """A file in a hub repository. Its hash pins its content, whatever the revision."""

    repository: str
    name: str
    sha256: str

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/main/{self.name}"


def load_weights(files: Sequence[WeightsFile], directory: Path | None) -> bytes:
    """Return the content of one of `files`, which are interchangeable.

    With a `directory` the network is never used. Without one, the first file is downloaded, once,
    into the hub's cache.
    """
    if directory is None:
        return _download_weights(files[0])
    for file in files:
        if os.path.lexists(directory / file.name):
            return _read_weights(directory / file.name, files, f"Replace it with {file.url}.")
    raise ModelError(
        f"FACEVERIFY_MODEL_DIR={str(directory)!r} does not hold {files[0].name}. Download it from "
        f"{files[0].url} into that directory, or unset the variable to download it automatically."
    )


def _download_weights(file: WeightsFile) -> bytes:
    # The library reads this when it is imported, which is on its first use below.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    remedy = f"Download {file.url} into a directory, and set FACEVERIFY_MODEL_DIR to it."
    # Any snapshot will do, since the hash pins the content.
    cache = Path(HF_HUB_CACHE)
    repository_directory = cache / f"models--{file.repository.replace('/', '--')}"
    cached_paths = list(repository_directory.glob(f"snapshots/*/{file.name}"))
    for cached_path in cached_paths:
        with suppress(ModelError):
            return _read_weights(cached_path, [file], remedy)
    try:
        # The download itself retries a silent hub for over six minutes.
        url, session = (
            huggingface_hub.hf_hub_url(file.repository, file.name),
            huggingface_hub.get_session(),
        )
        session.head(url, timeout=HUB_TIMEOUT_SECONDS, follow_redirects=True)
        path = huggingface_hub.hf_hub_download(
            file.repository, file.name, force_download=bool(cached_paths), token=False
        )
    # The hub's client, its HTTP library and the SOCKS library have no common base class.
    except Exception as error:
        # The library wraps a refusal or a connection error in a generic one.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(
            f"{file.name} cannot be downloaded from the Hugging Face hub: {cause}. {remedy}"
        ) from error
    return _read_weights(Path(path), [file], remedy)


def _read_weights(path: Path, files: Sequence[WeightsFile], remedy: str) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(f"{str(path)!r} cannot be read: {error.strerror}. {remedy}") from error
    digest = hashlib.sha256(content).hexdigest()
    if all(digest != file.sha256 for file in files):
        expected = next((file for file in files if file.name == path.name), files[0])
        raise ModelError(
            f"{str(path)!r} ({len(content):,} bytes) has the SHA-256 {digest}, and "
            f"{expected.sha256} is expected. {remedy}"
        )
    return content
