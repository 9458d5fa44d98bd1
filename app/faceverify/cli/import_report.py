"""What `faceverify import` prints: changes on standard output, and skips on standard error."""

from collections import Counter
from dataclasses import dataclass, field

from faceverify.administration.import_results import ImportedClient
from faceverify.cli.output import error_console, escape_text, report_skipped
from faceverify.datasets.table import ClientRecord, Table


@dataclass
class ImportReport:
    dry_run: bool
    is_table: bool
    skipped_count: int = 0
    disabled_count: int = 0
    enrolled_client_count: int = 0
    added_count: int = 0
    unchanged_count: int = 0
    outcome_counts: Counter[str] = field(default_factory=Counter)

    @property
    def has_usable_client(self) -> bool:
        return self.outcome_counts.total() > self.outcome_counts["skipped"]

    def add_skip(self, source: object, reason: str) -> None:
        self.skipped_count += 1
        report_skipped(source, reason)

    def add_table(self, table: Table) -> None:
        if table.encoding and not table.encoding.startswith(("utf", "ascii")):
            error_console.print(
                f"The table was read as {table.encoding}. If its names look wrong, use --encoding."
            )
        if table.metadata_headers:
            headers = ", ".join(map(repr, table.metadata_headers))
            error_console.print(f"Stored as metadata, unless --column maps them: {headers}")
        for row in table.skipped:
            self.add_skip(f"row {row.row_number}", row.reason)

    def add_disabled(self, client_ids: list[str]) -> None:
        self.disabled_count = len(client_ids)
        for client_id in client_ids:
            self._print_change("disable", client_id, ["no longer listed"])

    def add_client(self, record: ClientRecord, client: ImportedClient) -> None:
        for item in client.skipped:
            is_file = client.row_number and item.source in record.images
            self.add_skip(
                f"row {client.row_number}, {item.source}" if is_file else item.source, item.reason
            )
        self.outcome_counts[client.outcome] += 1
        self.enrolled_client_count += client.added_count > 0
        self.added_count += client.added_count
        self.unchanged_count += client.unchanged_count
        values = {"enabled": True, **record.fields}
        if client.outcome == "updated":
            names = client.changed_fields
        elif client.outcome == "created" and self.dry_run:
            names = [name for name, value in record.fields.items() if value]
        else:
            return
        # Metadata is stored encrypted, so it stays out of a scheduler's log.
        details = [name if name == "metadata" else f"{name}={values[name]}" for name in names]
        counts = {"added": client.added_count, "removed": client.removed_count}
        details += [f"images {name}: {count}" for name, count in counts.items() if count]
        self._print_change(client.outcome.removesuffix("d"), client.client_id, details)

    def print_summary(self, *, sync: bool) -> None:
        print(
            f"{'Dry run: would enroll' if self.dry_run else 'Enrolled'} {self.added_count} images "
            f"of {self.enrolled_client_count} clients; {self.unchanged_count} already stored; "
            f"{self.skipped_count} skipped."
        )
        if self.is_table or sync:
            counts = self.outcome_counts
            print(
                f"Clients: {counts['created']} created, {counts['updated']} updated, "
                f"{counts['unchanged']} unchanged, {self.disabled_count} disabled."
            )

    def _print_change(self, verb: str, client_id: str, details: list[str]) -> None:
        action = f"Would {verb}" if self.dry_run else f"{verb.capitalize()}d"
        print(escape_text(f"{action} {client_id}: {'; '.join(details)}"))
