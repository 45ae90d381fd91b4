"""`load_map`: a bundled name, a stored map or a drawing."""

import hashlib
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path

from .._base.digests import code_digest
from .._base.errors import InputError
from .._base.folders import cache_folder
from .._base.text import decode_text
from .drawing import draw_map, from_drawing
from .drawing_text import parse_drawing
from .game_map import GameMap
from .limits import MAX_DRAWING_BYTES, read_bytes
from .storage import read_stored_map

BUNDLED = ("default", "tiny", "arena")
HERE = Path(__file__).parent
ZIP_MAGIC = b"PK"

MapLike = GameMap | str | PathLike[str]  # a map, a bundled name, or the path of a stored map or a drawing


def load_map(name_or_path: MapLike = "default") -> GameMap:
    """Open a map.

    Args:
        name_or_path: "default", "tiny" or "arena", or the path of a stored map or of a drawing. A `GameMap`
            is returned as it is.
    """
    if isinstance(name_or_path, GameMap):
        return name_or_path
    if isinstance(name_or_path, str) and name_or_path in BUNDLED:
        return _bundled_map(name_or_path)
    if not isinstance(name_or_path, str | PathLike):
        raise InputError(f"A map is a name, a path or a GameMap, not {name_or_path!r}.")
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        raise InputError(
            f"{path}: no such map. Give a file made by `fogstrike map build`, a drawing, or one "
            f"of the bundled names: {', '.join(BUNDLED)}."
        )
    with path.open("rb") as file:
        start = file.read(len(ZIP_MAGIC))
    return read_stored_map(path) if start == ZIP_MAGIC else read_drawing(path)


def read_drawing(path: Path) -> GameMap:
    data = read_bytes(path, "stored map or a drawing")
    text = None
    with suppress(ValueError):
        text = decode_text(data) if len(data) <= MAX_DRAWING_BYTES else None
    if text is None or text.lstrip().startswith(("{", "[", "<")):
        raise InputError(
            f"{path}: neither a stored map nor a drawing. To make a map from a nav mesh, a floor "
            "plan or rounds, use `fogstrike map build`."
        )
    drawing = parse_drawing(text, str(path))
    return from_drawing(drawing, drawing.name or path.stem, str(path))


@cache
def _bundled_map(name: str) -> GameMap:
    """Built at first use, then kept on disk until the drawing or the code that reads it changes."""
    text = (HERE / "bundled" / f"{name}.txt").read_text(encoding="utf-8")
    digest = hashlib.sha256((text + code_digest("maps")).encode())
    path = cache_folder() / "maps" / f"{name}-{digest.hexdigest()[:16]}.map"
    with suppress(InputError, OSError):
        return read_stored_map(path)
    game_map = draw_map(text, name)
    with suppress(InputError, OSError):  # a read-only cache only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        game_map.save(path)
    return game_map
