"""RGB frames from plain arrays: the one drawing behind `rgb_array`, GIFs and the play window."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._base.errors import InputError
from ...rounds.types import FULL_HEALTH
from ...senses.vision import FIELD_OF_VIEW, SMOKE_RADIUS
from ..colours import DARK, HEAT_COLOURS, PLAYER_COLOURS, heat_levels, rgb
from ..plan import Plan, ground_colours
from . import raster

if TYPE_CHECKING:
    from PIL.Image import Image

    from ...maps import GameMap

MIN_WIDTH, MAX_WIDTH = 64, 4096
FOG_OPACITY, LIGHT_OPACITY = 110, 48

VOID, TEXT, MUTED, BOMB = (rgb(DARK[name]) for name in ("void", "text", "muted", "bomb"))
GREEN, YELLOW, ORANGE = (rgb(PLAYER_COLOURS[index]) for index in (2, 3, 5))
#: Markers that fill their cell: colour and opacity.
TILES = {
    "door": (YELLOW, 0.9),
    "open_door": (YELLOW, 0.2),
    "hazard": (ORANGE, 0.55),
    "goal": (GREEN, 0.8),
}


class Painter:
    """Draws moments of play on one map, from above.

    Args:
        game_map: the map to draw.
        width: of a frame, from 64 to 4096 pixels. The height follows from the map's shape.
        max_height: in pixels. A taller map is drawn narrower than `width`, so that it fits.
        places: whether to write the names of places, where there is room for them.

    Attributes:
        width, height: of every frame, in pixels.
        scale: pixels per cell.
    """

    def __init__(
        self,
        game_map: GameMap,
        width: int = 640,
        *,
        max_height: int | None = None,
        places: bool = True,
    ) -> None:
        if not MIN_WIDTH <= width <= MAX_WIDTH:
            raise InputError(f"The width must be {MIN_WIDTH} to {MAX_WIDTH} pixels, not {width}.")
        self.game_map = game_map
        self.plan = plan = Plan(game_map)
        if max_height is not None:
            width = min(width, max_height * plan.width // plan.height)
        self.scale = width / plan.width
        # Video encoders want an even height.
        self.width, self.height = width, 2 * max(round(plan.height * self.scale / 2), 1)
        self._radius = float(np.clip(0.55 * self.scale, 4.5, 10))
        self._font = int(np.clip(width / 68, 9, 13))
        self._ground = self._draw_ground()
        self._outline = self._draw_outline(places)

    def draw(
        self,
        position: ArrayLike,
        yaw: ArrayLike,
        side: ArrayLike,
        alive: ArrayLike,
        health: ArrayLike | None = None,
        *,
        shown: ArrayLike | None = None,
        focus: int | None = None,
        names: Sequence[str] | None = None,
        bomb: ArrayLike | None = None,
        planted: bool = False,
        smokes: ArrayLike = (),
        shots: ArrayLike = (),
        markers: Mapping[str, ArrayLike] | None = None,
        seen: ArrayLike | None = None,
        heat: ArrayLike | None = None,
        predictions: ArrayLike = (),
        links: ArrayLike = (),
        field_of_view: float = FIELD_OF_VIEW,
        caption: str = "",
    ) -> NDArray[np.uint8]:
        """Draw one new (height, width, 3) uint8 frame. Points are (x, y, z) in world units.

        Args:
            position: (players, 3) points.
            yaw: (players,) degrees, anticlockwise from the x axis. NaN draws no facing.
            side: (players,) each one's side as an index, which chooses the colour.
            alive: (players,) bool. The dead are crosses.
            health: (players,) from 0 to 100, drawn as a ring; full if not given.
            shown: (players,) False for those to leave out.
            focus: the index of a player to ring in white.
            names: one for each player, written under the living, up to 16 characters.
            bomb: (3,) its point, if known.
            planted: whether to ring the bomb as planted, or draw it beside its point.
            smokes: (n, 3) their centres.
            shots: (n, 2, 3) from and to.
            markers: points (n, 3) by kind: "health", "weapon", "switch", "door", "open_door",
                "hazard", "goal", "fire" or "sound". Any other kind is a dot.
            seen: cells in sight, as (cells,) bool or a row of uint64 bits. The rest is fogged.
            heat: (cells,) a belief's density.
            predictions: (n, 3) points at which a belief puts opponents.
            links: (n, 2, 3) lines that join predictions to the truth.
            field_of_view: the full angle of each player's cone, in degrees.
            caption: a line of text along the top.
        """
        canvas = raster.Canvas(self._draw_field(seen, heat))
        for kind, points in (markers or {}).items():
            for at in self.pixels(points):
                self._draw_marker(canvas, kind, at)
        reach = float(SMOKE_RADIUS) / self.game_map.cell_size * self.scale
        for at in self.pixels(smokes):
            canvas.disc(at, reach, rgb(DARK["smoke"]), 0.6, blur=reach / 3)
        for start, end in self.pixels(links).reshape(-1, 2, 2):
            canvas.line(start, end, 1.0, TEXT, 0.7)
        for start, end in self.pixels(shots).reshape(-1, 2, 2):
            canvas.line(start, end, 1.4, YELLOW, 0.85)
        for at in self.pixels(predictions):
            canvas.diamond(at, self._radius + 2, VOID)
            canvas.diamond(at, self._radius, TEXT)

        spots, living = self.pixels(position), np.asarray(alive, dtype=bool)
        colours = [rgb(PLAYER_COLOURS[index % len(PLAYER_COLOURS)]) for index in np.asarray(side)]
        visible = np.ones(len(spots), dtype=bool) if shown is None else np.asarray(shown, bool)
        share = np.ones(len(spots)) if health is None else np.asarray(health) / FULL_HEALTH
        facing = np.asarray(yaw, dtype=float)
        for player in np.flatnonzero(visible & ~living).tolist():
            canvas.cross(spots[player], self._radius * 0.6, 2, colours[player])
        for player in np.flatnonzero(visible & living).tolist():
            at, colour = spots[player], colours[player]
            self._draw_player(canvas, at, facing[player], field_of_view, share[player], colour)
            if player == focus:
                canvas.ring(at, self._radius + 6, 1.6, TEXT)
        if bomb is not None:
            self._draw_bomb(canvas, self.pixels(bomb)[0], planted)

        picture = canvas.picture()
        if names is not None:
            for player in np.flatnonzero(visible & living).tolist():
                below = spots[player] + (0, self._radius + self._font)
                raster.text(picture, below, names[player][:16], self._font, TEXT)
        if caption:
            size = self._font + 2
            raster.text(picture, (self.width / 2, size * 0.85), caption, size, TEXT)
        return np.array(picture)

    def pixels(self, points: ArrayLike) -> NDArray[np.float64]:
        """Convert `points`, (..., 3) in world units, to (n, 2) pixels, with x to the right and y down."""
        return self._from_plan(self.plan.project(np.reshape(points, (-1, 3))))

    def _from_plan(self, flat: ArrayLike) -> NDArray[np.float64]:
        size = np.array([self.scale, -self.height / self.plan.height])
        return np.asarray(np.asarray(flat) * size + (0, self.height), dtype=np.float64)

    def _draw_ground(self) -> Image:
        from PIL import Image

        small = Image.fromarray(ground_colours(self.plan))
        return small.resize((self.width, self.height), Image.Resampling.NEAREST)

    def _draw_outline(self, places: bool) -> Image:
        """Draw what lies over fog and heat, as RGBA: the void outside the map, walls and names."""
        from PIL import Image, ImageDraw

        plan, size = self.plan, (self.width, self.height)
        void = np.where(plan.shown.T[::-1, :, None] < 0, (*VOID, 255), 0).astype(np.uint8)
        layer = Image.fromarray(void).resize(size, Image.Resampling.NEAREST)
        pen = ImageDraw.Draw(layer)
        for ends in np.rint(self._from_plan(plan.walls.reshape(-1, 2, 2))):
            pen.line(ends.ravel().tolist(), fill=DARK["wall"])

        lettering = Image.new("RGBA", size, (*MUTED, 0))
        pen = ImageDraw.Draw(lettering)
        names = [(site.text, site.x, site.y, 2 * self._font) for site in plan.sites]
        if plan.floors > 1:
            for level, span in enumerate(plan.spans):
                names.append((plan.floor_name(level), sum(span) / 2, 1.5, self._font))
        if places and self.scale >= 6:
            names += [(place.text, place.x, place.y, self._font - 1) for place in plan.places]
        taken: list[Sequence[float]] = []
        for words, x, y, points in names:
            at, font = tuple(self._from_plan((x, y))), raster.font_of(points)
            box = pen.textbbox(at, words, font=font, anchor="mm", stroke_width=2)
            if not any(_overlap(box, other) for other in taken):
                pen.text(at, words, fill=(*MUTED, 185), font=font, anchor="mm")
                taken.append(box)
        return Image.alpha_composite(layer, lettering)

    def _draw_field(self, seen: ArrayLike | None, heat: ArrayLike | None) -> Image:
        from PIL import Image

        plan, picture = self.plan, self._ground.copy()
        field = Image.new("RGBA", (plan.width, plan.height))
        if seen is not None:
            lit = np.ascontiguousarray(seen)
            if lit.dtype == np.uint64:
                lit = np.unpackbits(lit.view(np.uint8), bitorder="little")[: self.game_map.n_cells]
            shades = np.array([(*VOID, FOG_OPACITY), (*rgb(DARK["light"]), LIGHT_OPACITY)], np.uint8)
            field = Image.fromarray(np.take(shades, plan.spread(lit.astype(np.uint8)), axis=0))
        if heat is not None:
            levels = plan.spread(heat_levels(heat))
            field.alpha_composite(Image.fromarray(np.take(HEAT_COLOURS, levels, axis=0, mode="clip")))
        if seen is not None or heat is not None:
            field = field.resize(picture.size, Image.Resampling.BILINEAR)
            picture.paste(field, mask=field)
        picture.paste(self._outline, mask=self._outline)
        return picture

    def _draw_player(
        self,
        canvas: raster.Canvas,
        at: raster.Point,
        yaw: float,
        field_of_view: float,
        health: float,
        colour: raster.Colour,
    ) -> None:
        radius = self._radius
        if not math.isnan(yaw):
            canvas.cone(at, yaw, field_of_view, 6.5 * radius, colour)
        canvas.disc(at, radius + 3, VOID, 0.85)
        canvas.disc(at, radius - 1, colour)
        canvas.ring(at, radius + 1.3, 1.5, colour, health)
        if not math.isnan(yaw):
            ahead = np.array([math.cos(math.radians(yaw)), -math.sin(math.radians(yaw))]) * radius
            canvas.line(at + 0.4 * ahead, at + 1.7 * ahead, 2, TEXT)

    def _draw_bomb(self, canvas: raster.Canvas, at: raster.Point, planted: bool) -> None:
        half = self._radius * 0.55
        if planted:
            canvas.ring(at, self._radius * 2, 1.6, BOMB)
        else:  # beside its carrier, not on top
            at = (at[0] + self._radius, at[1] - self._radius)
        canvas.box(at, half + 1, TEXT)
        canvas.box(at, half, BOMB)

    def _draw_marker(self, canvas: raster.Canvas, kind: str, at: raster.Point) -> None:
        radius = self._radius
        if kind in TILES:
            canvas.box(at, self.scale / 2, *TILES[kind])
        elif kind == "health":
            canvas.cross(at, radius * 0.65, radius * 0.5, GREEN, upright=True)
        elif kind == "weapon":
            canvas.box(at, radius * 0.65, TEXT)
            canvas.box(at, radius * 0.3, VOID)
        elif kind == "switch":
            canvas.ring(at, radius * 0.8, 2, YELLOW)
            canvas.disc(at, radius * 0.35, YELLOW)
        elif kind == "fire":
            canvas.disc(at, 2 * self.scale, ORANGE, 0.5, blur=self.scale)
        elif kind == "sound":
            canvas.ring(at, radius, 1, TEXT)
            canvas.ring(at, radius * 1.8, 1, MUTED)
        else:
            canvas.disc(at, radius * 0.5, MUTED)


def _overlap(a: Sequence[float], b: Sequence[float]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
