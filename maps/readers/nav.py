"""Reading nav meshes. The format is told from the content."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._base.errors import InputError
from ..._base.text import decode_text
from ..limits import read_bytes
from .mesh import Area, NavMesh, make_mesh
from .source_nav import MAGIC, parse_source_nav

CS2_MARGIN = 16.0  # half a player's width
PLAYER_HULL = 0  # a CS2 file may hold further meshes, for bodies of other sizes
FIRST_CS2_VERSION = 30
FORMATS = "Give a CS:GO or CS2 .nav file, or a nav mesh exported as JSON."


def read_nav(path: Path) -> NavMesh:
    data = read_bytes(path, "nav mesh")
    name = path.name.split(".")[0] or path.name
    if not data.startswith(MAGIC):
        return _read_json(data, path, name)
    if int.from_bytes(data[4:8], "little") >= FIRST_CS2_VERSION:
        return _read_cs2(path, name)
    return parse_source_nav(data, name, str(path))


def _read_json(data: bytes, path: Path, name: str) -> NavMesh:
    """awpy 2's form has a table of areas with `connections`; the other a list with `neighbors`."""
    text = ""
    with suppress(ValueError):
        text = decode_text(data)
    if not text.lstrip().startswith("{"):
        raise InputError(f"{path} is not a nav mesh. {FORMATS}")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{path}: the JSON is cut short or damaged ({cause}). Export it again.") from None
    listed = document.get("areas")
    if not isinstance(listed, dict | list):
        raise InputError(f"{path} is not a nav mesh: the JSON lists no `areas`. {FORMATS}")
    areas = []
    for key, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
        try:
            if entry.get("hull_index", PLAYER_HULL) == PLAYER_HULL:
                areas.append(_json_area(key, entry))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise InputError(
                f"{path}: area {key} needs `corners` with x, y and z, and `connections` or `neighbors`. "
                "Export the mesh again."
            ) from None
    return make_mesh(str(document.get("mapName") or name), areas, [], CS2_MARGIN, str(path))


def _json_area(key: object, entry: Any) -> Area:
    return Area(
        id=str(entry.get("id", entry.get("area_id", key))),
        corners=[[float(corner[axis]) for axis in "xyz"] for corner in entry["corners"]],
        leads_to=[str(other) for other in entry["neighbors" if "neighbors" in entry else "connections"]],
        place=str(entry.get("place") or ""),
    )


def _read_cs2(path: Path, name: str) -> NavMesh:
    try:
        from awpy import NavMesh as AwpyMesh
    except ImportError:
        raise InputError(
            f"{path} is a CS2 nav mesh, which needs awpy 3: install fogstrike's `demos` extra."
        ) from None
    try:
        mesh = AwpyMesh(path)
    except ValueError as error:
        raise InputError(f"{path}: awpy cannot read this nav mesh ({error}). Copy it again.") from None
    listed = filter(None, map(mesh.area, mesh.areas["area_id"]))
    areas = [
        Area(area["area_id"], area["corners"], area["connections"])
        for area in listed
        if area["hull_index"] == PLAYER_HULL
    ]
    return make_mesh(name, areas, [], CS2_MARGIN, str(path))
