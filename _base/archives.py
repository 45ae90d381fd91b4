"""The container of stored maps, beliefs and bots: a zip of .npy files and a header."""

from __future__ import annotations

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .files import PathLike, atomic_path

MAX_UNPACKED_BYTES = 4 << 30
MAX_HEADER_BYTES = 64 << 20
_HEADER = "header.json"


def save_arrays(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Store a JSON header and named arrays. The same content always gives the same bytes."""
    with (
        atomic_path(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_HEADER, "w") as member:
            member.write(json.dumps({**header, "format": f"fogstrike {kind}", "version": version}).encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def stored_kind(path: Path) -> str | None:
    """Return the kind that `save_arrays` gave a file, or None for any other file."""
    unreadable = (OSError, KeyError, ValueError, TypeError, zipfile.BadZipFile, zlib.error)
    with suppress(*unreadable), zipfile.ZipFile(path) as archive, archive.open(_HEADER) as header:
        return str(json.loads(header.read(MAX_HEADER_BYTES))["format"]).removeprefix("fogstrike ")
    return None


def load_arrays(
    path: PathLike, kind: str, newest_version: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Read what `save_arrays` stored, refusing other kinds of file and newer versions by name."""
    file = Path(path)
    if not file.is_file():
        cause = "is a folder" if file.is_dir() else "does not exist"
        raise InputError(f"{file} {cause}. Give the path of a stored {kind}.")
    with open(file, "rb") as handle:
        magic = handle.read(2)
    if magic != b"PK":
        cause = f"is not a fogstrike {kind}" if magic else "is empty"
        raise InputError(f"{file} {cause}. Give the path of a stored {kind}.")
    try:
        with zipfile.ZipFile(file) as archive:
            header = _read_header(archive, file, kind, newest_version)
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            return header, {member.filename[:-4]: _read_array(archive, member) for member in members}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise InputError(f"{file} is cut short or damaged ({error}). Copy it or make it again.") from None


def _read_header(archive: zipfile.ZipFile, file: Path, kind: str, newest_version: int) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{file} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB.")
    has_header = _HEADER in archive.namelist() and archive.getinfo(_HEADER).file_size <= MAX_HEADER_BYTES
    header = json.loads(archive.read(_HEADER)) if has_header else None
    found = str(header.get("format")) if isinstance(header, dict) else ""
    if header is None or found != f"fogstrike {kind}":
        cause = (
            f"is a {found}, not a {kind}" if found.startswith("fogstrike ") else f"is not a fogstrike {kind}"
        )
        raise InputError(f"{file} {cause}. Give the path of a stored {kind}.")
    if not isinstance(header.get("version"), int) or header["version"] > newest_version:
        raise InputError(
            f"{file} is a {kind} of format version {header.get('version')}, newer than this fogstrike "
            f"reads (up to {newest_version}). Upgrade fogstrike."
        )
    return header


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    # numpy allocates whatever shape a file claims, so the claim is checked first.
    with archive.open(member) as stream:
        major, _ = np.lib.format.read_magic(stream)
        read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(stream)
    if math.prod(shape) * dtype.itemsize > member.file_size:
        raise ValueError(f"{member.filename} is shorter than its shape")
    with archive.open(member) as stream:
        return np.lib.format.read_array(stream, allow_pickle=False)
