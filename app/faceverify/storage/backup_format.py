"""The backup file: a signature line, a JSON header line, and encrypted frames.

A frame is a 4-byte big-endian length and a ciphertext, bound to the header and to the frame's
index. Its plaintext is a line of JSON with one page of one table, in which each binary value is
replaced by [its length], followed by those values. An empty plaintext ends the file.
"""

import hashlib
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO, NamedTuple

from faceverify.errors import BackupError, DamagedRecordError
from faceverify.storage.encryption import Cipher

type Page = Sequence[Sequence[Any]]

FORMAT_VERSION = 1
_SIGNATURE = b"faceverify backup\n"
_MAX_HEADER_SIZE = 4096
_LENGTH_SIZE = 4
# The limit of one value, such as the model, in both databases.
_MAX_FRAME_SIZE = 2**30


@dataclass(frozen=True)
class BackupHeader:
    created_at: str  # ISO 8601
    deployment_id: str
    schema_revision: str
    wrapped_data_key: str  # hexadecimal
    format_version: int = FORMAT_VERSION


class Frame(NamedTuple):
    table: str
    columns: list[str]
    rows: Page


def write_backup(
    file: BinaryIO, header: BackupHeader, cipher: Cipher, frames: Iterable[Frame]
) -> None:
    header_line = json.dumps(asdict(header)).encode() + b"\n"
    file.write(_SIGNATURE + header_line)
    plaintexts = itertools.chain(map(_encode_frame, frames), [b""])
    for plaintext, context in zip(plaintexts, _create_contexts(header_line), strict=False):
        ciphertext = cipher.encrypt(plaintext, context)
        file.write(len(ciphertext).to_bytes(_LENGTH_SIZE))
        file.write(ciphertext)


class BackupReader:
    """Reads the header at once. It is authenticated with the first frame."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise BackupError(
                f"{file.name} is not a backup. Use a file that `faceverify backup` wrote."
            )
        self._header_line = file.readline(_MAX_HEADER_SIZE)
        try:
            fields = json.loads(self._header_line)
            if fields["format_version"] != FORMAT_VERSION:
                raise BackupError(
                    f"{file.name} has format_version {fields['format_version']!r}, and this "
                    f"release reads {FORMAT_VERSION}. Upgrade faceverify."
                )
            self.header = BackupHeader(**fields)
            self.wrapped_data_key = bytes.fromhex(self.header.wrapped_data_key)
        except KeyError, TypeError, ValueError:
            raise self._create_damage_error() from None

    def read_frames(self, cipher: Cipher) -> Iterator[Frame]:
        for context in _create_contexts(self._header_line):
            length = int.from_bytes(self._file.read(_LENGTH_SIZE))
            if length > _MAX_FRAME_SIZE:
                raise self._create_damage_error()
            try:
                plaintext = cipher.decrypt(self._file.read(length), context)
            except DamagedRecordError:
                raise self._create_damage_error() from None
            if not plaintext:
                return
            yield _decode_frame(plaintext)

    def _create_damage_error(self) -> BackupError:
        return BackupError(
            f"{self._file.name} is truncated or damaged. Copy it again, or use another backup."
        )


def _create_contexts(header_line: bytes) -> Iterator[str]:
    digest = hashlib.sha256(header_line).hexdigest()
    return (f"backup/{digest}/{index}" for index in itertools.count())


def _encode_frame(frame: Frame) -> bytes:
    binary_values: list[bytes] = []

    def encode_binary(value: bytes) -> list[int]:
        binary_values.append(value)
        return [len(value)]

    content = frame._asdict() | {"rows": [tuple(row) for row in frame.rows]}
    line = json.dumps(content, default=encode_binary, separators=(",", ":"))
    return b"".join([line.encode(), b"\n", *binary_values])


def _decode_frame(plaintext: bytes) -> Frame:
    stream = io.BytesIO(plaintext)
    frame = Frame(**json.loads(stream.readline()))
    rows = [
        [stream.read(value[0]) if isinstance(value, list) else value for value in row]
        for row in frame.rows
    ]
    return frame._replace(rows=rows)
