"""Text and settings as people really save them."""

from __future__ import annotations

import codecs
import io
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

MAX_TEXT_BYTES = 64 << 20
# The marks of UTF-32 come first, as one of them begins with a mark of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SNIFF_BYTES = 4096
_BLOCK_BYTES = 1 << 20


def guess_encoding(data: bytes) -> str:
    """The encoding that a mark or the zero bytes of UTF-16 give away; otherwise UTF-8."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:_SNIFF_BYTES]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 16:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def find_encoding(stream: BinaryIO) -> str:
    """Whether a stream is UTF-8, UTF-16, UTF-32 or Windows-1252. Raises `ValueError` if it is not text."""
    guess = guess_encoding(stream.read(_SNIFF_BYTES))
    for encoding in (guess, "cp1252"):
        stream.seek(0)
        decoder = codecs.getincrementaldecoder(encoding)()
        lines, plain = 1, True
        try:
            while block := stream.read(_BLOCK_BYTES):
                text = decoder.decode(block)
                if "\0" in text:
                    raise ValueError("it holds binary data")
                lines, plain = lines + text.count("\n"), plain and text.isascii()
            decoder.decode(b"", final=True)
            stream.seek(0)
            return encoding
        except UnicodeDecodeError as error:
            good = error.object[: error.start]
            # What begins as good UTF-8 beyond ASCII is damaged UTF-8, and no Windows text.
            if guess != "utf-8" or (encoding == guess and not (plain and good.isascii())):
                name = encoding.upper().removesuffix("-SIG")
                raise ValueError(f"line {lines + good.count(10)} is not valid {name}") from None
    raise ValueError("it is neither UTF-8, UTF-16 nor Windows-1252")


def decode_text(data: bytes) -> str:
    """The text in `data`, with "\\n" for every line end. Raises `ValueError` if it is not text."""
    text = data.decode(find_encoding(io.BytesIO(data)))
    # "\r\r\n" is what Python's csv module leaves on Windows, and "\x1a" ends a DOS file.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a")


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file that a person typed, in whichever common encoding they saved it."""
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
    """A TOML or JSON file of settings. Top-level keys come back in lower case, with "_" for "-" or " "."""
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
