"""From what a user names to the files, frames and rounds to read."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..._base.errors import InputError
from ..readers.cs2df import is_unpacked_archive
from ..sequence import Rounds
from ..types import Round

_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_EVENTS_NAME = re.compile(r"(?:(.*)[ ._-])?events\.(?:csv|tsv|txt|parquet)(?:\.\w+)?", re.IGNORECASE)


class Input(NamedTuple):
    """A path, a data frame or `Rounds`. A bad one is skipped only if it was found in a folder."""

    content: Any
    name: str
    in_folder: bool = False


def is_frame(value: object) -> bool:
    """Return whether this is a polars, pandas or Arrow table, without importing any of them."""
    return any(kind.__name__ in ("DataFrame", "LazyFrame", "Table") for kind in type(value).__mro__)


def list_inputs(source: Any, leave_out: Collection[Path] = ()) -> Iterator[Input]:
    """Return everything that `source` stands for, but for the files of a folder that are in `leave_out`."""
    if isinstance(source, Rounds | Round):
        yield Input(Rounds([source] if isinstance(source, Round) else source), "the rounds")
    elif is_frame(source):
        yield Input(source, "the data frame")
    elif isinstance(source, str | os.PathLike):
        yield from _path_inputs(source, {path.resolve() for path in leave_out})
    elif isinstance(source, Iterable) and not isinstance(source, bytes | dict):
        parts = list(source)
        if parts and all(isinstance(part, Round) for part in parts):
            parts = [Rounds(parts)]
        for part in parts:
            yield from list_inputs(part, leave_out)
    else:
        raise InputError(
            f"Rounds cannot be read from a {type(source).__name__}. Give a path or a data frame."
        )


def _path_inputs(given: str | os.PathLike[str], leave_out: set[Path]) -> Iterator[Input]:
    path = Path(given).expanduser()
    if not os.fspath(given) or not path.exists():
        raise InputError(
            f"{given or 'An empty path'} does not exist. Give a log, a folder of logs or stored rounds."
        )
    if path.is_file() or is_unpacked_archive(path):
        yield Input(path, str(path))
    elif not path.is_dir():
        raise InputError(f"{path} is not an ordinary file. Save the log to a file first.")
    else:
        files = [file for file in _walk(path, set()) if file.resolve() not in leave_out]
        if not files:
            raise InputError(f"{path} is an empty folder. Give one that holds logs.")
        yield from (Input(file, str(file), in_folder=True) for file in files)


def files_in(folder: Path) -> Iterator[Path]:
    """Return every file that reading the folder may open."""
    for path in [folder] if is_unpacked_archive(folder) else _walk(folder, set()):
        yield from path.rglob("*") if path.is_dir() else [path]


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if _CLUTTER.fullmatch(path.name):
            continue
        if path.is_file() or is_unpacked_archive(path) or not path.exists():
            yield path
        elif path.is_dir() and path.resolve() not in visited:
            yield from _walk(path, visited)


def names_events(one: Input) -> bool:
    """Return whether a file is called events.csv, NAME-events.csv or the like."""
    return isinstance(one.content, Path) and bool(_EVENTS_NAME.fullmatch(one.content.name))


def events_beside(tracks: Input, candidates: Iterable[Input]) -> Input | None:
    """Find the table of events for NAME.csv: NAME-events.csv or else events.csv, in its folder."""
    if not isinstance(tracks.content, Path):
        return None
    stems = {}
    for one in candidates:
        named = _EVENTS_NAME.fullmatch(one.content.name)
        if named and one.content.parent == tracks.content.parent and one != tracks:
            stems[(named[1] or "").casefold()] = one
    stem = re.sub(r"([ ._-](tracks|ticks))?\.\w+(\.(gz|xz|bz2|zst))?$", "", tracks.content.name.casefold())
    return stems.get(stem) or stems.get("")
