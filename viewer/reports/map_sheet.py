"""The picture of `fogstrike map show`: a row for each floor, with its places, sight and the rounds' fit."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..._base.bits import unpack
from ..._base.errors import InputError
from ..._base.files import atomic_path
from ...maps.building.fit import gun_kills
from ...maps.game_map import ANY_SIDE, GameMap
from ...maps.heights import on_floor
from ...rounds import Round
from .document import Document
from .plots import INK, PALETTE, SIDE_COLOURS, cell_floors, new_figure, plot_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf", ".html")
PANEL_INCHES = 7.0
MOST_STRAYS = 3000  # positions off the map that are drawn
TINTS = ("#f6e3c5", "#cfe3f3", "#d5ecd9", "#efd9e7", "#f3f0c8", "#dcd9f0", "#d3ecec", "#e6e0d8")
SITE_TINT = "#e88f7a"
SIGHT_TINT = "#ffd45e"


def save_map_sheet(
    path: Path,
    game_map: GameMap,
    viewpoint: int | None = None,
    rounds: Sequence[Round] | None = None,
    facts: Sequence[tuple[str, str]] = (),
) -> None:
    """Write the sheet as an image, or as a page that also lists the `facts`."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path}: the name of a map's sheet must end in one of {', '.join(SUFFIXES)}.")
    figure = map_sheet(game_map, viewpoint, rounds)
    if suffix == ".html":
        Document(game_map.name).figure(figure).table(("Fact", "Value"), facts).save(path)
        return
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=suffix[1:], dpi=130)


def map_sheet(
    game_map: GameMap, viewpoint: int | None = None, rounds: Sequence[Round] | None = None
) -> Figure:
    """Draw the sheet. `viewpoint` is the cell whose sight is drawn; by default, the one that sees most."""
    if viewpoint is None:
        viewpoint = int(unpack(game_map.sight, game_map.n_cells).sum(axis=1).argmax())
    floors = cell_floors(game_map)
    rows, columns = int(floors.max()) + 1, 2 if rounds is None else 3
    shape = np.clip(game_map.grid.shape[1] / game_map.grid.shape[0], 0.4, 1.4)
    size = (PANEL_INCHES * columns, (PANEL_INCHES * shape + 0.5) * rows)
    figure, axes = new_figure(rows, columns, size, squeeze=False)
    for floor, row in zip(reversed(range(rows)), axes, strict=True):
        title = game_map.name if rows == 1 else f"{game_map.name}, floor {floor + 1} of {rows}"
        _draw_places(row[0], game_map, floors, floor, title)
        _draw_sight(row[1], game_map, floors, floor, viewpoint)
        if rounds is not None:
            _draw_fit(row[2], game_map, floors, floor, rounds)
        for ax in row:
            ax.set_axis_on()  # the coordinates that --from, --spawn and --site take
            if ax.get_legend_handles_labels()[0]:
                ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.05), ncols=4, frameon=False, fontsize=9)
    return figure


def _draw_places(ax: Axes, game_map: GameMap, floors: np.ndarray, floor: int, title: str) -> None:
    from matplotlib.colors import ListedColormap

    tint = np.where(game_map.site >= 0, len(TINTS), _tints(game_map)[game_map.place])
    style = {"cmap": ListedColormap([*TINTS, SITE_TINT]), "vmin": -0.5, "vmax": len(TINTS) + 0.5}
    plot_map(ax, game_map, tint, True, floor, sites=False, combine="max", colorbar=None, title=title, **style)
    if game_map.site_names:
        ax.scatter([], [], s=60, color=SITE_TINT, marker="s", label="Bomb site")
    here = floors[game_map.locate(game_map.spawns[:, :3])] == floor
    sides = (
        (0, "T spawn", SIDE_COLOURS[0]),
        (1, "CT spawn", SIDE_COLOURS[1]),
        (ANY_SIDE, "Spawn", PALETTE[2]),
    )
    for side, label, colour in sides:
        x, y = game_map.spawns[here & (game_map.spawn_side == side), :2].T
        if len(x):
            ax.scatter(x, y, s=16, color=colour, edgecolors="white", linewidths=0.5, label=label)
    marked = np.concatenate([np.empty(0, np.int32), *game_map.markers.values()])
    if len(marked := marked[floors[marked] == floor]):
        x, y = game_map.centers[marked, :2].T
        ax.scatter(x, y, s=16, color=PALETTE[3], marker="D", label="Marker")


def _tints(game_map: GameMap) -> np.ndarray:
    """Return a tint for each place that its neighbours do not have, as far as the tints go."""
    borders = game_map.place[game_map.moves]
    borders = np.concatenate([borders, borders[:, ::-1]])
    tint = np.full(len(game_map.place_names), -1)
    for place in range(len(tint)):
        taken = tint[borders[borders[:, 0] == place, 1]]
        tint[place] = min(range(len(TINTS)), key=lambda option: (option in taken, np.sum(tint == option)))
    return tint


def _draw_sight(ax: Axes, game_map: GameMap, floors: np.ndarray, floor: int, viewpoint: int) -> None:
    from matplotlib.colors import ListedColormap

    stands = game_map.footing.stands
    seen, (x, y, z) = game_map.can_see(stands[viewpoint], stands), stands[viewpoint]
    title = f"In sight from ({x:.0f}, {y:.0f}, {z:.0f}): {seen.mean():.0%} of the cells"
    plot_map(
        ax, game_map, np.where(seen, 1.0, np.nan), floor=floor, title=title, cmap=ListedColormap([SIGHT_TINT])
    )
    fill = INK if floors[viewpoint] == floor else "none"
    ax.scatter(x, y, s=50, facecolors=fill, edgecolors=INK, label="Viewpoint", zorder=3)


def _draw_fit(ax: Axes, game_map: GameMap, floors: np.ndarray, floor: int, rounds: Sequence[Round]) -> None:
    from matplotlib.collections import LineCollection

    rounds = [on_floor(game_map, played) for played in rounds]
    points = np.concatenate([played.position[played.alive & played.valid] for played in rounds])
    landed = game_map.on_map(points)
    visits = np.bincount(game_map.locate(points[landed]), minlength=game_map.n_cells)
    shade = np.where(visits > 0, np.log1p(visits), np.nan)
    plot_map(
        ax, game_map, shade, floor=floor, combine="max", title="Where the rounds were played", cmap="Blues"
    )
    limits = ax.axis()
    strays = points[~landed][:: max((~landed).sum() // MOST_STRAYS, 1)]
    x, y = strays[floors[game_map.locate(strays)] == floor, :2].T
    ax.scatter(x, y, s=5, color=PALETTE[4], linewidths=0, label="Off the map", zorder=3)
    killers, victims = gun_kills(rounds)
    missed = ~game_map.can_see(killers, victims) & (floors[game_map.locate(victims)] == floor)
    lines = list(np.stack([killers, victims], axis=1)[missed, :, :2])
    ax.add_collection(LineCollection(lines, colors=PALETTE[0], linewidths=0.7, label="Kill out of sight"))
    ax.axis(limits)
