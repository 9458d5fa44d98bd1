"""Limits on an image. All are checked before its pixels are decoded."""

MAX_IMAGE_BYTES = 25 * 1024 * 1024

MAX_IMAGE_PIXELS = 110_000_000
"""For a baseline JPEG, which decodes at a reduced size."""

MAX_FULL_DECODE_PIXELS = 52_000_000
"""For every other format. It admits the 48 and 50 megapixel HEIC images of phones."""

MAX_WEBP_PIXELS = 25_000_000
"""Its decoder holds three copies of the image."""

MAX_PROGRESSIVE_SAMPLES = 138_000_000
"""Over all components, at 2 bytes each: 46 megapixels of color without chroma subsampling."""

MAX_SLOW_DECODE_PIXELS = 2_100_000
"""For what Pillow decodes in Python: run-length BMP, and PPM as text or at an unusual depth."""

MAX_IMAGE_SIDE = 32_768

MAX_JPEG_SCANS = 40
"""Each scan is a pass over the whole image. libjpeg writes 10, or 18 for CMYK."""

MAX_JPEG_HEADER_BYTES = 512 * 1024
"""Of tables and frame headers, which take under 1 kB in a camera's file."""

MAX_TAG_BYTES = 512 * 1024
"""Of numbers in TIFF or EXIF tags. Pillow makes a Python object of each."""

MAX_STREAM_READS = 400_000
"""Pillow parses segments, chunks and padding in Python, at about one read each."""
