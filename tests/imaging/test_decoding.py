import numpy as np
import pytest
from PIL import Image

from faceverify.imaging.source import ImageSource
from tests.imaging.scenes import FORMS, encode_image, encode_oriented


def measure_difference(data, expected, mode):
    """Return the mean absolute difference between the decoded `data` and the image `expected`."""
    pixels = ImageSource(data, color=mode == "RGB").render_view(1).pixels
    return np.abs(pixels.astype(int) - np.asarray(expected.convert(mode))).mean()


@pytest.mark.parametrize("form", FORMS)
def test_form_decodes_to_the_original_gray_levels(scene, form):
    image = scene.crop((120, 100, 321, 251))
    assert measure_difference(FORMS[form](image), image, "L") < 3.5


@pytest.mark.parametrize("form", ["jpeg", "jpeg-cmyk", "png-palette", "heic", "bmp", "tiff-lab"])
def test_form_keeps_its_colors(scene, form):
    assert measure_difference(FORMS[form](scene), scene, "RGB") < 2.5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_orientation_is_applied_once(portraits, image_format, orientation):
    data = encode_oriented(portraits[0], image_format, orientation)
    assert measure_difference(data, portraits[0], "L") < 5


@pytest.mark.parametrize("image_format", ["PNG", "WEBP", "TIFF", "GIF"])
def test_transparent_pixels_are_white(scene, image_format):
    mask = Image.new("L", scene.size, 255)
    mask.paste(0, (0, 0, 220, 480))
    cutout = scene.copy()
    cutout.putalpha(mask)
    expected = Image.composite(scene, Image.new("RGB", scene.size, "white"), mask)
    assert measure_difference(encode_image(cutout, image_format), expected, "L") < 2.5


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("scale", "quarter_turns"), [(0.11, 0), (0.25, 1), (0.6, 2), (1.7, 3)])
def test_view_maps_to_full_size_upright_coordinates(orientation, scale, quarter_turns):
    image = Image.new("L", (2003, 1501))
    image.paste(255, (1300, 400, 1361, 461))
    expected = np.array([1330, 430])
    source = ImageSource(encode_oriented(image, "JPEG", orientation), color=False)
    view = source.render_view(scale, expected + np.array([40, -25]), 300).rotate(quarter_turns)
    rows, columns = np.indices(view.pixels.shape)
    centroid = np.array([np.average(axis, weights=view.pixels) for axis in (columns, rows)])
    assert source.size.tolist() == [2003, 1501]
    assert view.map_to_image(centroid) == pytest.approx(expected, abs=1)
    assert view.map_from_image(view.map_to_image(centroid)) == pytest.approx(centroid)
