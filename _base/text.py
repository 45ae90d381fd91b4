"""Reading text and settings files in any common encoding."""

from __future__ import annotations

import codecs
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from .errors import InputError

MAX_TEXT_BYTES = 64 << 20
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# As `errors`: a byte that is not UTF-8 is Windows-1252, be it a stray one or every accent of the file.
ERRORS = "fogstrike-cp1252"
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def _as_cp1252(error: Any) -> tuple[str, int]:
    if error.encoding != "utf-8":
        raise error
    return error.object[error.start : error.end].decode("cp1252", "surrogateescape"), error.end


codecs.register_error(ERRORS, _as_cp1252)


def find_encoding(data: bytes) -> str:
    """Detect which of UTF-8, UTF-16 and UTF-32 to decode `data` as, with `ERRORS`."""
    import chardet

    return (
        chardet.detect(data.rstrip(b"\x1a"), include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
        or "utf-8"
    )


def check_text(text: str, first_line: int = 1) -> str:
    """Return `text`, or raise a `ValueError` that names the first line with binary data."""
    if ("\0" in text or not text.isascii()) and (found := _NOT_TEXT.search(text)):
        line = first_line + text.count("\n", 0, found.start())
        raise ValueError(f"line {line} holds binary data, or is neither UTF-8, UTF-16 nor Windows-1252")
    return text


def decode_text(data: bytes) -> str:
    """Decode `data`, with "\\n" for every line end. Raises `ValueError` if it is not text."""
    text = check_text(data.decode(find_encoding(data), ERRORS))
    # "\r\r\n" is what Python's csv module leaves on Windows, and "\x1a" ends a DOS file.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a")


def read_text(path: str | os.PathLike[str]) -> str:
    """Read a text file, in whichever common encoding it was saved."""
    file = Path(path)
    if not file.exists() or file.is_dir():
        cause = "is a folder" if file.is_dir() else "does not exist"
        raise InputError(f"{file} {cause}. Give the path of a text file.")
    with open(file, "rb") as handle:
        data = handle.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_TEXT_BYTES >> 20} MB for text. Check the path.")
    try:
        return decode_text(data)
    except ValueError as error:
        raise InputError(f"{file} is not a text file: {error}. Save it as UTF-8 text.") from None


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read a TOML or JSON file. Top-level keys come back in lower case, with "_" for "-" or " "."""
    text = read_text(path).replace("\xa0", " ")
    if not text.strip():
        raise InputError(f"{path} is empty. Write the settings in it, or leave it out.")
    is_json = text.lstrip().startswith("{") or Path(path).suffix.lower() == ".json"
    try:
        settings = json.loads(text, object_pairs_hook=_unique_keys) if is_json else tomllib.loads(text)
        if not isinstance(settings, dict):
            raise ValueError("it is not a table of names and values")
        return _unique_keys([(re.sub("[- ]", "_", key.strip().lower()), v) for key, v in settings.items()])
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be settings. Check the path.") from None
    except ValueError as error:
        example = '{"name": "text", "number": 1.5}' if is_json else 'name = "text" or number = 1.5'
        raise InputError(
            f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}. Write settings as {example}."
        ) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{key!r} is set twice")
        table[key] = value
    return table
