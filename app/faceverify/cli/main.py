"""The `faceverify` command."""

import sys
import warnings
lazy from importlib.metadata import version

import typer

from faceverify.cli.backup import back_up_database, restore_database
from faceverify.cli.compare import compare_images
from faceverify.cli.evaluate import evaluate_directory
from faceverify.cli.import_clients import import_clients
from faceverify.cli.inspect import inspect_model
from faceverify.cli.keys import create_keys_cli
from faceverify.cli.rotate_encryption_key import rotate_encryption_key
from faceverify.cli.serve import serve_api
from faceverify.cli.switch_model import switch_model
from faceverify.cli.train import train_directory
from faceverify.errors import FaceVerifyError
lazy from faceverify.cli.output import error_console


def print_version(requested: bool) -> None:
    if requested:
        print(version("faceverify"))
        raise typer.Exit


def handle_global_options(
    _version: bool = typer.Option(
        False, "--version", callback=print_version, is_eager=True, help="Show the version and exit."
    ),
) -> None:
    """Self-hosted face verification. Start with: faceverify serve"""


def create_cli() -> typer.Typer:
    # Plain help starts faster, and a plain traceback shows no local variables, such as keys.
    cli = typer.Typer(
        callback=handle_global_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    cli.command("serve")(serve_api)
    cli.command("train")(train_directory)
    cli.command("evaluate")(evaluate_directory)
    cli.command("compare")(compare_images)
    cli.command("inspect")(inspect_model)
    cli.command("import")(import_clients)
    cli.command("switch-model")(switch_model)
    cli.add_typer(create_keys_cli(), name="keys")
    cli.command("backup")(back_up_database)
    cli.command("restore")(restore_database)
    cli.command("rotate-encryption-key")(rotate_encryption_key)
    return cli


def run_cli() -> None:
    # Pillow warns of corrupt metadata, which is ignored, and of sizes that have their own limits.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        create_cli()(prog_name="faceverify")
    except FaceVerifyError as error:
        error_console.print(f"Error: {error}")
        sys.exit(1)
