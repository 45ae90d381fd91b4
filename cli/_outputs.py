"""The guard that every command calls before its work, so that writing neither fails nor destroys."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .._base.archives import stored_kind
from .._base.errors import InputError
from .._base.files import check_file
from .._base.folders import check_folder


class Kind(NamedTuple):
    """What a command writes."""

    name: str
    suffixes: tuple[str, ...]  # the first is the usual one
    needs_suffix: bool = False


ROUNDS = Kind("Parquet", (".parquet",))
MAP, BELIEF, BOT = (Kind(name, (f".{name}",)) for name in ("map", "belief", "bot"))
ONNX = Kind("ONNX", (".onnx",))
JSON = Kind("JSON", (".json",))
TABLE = Kind("CSV", (".csv",))
DRAWING = Kind("text", (".txt",))
REPORT = Kind("HTML", (".html", ".htm"))
PAGE = Kind("HTML", REPORT.suffixes, needs_suffix=True)
REPLAY = Kind("HTML or GIF", (*PAGE.suffixes, ".gif"), needs_suffix=True)
SHEET = Kind("picture or HTML", (".png", ".svg", ".pdf", ".html"), needs_suffix=True)
_SHOWN = {*REPLAY.suffixes, *SHEET.suffixes}
# Other programs would open a file of such a name as something else.
_PROMISES = {
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".json",
    ".jsonl",
    ".toml",
    ".parquet",
    ".dem",
    ".py",
    ".onnx",
    *_SHOWN,
}

Given = str | Path | None


def check_outputs(*outputs: tuple[Path | None, Kind], reads: Iterable[Given] = ()) -> None:
    """Refuse a file that cannot be written, has a misleading name, or is one of the command's inputs.

    `reads` holds whatever may name an input: paths of files and folders, and maps, bots or beliefs as
    they were typed.
    """
    wanted = [(path, kind) for path, kind in outputs if path is not None]
    inputs = list(_named_paths(reads))
    for path, kind in wanted:
        check_file(path)
        if any(is_read(path, source, kind) for source in inputs):
            raise InputError(f"{path} is also an input, and would be lost. Give another name to write to.")
        suffix = path.suffix.lower()
        if suffix not in kind.suffixes and (kind.needs_suffix or suffix in _PROMISES):
            raise InputError(
                f"{path} would be a {kind.name} file under another format's name. "
                f"End its name in {' or '.join(kind.suffixes)}."
            )
        check_folder(Path(os.path.realpath(path)).parent)
    if len({os.path.realpath(path) for path, _ in wanted}) < len(wanted):
        raise InputError(f"{wanted[-1][0]} is named for two outputs. Give each a name of its own.")


def is_read(output: Path, source: Path, kind: Kind) -> bool:
    """Return whether `output` is the file `source`, or one in that folder, by any name.

    An earlier page, map, belief or bot may be replaced in a folder of logs: no reader takes it for one.
    """
    if not output.exists():
        return False
    if not source.is_dir():
        return source.exists() and output.samefile(source)
    if stored_kind(output) == kind.name or (output.suffix.lower() in _SHOWN & {*kind.suffixes}):
        return False
    from ..rounds.importing.inputs import files_in

    return any(file.exists() and output.samefile(file) for file in files_in(source))


def _named_paths(reads: Iterable[Given]) -> Iterator[Path]:
    for given in reads:
        if isinstance(given, Path):
            yield given.expanduser()
        elif given:
            from ..predictors.specs import mentioned_files

            # A folder counts only as an argument, as in "logged(rounds='logs')": a bot's name is no path.
            paths = mentioned_files(os.path.expanduser(given))
            yield from (path for path in paths if path.is_file() or not os.path.isdir(given))
