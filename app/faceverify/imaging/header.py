"""Opening of an image, and the limits that its header decides."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from PIL import Image, ImageFile, JpegImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
lazy import pillow_heif

from faceverify.errors import ImageError, InvalidImageError, PayloadTooLargeError
from faceverify.imaging import limits
from faceverify.imaging.files import check_byte_count
from faceverify.imaging.parser_guards import (
    START_OF_IMAGE,
    BoundedStream,
    check_scan_count,
    check_tiff_tags,
    create_limit_error,
    is_interleaved,
    strip_jpeg_header,
)

COMMON_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM")
OTHER_FORMATS = ("WEBP", "TIFF", "AVIF", "HEIF")
FORMAT_REMEDY = "Use a complete JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF, PGM or PPM file."
# libjpeg is slower near the end of each block, and Pillow's default is 64 kB.
JPEG_BLOCK_SIZE = 4 * 1024 * 1024


@contextmanager
def translate_decoder_errors() -> Iterator[None]:
    """Turn whatever Pillow raises on a file into an `ImageError`."""
    try:
        yield
    except ImageError, MemoryError:
        raise
    # Pillow's own limit and the warning filters belong to the host program.
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise create_limit_error(f"too many pixels ({str(error).partition(',')[0]})") from error
    except UnidentifiedImageError as error:
        raise InvalidImageError(f"The data is not a readable image. {FORMAT_REMEDY}") from error
    # The plugins raise a dozen exception types on corrupt data, and document none.
    except Exception as error:
        raise InvalidImageError(f"The image is truncated or corrupt. {FORMAT_REMEDY}") from error


def open_image(data: bytes) -> ImageFile.ImageFile:
    """Return the image in `data` with its pixels not yet decoded, if it is within the limits."""
    if not data:
        raise InvalidImageError(f"The image is empty (0 bytes). {FORMAT_REMEDY}")
    check_byte_count(len(data))
    with translate_decoder_errors():
        if data.startswith(START_OF_IMAGE):
            data = strip_jpeg_header(data)
        stream = BoundedStream(data)
        try:
            image = Image.open(stream, formats=COMMON_FORMATS)
        except UnidentifiedImageError:
            # The other plugins cost start-up time and memory, so they load on first use.
            _register_heif_plugin()
            check_tiff_tags(data)
            image = Image.open(stream, formats=OTHER_FORMATS)
        _check_limits(image, data, stream)
    if image.format == "JPEG":
        image.decodermaxblock = JPEG_BLOCK_SIZE
    return image


@cache
def _register_heif_plugin() -> None:
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _check_limits(image: ImageFile.ImageFile, data: bytes, stream: BoundedStream) -> None:
    pixel_limit = limits.MAX_FULL_DECODE_PIXELS
    if image.tile and image.tile[0].codec_name in Image.DECODERS:
        pixel_limit = limits.MAX_SLOW_DECODE_PIXELS
        stream.remaining_reads += 2 * image.width * image.height
    elif isinstance(image, JpegImagePlugin.JpegImageFile):
        if image.info.get("progressive") or not is_interleaved(data, stream.tell(), image.layers):
            check_scan_count(data, stream.tell())
            block_counts = [horizontal * vertical for _, horizontal, vertical, _ in image.layer]
            samples_per_pixel = sum(block_counts) / max(block_counts)
            pixel_limit = min(pixel_limit, int(limits.MAX_PROGRESSIVE_SAMPLES / samples_per_pixel))
        elif image.quantization:  # A lossless JPEG has no tables, and no reduced decoding.
            pixel_limit = limits.MAX_IMAGE_PIXELS
    elif image.format == "WEBP":
        pixel_limit = limits.MAX_WEBP_PIXELS
    sizes = [image.size]
    if image.format == "TIFF":
        # libtiff allocates a whole tile, which may be larger than the image.
        tags = image.getexif()
        sizes.append((tags.get(Tag.TileWidth, 1), tags.get(Tag.TileLength, 1)))
    for width, height in sizes:
        if width * height > pixel_limit or max(width, height) > limits.MAX_IMAGE_SIDE:
            raise PayloadTooLargeError(
                f"The image has {width}×{height} pixels, and the limit for this kind of "
                f"{image.format} file is {pixel_limit / 10**6:g} megapixels and "
                f"{limits.MAX_IMAGE_SIDE:,} pixels a side. Reduce its size."
            )
