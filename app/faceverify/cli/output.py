"""Progress and diagnostics, on standard error."""

import sys

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

# File names and client ids are text, never markup.
error_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def escape_text(text: str) -> str:
    """Return `text` with unprintable characters escaped, so that it cannot control a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def create_progress() -> Progress:
    """Return a progress display, for use as a context manager."""
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=error_console,
        # Otherwise redirected results would follow the display to the terminal.
        redirect_stdout=sys.stdout.isatty(),
    )


def report_skipped(source: object, reason: object) -> None:
    """List a file or a row that was not used."""
    error_console.print(escape_text(f"Skipped {source}: {reason}"))
