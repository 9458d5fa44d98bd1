import csv
import json
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_curve
from typer.testing import CliRunner

from faceverify.cli.main import create_cli
from faceverify.errors import FaceVerifyError
from faceverify.evaluation import enrollment
from tests.samples import read_arrays, read_samples


def run_evaluate(*arguments):
    return CliRunner().invoke(
        create_cli(), ["evaluate", *map(str, arguments), "--json"], catch_exceptions=False
    )


def read_summaries(*arguments):
    result = run_evaluate(*arguments)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def compute_eer(is_genuine, scores):
    far, tar, _ = roc_curve(is_genuine, scores.clip(min=-1e9), drop_intermediate=False)
    return np.interp(0, far + tar - 1, far)


def compute_split_rates(rows):
    is_genuine = np.array([row["claimed_id"] == row["true_id"] for row in rows])
    similarities, thresholds = (
        np.array([float(row[name]) for row in rows]) for name in ("similarity", "threshold")
    )
    is_accepted = similarities > thresholds
    assert [row["accepted"] == "true" for row in rows] == is_accepted.tolist()
    assert [row["genuine"] == "true" for row in rows] == is_genuine.tolist()
    far, frr = is_accepted[~is_genuine].mean(), 1 - is_accepted[is_genuine].mean()
    rates = {"far": far, "frr": frr, "aer": (far + frr) / 2}
    rates["accuracy"] = np.mean(is_accepted == is_genuine)
    rates["eer"] = rates["global_eer"] = compute_eer(is_genuine, similarities)
    if rows[0]["rank"]:
        rates["eer"] = compute_eer(is_genuine, -np.array([float(row["rank"]) for row in rows]))
    return rates


def assert_rates_match(summary, rows):
    splits = defaultdict(list)
    for row in rows:
        if row["method"] == summary["method"]:
            splits[int(row["split"])].append(row)
    assert list(splits) == list(range(1, summary["split_count"] + 1))
    rates = [compute_split_rates(split_rows) for split_rows in splits.values()]
    names = rates[0].keys() & summary.keys()
    assert names >= {"far", "frr", "eer"}
    for name in names:
        assert np.mean([r[name] for r in rates]) == pytest.approx(summary[name], abs=1e-12), name


@pytest.fixture
def signed_path(orl_directory, tmp_path):
    features, labels = read_arrays(orl_directory, 20, 6)
    np.savez(tmp_path / "signed.npz", features=features - features.mean(axis=0), labels=labels)
    return tmp_path / "signed.npz"


@pytest.fixture
def pairs_path(tmp_path):
    lines = [f"{k} {n} {n + 1}\n{k} {n} {(k + 1) % 8} 6" for k in range(8) for n in range(1, 6)]
    (tmp_path / "pairs.txt").write_text("\n".join(lines))
    return tmp_path / "pairs.txt"


@pytest.mark.parametrize("protocol", ["lausanne", "four-fold", "pairs", "enroll"])
def test_scores_file_gives_the_printed_rates(
    signed_path, pairs_path, tmp_path, protocol, monkeypatch
):
    # The EER must not depend on the plots' sample of the impostor claims.
    monkeypatch.setattr(enrollment, "MAX_IMPOSTOR_SCORE_COUNT", 100)
    options = {"four-fold": (), "pairs": ("--pairs-file", pairs_path)}
    summaries = read_summaries(
        *(signed_path, "--protocol", protocol, *options.get(protocol, ("--split-count", 2))),
        *("--method", "nmffaces", "--signed", "--method", "eigenfaces", "--basis-count", 30),
        *("--scores-file", tmp_path / "scores.csv"),
    )
    rows = read_rows(tmp_path / "scores.csv")
    assert [summary["method"] for summary in summaries] == ["nmffaces", "eigenfaces"]
    assert all(int(row["probe"]) // 6 == int(row["true_id"]) for row in rows)
    for summary in summaries:
        assert summary["eer"] < 0.25
        assert_rates_match(summary, rows)


@pytest.mark.parametrize("protocol", ["lausanne", "enroll"])
def test_scores_file_lists_images_without_a_face(orl_faces, aligned_model_path, tmp_path, protocol):
    for person, images in list(orl_faces.items())[:10]:
        directory = tmp_path / "faces" / f"={person}"
        directory.mkdir(parents=True)
        for index, image in enumerate(images):
            (directory / f"{index}.png").write_bytes(image)
        Image.new("L", (92, 112), 128).save(directory / "blank.png")
    options = ("--model", aligned_model_path, "--scores-file", tmp_path / "scores.csv")
    [summary] = read_summaries(tmp_path / "faces", "--protocol", protocol, *options)
    rows = read_rows(tmp_path / "scores.csv")
    assert_rates_match(summary, rows)
    assert {row["similarity"] for row in rows if row["probe"].endswith("blank.png")} == {"-inf"}
    assert all(row["claimed_id"].startswith("'=s") for row in rows)


def test_features_file_gives_the_rates_of_its_images(orl_directory, tmp_path):
    samples = read_samples(orl_directory, 64)
    labels = [image.client_id for image in samples.images]
    np.savez(tmp_path / "pixels.npz", features=samples.features, labels=labels)
    options = ("--protocol", "lausanne", "--split-count", 1, "--method", "eigenfaces")
    [expected] = read_summaries(orl_directory, *options, "--features", "pixels", "--aligned")
    [actual] = read_summaries(tmp_path / "pixels.npz", *options, "--report-directory", tmp_path)
    assert actual == expected | {"features": "precomputed"}
    assert "pixels.npz" in (tmp_path / "index.html").read_text("utf-8")


def test_without_a_method_the_similarity_is_the_cosine(signed_path, pairs_path, tmp_path):
    options = ("--pairs-file", pairs_path, "--scores-file", tmp_path / "scores.csv")
    read_summaries(signed_path, "--protocol", "pairs", *options)
    features = np.load(signed_path)["features"]
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    rows = read_rows(tmp_path / "scores.csv")
    expected = [features[int(row["probe"])] @ features[int(row["reference"])] for row in rows]
    assert len(rows) == 80
    assert [float(row["similarity"]) for row in rows] == pytest.approx(expected, abs=1e-6)
    for protocol in ("lausanne", "four-fold"):
        assert read_summaries(signed_path, "--protocol", protocol)[0]["eer"] < 0.2


def test_unused_option_is_reported(signed_path):
    options = ("--method", "eigenfaces", "--sigma", 3, "--split-count", 1)
    assert "Ignored --sigma" in run_evaluate(signed_path, "--protocol", "lausanne", *options).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lausanne --method nmffaces --scores-file pairs.txt", "Negative values.*--signed"),
        ("lausanne --model default", "need a directory"),
        ("enroll", "needs --method"),
        ("enroll --method lpp --probe-directory .", "both be features files"),
        ("lausanne --scores-file signed.npz", "is an input"),
        ("lausanne --scores-file missing/scores.csv", "cannot be written"),
    ],
)
def test_refusal_changes_no_file(signed_path, pairs_path, monkeypatch, arguments, message):
    monkeypatch.chdir(signed_path.parent)
    expected = {path: path.read_bytes() for path in (signed_path, pairs_path)}
    with pytest.raises(FaceVerifyError, match=message):
        run_evaluate(signed_path, "--protocol", *arguments.split())
    assert {path: path.read_bytes() for path in signed_path.parent.iterdir()} == expected
