"""Files that appear complete or not at all, also after a power loss."""

import errno
import os
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTORS = Path("/proc/self/fd")
_ABANDONED_SECONDS = 600


@contextmanager
def write_atomically(path: Path, *, mode: int = 0o600, replace: bool = True) -> Iterator[BinaryIO]:
    """Yield a temporary file that becomes `path` when the block ends without an error.

    With `replace=False`, an existing `path` raises `FileExistsError`.
    """
    _remove_abandoned_files(path.parent)
    temporary_path = path.parent / f".faceverify-{secrets.token_hex(8)}.tmp"
    unnamed_descriptor = _open_unnamed_file(path.parent, mode)
    try:
        with open(
            temporary_path if unnamed_descriptor is None else unnamed_descriptor,
            "xb",
            opener=lambda name, flags: os.open(name, flags, mode),
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed_descriptor is not None:
                os.link(_DESCRIPTORS / str(file.fileno()), temporary_path, follow_symlinks=True)
        if replace:
            temporary_path.replace(path)
        else:
            _move_unless_exists(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)
    sync_directory(path.parent)


def sync_directory(directory: Path) -> None:
    """Make the directory's entries durable. Windows cannot open a directory."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _open_unnamed_file(directory: Path, mode: int) -> int | None:
    """Return a file that vanishes if the process is killed, where the file system has those."""
    if sys.platform == "linux" and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(directory, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _remove_abandoned_files(directory: Path) -> None:
    for path in directory.glob(".faceverify-*.tmp"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()


def _move_unless_exists(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError, NotImplementedError:
        # FAT and some shared directories have no hard links. There the check is not atomic.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        source.rename(target)
