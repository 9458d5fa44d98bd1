import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from faceverify.errors import FaceTooSmallError, MultipleFacesError, NoFaceError
from faceverify.imaging.reader import FaceReader
from tests.imaging.scenes import FORMS, create_scene, encode_image, encode_oriented

# Images of one ORL person from different visits reach about 0.8, and other people under 0.5.
MIN_SAME_IMAGE_SIMILARITY = 0.8


@pytest.fixture(scope="module")
def assert_same_face(model, scene, portraits):
    """Assert that an image gets the decisions of `scene`: its person, and not another one."""
    reference = encode_image(scene, "PNG")
    impostor = encode_image(portraits[1], "PNG")

    def assert_decisions(data, min_similarity=MIN_SAME_IMAGE_SIMILARITY):
        comparison = model.compare_images(reference, data, 0.001)
        assert comparison.verified
        assert comparison.similarity > min_similarity
        assert not model.compare_images(impostor, data, 0.001).verified

    return assert_decisions


def create_noise(size):
    return Image.fromarray(np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8))


@pytest.mark.parametrize("form", FORMS)
def test_form_gets_the_decision_of_its_original(assert_same_face, scene, form):
    # SFace sees color, so a gray copy is less similar.
    assert_same_face(FORMS[form](scene.crop((100, 60, 340, 340))), 0.75)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_face_is_described_in_upright_pixels(reader, scene, orientation):
    large_scene = scene.resize((1920, 1440))
    [expected] = reader.describe_faces(encode_image(scene))
    [face] = reader.describe_faces(encode_oriented(large_scene, "JPEG", orientation))
    assert face.landmarks == pytest.approx(3 * expected.landmarks + 1, abs=15)
    assert face.box.x < 660 < face.box.x + face.box.width
    assert face.box.y < 600 < face.box.y + face.box.height


@pytest.mark.parametrize("degrees", [90, 180, 270, 25, -25, 115])
def test_rotated_face_without_exif_is_found(assert_same_face, scene, degrees):
    assert_same_face(encode_image(scene.rotate(degrees, Image.Resampling.BICUBIC, expand=True)))


@pytest.mark.parametrize(
    ("size", "portrait_width"),
    [
        ((320, 240), 80),
        ((300, 300), 310),
        ((4000, 3000), 130),
        ((4000, 3000), 2400),
        ((8000, 300), 200),
    ],
)
def test_face_is_found_at_any_size(assert_same_face, portraits, size, portrait_width):
    scene = create_scene(size, (portraits[0], size[0] // 2, size[1] // 2, portrait_width))
    assert_same_face(encode_image(scene, quality=90))


def test_distant_face_is_cropped_at_full_resolution(reader, portraits):
    face = reader.read_face(
        encode_image(create_scene((4000, 3000), (portraits[0], 3000, 700, 110)))
    )
    eye_distances = [np.hypot(*(p[1] - p[0])) for p in (face.landmarks, face.detection.landmarks)]
    assert eye_distances[0] == pytest.approx(eye_distances[1])


@pytest.mark.parametrize("degrees", [0, 90, 180])
def test_small_upright_face_does_not_hide_the_main_one(assert_same_face, scene, portraits, degrees):
    image = scene.rotate(degrees, expand=True)
    image.paste(portraits[1], (image.width - 100, 0))
    assert_same_face(encode_image(image))


@pytest.mark.parametrize(
    ("size", "widths"),
    [
        ((640, 480), (200, 180)),
        ((640, 480), (75, 62)),
        ((800, 533), (42, 40)),
        ((4000, 3000), (200, 170)),
    ],
)
def test_comparable_faces_are_refused(reader, portraits, size, widths):
    scene = create_scene(
        size, (portraits[0], 170, 200, widths[0]), (portraits[1], 440, 240, widths[1])
    )
    with pytest.raises(MultipleFacesError, match="2 faces"):
        reader.read_face(encode_image(scene))
    assert len(reader.describe_faces(encode_image(scene))) == 2


def test_small_faces_beside_a_large_one_are_described(reader, portraits):
    small = [(portrait, 420 + 80 * index, 150, 44) for index, portrait in enumerate(portraits[1:4])]
    scene = create_scene((800, 533), (portraits[0], 180, 260, 260), *small)
    assert len(reader.describe_faces(encode_image(scene))) == 1 + len(small)


def test_central_face_is_used_in_a_dataset(reader, portraits):
    scene = create_scene((640, 480), (portraits[0], 320, 240, 150), (portraits[1], 530, 240, 200))
    face = reader.read_face(encode_image(scene), central=True)
    assert face.detection.center[0] == pytest.approx(320, abs=20)


def test_narrow_face_is_too_small(reader, portraits):
    data = encode_image(create_scene((320, 240), (portraits[0], 160, 120, 24)), "PNG")
    with pytest.raises(FaceTooSmallError, match="pixels wide"):
        reader.read_face(data)
    assert "small_face" in reader.describe_faces(data)[0].quality_issues


@pytest.mark.parametrize(
    "image",
    [
        Image.new("RGB", (640, 480)),
        Image.new("RGB", (640, 480), "white"),
        Image.new("RGBA", (640, 480)),
        Image.new("L", (1, 1), 128),
        create_noise((480, 640)),
        create_noise((64, 64)),
        create_noise((112, 92)).point(lambda value: 10 + value // 64),
        create_noise((20, 5000)),
        create_noise((5000, 20)),
    ],
)
def test_image_without_a_face_is_refused(reader, image):
    for face_reader in (reader, FaceReader(None)):
        with pytest.raises(NoFaceError):
            face_reader.read_face(encode_image(image, "PNG"))
        assert face_reader.describe_faces(encode_image(image, "PNG")) == []


@pytest.mark.parametrize("size", [(1, 30_000), (30_000, 2)])
def test_line_of_pixels_has_no_face(reader, size):
    with pytest.raises(NoFaceError):
        reader.read_face(encode_image(create_noise(size), "PNG"))


@pytest.mark.parametrize("degrees", [0, 90])
def test_stored_crop_gives_the_same_template(model, reader, scene, degrees):
    face = reader.read_face(encode_image(scene.rotate(degrees, expand=True)))
    crop = face.encode_crop()
    image = Image.open(io.BytesIO(crop))
    red, _, blue = image.filter(ImageFilter.BoxBlur(20)).getpixel((128, 128))
    assert image.size == (256, 256)
    assert red > blue + 20
    assert len(crop) < 20_000
    reread_face = reader.read_crop(crop)
    assert reread_face.detection.quarter_turns == 0
    assert model.create_face_template(face) @ model.create_face_template(reread_face) > 0.9


def test_bystander_in_a_stored_crop_is_never_used(reader, portraits):
    with pytest.raises(NoFaceError, match="center"):
        reader.read_crop(encode_image(create_scene((256, 256), (portraits[1], 50, 60, 92))))


def test_aligned_crop_is_stored_without_loss(orl_faces):
    reader = FaceReader(None)
    face = reader.read_face(orl_faces["s1"][0])
    assert np.array_equal(reader.read_crop(face.encode_crop()).pixels, face.pixels)


def test_large_aligned_crop_is_stored_at_a_bounded_size(portraits):
    face = FaceReader(None).read_face(encode_image(portraits[0].resize((1840, 2240))))
    assert Image.open(io.BytesIO(face.encode_crop())).size == (210, 256)


def test_every_aligned_orl_image_is_accepted(orl_faces):
    for images in orl_faces.values():
        assert all(FaceReader(None).read_face(image).landmarks is None for image in images)
