import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from faceverify.errors import ImageError, InvalidImageError, PayloadTooLargeError
from faceverify.imaging.files import read_image_file
from faceverify.imaging.header import open_image
from faceverify.imaging.limits import MAX_IMAGE_BYTES
from faceverify.imaging.reader import FaceReader
from tests.imaging.scenes import FORMS, create_scene, encode_image

# Prints the result for each file, under caps on added address space and on CPU time.
CAPPED_READER = """
import resource, sys
from pathlib import Path
import cv2, pillow_heif, PIL.AvifImagePlugin
from faceverify.errors import ImageError
from faceverify.features.registry import create_extractor

cv2.setNumThreads(1)
reader = create_extractor("pixels").reader
reader.describe_faces(Path(sys.argv[1]).read_bytes())
limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 100 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[2:]:
    try:
        reader.read_face(Path(path).read_bytes())
        print("face")
    except ImageError as error:
        print(error.code)
"""


def create_png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def create_png(width, height, chunks=b""):
    header = create_png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    rows = create_png_chunk(b"IDAT", zlib.compress(bytes(10**6)))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + rows + create_png_chunk(b"IEND", b"")


def create_jpeg(width, height, *, progressive=False, mode="RGB"):
    """Return a small JPEG whose header states another size."""
    data = encode_image(Image.new(mode, (16, 16)), progressive=progressive)
    offset = data.index(b"\xff\xc2" if progressive else b"\xff\xc0") + 5
    return data[:offset] + struct.pack(">HH", height, width) + data[offset + 4 :]


def repeat_last_scan(separator=b""):
    data = create_jpeg(7000, 7000, progressive=True)[:-2]
    return data + (separator + data[data.rindex(b"\xff\xda") :]) * 20_000 + b"\xff\xd9"


def create_tiled_tiff(tile_side):
    tags = {
        256: 16,
        257: 16,
        258: 8,
        259: 8,
        262: 1,
        322: tile_side,
        323: tile_side,
        324: 8,
        325: 8,
    }
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


def create_tiff_with_strips(strip_count):
    tags = {256: 16, 257: 16, 258: 8, 262: 1, 278: 1}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    entries += struct.pack("<HHII", 273, 1, strip_count, 100)
    return b"II*\0" + struct.pack("<IH", 8, len(tags) + 1) + entries + bytes(100 + strip_count)


OVERSIZED_FILES = {
    "bytes": lambda: bytes(MAX_IMAGE_BYTES + 1),
    "jpeg": lambda: create_jpeg(11_000, 10_001),
    "jpeg-4-gigapixels": lambda: create_jpeg(65_000, 65_000),
    "jpeg-progressive": lambda: create_jpeg(9000, 9000, progressive=True),
    "jpeg-scans": repeat_last_scan,
    "jpeg-scans-behind-false-end": lambda: repeat_last_scan(b"\xff\xfe\x00\x04\xff\xd9"),
    "jpeg-progressive-cmyk": lambda: create_jpeg(7000, 7000, progressive=True, mode="CMYK"),
    "jpeg-segments": lambda: b"\xff\xd8" + b"\xff\xfe\x00\x02" * 5_000_000,
    "jpeg-frame-headers": lambda: (
        b"\xff\xd8" + b"\xff\xc0\xff\xff\x08\0\x10\0\x10\x03".ljust(65_537, b"\0") * 380
    ),
    "png": lambda: create_png(8000, 8000),
    "png-one-column": lambda: create_png(1, 50_000_000),
    "png-chunks": lambda: create_png(8, 8, create_png_chunk(b"tEXt", b"") * 1_500_000),
    "gif": lambda: b"GIF89a\x10\x27\x10\x27\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
    "pgm": lambda: b"P5 10000 10000 255\n",
    "pgm-text": lambda: b"P2 2000 2000 255\n" + b"1 " * 4_000_000,
    "tiff-tile": lambda: create_tiled_tiff(8192),
    "tiff-strips": lambda: create_tiff_with_strips(10_000_000),
}


@pytest.fixture(scope="module")
def valid_files(portraits):
    return {form: encode(portraits[0]) for form, encode in FORMS.items()}


@pytest.mark.parametrize(
    "data",
    [b"", b"hello", b"%PDF-1.7\n%%EOF", b"<svg></svg>", b"%!PS-Adobe-3.0 EPSF-3.0\n", bytes(1000)],
)
def test_other_content_is_invalid(data):
    with pytest.raises(InvalidImageError, match="JPEG, PNG"):
        FaceReader(None).read_face(data)


@pytest.mark.parametrize(
    "form", ["jpeg", "jpeg-progressive", "png", "webp", "avif", "heic", "tiff", "bmp", "gif", "pgm"]
)
@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.95])
def test_truncated_file_is_invalid(valid_files, form, fraction):
    data = valid_files[form]
    with pytest.raises(InvalidImageError):
        FaceReader(None).read_face(data[: int(fraction * len(data))])


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
@settings(max_examples=200)
@given(
    form=st.sampled_from(list(FORMS)),
    edits=st.lists(
        st.tuples(
            st.integers(0, 300) | st.integers(0, 10**5), st.binary(max_size=4), st.integers(0, 4)
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_corrupt_file_gives_a_typed_error_or_a_unit_template(
    default_model, valid_files, form, edits
):
    data = bytearray(valid_files[form])
    for offset, replacement, removed_count in edits:
        start = offset % len(data)
        data[start : start + removed_count] = replacement
    try:
        template = default_model.create_template(bytes(data))
    except ImageError:
        return
    assert np.linalg.norm(template) == pytest.approx(1, abs=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path, portraits):
    files = {
        "warm-up": encode_image(portraits[0]),
        "12-megapixels": encode_image(create_scene((4000, 3000), (portraits[0], 900, 900, 120))),
        "108-megapixels": encode_image(create_scene((12_000, 9000), (portraits[0], 900, 900, 500))),
        **{name: create_file() for name, create_file in OVERSIZED_FILES.items()},
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "-c", CAPPED_READER, *files]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert dict(zip(list(files)[1:], output.split(), strict=True)) == {
        "12-megapixels": "face",
        "108-megapixels": "face",
        **dict.fromkeys(OVERSIZED_FILES, "payload_too_large"),
    }


def test_unreadable_or_oversized_file_is_an_image_error(tmp_path):
    with pytest.raises(InvalidImageError, match="No such file"):
        read_image_file(tmp_path / "missing.jpg")
    with (tmp_path / "video.mp4").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    with pytest.raises(PayloadTooLargeError, match="26,214,400 bytes"):
        read_image_file(tmp_path / "video.mp4")


def test_camera_file_with_a_preview_has_the_limit_of_a_jpeg():
    frames = [Image.new("RGB", (16, 16))] * 2
    data = encode_image(frames[0], "MPO", save_all=True, append_images=frames[1:])
    offset = data.index(b"\xff\xc0") + 5
    data = data[:offset] + struct.pack(">HH", 6336, 9504) + data[offset + 4 :]
    assert open_image(data).size == (9504, 6336)


def test_webp_has_a_lower_limit():
    data = encode_image(Image.new("L", (6000, 5000)), "WEBP", lossless=True, method=0)
    with pytest.raises(PayloadTooLargeError, match="25 megapixels"):
        open_image(data)


def test_pillow_settings_of_the_host_program_are_unchanged(portraits):
    expected = (89_478_485, list(warnings.filters))
    FaceReader(None).read_face(encode_image(portraits[0]))
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == expected


def test_large_transparent_image_keeps_its_coordinates(default_model, portraits):
    scene = create_scene((6001, 5001), (portraits[0], 3000, 2000, 900)).convert("L")
    boxes = [
        default_model.extractor.reader.describe_faces(image)[0].box
        for image in (scene, scene.convert("LA"))
    ]
    assert vars(boxes[1]) == pytest.approx(vars(boxes[0]), abs=30)
