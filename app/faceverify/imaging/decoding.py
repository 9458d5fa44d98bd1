"""Decoding of an opened image to 8-bit gray or RGB."""

from contextlib import suppress

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from faceverify.imaging.header import translate_decoder_errors
from faceverify.imaging.limits import MAX_TAG_BYTES

# Cameras store 10, 12 or 14 bits in a 16-bit file, and floating-point files range from 0 to 1.
WHITE_LEVELS = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
STRIP_HEIGHT = 128
# A larger image that needs a conversion is halved, since both copies are in memory at once.
MAX_CONVERTED_PIXELS = 28_000_000


def decode_image(image: Image.Image) -> Image.Image:
    """Return the first frame of `image` in mode L or RGB, with transparent areas white.

    It has half the width and height if it was converted and exceeds `MAX_CONVERTED_PIXELS`.
    """
    with translate_decoder_errors():
        image.load()
        if image.mode in {"L", "RGB"} and not image.has_transparency_data:
            return image
        is_gray = Image.getmodebase(image.mode) == "L" and image.mode != "PA"
        mode = "L" if is_gray else "RGB"
        factor = 1 if image.width * image.height <= MAX_CONVERTED_PIXELS else 2
        decoded = Image.new(mode, (-(-image.width // factor), -(-image.height // factor)))
        # Strips keep the intermediate copies small.
        boxes = [
            (0, top, image.width, min(top + STRIP_HEIGHT, image.height))
            for top in range(0, image.height, STRIP_HEIGHT)
        ]
        white_level = 0.0
        if image.mode.startswith(("I", "F")):
            peak = max(float(_read_samples(image.crop(box)).max()) for box in boxes)
            white_level = next((level for level in WHITE_LEVELS if peak <= level), peak)
        for box in boxes:
            strip = _convert_strip(image.crop(box), mode, white_level)
            decoded.paste(strip.reduce(factor), (0, box[1] // factor))
        return decoded


def read_exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation, 1 to 8, of a decoded `image`.

    Decoding must come first: the TIFF and HEIC decoders apply the orientation and reset it.
    """
    # Viewers show an image whose EXIF is corrupt, and the search for rotated faces covers it.
    if len(image.info.get("exif") or b"") > MAX_TAG_BYTES:
        return 1
    with suppress(Exception):
        orientation = int(image.getexif().get(Tag.Orientation, 1))
        if 1 <= orientation <= 8:
            return orientation
    return 1


def _convert_strip(strip: Image.Image, mode: str, white_level: float) -> Image.Image:
    """`white_level` is 0 unless the samples have more than 8 bits."""
    if white_level:
        return Image.fromarray(np.rint(_read_samples(strip) * (255 / white_level)).astype(np.uint8))
    if not strip.has_transparency_data:
        return strip.convert(mode)
    strip, background = strip.convert("RGBA"), Image.new(mode, strip.size, "white")
    background.paste(strip.convert(mode), mask=strip)
    return background


def _read_samples(strip: Image.Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(strip).astype(np.float32), posinf=0).clip(min=0)
