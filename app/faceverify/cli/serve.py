"""`faceverify serve`."""

import re
from typing import Annotated
lazy import shlex

import typer

lazy from faceverify.api.server import Concurrency, choose_concurrency, open_listener, run_server
lazy from faceverify.cpus import count_cpus
lazy from faceverify.settings import Settings, load_settings
lazy from faceverify.storage.key_files import locate_key

LOOPBACK_HOSTS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def normalize_root_path(root_path: str) -> str:
    if not re.fullmatch(r"[\w./~-]*", root_path, re.ASCII):
        raise typer.BadParameter(f"{root_path!r} is not a URL path, such as /faceverify.")
    return f"/{root_path.strip('/')}".rstrip("/")


def serve_api(
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 picks a free port.")] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Worker processes. Default: one per CPU, up to 8.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(help="default, sface or a trained model's path. Default: the database's."),
    ] = None,
    root_path: Annotated[
        str,
        typer.Option(callback=normalize_root_path, help="The path prefix behind a reverse proxy."),
    ] = "",
) -> None:
    """Run the HTTP service and its web console."""
    settings = load_settings()
    settings = settings.model_copy(update={"model": model or settings.model})
    concurrency = choose_concurrency(count_cpus(), workers)
    with open_listener(host, port) as listener:
        url_host = LOOPBACK_HOSTS.get(host, host)
        url_host = f"[{url_host}]" if ":" in url_host else url_host
        url = f"http://{url_host}:{listener.getsockname()[1]}"
        run_server(
            settings,
            concurrency,
            root_path,
            listener,
            lambda text: print(text, flush=True),
            format_banner(url, settings, concurrency),
        )


def format_banner(url: str, settings: Settings, concurrency: Concurrency) -> str:
    authorization = f'-H "Authorization: Bearer {format_admin_key(settings)}"'
    return (
        f"\nReady at {url} (workers: {concurrency.worker_count}, "
        f"threads each: {concurrency.thread_count}). Press Ctrl+C to stop.\n"
        f"  Console:   {url}/\n"
        f"  Reference: {url}/docs\n\n"
        "Enroll a person, then verify another image:\n"
        f"  curl {authorization} -F images=@alice.jpg {url}/v1/clients/alice/enroll\n"
        f"  curl {authorization} -F image=@probe.jpg {url}/v1/clients/alice/verify\n"
    )


def format_admin_key(settings: Settings) -> str:
    """Return a shell expression for the admin key, so that the key itself is never printed."""
    if settings.admin_key:
        return "$FACEVERIFY_ADMIN_KEY"
    return f"$(cat {shlex.quote(str(locate_key(settings, 'admin').path))})"
