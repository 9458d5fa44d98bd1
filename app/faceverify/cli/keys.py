"""`faceverify keys`."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from faceverify.service.principal import DEFAULT_MAX_FAILURES_PER_MINUTE, LivenessMode, Scope
lazy from faceverify.administration.startup import describe_store
lazy from faceverify.cli.output import error_console
lazy from faceverify.service.api_keys import create_api_key, list_api_keys, revoke_api_key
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
) -> None:
    """Create an API key and print it. It cannot be shown again."""
    names = scopes.lower().replace(",", " ").split()
    if not names or not all(name in Scope for name in names):
        raise typer.BadParameter(
            f"{scopes!r} is invalid. Use one or more of: {_SCOPE_NAMES}.", param_hint="--scopes"
        )
    with open_store(load_settings(), create=True) as store:
        print(create_api_key(store, name, map(Scope, names), max_failures_per_minute, liveness))
    error_console.print("\n".join(describe_store(store)))
    error_console.print(f"Created the key {name!r}. Save it now: it cannot be shown again.")


def list_keys() -> None:
    """List the API keys, without their secrets."""
    with open_store(load_settings()) as store:
        keys = list_api_keys(store)
    rows = [("NAME", "SCOPES", "MAX FAILURES PER MINUTE", "CREATED", "LIVENESS")]
    for key in keys:
        created_at = datetime.fromtimestamp(key.created_at, UTC).isoformat(timespec="seconds")
        limit = str(key.max_failures_per_minute or "unlimited")
        rows.append((key.name, key.scopes, limit, created_at, key.liveness))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def revoke_key(name: Annotated[str, typer.Argument(help="The key's name.")]) -> None:
    """Revoke an API key. It stops working at once, on every worker."""
    with open_store(load_settings()) as store:
        revoke_api_key(store, name)
    print(f"Revoked the key {name!r}.")


def create_keys_cli() -> typer.Typer:
    cli = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
    cli.command("create")(create_key)
    cli.command("list")(list_keys)
    cli.command("revoke")(revoke_key)
    return cli
