"""`faceverify keys`."""

from datetime import datetime
from typing import Annotated

import typer

from faceverify.service.principal import (
    COMMAND_LINE,
    DEFAULT_MAX_FAILURES_PER_MINUTE,
    LivenessMode,
    Scope,
)
lazy from faceverify.administration.startup import describe_store
lazy from faceverify.cli.output import error_console, escape_text
lazy from faceverify.client_fields import parse_expiry
lazy from faceverify.service.api_keys import (
    KeyOptions,
    create_api_key,
    list_api_keys,
    revoke_api_key,
)
lazy from faceverify.settings import load_settings
lazy from faceverify.storage.store import open_store

_SCOPE_NAMES = ", ".join(Scope)


def create_key(
    name: Annotated[str, typer.Argument(help="The key's name in the attempt log.")],
    scopes: Annotated[str, typer.Option(help=f"Separated by commas, from: {_SCOPE_NAMES}.")],
    max_failures_per_minute: Annotated[
        int,
        typer.Option(
            min=0, max=1_000_000_000, help="Failures before 429 rate_limited; 0 is unlimited."
        ),
    ] = DEFAULT_MAX_FAILURES_PER_MINUTE,
    liveness: Annotated[
        LivenessMode,
        typer.Option(
            help="optional: its kiosk asks for head turns. required: single images are refused "
            "too. off: its kiosk takes one frame."
        ),
    ] = LivenessMode.OPTIONAL,
    groups: Annotated[
        list[str] | None,
        typer.Option(help="Limit the key to the clients of these groups, separated by commas."),
    ] = None,
    expires: Annotated[
        str | None,
        typer.Option(help="The key's last day in UTC, such as 2027-06-30, or an ISO 8601 time."),
    ] = None,
) -> None:
    """Create an API key and print it. It cannot be shown again."""
    names = scopes.lower().replace(",", " ").split()
    if not names or not all(name in Scope for name in names):
        raise typer.BadParameter(
            f"{scopes!r} is invalid. Use one or more of: {_SCOPE_NAMES}.", param_hint="--scopes"
        )
    options = KeyOptions(
        name,
        [Scope(name) for name in names],
        max_failures_per_minute,
        [group for text in groups or () for group in text.split(",")],
        None if expires is None else parse_expiry(expires),
        liveness,
    )
    settings = load_settings()
    with open_store(settings, create=True) as store:
        created = create_api_key(settings, store, COMMAND_LINE, options)
    print(created.key)
    if created.status == "expired":
        error_console.print(f"Warning: --expires {expires} is in the past.")
    error_console.print("\n".join(describe_store(store)))
    error_console.print(f"Created the key {name!r}. Save it now: it cannot be shown again.")


def list_keys() -> None:
    """List the API keys, without their secrets."""
    with open_store(load_settings()) as store:
        keys = list_api_keys(store)
    rows = [
        (
            "NAME",
            "SCOPES",
            "MAX FAILURES PER MINUTE",
            "CREATED",
            "LIVENESS",
            "GROUPS",
            "EXPIRES",
            "STATUS",
        )
    ]
    for key in keys:
        created_at, expires_at = _format_time(key.created_at), _format_time(key.expires_at)
        scopes, groups = ",".join(key.scopes), escape_text(",".join(key.groups)) or "all"
        limit = str(key.max_failures_per_minute or "unlimited")
        rows.append(
            (key.name, scopes, limit, created_at, key.liveness, groups, expires_at, key.status)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def revoke_key(name: Annotated[str, typer.Argument(help="The key's name.")]) -> None:
    """Revoke an API key. It stops working at once, on every worker."""
    settings = load_settings()
    with open_store(settings) as store:
        revoke_api_key(settings, store, COMMAND_LINE, name)
    print(f"Revoked the key {name!r}.")


def create_keys_cli() -> typer.Typer:
    cli = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
    cli.command("create")(create_key)
    cli.command("list")(list_keys)
    cli.command("revoke")(revoke_key)
    return cli


def _format_time(moment: datetime | None) -> str:
    return moment.isoformat(timespec="seconds") if moment else "never"
