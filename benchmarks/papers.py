"""Rebuild the tables of docs/papers.md, from the face sets in FACEVERIFY_FACES."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.harness.report import format_table, replace_section

DOCUMENT_PATH = Path(__file__).parents[1] / "docs" / "papers.md"
# Essex94's faces are detected, since its backgrounds would help to tell people apart.
DATASET_OPTIONS = {
    "orl": ("--aligned",),
    "yale-b": ("--aligned",),
    "essex94": (),
}
FIRST_PAPER = "--protocol lausanne --no-augmented --regularization 0 --method"
AS_PRINTED = (
    f"{FIRST_PAPER} nmffaces --no-all-directions --no-centered --nmf-projection pseudo-inverse"
)
VARIANTS = {
    "`nmffaces` as printed": AS_PRINTED,
    "`fisherfaces`, unregularised, best PCA size": f"{FIRST_PAPER} fisherfaces",
    "`nmffaces`, unseen clients": "--protocol lausanne --unseen-clients --method nmffaces",
    "`fisherfaces`, unseen clients": "--protocol lausanne --unseen-clients --method fisherfaces",
    "`eigenfaces`, unseen clients": "--protocol lausanne --unseen-clients --method eigenfaces",
    **{
        f"`ewf-npe`, {name} weights": f"--protocol lausanne --method ewf-npe --weighting {name}"
        for name in ("inverse", "up-linear", "down-linear")
    },
}

type Summary = dict[str, Any]


def run_evaluation(dataset: str, options: str) -> list[Summary]:
    directory = Path(os.environ["FACEVERIFY_FACES"], dataset)
    command = [sys.executable, "-m", "faceverify", "evaluate", str(directory), "--json"]
    command += ["--features", "pixels", *DATASET_OPTIONS[dataset], *options.split()]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def format_rate(summary: Summary, name: str) -> str:
    return f"{100 * summary[name]:.1f} ± {100 * summary[f'{name}_std']:.1f}"


def tabulate_methods() -> str:
    columns = {
        f"{dataset}, {rate.upper()}": {
            summary["method"]: format_rate(summary, rate)
            for summary in run_evaluation(dataset, f"--method all --protocol {protocol}")
        }
        for dataset in DATASET_OPTIONS
        for protocol, rate in (("lausanne", "eer"), ("four-fold", "aer"))
    }
    methods = next(iter(columns.values()))
    rows = ([f"`{name}`", *(column[name] for column in columns.values())] for name in methods)
    return format_table(("Method", *columns), rows)


def tabulate_variants() -> str:
    return format_table(
        ("Variant", "Lausanne EER"),
        (
            (title, format_rate(run_evaluation("orl", options)[0], "eer"))
            for title, options in VARIANTS.items()
        ),
    )


def rebuild_tables() -> None:
    sections = {"methods": tabulate_methods, "variants": tabulate_variants}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=sections, help="default: all")
    arguments = parser.parse_args()
    if "FACEVERIFY_FACES" not in os.environ:
        parser.error(f"set FACEVERIFY_FACES to a directory with {', '.join(DATASET_OPTIONS)}")
    for name in arguments.sections or sections:
        table = sections[name]()
        print(f"## {name}\n\n{table}\n", flush=True)
        replace_section(DOCUMENT_PATH, name, table)


if __name__ == "__main__":
    rebuild_tables()
