"""The text of a drawn map: its grid of symbols, its legend and its settings."""

import re
import unicodedata
from dataclasses import dataclass, replace

from .._base.errors import InputError
from .game_map import SIDES
from .limits import check_cell_size, check_size

ROLES = "wall, cover, floor, place NAME, site NAME, spawn [t|ct] or marker NAME"
NEXT_ROLE = re.compile(r"[,;]\s*(?=(?:wall|cover|floor|place|site|spawn|marker)\b)", re.IGNORECASE)
ENTRY = re.compile(r"\s*(\S|[^\W\d_][\w -]*?)\s*[=:]\s*([^\W_].*)")
SEPARATORS = "\t;,"  # between the symbols of a drawing that was saved from a spreadsheet
PADDING = SEPARATORS + ' "'
MAX_SITES = 26


@dataclass(frozen=True)
class Tile:
    """What a symbol stands for."""

    walkable: bool = True
    opaque: bool = False
    place: str | None = None
    site: str | None = None
    spawn: int | None = None
    marker: str | None = None


WALL = Tile(walkable=False, opaque=True)
BUILT_IN = {
    "#": WALL,
    " ": WALL,
    "+": Tile(walkable=False),
    ".": Tile(),
    "T": Tile(spawn=0),
    "C": Tile(spawn=1),
    "A": Tile(site="A"),
    "B": Tile(site="B"),
}


@dataclass(frozen=True)
class Drawing:
    rows: list[str]  # of equal length, the northernmost first
    lines: list[int]  # each row's line number in the text
    tiles: dict[str, Tile]  # for every symbol in the rows
    name: str | None
    cell_size: float


def parse_drawing(text: str, source: str) -> Drawing:
    rows: dict[int, str] = {}
    titles: dict[int, str] = {}
    entries: dict[str, tuple[str, str]] = {}  # key -> value, and where it stands
    text = unicodedata.normalize("NFC", text.lstrip("\ufeff")).replace("\xa0", " ")
    for number, line in enumerate(text.splitlines(), 1):
        bare, where = line.strip(PADDING), f"{source}, line {number}"
        if not bare or bare.startswith("//"):
            continue
        if entry := ENTRY.fullmatch(bare.split(" //")[0].rstrip()):
            key = entry[1] if len(entry[1]) == 1 else re.sub(r"[ _-]", "", entry[1]).lower()
            if len(key) > 1 and key not in ("name", "cellsize"):
                if not rows and not entries and "=" not in bare:
                    continue  # a title with a colon
                raise InputError(
                    f"{where}: {entry[1][:40]!r} is neither one symbol nor a setting (name, cell size)."
                )
            if entries.setdefault(key, (entry[2], where))[0] != entry[2]:
                raise InputError(f"{where}: {entry[1]!r} is defined twice. Remove one.")
        elif _is_prose(bare) and not rows:
            titles[number] = line.rstrip(" ")
        elif _is_prose(bare) and " " in bare:
            raise InputError(
                f"{where}: this reads as words, not as a row of the map. Start a comment with //, "
                "or close the row with #."
            )
        else:
            rows[number] = line.rstrip(" ")
    if not rows:
        raise InputError(f"{source}: no drawing found. Draw walls with # and floor with dots.")
    if len(widths := set(map(len, rows.values()))) == 1:
        for number, title in titles.items():
            if (
                " " not in title
                and len(title) in widths
                and set(title) <= set().union(*rows.values(), entries)
            ):
                raise InputError(
                    f"{source}, line {number}: {title[:40]!r} may be a title or a row. Start a title "
                    "with //, or put a row of # above the map."
                )
    rows = _join_fields(rows, source)
    width = max(map(len, rows.values()))
    check_size(0, width * len(rows), source)
    indent = min(len(row) - len(row.lstrip(" ")) for row in rows.values())
    rows = {number: row.ljust(width)[indent:] for number, row in rows.items()}
    legend = {key: _read_roles(key, *entry) for key, entry in entries.items() if len(key) == 1}
    return Drawing(
        rows=list(rows.values()),
        lines=list(rows),
        tiles=_tiles_of(rows, legend, source),
        name=entries["name"][0] if "name" in entries else None,
        cell_size=_read_cell_size(*entries.get("cellsize", ("64", source))),
    )


def _is_prose(line: str) -> bool:
    """Return whether a line is a title or a sentence. A row ends in a wall, or has a run of floor."""
    words = re.findall(r"[^\W\d_]{3,}", line)
    return any(len(set(word)) > 2 for word in words) and not re.search(r"\.\.|#$", line)


def _join_fields(rows: dict[int, str], source: str) -> dict[int, str]:
    """Return rows without the separators that a spreadsheet, or a space between symbols, puts in."""
    for separator in SEPARATORS:
        split = {number: [item.strip(' "') for item in row.split(separator)] for number, row in rows.items()}
        if all(len(items) > 1 and max(map(len, items)) <= 1 for items in split.values()):
            return {
                number: "".join(item or " " for item in items).rstrip() for number, items in split.items()
            }
    rows = {number: row.rstrip(PADDING) for number, row in rows.items()}
    if all(row.startswith("\t") for row in rows.values()):
        return _join_fields({number: row[1:] for number, row in rows.items()}, source)
    for number, row in rows.items():
        if "\t" in row:
            raise InputError(
                f"{source}, line {number}: a tab could be any number of columns. Use spaces or #."
            )
    if all(len(row) > 2 and not row[1::2].strip() for row in rows.values()):
        return {number: row[::2] for number, row in rows.items()}
    return rows


def _read_roles(symbol: str, text: str, where: str) -> Tile:
    tile = Tile()
    for role in NEXT_ROLE.split(text):
        word, _, value = " ".join(role.split()).partition(" ")
        word, side = word.lower(), re.sub(r"[ _-]", "", value).lower()
        if word in ("wall", "cover", "floor") and not value:
            tile = replace(tile, walkable=word == "floor", opaque=word == "wall")
        elif word == "place" and value:
            tile = replace(tile, place=value)
        elif word == "site":
            tile = replace(tile, site=(value or symbol).upper())
        elif word == "marker":
            tile = replace(tile, marker=value or symbol)
        elif word == "spawn" and side in SIDES:
            tile = replace(tile, spawn=SIDES[side])
        else:
            raise InputError(f"{where}: cannot read {role[:40]!r}. A symbol may be {ROLES}.")
    if not tile.walkable and tile != Tile(walkable=False, opaque=tile.opaque):
        raise InputError(f"{where}: nobody can stand on a wall or cover, so it has no other role.")
    if tile == Tile(place=tile.place) and tile.place and symbol.isupper() and symbol in BUILT_IN:
        return replace(BUILT_IN[symbol], place=tile.place)  # naming a site leaves it a site
    return tile


def _tiles_of(rows: dict[int, str], legend: dict[str, Tile], source: str) -> dict[str, Tile]:
    tiles = {".": legend.get(".", Tile())}
    drawn = set().union(*rows.values())
    for number, row in rows.items():
        for symbol in sorted(set(row) - tiles.keys(), key=row.index):
            other = symbol.swapcase()
            tile = legend.get(symbol)
            if tile is None and not (symbol in BUILT_IN and other in drawn):
                tile = legend.get(other)
            tile = tile or BUILT_IN.get(symbol.upper())
            if tile is None and not symbol.isalnum():
                raise InputError(
                    f"{source}, line {number}: unknown symbol {symbol!r}. Use # for walls and . "
                    f"for floor, or add a legend line such as `{symbol} = wall`."
                )
            tiles[symbol] = tile or Tile(marker=symbol)
    if len({tile.site for tile in tiles.values()} - {None}) > MAX_SITES:
        raise InputError(f"{source}: a map may have at most {MAX_SITES} sites.")
    return tiles


def _read_cell_size(text: str, where: str) -> float:
    try:
        cell_size = float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{where}: the cell size must be a number, not {text[:40]!r}.") from None
    check_cell_size(cell_size, where)
    return cell_size
