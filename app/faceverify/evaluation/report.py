"""The report: one self-contained HTML page, with its data as CSV beside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryFile

lazy import jinja2

from faceverify.errors import InvalidRequestError
from faceverify.evaluation.results import RATE_TITLES, Evaluation, tabulate_rates
from faceverify.evaluation.tables import write_tables
lazy from faceverify.evaluation import figures


@contextmanager
def _translate_os_error(report_directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidRequestError(
            f"report directory {str(report_directory)!r} cannot be written: {error.strerror}."
        ) from error


def create_report_directory(report_directory: Path) -> None:
    """Create `report_directory`, and check that it is writable."""
    with _translate_os_error(report_directory):
        report_directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=report_directory).close()


def write_report(evaluations: Sequence[Evaluation], dataset: Path, report_directory: Path) -> None:
    """Write `index.html` and the CSV files for `evaluations` of `dataset`."""
    source = (files("faceverify.evaluation") / "report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    with _translate_os_error(report_directory):
        page = environment.from_string(source).render(
            dataset=dataset.resolve().name,
            evaluations=evaluations,
            rate_rows=tabulate_rates(evaluations),
            rate_titles=RATE_TITLES,
            table_names=write_tables(evaluations, report_directory),
            figures=figures,
        )
        path = report_directory / "index.html"
        path.write_text(page, encoding="utf-8", errors="backslashreplace")
