import io

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag

from faceverify import FaceVerifyError, ImageError, load_model


@pytest.fixture
def face_path(orl_directory):
    return orl_directory / "s1" / "0.png"


def read_rgb_array(path):
    return np.asarray(Image.open(path).convert("RGB"))


def open_rotated_image(path):
    buffer, exif = io.BytesIO(), Image.Exif()
    exif[Tag.Orientation] = 6
    Image.open(path).transpose(Image.Transpose.ROTATE_90).save(buffer, "PNG", exif=exif)
    return Image.open(buffer)


CONVERSIONS = {
    "path": lambda path: path,
    "string": str,
    "bytearray": lambda path: bytearray(path.read_bytes()),
    "Pillow": Image.open,
    "Pillow RGBA": lambda path: Image.open(path).convert("RGBA"),
    "Pillow with EXIF orientation": open_rotated_image,
    "RGB array": read_rgb_array,
    "strided array": lambda path: read_rgb_array(path)[:, :, ::-1],
    "gray array": lambda path: np.asarray(Image.open(path)),
    "float array": lambda path: read_rgb_array(path) / 255,
    "int64 array": lambda path: read_rgb_array(path).astype(np.int64),
}


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
def test_every_image_form_gives_the_template_of_the_file(aligned_model, face_path, convert):
    expected = aligned_model.create_template(face_path.read_bytes())
    np.testing.assert_array_equal(aligned_model.create_template(convert(face_path)), expected)


def test_array_over_the_file_size_limit_is_read(default_model, face_path):
    array = np.asarray(Image.open(face_path).resize((2760, 3360)).convert("RGB"))
    assert default_model.compare_images(array, face_path).similarity > 0.9


def test_jpeg_image_is_not_modified(aligned_model, face_path):
    buffer = io.BytesIO()
    Image.open(face_path).resize((1840, 2240)).convert("RGB").save(buffer, "JPEG")
    image = Image.open(buffer)
    assert aligned_model.compare_images(image, buffer.getvalue()).similarity > 0.99
    assert (image.size, image.mode) == ((1840, 2240), "RGB")


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (None, "type NoneType"),
        ("missing.jpg", "'missing.jpg'.*cannot be read"),
        ("a\0b", "not a valid path"),
        (np.zeros((3, 64, 64), np.uint8), r"shape \(3, 64, 64\)"),
        (np.zeros((0, 64, 3), np.uint8), "empty"),
        (np.full((64, 64, 3), -1.0), "from -1"),
        (np.full((64, 64, 3), np.nan), "from nan"),
        (np.broadcast_to(np.uint8(0), (10_000, 10_000)), "52,000,000 pixels"),
    ],
)
def test_invalid_image_is_named(aligned_model, face_path, image, message):
    with pytest.raises(ImageError, match=f"target_image: .*{message}"):
        aligned_model.compare_images(face_path, image)


@pytest.mark.parametrize(
    "corrupt",
    [lambda t: t[1:], lambda t: t[None], lambda t: 2 * t, lambda t: t * np.nan, lambda t: b"jpeg"],
)
def test_invalid_template_is_named(aligned_model, face_path, corrupt):
    template = aligned_model.create_template(face_path)
    assert aligned_model.compare_templates(template.tolist(), template).verified
    with pytest.raises(FaceVerifyError, match=r"^source "):
        aligned_model.compare_templates(corrupt(template), template)


@pytest.mark.parametrize("target_far", [0, 1, None, "0.001"])
def test_describe_names_an_invalid_target(aligned_model, target_far):
    with pytest.raises(FaceVerifyError, match="target_far"):
        aligned_model.describe(target_far)


@pytest.mark.parametrize("arguments", [{"model": None}, {"model": "a\0"}, {"model_directory": 3}])
def test_load_model_names_an_invalid_argument(arguments):
    with pytest.raises(FaceVerifyError, match=f"^{next(iter(arguments))} is"):
        load_model(**arguments)


def test_model_directory_may_be_a_string(tmp_path):
    with pytest.raises(FaceVerifyError, match="does not hold face_detection_yunet"):
        load_model("sface", str(tmp_path))
