"""The images of a request, as multipart data, JSON or the raw body. None touches the disk."""

import re
import sys
from base64 import b64decode
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from io import BytesIO
from itertools import islice

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from faceverify.api.body import MAX_REQUEST_BYTES, RequestBody, check_size
from faceverify.api.pool import BoundedPool
from faceverify.api.problems import quote_input
from faceverify.errors import InvalidImageError, InvalidRequestError
from faceverify.imaging.limits import MAX_IMAGE_BYTES
from faceverify.service.timing import measure_stage

# Base64 adds a third; line breaks and JSON's escapes add up to a tenth more.
MAX_ENCODED_IMAGE_BYTES = MAX_IMAGE_BYTES * 3 // 2
MAX_PART_COUNT = 256
MAX_NAME_LENGTH = 100
# A valid body has about two per image. Millions of tiny values would take gigabytes to parse.
MAX_JSON_COMMAS = 1000
# One character outside Latin-1 makes Python store a whole string in up to 4 bytes a character.
MAX_NON_ASCII_JSON_BYTES = 8 * 2**20
NON_ASCII_ESCAPE = re.compile(rb"\\u(?!00[0-7])")
JSON_OBJECT_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
JSON_KEY_END = re.compile(rb'" *:')
URLENCODED_FORM_START = re.compile(rb"\w{1,40}(%5B%5D|\[\])?=")
DATA_URI_PREFIX = re.compile(r"\s*data:[^,]{0,256},", re.IGNORECASE)
# axios and PHP name a list's items `images[]` or `images[0]`.
LIST_SUFFIX = re.compile(r"\[\d{0,3}\]$")
JSON_IMAGES = TypeAdapter(dict[str, str | list[str]])

# A field's name and one image, which is base64 if it is text.
type Part = tuple[str, bytes | str]


class MemoryMultiPartParser(MultiPartParser):
    spool_max_size = MAX_REQUEST_BYTES + 1


@dataclass(frozen=True)
class ImageFields:
    """Each of `names` is required, and holds 1 to `max_count` images."""

    names: tuple[str, ...]
    max_count: int = 1

    @property
    def max_body_bytes(self) -> int:
        return min(MAX_REQUEST_BYTES, len(self.names) * self.max_count * MAX_ENCODED_IMAGE_BYTES)

    @property
    def accepts_raw_body(self) -> bool:
        return len(self.names) == 1

    def describe_usage(self) -> str:
        """Return a sentence that says what to send."""
        options = " ".join(f"-F {name}=@face.jpg" for name in self.names)
        return (
            f"Send {' and '.join(map(repr, self.names))} as multipart files (curl {options}), "
            "as base64 strings in a JSON object"
            + (
                ", or as the raw body (curl --data-binary @face.jpg)."
                if self.accepts_raw_body
                else "."
            )
        )

    def create_error(self, cause: str) -> InvalidRequestError:
        return InvalidRequestError(f"{cause} {self.describe_usage()}")


async def process_images[T](
    request: Request, fields: ImageFields, function: Callable[[list[bytes]], T]
) -> T:
    """Receive the images, in the order of `fields.names`, and call `function` in the image pool."""
    body: RequestBody = request.state.body
    pool: BoundedPool = request.app.state.pools.image
    media_type, _ = parse_options_header(request.headers.get("content-type", ""))
    media_type = media_type.strip().lower()
    is_binary = media_type.startswith((b"image/", b"application/octet-stream"))
    body.raise_limit(MAX_IMAGE_BYTES if is_binary else fields.max_body_bytes)
    pool.check_capacity()
    if media_type.startswith(b"multipart/"):
        with measure_stage("upload"):
            parts = await _receive_multipart(request, fields)
        return await pool.run_call(lambda: function(_decode_parts(parts, fields)))
    buffer = BytesIO()
    with measure_stage("upload"):
        async for chunk in body.stream_content():
            buffer.write(chunk)
    return await pool.run_call(
        lambda: function(_decode_parts(_parse_body(buffer, media_type, fields), fields))
    )


async def receive_form(request: Request, create_error: Callable[[str], Exception]) -> FormData:
    boundary = parse_options_header(request.headers.get("content-type", ""))[1].get(b"boundary")
    if not boundary:
        raise create_error(
            "Content-Type has no multipart boundary; let the HTTP library set that header."
        )

    async def stream_chunks() -> AsyncGenerator[bytes]:
        tail = b""
        async for chunk in request.state.body.stream_content():
            tail = (tail + chunk[-1024:])[-1024:]
            yield chunk
            # Starlette decodes each text field, and keeps it at up to 4 bytes a character.
            if sum(sys.getsizeof(value) for _, value in parser.items) > MAX_REQUEST_BYTES:
                raise InvalidImageError("A text field holds characters that are not base64.")
        # Starlette would drop a truncated last part without an error.
        if b"--%s--" % boundary not in tail:
            raise create_error("The multipart body lacks its closing boundary.")

    parser = MemoryMultiPartParser(
        request.headers,
        stream_chunks(),
        max_files=MAX_PART_COUNT,
        max_fields=MAX_PART_COUNT,
        max_part_size=MAX_ENCODED_IMAGE_BYTES,
    )
    try:
        return await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Part exceeded"):
            check_size("A text field", MAX_ENCODED_IMAGE_BYTES + 1, MAX_ENCODED_IMAGE_BYTES)
        raise create_error(f"The body is not valid multipart data: {error.message}") from None


async def _receive_multipart(request: Request, fields: ImageFields) -> list[Part]:
    form = await receive_form(request, fields.create_error)
    parts: list[Part] = []
    for name, value in form.multi_items():
        if isinstance(value, UploadFile):
            parts.append((name, await value.read()))
            await value.close()
        else:
            # Starlette decodes a part without a file name as Latin-1 unless it is valid UTF-8.
            parts.append((name, value if value.isascii() else value.encode("latin-1", "replace")))
    return parts


def _parse_body(buffer: BytesIO, media_type: bytes, fields: ImageFields) -> list[Part]:
    """Parse JSON or a raw image. The bytes decide, since curl declares both as a form."""
    with buffer:
        body = buffer.getvalue()
    if not body:
        raise InvalidImageError(f"The body is empty. {fields.describe_usage()}")
    if JSON_OBJECT_START.match(body) or (media_type.endswith(b"json") and body.isascii()):
        # `$(base64 FILE)` leaves line breaks inside a string, which JSON forbids.
        body = body.removeprefix(b"\xef\xbb\xbf").translate(None, b"\t\r\n")
        return _parse_json(body, fields)
    if URLENCODED_FORM_START.match(body):
        raise fields.create_error("The body is a URL-encoded form.")
    if not fields.accepts_raw_body:
        raise fields.create_error("The body is neither multipart data nor JSON.")
    if media_type.endswith(b"urlencoded") and b"\0" not in body and b"\n" not in body:
        raise InvalidImageError(
            f"The body is no image; curl -d corrupts binary files. {fields.describe_usage()}"
        )
    return [(fields.names[0], body)]


def _parse_json(body: bytes, fields: ImageFields) -> list[Part]:
    if body.count(b",") > MAX_JSON_COMMAS:
        raise fields.create_error("The JSON body has too many values.")
    if len(body) > MAX_NON_ASCII_JSON_BYTES and (
        not body.isascii() or NON_ASCII_ESCAPE.search(body)
    ):
        raise InvalidImageError("The JSON body holds characters that are not base64 or ASCII.")
    try:
        # `validate_json` would hold two more copies of each string.
        content = from_json(body)
        if isinstance(content, dict):
            # A validation error would copy a long name several times.
            content = {name[:MAX_NAME_LENGTH]: value for name, value in content.items()}
        values = JSON_IMAGES.validate_python(content)
    except ValidationError as error:
        is_object = error.errors(include_input=False)[0]["type"] != "dict_type"
        cause = "has a value that is not a string" if is_object else "is not an object"
        raise fields.create_error(f"The body {cause}.") from None
    except ValueError:
        raise fields.create_error("The body is not valid JSON.") from None
    if any(islice(JSON_KEY_END.finditer(body), len(values), None)):
        raise fields.create_error("The JSON body repeats a field. Send each at most 1 time.")
    return [
        (name, text)
        for name, value in values.items()
        for text in (value if isinstance(value, list) else [value])
    ]


def _decode_parts(parts: list[Part], fields: ImageFields) -> list[bytes]:
    """Return the images in the order of `fields.names`. `parts` is emptied, to free its memory."""
    images: dict[str, list[bytes]] = {name: [] for name in fields.names}
    while parts:
        name, data = parts.pop(0)
        name = LIST_SUFFIX.sub("", name[:MAX_NAME_LENGTH])
        if name not in images:
            raise fields.create_error(
                f"The body has the unknown field {quote_input(name)}; "
                "options belong in the query string."
            )
        if len(images[name]) == fields.max_count:
            raise InvalidRequestError(
                f"The field {name!r} holds too many images. Send at most {fields.max_count}."
            )
        label = name if fields.max_count == 1 else f"{name}[{len(images[name])}]"
        images[name].append(_decode_base64(label, data) if isinstance(data, str) else data)
        check_size(label, len(images[name][-1]), MAX_IMAGE_BYTES)
    for name, field_images in images.items():
        if not field_images:
            raise fields.create_error(f"The field {name!r} is missing.")
    return [image for field_images in images.values() for image in field_images]


def _decode_base64(label: str, text: str) -> bytes:
    """Decode standard or URL-safe base64, bare or in a data URI, with any padding and wrapping."""
    check_size(label, len(text), MAX_ENCODED_IMAGE_BYTES)
    if prefix := DATA_URI_PREFIX.match(text):
        text = text[prefix.end() :]
    standard_text = text.replace("-", "+").replace("_", "/")
    try:
        return b64decode(standard_text, padded=False, ignorechars=b"= \t\r\n")
    except ValueError:
        raise InvalidImageError(
            f"{label} is text, but not valid base64. Send the image's content, never a URL or a "
            "path; with curl -F, put @ before the file name."
        ) from None
