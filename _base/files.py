"""Atomic writes."""

from __future__ import annotations

import os
import platform
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from .errors import InputError

PathLike = str | os.PathLike[str]
# A temporary file names its machine and its process, so that an abandoned one can be told from a live one.
_PARTIAL = f".partial-{zlib.crc32(platform.node().encode()):08x}"


def check_file(path: Path) -> None:
    """Refuse a place where no file could be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give the name of a file to write.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only. Give another name, or make it writable.")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and vanishes if not.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """
    check_file(Path(path))
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = _partial_in(target.parent, Path(path).suffix)
    try:
        temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        with open(temporary, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        if error.filename in (None, str(temporary)) and error.errno is not None:
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder, from which finished work can be renamed into `parent`, and then delete it."""
    folder = _partial_in(parent)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _partial_in(folder: Path, suffix: str = "") -> Path:
    """Return a new temporary name in `folder`, and delete those that killed processes left there."""
    for left in folder.glob(f"{_PARTIAL}-*"):
        writer = re.match(r"-(\d{1,9})-", left.name.removeprefix(_PARTIAL))
        if writer and not psutil.pid_exists(int(writer[1])):
            with suppress(OSError):  # another user's
                shutil.rmtree(left) if left.is_dir() else left.unlink()
    return folder / f"{_PARTIAL}-{os.getpid()}-{uuid.uuid4().hex[:8]}{suffix}"
