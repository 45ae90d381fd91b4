"""The cache folder, and the folders that commands write to."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from .errors import InputError

LOCK = ".lock"


def cache_folder() -> Path:
    """`FOGSTRIKE_CACHE`, or the user's cache folder. It may be missing or read-only."""
    return Path(os.environ.get("FOGSTRIKE_CACHE") or platformdirs.user_cache_dir("fogstrike"))


def check_folder(folder: Path) -> None:
    """Refuse now a folder that could not be made, or written to, minutes later."""
    real = Path(os.path.realpath(folder))
    existing = next(one for one in (real, *real.parents) if one.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, so nothing can be written inside it. Give a folder.")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(
            f"{existing} cannot be written to ({error.strerror}). Give another folder."
        ) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder. The lock ends with its process, however that ends."""
    from filelock import FileLock, Timeout

    made = [one for one in (folder, *folder.parents) if not one.exists()]
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder} is in use by another fogstrike command. Wait for it, or give another folder."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):  # they stay if anything was written
            for one in made:
                one.rmdir()
