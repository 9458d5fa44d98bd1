"""The shipped models' decisions on every pair of real faces that are degraded alike."""

import io
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from faceverify import ImageError, load_model
from faceverify.decision.rule import Client, DecisionRule
from faceverify.errors import LowQualityError, MultipleFacesError
from faceverify.model.file_format import deserialize_model, serialize_model
from tests.weights import find_test_weights


def draw_mask(image):
    ImageDraw.Draw(image).polygon([(46, 64), (82, 70), (74, 108), (18, 108), (10, 70)], "lightblue")
    return image


def draw_sunglasses(image):
    ImageDraw.Draw(image).rounded_rectangle((14, 42, 78, 60), 6, "black")
    return image


def add_noise(image):
    pixels = np.asarray(image, float)
    noise = np.random.default_rng(int(pixels.sum())).normal(0, 40, pixels.shape)
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


DEGRADATIONS = {
    "mask": draw_mask,
    "sunglasses": draw_sunglasses,
    "blur": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
    "heavy blur": lambda image: image.filter(ImageFilter.GaussianBlur(5)),
    "motion blur": lambda image: image.filter(ImageFilter.BoxBlur((5, 0))),
    "noise": add_noise,
}


@pytest.fixture(scope="module", params=["default", "sface"])
def model(request, default_model):
    return default_model if request.param == "default" else load_model("sface", find_test_weights())


def open_image(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def create_probes(model, images):
    probes = []
    for image in images:
        with suppress(ImageError):
            probes.append(model.create_probe(image))
    return probes


@pytest.mark.parametrize("degradation", DEGRADATIONS)
def test_degraded_impostors_do_not_match(model, orl_faces, degradation):
    images = [DEGRADATIONS[degradation](open_image(files[0])) for files in orl_faces.values()]
    pairs = combinations(create_probes(model, images), 2)
    accepted_count = sum(model.compare_probes(*pair).verified for pair in pairs)
    assert accepted_count <= 0.002 * len(images) * (len(images) - 1) / 2


def test_only_a_pair_that_shares_a_degradation_pays_for_it(people):
    """`default` needs no such term: its quality output shows the degradation."""
    model = load_model("sface", find_test_weights())
    clean = [open_image(files[0]) for files in people[:10]]
    faces = [model.read_face(DEGRADATIONS["blur"](image)) for image in clean]
    rule = DecisionRule(model.calibration, {})
    blurred = rule.create_probe(np.array([model.create_face_template(face) for face in faces]))
    sharp = rule.create_probe(np.array([model.create_template(image) for image in clean]))
    both, one, neither = (
        rule.score_claims(Client("a", references.template), probes, 0.001)[1].mean()
        for references, probes in ((blurred, blurred), (sharp, blurred), (sharp, sharp))
    )
    assert both > max(one, neither)


def test_degraded_probe_has_a_lower_quality(default_model, people):
    extractor = default_model.extractor
    for files in people[:10]:
        clean, blurred = (
            extractor.extract_embedding(default_model.read_face(image)).quality
            for image in (files[0], DEGRADATIONS["blur"](open_image(files[0])))
        )
        assert blurred < clean


def test_clean_images_are_seldom_refused(model, people):
    images = [image for files in people for image in files[:3]]
    assert len(create_probes(model, images)) >= 0.99 * len(images)


def test_refusal_names_an_issue_and_its_remedy(default_model, people):
    errors = []
    for files in people[:10]:
        try:
            default_model.create_probe(open_image(files[0]).filter(ImageFilter.GaussianBlur(5)))
        except ImageError as error:
            errors.append(error)
    refusals = [error for error in errors if isinstance(error, LowQualityError)]
    assert refusals
    for error in refusals:
        assert "low_sharpness" in error.quality_issues
        assert error.quality_issues[0] in str(error)
        assert "Hold still" in str(error)


def test_file_without_pair_parameters_gets_the_shipped_ones(default_model):
    calibration = replace(default_model.calibration, pair_margins=None)
    old_model = replace(default_model, calibration=calibration)
    loaded = deserialize_model(serialize_model(old_model))
    assert loaded.fingerprint == old_model.fingerprint != default_model.fingerprint
    np.testing.assert_array_equal(
        loaded.calibration.pair_margins.parameters.weights,
        default_model.calibration.pair_margins.parameters.weights,
    )


def create_id_card(portrait, ghost):
    card = Image.new("RGB", (480, 300), "white")
    card.paste(open_image(portrait).resize((184, 224)), (20, 40))
    ghost = open_image(ghost).resize((138, 168))
    card.paste(Image.blend(ghost, Image.new("RGB", ghost.size, "white"), 0.5), (300, 70))
    return card


def test_ghost_portrait_counts_as_the_same_face(model, people):
    for files in people[:4]:
        assert model.compare_images(create_id_card(files[0], files[0]), files[0]).verified


def test_portrait_of_another_person_is_a_second_face(model, people):
    card = create_id_card(people[0][0], people[1][0])
    card.paste(open_image(people[1][0]).resize((170, 207)), (280, 40))
    with pytest.raises(MultipleFacesError):
        model.create_template(card)


def test_mismatch_rates_over_all_pairs_of_people(model, people):
    rule = DecisionRule(model.calibration, {})
    triples = [np.array([model.create_template(i) for i in files[:3]]) for files in people[:25]]
    honest = [rule.find_mismatch(own, own[:0]) is not None for own in triples]
    pairs = [(own[:2], other[2:]) for own in triples for other in triples if other is not own]
    together = [rule.find_mismatch(np.vstack(pair), pair[0][:0]) is not None for pair in pairs]
    added = [rule.find_mismatch(other, own) == 0 for own, other in pairs]
    assert not any(honest)
    # The `compact` network's genuine and impostor similarities overlap too much for more.
    expected_rate = 0.95 if model.extractor.name == "sface" else 0.85
    assert min(np.mean(together), np.mean(added)) >= expected_rate
