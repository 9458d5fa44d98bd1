"""The options of an import, and what became of each client."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ImportOptions:
    """With `sync`, a listed client whom an earlier sync disabled is enabled again."""

    force: bool = False
    sync: bool = False
    include_erased: bool = False
    dry_run: bool = False
    """Write nothing. Each client is then checked against the stored ones only."""


@dataclass(frozen=True)
class SkippedSource:
    """`source` is an image's path, or a row."""

    source: str
    reason: str


@dataclass
class ImportedClient:
    """The counts are of images. One that was stored before is `unchanged`."""

    client_id: str
    row_number: int | None
    outcome: Literal["created", "updated", "unchanged", "skipped"] = "skipped"
    changed_fields: list[str] = field(default_factory=list)
    added_count: int = 0
    removed_count: int = 0
    unchanged_count: int = 0
    skipped: list[SkippedSource] = field(default_factory=list)

    def skip_files(self, paths: Iterable[str], reason: str) -> None:
        self.skipped += [SkippedSource(path, reason) for path in paths]
