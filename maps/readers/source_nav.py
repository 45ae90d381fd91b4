"""The Source engine's binary nav mesh, version 16, as CS:GO writes it."""

import struct
from typing import Any

from ..._base.errors import InputError
from ..limits import MAX_AREAS
from .mesh import Area, Ladder, NavMesh, make_mesh

MAGIC = struct.pack("<I", 0xFEEDFACE)
VERSION = 16
MARGIN = 16.0

# The sizes in bytes of records that a map has no use for.
HIDING_SPOT = 17
ENCOUNTER_ENDS = 10
ENCOUNTER_SPOT = 5
TIMES_AND_LIGHT = 24
VISIBLE_AREA = 5
APPROACH = 14  # Counter-Strike's own data after each area, from sub-version 1


class _Cursor:
    """Reads little-endian values, and refuses to read past the end."""

    def __init__(self, data: bytes, source: str) -> None:
        self.data, self.source, self.at = data, source, 0

    def skip(self, size: int) -> int:
        """Move on by `size` bytes and return where they began."""
        if size > len(self.data) - self.at:
            raise self.damaged(f"it needs {size:,} more bytes at byte {self.at:,}")
        self.at += size
        return self.at - size

    def read(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack_from("<" + layout, self.data, self.skip(struct.calcsize("<" + layout)))

    def count(self, kind: str = "I") -> int:
        return self.read(kind)[0]

    def ids(self) -> tuple[int, ...]:
        return self.read(f"{self.count()}I")

    def text(self) -> str:
        return self.read(f"{self.count('H')}s")[0].partition(b"\0")[0].decode(errors="replace")

    def damaged(self, cause: str) -> InputError:
        return InputError(
            f"{self.source}: the nav mesh is cut short, damaged or not Counter-Strike's ({cause}). "
            "Copy it again from the game's maps folder."
        )


def parse_source_nav(data: bytes, name: str, source: str) -> NavMesh:
    cursor = _Cursor(data, source)
    magic, version, sub_version, _level_size, _analysed = cursor.read("4sIIIB")
    if magic != MAGIC or version != VERSION:
        raise InputError(
            f"{source}: a nav mesh of version {version} cannot be read, only CS:GO's version {VERSION} and "
            "CS2's. Save it again with `nav_save` in one of those games."
        )
    places = ["", *(cursor.text() for _ in range(cursor.count("H")))]
    cursor.skip(1)  # whether some areas have no place
    count = cursor.count()
    if count > MAX_AREAS:
        raise cursor.damaged(f"it claims {count:,} areas, past the limit of {MAX_AREAS:,}")
    areas = [_read_area(cursor, places, sub_version) for _ in range(count)]
    ladders = [ladder for _ in range(cursor.count()) for ladder in _read_ladder(cursor)]
    return make_mesh(name, areas, ladders, MARGIN, source)


def _read_area(cursor: _Cursor, places: list[str], sub_version: int) -> Area:
    # Two opposite corners of a rectangle, then the heights of the other two.
    number, _flags, x0, y0, z0, x1, y1, z1, z10, z01 = cursor.read("II8f")
    leads_to = [other for _side in range(4) for other in cursor.ids()]
    cursor.skip(cursor.count("B") * HIDING_SPOT)
    for _ in range(cursor.count()):
        cursor.skip(ENCOUNTER_ENDS)
        cursor.skip(cursor.count("B") * ENCOUNTER_SPOT)
    place = cursor.count("H")
    if place >= len(places):
        raise cursor.damaged(f"area {number} is in place {place} of {len(places) - 1}")
    for _up_and_down in range(2):
        cursor.ids()  # each ladder names its areas again
    cursor.skip(TIMES_AND_LIGHT)
    cursor.skip(cursor.count() * VISIBLE_AREA + 4)
    if sub_version >= 1:
        cursor.skip(cursor.count("B") * APPROACH)
    return Area(number, [(x0, y0, z0), (x1, y0, z10), (x1, y1, z1), (x0, y1, z01)], leads_to, places[place])


def _read_ladder(cursor: _Cursor) -> list[Ladder]:
    """Return one ladder for each area that can be reached from the top."""
    cursor.skip(8)  # its id and width
    top, bottom = cursor.read("3f"), cursor.read("3f")
    cursor.skip(8)  # its length and direction
    *above, below = cursor.read("5I")
    return [Ladder(bottom, top, below, area) for area in above if area]
