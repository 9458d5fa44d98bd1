import pytest

from faceverify.model.loading import load_model
from tests.imaging.scenes import create_scene, open_portrait
from tests.weights import find_test_weights


@pytest.fixture(scope="session", params=["default", "sface"])
def model(request):
    """Each shipped model, so that both detectors face every case."""
    return load_model(request.param, find_test_weights() if request.param == "sface" else None)


@pytest.fixture(scope="session")
def reader(model):
    return model.extractor.reader


@pytest.fixture(scope="session")
def portraits(orl_faces):
    """One image of each person."""
    return [open_portrait(images[0]) for images in orl_faces.values()]


@pytest.fixture(scope="session")
def scene(portraits):
    """A 640×480 image with the first person left of its center."""
    return create_scene((640, 480), (portraits[0], 220, 200, 200))
