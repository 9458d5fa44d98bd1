"""Scenes with real faces, and the forms in which people save them."""

import io
import struct

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps

Transpose = Image.Transpose

# What a camera stores, for each EXIF orientation that makes it upright again.
STORED_TRANSPOSES = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_90,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_270,
}


def create_scene(size, *placements):
    """Return an RGB image with each (portrait, center_x, center_y, portrait_width) in it."""
    scene = Image.new("RGB", size, (70, 60, 50))
    for portrait, x, y, width in placements:
        resized = portrait.resize((width, width * portrait.height // portrait.width))
        scene.paste(resized, (x - resized.width // 2, y - resized.height // 2))
    return scene


def open_portrait(data):
    """Return a gray ORL image in skin tones, so that a wrong channel order shows."""
    return ImageOps.colorize(Image.open(io.BytesIO(data)), "black", "white", (160, 118, 96))


def encode_image(image, image_format="JPEG", **options):
    buffer = io.BytesIO()
    if image_format == "HEIF":
        # Not through Pillow, so that the tests do not register the plugin for the product.
        heif_file = pillow_heif.from_bytes(image.mode, image.size, image.tobytes())
        heif_file.save(buffer, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(buffer, image_format, **options)
    return buffer.getvalue()


def encode_oriented(image, image_format, orientation):
    """Return `image` stored sideways or mirrored, with the EXIF orientation that undoes it."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(STORED_TRANSPOSES[orientation]) if orientation > 1 else image
    return encode_image(stored, image_format, exif=exif.tobytes())


def scale_samples(image, white_level, dtype):
    return Image.fromarray((np.asarray(image.convert("L")) / 255 * white_level).astype(dtype))


def encode_16_bit_ppm(image):
    samples = np.asarray(image).astype(np.uint16) * 257
    return b"P6 %d %d 65535\n" % image.size + samples.astype(">u2").tobytes()


def add_alpha(image, mode):
    return image.convert(mode[:-1]).convert(mode)


def encode_with_second_frame(image, image_format):
    other_frame = Image.new("RGB", image.size, "blue")
    return encode_image(image, image_format, save_all=True, append_images=[other_frame])


def create_video():
    """Return an MP4 box whose payload holds many byte pairs that look like JPEG scans."""
    payload = np.random.default_rng(0).bytes(100_000) + b"\xff\xda\x00\x02" * 200
    return struct.pack(">I4s", 8 + len(payload), b"mdat") + payload


FORMS = {
    "jpeg": encode_image,
    "jpeg-progressive": lambda image: encode_image(image, progressive=True),
    "jpeg-cmyk": lambda image: encode_image(image.convert("CMYK")),
    "jpeg-cmyk-progressive": lambda image: encode_image(image.convert("CMYK"), progressive=True),
    "jpeg-rgb": lambda image: encode_image(image, keep_rgb=True),
    "jpeg-gray": lambda image: encode_image(image.convert("L")),
    "jpeg-quality-20": lambda image: encode_image(image, quality=20),
    "jpeg-motion": lambda image: encode_image(image) + create_video(),
    "jpeg-progressive-motion": lambda image: encode_image(image, progressive=True) + create_video(),
    "jpeg-corrupt-exif": lambda image: encode_image(image, exif=b"Exif\0\0II*\0\xff\xff\xff"),
    "mpo": lambda image: encode_with_second_frame(image, "MPO"),
    "png": lambda image: encode_image(image, "PNG"),
    "png-alpha": lambda image: encode_image(add_alpha(image, "RGBA"), "PNG"),
    "png-gray-alpha": lambda image: encode_image(add_alpha(image, "LA"), "PNG"),
    "png-palette": lambda image: encode_image(image.quantize(), "PNG"),
    "png-palette-alpha": lambda image: encode_image(add_alpha(image, "RGBA").quantize(), "PNG"),
    "png-16-bit": lambda image: encode_image(scale_samples(image, 65535, np.uint16), "PNG"),
    "png-12-bit": lambda image: encode_image(scale_samples(image, 4095, np.uint16), "PNG"),
    "png-animated": lambda image: encode_with_second_frame(image, "PNG"),
    "png-corrupt-exif": lambda image: encode_image(image, "PNG", exif=b"Exif\0\0corrupt"),
    "webp": lambda image: encode_image(image, "WEBP"),
    "webp-lossless": lambda image: encode_image(image, "WEBP", lossless=True, method=0),
    "webp-animated": lambda image: encode_with_second_frame(image, "WEBP"),
    "avif": lambda image: encode_image(image, "AVIF", speed=10),
    "heic": lambda image: encode_image(image, "HEIF", quality=70),
    "heic-alpha": lambda image: encode_image(add_alpha(image, "RGBA"), "HEIF", quality=70),
    "tiff": lambda image: encode_image(image, "TIFF"),
    "tiff-lzw": lambda image: encode_image(image, "TIFF", compression="tiff_lzw"),
    "tiff-jpeg": lambda image: encode_image(image.convert("YCbCr"), "TIFF", compression="jpeg"),
    "tiff-cmyk": lambda image: encode_image(image.convert("CMYK"), "TIFF"),
    "tiff-lab": lambda image: encode_image(image.convert("LAB"), "TIFF"),
    "tiff-16-bit-big-endian": lambda image: encode_image(
        scale_samples(image, 65535, ">u2"), "TIFF"
    ),
    "tiff-float": lambda image: encode_image(scale_samples(image, 1, np.float32), "TIFF"),
    "tiff-pages": lambda image: encode_with_second_frame(image, "TIFF"),
    "bmp": lambda image: encode_image(image, "BMP"),
    "bmp-palette": lambda image: encode_image(image.quantize(), "BMP"),
    "bmp-32-bit": lambda image: encode_image(add_alpha(image, "RGBA"), "BMP"),
    "gif": lambda image: encode_image(image, "GIF"),
    "gif-gray": lambda image: encode_image(image.convert("L"), "GIF"),
    "gif-animated": lambda image: encode_with_second_frame(image, "GIF"),
    "pgm": lambda image: encode_image(image.convert("L"), "PPM"),
    "pgm-16-bit": lambda image: encode_image(scale_samples(image, 65535, np.uint16), "PPM"),
    "ppm": lambda image: encode_image(image, "PPM"),
    "ppm-16-bit": encode_16_bit_ppm,
}
