"""Reading a level's walls as triangles: awpy's .tri, Wavefront OBJ and binary STL."""

from pathlib import Path

import numpy as np

from .._base.errors import InputError
from .._base.text import decode_text
from .limits import MAX_COORDINATE, MAX_TRIANGLES, read_bytes

TRI_RECORD = 36  # bytes: three corners of three little-endian floats
STL_HEADER = 84
STL_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
FORMATS = "Give a .tri, .obj or binary .stl file, in world units with z up."


def read_triangles(path: Path) -> np.ndarray:
    """(triangles, 3 corners, 3) f4. The format is told from the content."""
    data = read_bytes(path, "triangle mesh")
    claimed = int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
    if len(data) == STL_HEADER + claimed * STL_RECORD.itemsize:
        triangles = np.frombuffer(data, STL_RECORD, offset=STL_HEADER)["corners"]
    elif _is_text(data):
        triangles = _parse_obj(decode_text(data), path)
    elif len(data) % TRI_RECORD == 0:
        triangles = np.frombuffer(data, "<f4").reshape(-1, 3, 3)
    else:
        raise InputError(f"{path} is not a triangle mesh, or is cut short. {FORMATS}")
    if not 0 < len(triangles) <= MAX_TRIANGLES:
        raise InputError(f"{path} has {len(triangles):,} triangles, but needs 1 to {MAX_TRIANGLES:,}. {FORMATS}")
    if not (np.abs(triangles) <= MAX_COORDINATE).all():
        raise InputError(f"{path} is not a triangle mesh: its numbers are not coordinates. {FORMATS}")
    return np.array(triangles, np.float32)


def _is_text(data: bytes) -> bool:
    return data.startswith((b"\xff\xfe", b"\xfe\xff")) or min(data[:4096].translate(None, b"\t\r\n") or b" ") >= 32


def _parse_obj(text: str, path: Path) -> np.ndarray:
    vertices: list[tuple[float, float, float]] = []
    triangles = []
    for number, line in enumerate(text.splitlines(), 1):
        kind, *values = line.partition("#")[0].split() or [""]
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
