import numpy as np
import pytest

from faceverify.errors import DatasetError
from faceverify.evaluation.features_file import read_features_file

FEATURES = np.arange(-6, 6).reshape(4, 3)
LABELS = np.array([7, 3, 7, 3])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (FEATURES, LABELS),
        (FEATURES.astype(np.float16), LABELS.astype(float)),
        (np.asfortranarray(FEATURES, ">f8"), LABELS.astype(str)),
        (FEATURES.astype(np.int8), LABELS.astype(bytes)),
        (FEATURES, LABELS[:, None]),
    ],
)
def test_saved_forms_read_the_same(tmp_path, save, features, labels):
    save(tmp_path / "features.npz", features=features, labels=labels, notes=np.array([{}]))
    samples = read_features_file(tmp_path / "features.npz")
    np.testing.assert_array_equal(samples.features, FEATURES)
    rows = [(image.client_id, str(image.path)) for image in samples.images]
    assert rows == [("7", "0"), ("3", "1"), ("7", "2"), ("3", "3")]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": FEATURES, "y": LABELS}, r"no array 'features', only \['X', 'y'\]"),
        ({"features": FEATURES}, "no array 'labels'"),
        ({"features": FEATURES, "labels": LABELS.astype(object)}, r"asarray\(labels, str\)"),
        ({"features": FEATURES.T, "labels": LABELS}, "3 rows.*one label per row"),
        ({"features": FEATURES[:, :, None], "labels": LABELS}, "reshape"),
        ({"features": np.where(FEATURES, 1, np.nan), "labels": LABELS}, "row 2"),
    ],
)
def test_invalid_arrays_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "features.npz", **arrays)
    with pytest.raises(DatasetError, match=f"features.npz.*{message}"):
        read_features_file(tmp_path / "features.npz")


def test_other_files_are_refused(tmp_path):
    np.save(tmp_path / "features.npy", FEATURES)
    with pytest.raises(DatasetError, match=r"numpy\.savez"):
        read_features_file(tmp_path / "features.npy")
