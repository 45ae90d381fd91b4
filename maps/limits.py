"""Limits on maps, well above real use, so that absurd input is refused before it fills memory."""

from pathlib import Path

from .._base.errors import InputError

MAX_CELLS = 12_000  # two tables of cells x cells; dust2 has about 2,800 cells
MAX_COLUMNS = 1_000_000  # of the bounding grid, empty ones included
MAX_WALK = 65_535  # world units: distances are stored in 16 bits
MAX_FILE_BYTES = 256 * 2**20  # of a mesh or an image
MAX_DRAWING_BYTES = 4 * 2**20
MAX_AREAS = 200_000  # of a nav mesh; real ones have 1,000 to 5,000
MAX_VOXELS = 600_000_000  # of the space in which walls are learned, three bytes each
MAX_CORNERS = 64  # of one area
MAX_SAMPLES = 2_500_000  # points of floor, about 100 to a cell
MAX_CROWDING = 30_000_000  # pairs of those points that lie side by side
MAX_PIXELS = 8192 * 8192  # of a floor plan
MAX_TRIANGLES = 6_000_000
MAX_COORDINATE = 1e6
CELL_SIZES = (16.0, 512.0)


def check_cell_size(cell_size: float, source: str) -> None:
    low, high = CELL_SIZES
    if not low <= cell_size <= high:
        raise InputError(
            f"{source}: the cell size must be from {low:g} to {high:g} world units, "
            f"not {cell_size:g}. A player is 32 units wide, and the default is 64."
        )


def check_size(cells: int, columns: float, source: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"{source}: the map would have {cells:,} cells, past the limit of {MAX_CELLS:,}. "
            "Use larger cells or a smaller map."
        )
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: the map would span {columns:,.0f} columns, past the limit of "
            f"{MAX_COLUMNS:,}. Check its units, or use larger cells."
        )


def read_bytes(path: Path, what: str) -> bytes:
    """Return the content of a file that should hold a `what`, unless it is missing, empty or huge."""
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}. Give a {what}.")
    size = path.stat().st_size
    if not 0 < size <= MAX_FILE_BYTES:
        cause = f"is larger than the limit of {MAX_FILE_BYTES >> 20} MB" if size else "is empty"
        raise InputError(f"{path} {cause}. Give a {what}.")
    return path.read_bytes()
