"""The admin key and the encryption key, from a variable or a file."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from faceverify.atomic_files import write_atomically
from faceverify.errors import ConfigurationError
from faceverify.settings import ENVIRONMENT_PREFIX, Settings
from faceverify.storage.database import locate_database


@dataclass(frozen=True)
class KeySource:
    """A key that is either the `value` of `variable` or the content of `path`."""

    variable: str
    value: str = field(default="", repr=False)
    path: Path | None = None

    def __str__(self) -> str:
        return self.variable if self.path is None else str(self.path)

    def read_key(self) -> str:
        try:
            # Editors add a byte order mark or a line end.
            key = (self.value if self.path is None else self.path.read_text("utf-8-sig")).strip()
        except OSError as error:
            raise ConfigurationError(
                f"Cannot read the key file {self}: {error.strerror}. Put the key there, or set "
                f"{self.variable} or {self.variable}_FILE."
            ) from error
        except UnicodeDecodeError:
            key = ""
        if len(key.splitlines()) != 1 or "\0" in key:
            raise ConfigurationError(f"{self} must hold the key as one line of UTF-8 text.")
        return key

    def create_missing_file(self) -> None:
        """Generate a key at `path` unless one is there. Of concurrent callers, one wins."""
        try:
            if self.path is not None and not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    write_key_file(self.path, generate_key())
        except OSError as error:
            raise ConfigurationError(
                f"Cannot create the key file {self}: {error.strerror}. Make its directory "
                f"writable, or set {self.variable}."
            ) from error


def generate_key() -> str:
    # Hexadecimal, so that a key never begins with "-" and needs no quoting.
    return secrets.token_hex(32)


def write_key_file(path: Path, key: str) -> None:
    """Create `path` with mode 0600, or raise `FileExistsError`."""
    with write_atomically(path, replace=False) as file:
        file.write(f"{key}\n".encode())


def locate_key(settings: Settings, name: Literal["admin", "encryption"]) -> KeySource:
    """Return the source of a key. With PostgreSQL there is no default file."""
    variable = f"{ENVIRONMENT_PREFIX}{name.upper()}_KEY"
    value, path = getattr(settings, f"{name}_key"), getattr(settings, f"{name}_key_file")
    if value is not None and path is not None:
        raise ConfigurationError(f"{variable} and {variable}_FILE are both set. Unset one.")
    if value is not None:
        return KeySource(variable, value.get_secret_value())
    if path is None and not isinstance(locate_database(settings), Path):
        raise ConfigurationError(
            f"{variable} is not set. With PostgreSQL, give every replica the same {variable} or "
            f"{variable}_FILE. For a new database, generate one with: openssl rand -hex 32"
        )
    directory = settings.key_dir or settings.data_dir
    return KeySource(variable, path=(path or directory / f"{name}.key").absolute())
