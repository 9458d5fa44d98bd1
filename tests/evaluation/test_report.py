import csv
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from faceverify.datasets.directory import DatasetImage
from faceverify.evaluation.protocols import Experiment
from faceverify.evaluation.report import write_report
from faceverify.evaluation.systems import MethodSystem, ModelSystem
from tests.samples import read_samples

NAME = '=1+1,"<script>alert(1)<script> $x^$ {{7*7}} 王'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name == "src"]

    def handle_data(self, data):
        self.text += data


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("error")
def test_report_is_self_contained_and_names_stay_text(aligned_model, orl_directory, tmp_path):
    samples = read_samples(orl_directory, 64)
    images = [
        DatasetImage(NAME + image.client_id, Path(f"-{NAME}\udcff{index}.png"))
        for index, image in enumerate(samples.images)
    ]
    samples = replace(samples, images=tuple(images))
    systems = (ModelSystem(NAME, aligned_model), MethodSystem("ewf-lpp", aligned_model.extractor))
    evaluations = [Experiment(system, samples).run_lausanne(split_count=2) for system in systems]
    write_report(evaluations, Path(NAME), tmp_path)

    page = Page(tmp_path / "index.html")
    assert "script" not in page.tags
    assert NAME in page.text
    # DET curves and dimensions, two histograms, one spectrum, and two strips of projections.
    assert [source[:11] for source in page.sources] == ["data:image/"] * 7
    errors = read_rows(tmp_path / "errors.csv")
    assert {row["error"] for row in errors} == {"false_accept", "false_reject"}
    assert all(row["claimed"].startswith(f"'{NAME}") for row in errors)
    assert all(row["probe"].startswith(f"'-{NAME}") for row in errors)
    summary = read_rows(tmp_path / "summary.csv")
    assert [row["method"] for row in summary] == [f"'{NAME}", "ewf-lpp"]
    assert float(summary[1]["eer"]) == evaluations[1].compute_mean("eer")
    assert max(float(row["weight"]) for row in read_rows(tmp_path / "eigenspectrum.csv")) == 100
