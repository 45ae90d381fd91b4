"""Telling a file's format from its content, and opening it with the right reader."""

from __future__ import annotations

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._base.errors import InputError
from ..._base.text import ERRORS, check_text, find_encoding
from ..draft import Found
from ..limits import MAX_LINE_CHARACTERS, MAX_UNPACKED_BYTES, check_unpacked_size
from ..readers import csviz
from ..readers.cs2df import read_archive
from ..readers.esta import read_esta
from ..settings import LogSettings
from ..storage import is_stored, open_parquet, read_stored
from ..types import Round

ARCHIVE, DEMO, ESTA, CSVIZ, TABLE, STORED = (
    "cs2-demo-format",
    "demo",
    "ESTA",
    "CSViz",
    "table",
    "stored rounds",
)
_HEAD_BYTES = 8192
_BLOCK_BYTES = 1 << 20
_UNPACKERS: Mapping[bytes, Callable[..., Any]] = {
    b"\xfd7zXZ\0": lzma.open,
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    # zstd's own frame, and the one that its parallel packer puts first.
    **dict.fromkeys((b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), partial(pa.input_stream, compression="zstd")),
}
_REFUSED = {
    b"HL2DEMO": "it is a demo of CS:GO or an older game. Parse it with awpy 1, and give the JSON.",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet's workbook. Save the sheet as CSV.",
    **dict.fromkeys((b"Rar!", b"7z\xbc\xaf"), "it is a packed file. Unpack it first."),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, UnicodeError, pa.ArrowException)


class Log(NamedTuple):
    """An open file: its format, and its rounds or, for a table, the sheet to read them from."""

    format: str
    found: Iterable[Found | Round] = ()
    sheet: Any = None


@contextmanager
def named_errors(name: object) -> Iterator[None]:
    """Turn whatever a bad file can raise into an `InputError` that names it."""
    try:
        # Absurd numbers overflow on their way to the checks that refuse them.
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: it is nested too deeply to be a log. Check the path.") from None
    except MemoryError:
        raise InputError(f"{name}: it is too large for the memory there is. Split it.") from None
    except (*_DAMAGE, OSError, NotImplementedError) as error:
        # A decoder's OSError has no number, and a seek to a false offset is an invalid argument.
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise InputError(f"{name}: it cannot be read ({error.strerror}). Check the file.") from None
        cause = " ".join(str(error).split())[:120]
        raise InputError(
            f"{name}: it is cut short or damaged ({cause}). Copy or download it again."
        ) from None


@contextmanager
def open_log(path: Path, settings: LogSettings, as_events: bool = False) -> Iterator[Log]:
    """Open a file, or the folder of an unpacked archive. Its rounds must be read inside the block."""
    with ExitStack() as stack:
        yield Log(ARCHIVE, read_archive(path)) if path.is_dir() else _open(path, settings, as_events, stack)


def _open(path: Path, settings: LogSettings, as_events: bool, stack: ExitStack) -> Log:
    head = _head(path)
    for magic, unpack in _UNPACKERS.items():
        if head.startswith(magic):
            path = _unpack(path, unpack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            head = _head(path)
            break
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return Log(ARCHIVE, read_archive(path))
    if head.startswith(b"PBDEMS2"):
        from ..readers.demo import read_demo

        return Log(DEMO, read_demo(path))
    if head.startswith(b"PAR1"):
        file = stack.enter_context(open_parquet(path))
        if is_stored(file):
            return Log(STORED, read_stored(file))
        from ..tables.sheets import ParquetSheet

        return Log(TABLE, sheet=ParquetSheet(file))
    for magic, message in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(message)
    encoding = find_encoding(head)
    text = head.decode(encoding, errors="replace").lstrip()
    if not text and len(head) < _HEAD_BYTES:
        raise InputError("it is empty. Give a log of play.")
    if re.match(r'\{\s*("|\}|$)|\[\s*[\[{]', text):
        return Log(ESTA, read_esta(_as_utf8(path, encoding)))
    if csviz.SIGNATURE.search(text):
        return Log(CSVIZ, csviz.read_csviz(_lines(path, encoding, stack)))
    return Log(TABLE, sheet=_text_sheet(_lines(path, encoding, stack), settings, as_events))


def _head(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def _unpack(path: Path, unpack: Callable[..., Any], folder: Path) -> Path:
    """Unpack to disk, so that a file which unpacks without end never fills the memory."""
    with unpack(path) as packed, open(folder / "unpacked", "wb") as unpacked:
        while block := packed.read(_BLOCK_BYTES):
            if len(block) == _BLOCK_BYTES and block.count(block[0]) == _BLOCK_BYTES:
                raise InputError("it unpacks to one byte over and over, which no log does. Check the file.")
            check_unpacked_size(unpacked.tell() + len(block), MAX_UNPACKED_BYTES)
            unpacked.write(block)
    return folder / "unpacked"


def _as_utf8(path: Path, encoding: str) -> bytes:
    check_unpacked_size(path.stat().st_size)
    return _checked(path.read_bytes().decode(encoding, ERRORS), 1).encode()


def _lines(path: Path, encoding: str, stack: ExitStack) -> Iterator[str]:
    text = stack.enter_context(open(path, encoding=encoding, errors=ERRORS))  # noqa: SIM115
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
        if len(_checked(line, number)) == MAX_LINE_CHARACTERS:
            raise InputError(
                f"line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters. Check the path."
            )
        yield line


def _checked(text: str, first_line: int) -> str:
    try:
        return check_text(text, first_line)
    except ValueError as error:
        raise InputError(
            f"it is not a log that fogstrike reads: {error}. docs/data.md lists the formats."
        ) from None


def _text_sheet(lines: Iterator[str], settings: LogSettings, as_events: bool) -> Any:
    # Imported here because polars is slow to load, and the other formats do not need it.
    from ..tables.columns import EVENT_COLUMNS, TRACK_COLUMNS, count_known
    from ..tables.sheets import TextSheet

    columns, chosen = (
        (EVENT_COLUMNS, settings.event_columns) if as_events else (TRACK_COLUMNS, settings.columns)
    )
    return TextSheet(lines, lambda titles: count_known(titles, columns, chosen))
