"""Markdown tables, and their sections in a document."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import psutil


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.{1 if seconds >= 10 else 2}f} s"
    milliseconds = 1000 * seconds
    return f"{milliseconds:.{(milliseconds < 100) + (milliseconds < 1)}f} ms"


def format_megabytes(byte_count: float) -> str:
    return f"{byte_count / 1e6:,.0f} MB"


def describe_machine() -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{os.process_cpu_count()} cores of {names[0] if names else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, no GPU. "
        f"Python {platform.python_version()}, faceverify {version('faceverify')}, "
        f"OpenCV {version('opencv-python-headless')}."
    )


def replace_section(path: Path, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` in the file."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    document = path.read_text()
    start, end = document.index(opening) + len(opening), document.index(closing)
    path.write_text(f"{document[:start]}\n\n{text}\n\n{document[end:]}")
