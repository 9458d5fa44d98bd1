"""Bounds on the parts of a file whose cost its pixel count does not limit."""

import io
import math
import re
import struct
from itertools import islice

from PIL import TiffTags
lazy from PIL.TiffImagePlugin import ImageFileDirectory_v2

from faceverify.errors import PayloadTooLargeError
from faceverify.imaging.limits import (
    MAX_JPEG_HEADER_BYTES,
    MAX_JPEG_SCANS,
    MAX_STREAM_READS,
    MAX_TAG_BYTES,
)

START_OF_IMAGE = b"\xff\xd8"
START_OF_SCAN = b"\xff\xda"
END_OF_IMAGE = b"\xff\xd9"
# Any JPEG marker but a stuffed byte, padding, and those that have no length field.
JPEG_MARKER = rb"\xff[^\x00\x01\xd0-\xd8\xff]"
# The frame headers and tables, and APP0 and APP14, which decide the color space.
DECODER_MARKERS = frozenset({*range(0xC0, 0xC8), *range(0xC9, 0xD0), 0xDB, 0xDD, 0xE0, 0xEE})
APP1_MARKER = 0xE1
EXIF_PREFIX = b"Exif\0\0"
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"

BYTE_TAG_TYPES = (TiffTags.BYTE, TiffTags.ASCII, TiffTags.UNDEFINED)
FIRST_METADATA_TAG = 700
MAX_TIFF_DIRECTORY_COUNT = 8


class BoundedStream(io.BytesIO):
    """Stops a parser that a file of millions of empty segments would occupy for many seconds."""

    remaining_reads = MAX_STREAM_READS
    remaining_bytes = math.inf

    def read(self, size: int | None = -1, /) -> bytes:
        content = super().read(size)
        self.remaining_reads -= 1
        self.remaining_bytes -= len(content)
        if self.remaining_reads < 0 or self.remaining_bytes < 0:
            raise create_limit_error("more segments or tags than the limit")
        return content


def create_limit_error(excess: str) -> PayloadTooLargeError:
    """Return the error for an image that has `excess`."""
    return PayloadTooLargeError(
        f"The image has {excess}. Reduce its size or save it as a baseline JPEG."
    )


def strip_jpeg_header(data: bytes) -> bytes:
    """Return the JPEG with only the segments that decide its pixels and its orientation.

    Pillow turns the others into Python objects, which can take 30 times their size or more.
    Without its MPF segment, a camera's MPO file is also a plain JPEG.
    """
    marker_pattern, offset = re.compile(JPEG_MARKER), len(START_OF_IMAGE)
    segments, metadata = bytearray(), dict[bytes, bytes]()
    for _ in range(MAX_STREAM_READS):
        marker = marker_pattern.search(data, offset)
        if marker is None or marker[0] == START_OF_SCAN:
            scans = memoryview(data)[marker.start() :] if marker else b""
            return b"".join([START_OF_IMAGE, *metadata.values(), segments, scans])
        offset = marker.end() + max(2, int.from_bytes(data[marker.end() : marker.end() + 2]))
        if marker[0][1] in DECODER_MARKERS:
            segments += data[marker.start() : offset]
            if len(segments) > MAX_JPEG_HEADER_BYTES:
                break
        elif marker[0][1] == APP1_MARKER:
            for prefix in (EXIF_PREFIX, XMP_PREFIX):
                if data.startswith(prefix, marker.end() + 2, offset):
                    metadata.setdefault(prefix, data[marker.start() : offset])
    raise create_limit_error("more segments than the limit")


def is_interleaved(data: bytes, header_length: int, component_count: int) -> bool:
    """Return whether the scan header that ends at `header_length` covers every component.

    If it does not, libjpeg holds all coefficients in memory, as for a progressive JPEG.
    """
    return data.startswith(START_OF_SCAN, header_length - 8 - 2 * component_count)


def check_scan_count(data: bytes, offset: int) -> None:
    """Count the scans from `offset` to the JPEG's end; a video or other images may follow it."""
    marker_pattern = re.compile(JPEG_MARKER)
    scan_count = 1
    for _ in range(MAX_STREAM_READS):
        marker = marker_pattern.search(data, offset)
        if marker is None or marker[0] == END_OF_IMAGE:
            return
        scan_count += marker[0] == START_OF_SCAN
        if scan_count > MAX_JPEG_SCANS:
            break
        offset = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    raise create_limit_error(f"more than {MAX_JPEG_SCANS} progressive scans")


def check_tiff_tags(data: bytes) -> None:
    """Read, within `MAX_TAG_BYTES`, the tags that Pillow converts when it opens a TIFF file."""
    try:
        header = data[: 16 if b"+" in data[2:4] else 8]  # BigTIFF has a longer one.
        offsets = [ImageFileDirectory_v2(header).next]
    except SyntaxError, struct.error:
        return
    stream = BoundedStream(data)
    stream.remaining_bytes = MAX_TAG_BYTES
    for offset in islice(offsets, MAX_TIFF_DIRECTORY_COUNT):
        directory = ImageFileDirectory_v2(header)
        stream.seek(offset)
        directory.load(stream)
        for tag, tag_type in list(directory.tagtype.items()):
            # Color profiles, XMP and layers may be large, but they stay plain bytes.
            if tag < FIRST_METADATA_TAG or tag_type not in BYTE_TAG_TYPES:
                value = directory.get(tag)
                if tag in TiffTags.TAGS_V2_GROUPS and isinstance(value, int):
                    offsets.append(value)
