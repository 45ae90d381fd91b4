"""Matplotlib figures of maps, for reports. Nothing here touches pyplot's global state."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ..colours import PALETTE, SIDE_COLOURS
from ..plan import cell_floors, height_shade, region_labels, shown_cells, wall_segments

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

    from ...maps import GameMap

__all__ = [
    "PALETTE",
    "SIDE_COLOURS",
    "cell_floors",
    "chart_label",
    "legend_below",
    "new_charts",
    "new_figure",
    "plot_intervals",
    "plot_map",
]

INK = "#39404d"
#: Inches. A chart this wide can be read on a phone, and two fit side by side on a desktop.
CHART_WIDTH = 4.3


def new_figure(
    rows: int = 1, cols: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Make a figure of `size` inches and its axes, shaped as by `Figure.subplots(**options)`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size or (4.8 * cols, 3.8 * rows), layout="constrained")
    axes = figure.subplots(rows, cols, **options)
    for ax in figure.axes:
        ax.set_prop_cycle(color=PALETTE)
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(INK)
        ax.tick_params(colors=INK, labelsize=9)
    return figure, axes


def new_charts(
    count: int = 1, height: float = 3.2, sharey: bool = False, width: float = CHART_WIDTH
) -> list[Axes]:
    """Make axes for `Document.charts`, each in its own figure, so that a narrow page can stack them."""
    charts = [new_figure(size=(width, height))[1] for _ in range(count)]
    for ax in charts[1:] if sharey else ():
        ax.sharey(charts[0])
    return charts


def chart_label(name: str, width: int = 20) -> str:
    """Format a user's name for a chart: in short lines, with control characters spelled out."""
    spelled = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)
    lines = textwrap.fill(spelled, width, break_on_hyphens=False)
    return f" {lines}" if lines.startswith("_") else lines  # a legend leaves out what begins with _


def legend_below(ax: Axes, columns: int = 2) -> None:
    """Name each label of a chart once, under it. The figure grows to make room."""
    handles, labels = ax.get_legend_handles_labels()
    entries, figure = dict(zip(labels, handles, strict=True)), _figure_of(ax)
    if entries:
        lines = sum(label.count("\n") + 1 for label in entries)
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-lines // columns))
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
        )


def plot_intervals(
    ax: Axes, names: Sequence[str], values: Sequence[float], intervals: Sequence[Sequence[float] | None]
) -> None:
    """Draw a row for each name, top down, with a dot at its value and a line over its interval."""
    for row, (value, interval) in enumerate(zip(values, intervals, strict=True)):
        ax.plot(interval or (value, value), [row, row], value, row, "o", color=PALETTE[1])
    labels = [chart_label(name) for name in names]
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.5, -0.5)
    lines = max(label.count("\n") + 1 for label in labels)
    _figure_of(ax).set_figheight(0.9 + len(names) * (0.17 + 0.15 * lines))


def plot_map(
    ax: Axes,
    game_map: GameMap,
    values: ArrayLike | None = None,
    places: bool = False,
    floor: int | None = None,
    *,
    sites: bool = True,
    combine: str = "sum",
    colorbar: str | None = None,
    title: str | None = None,
    **style: Any,
) -> AxesImage | None:
    """Draw the map from above in world units, so that tracks can be plotted on top of it.

    `values` (cells,) colour the cells, and NaN leaves one bare. `floor` keeps one floor of
    `cell_floors`; values of cells that still share a column are combined by "sum", "mean" or
    "max". `colorbar` is the label of a colour bar, and `style` goes to `imshow` (cmap, vmin,
    norm...). Returns the image of the values, if any.
    """
    from matplotlib.collections import LineCollection

    floors = cell_floors(game_map)
    if floor is not None and not 0 <= floor <= floors.max():
        raise InputError(f"The map {game_map.name} has floors 0 to {floors.max()}, not {floor}.")
    cells = np.arange(game_map.n_cells) if floor is None else np.flatnonzero(floors == floor)
    shown = shown_cells(game_map, cells, game_map.column, game_map.grid.shape[:2])
    size, (left, bottom) = game_map.cell_size, game_map.origin
    extent = (left, left + size * shown.shape[0], bottom, bottom + size * shown.shape[1])
    placing: dict[str, Any] = {"origin": "lower", "extent": extent, "interpolation": "nearest"}

    shade = np.where(shown >= 0, height_shade(game_map, floors)[shown], np.nan)
    ax.imshow(shade.T, cmap="Greys_r", vmin=-5.0, vmax=1.7, **placing)
    image = None
    if values is not None:
        style.setdefault("cmap", "magma_r")
        image = ax.imshow(_column_values(game_map, cells, values, combine).T, **placing, **style)
        if colorbar is not None:
            ax.figure.colorbar(image, ax=ax, label=colorbar, shrink=0.7)
    walls = wall_segments(game_map, shown, game_map.column).reshape(-1, 2, 2) * size + game_map.origin
    ax.add_collection(LineCollection(list(walls), colors=INK, linewidths=0.6, zorder=1))
    if sites:
        _write_names(ax, game_map, region_labels(shown, game_map.site, game_map.site_names), 13)
    if places:
        _write_names(ax, game_map, region_labels(shown, game_map.place, game_map.place_names), 6)
    ax.set(xlim=(extent[0] - size, extent[1] + size), ylim=(extent[2] - size, extent[3] + size))
    ax.set_axis_off()
    if title is not None:
        ax.set_title(chart_label(title, 44), fontsize=11, parse_math=False)
    return image


def _figure_of(ax: Axes) -> Figure:
    return cast("Figure", ax.figure)


def _column_values(game_map: GameMap, cells: Any, values: ArrayLike, combine: str) -> Any:
    numbers = np.asarray(values, dtype=np.float64)
    if numbers.shape != (game_map.n_cells,):
        raise InputError(f"Give one value per cell ({game_map.n_cells}), not an array of {numbers.shape}.")
    kept = np.full(game_map.n_cells + 1, np.nan)  # the last entry answers for -1, no cell
    kept[cells] = numbers[cells]
    stacks = np.ma.masked_invalid(kept[game_map.grid])
    if combine not in ("sum", "mean", "max"):
        raise InputError(f"combine is {combine!r}; choose 'sum', 'mean' or 'max'.")
    return getattr(stacks, combine)(axis=2)


def _write_names(ax: Axes, game_map: GameMap, labels: list[Any], points: float) -> None:
    from matplotlib.patheffects import withStroke

    for label in labels:
        x, y = game_map.origin + np.array([label.x, label.y]) * game_map.cell_size
        halo = withStroke(linewidth=2, foreground="white", alpha=0.8)
        text = ax.text(x, y, chart_label(label.text), size=points, color=INK, ha="center", va="center")
        text.set(path_effects=[halo], parse_math=False, clip_on=True)
