"""The cache folder, and the folders that commands write to."""

from __future__ import annotations

import filecmp
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from .errors import InputError
from .files import check_file, scratch_folder
from .progress import say

LOCK, EARLIER, REPORT, RECORD = ".lock", "earlier", "report.html", "run.json"
Writer = Callable[[Path], object]


def cache_folder() -> Path:
    """Return `FOGSTRIKE_CACHE`, or else the user's cache folder. It may be missing or read-only."""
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


def set_aside(folder: Path, files: Iterable[Path]) -> None:
    """Move those of the folder's `files` that exist to the next free `earlier`/N."""
    found = [file for file in files if file.exists()]
    kept = next(one for k in itertools.count(1) if not (one := folder / EARLIER / str(k)).exists())
    for file in found:
        moved = kept / file.relative_to(folder)
        moved.parent.mkdir(parents=True, exist_ok=True)
        file.rename(moved)
    if found:
        say(f"What was in {folder} is now in {kept}.")


def check_results_folder(folder: Path, figures: str) -> None:
    """Refuse a folder that cannot take a report and the file of its `figures`, or is another command's."""
    for name in (figures, REPORT):
        check_file(folder / name)
    for inner in (folder, folder / EARLIER):
        check_folder(inner)
    for name in (RECORD, REPORT):
        if (folder / name).exists() and not (folder / figures).exists():
            raise InputError(f"{folder} holds the {name} of another command. Give another folder.")


def store_results(folder: Path, figures: str, write: Writer, write_report: Writer) -> None:
    """Write the file of `figures` and the report. Earlier ones with other figures are set aside."""
    with scratch_folder(folder) as scratch:
        write(scratch / figures)
        write_report(scratch / REPORT)
        if not ((folder / figures).exists() and filecmp.cmp(folder / figures, scratch / figures, False)):
            set_aside(folder, [folder / figures, folder / REPORT])
        for name in (figures, REPORT):
            (scratch / name).replace(folder / name)
