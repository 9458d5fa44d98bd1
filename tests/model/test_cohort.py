"""What the cohort tells of real faces."""

import numpy as np
import pytest

from faceverify.model.cohort import Cohort


@pytest.fixture(scope="module")
def cohort(default_model):
    parameters = default_model.calibration.pair_margins.parameters
    features = np.hstack([parameters.embeddings, -parameters.embeddings]).clip(min=0)
    return Cohort(default_model.projection.create_templates(features), parameters.conditions)


def create_templates(model, directory):
    """Return the template of each person's first image."""
    paths = (min(person.iterdir()) for person in sorted(directory.iterdir()))
    return np.array([model.create_template(path) for path in paths])


def test_crowded_group_has_a_higher_crowding(default_model, cohort, faces_directory):
    nuaa, orl = (
        np.median(cohort.measure_clean_neighbors(create_templates(default_model, directory))[1])
        for directory in (faces_directory / "nuaa-live", faces_directory / "orl")
    )
    assert nuaa > max(orl + 0.1, 0)


@pytest.mark.parametrize("dimension_count", [20, 128])
def test_typical_crowding_is_zero_in_any_projection(cohort, dimension_count):
    templates = cohort.templates[:, :dimension_count]
    templates = templates / np.linalg.norm(templates, axis=1, keepdims=True)
    clean = templates[cohort.conditions == 0][-500:]
    _, crowding = Cohort(templates, cohort.conditions).measure_clean_neighbors(clean)
    assert np.median(crowding) == pytest.approx(0, abs=0.1)


def test_own_face_in_the_cohort_hardly_changes_the_crowding(cohort):
    indices = np.flatnonzero(cohort.conditions == 0)[:50]
    others = Cohort(*(np.delete(a, indices, axis=0) for a in (cohort.templates, cohort.conditions)))
    with_own, without_own = (
        item.measure_clean_neighbors(cohort.templates[indices])[1] for item in (cohort, others)
    )
    assert np.mean(with_own - without_own) == pytest.approx(0, abs=0.08)


def test_one_template_is_measured_like_a_row_of_many(cohort):
    templates = cohort.templates[::400]
    for measure in (
        lambda rows: cohort.measure_clean_neighbors(rows)[1],
        cohort.measure_degraded_similarity,
        cohort.measure_novelty,
    ):
        np.testing.assert_allclose(list(map(measure, templates)), measure(templates), atol=1e-4)
