"""Reading a level's walls as triangles: awpy's .tri and .mesh, Wavefront OBJ and binary STL."""

import struct
from pathlib import Path

import numpy as np

from ..._base.errors import InputError
from ..._base.text import decode_text
from ..limits import MAX_COORDINATE, MAX_TRIANGLES, read_bytes

AWPY_MAGIC = b"AWMH"
AWPY_HEADER = struct.Struct("<4sIII")  # magic, version, vertices, triangles
TRI_RECORD = 36  # bytes: three corners of three little-endian floats
STL_HEADER = 84
STL_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
FORMATS = "Give a .tri, .mesh, .obj or binary .stl file, in world units with z up."


def read_triangles(path: Path) -> np.ndarray:
    """Read a file's triangles as (triangles, 3 corners, 3) f4. The format is told from the content."""
    data = read_bytes(path, "triangle mesh")
    claimed = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    if data.startswith(AWPY_MAGIC):
        triangles = _parse_awpy_mesh(data, path)
    elif len(data) == STL_HEADER + claimed * STL_RECORD.itemsize:
        triangles = np.frombuffer(data, STL_RECORD, offset=STL_HEADER)["corners"]
    elif _is_text(data):
        triangles = _parse_obj(data, path)
    elif len(data) % TRI_RECORD == 0:
        triangles = np.frombuffer(data, "<f4").reshape(-1, 3, 3)
    else:
        raise InputError(f"{path} is not a triangle mesh, or is cut short. {FORMATS}")
    if not 0 < len(triangles) <= MAX_TRIANGLES:
        raise InputError(
            f"{path} has {len(triangles):,} triangles, but needs 1 to {MAX_TRIANGLES:,}. {FORMATS}"
        )
    if not (np.abs(triangles) <= MAX_COORDINATE).all():
        raise InputError(f"{path} is not a triangle mesh: its numbers are not coordinates. {FORMATS}")
    return np.array(triangles, np.float32)


def _parse_awpy_mesh(data: bytes, path: Path) -> np.ndarray:
    """Version 1: the header, three floats a vertex, then three indices a triangle."""
    _, version, vertices, triangles = AWPY_HEADER.unpack_from(data.ljust(AWPY_HEADER.size, b"\0"))
    if version > 1:
        raise InputError(
            f"{path} is an awpy mesh of version {version}, newer than fogstrike reads. Upgrade it."
        )
    if len(data) == AWPY_HEADER.size + 12 * (vertices + triangles):
        corners = np.frombuffer(data, "<f4", 3 * vertices, AWPY_HEADER.size).reshape(-1, 3)
        indices = np.frombuffer(data, "<u4", offset=AWPY_HEADER.size + corners.nbytes).reshape(-1, 3)
        if (indices < vertices).all():
            return corners[indices]
    raise InputError(f"{path}: the awpy mesh is cut short or damaged. Copy it again.")


def _is_text(data: bytes) -> bool:
    return (
        data.startswith((b"\xff\xfe", b"\xfe\xff"))
        or min(data[:4096].translate(None, b"\t\r\n") or b" ") >= 32
    )


def _parse_obj(data: bytes, path: Path) -> np.ndarray:
    try:
        text = decode_text(data)
    except ValueError as error:
        raise InputError(f"{path} is not a triangle mesh: {error}. {FORMATS}") from None
    vertices: list[tuple[float, float, float]] = []
    triangles = []
    begun = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = begun + line.partition("#")[0].rstrip()
        if begun := f"{line[:-1]} " * line.endswith("\\"):
            continue
        kind, *values = line.split() or [""]
        try:
            if kind == "v":
                x, y, z = map(float, values[:3])
                vertices.append((x, y, z))
            elif kind == "f":
                # Indices start at 1, or count back from the last vertex so far.
                indices = [int(value.partition("/")[0]) for value in values]
                if len(indices) < 3 or 0 in indices:
                    raise ValueError
                first, *rest = (vertices[index - 1 if index > 0 else index] for index in indices)
                triangles += [(first, *edge) for edge in zip(rest, rest[1:], strict=False)]
        except (ValueError, IndexError):
            raise InputError(f"{path}, line {number}: not a valid vertex or face. Export it again.") from None
    return np.array(triangles, np.float64).reshape(-1, 3, 3)
