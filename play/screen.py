"""What the person at the keyboard sees: their side's view, and their own gear."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..games.deathmatch.game import Deathmatch
from ..games.engine.game import Game
from ..rounds.types import TELEPORT_SPEED, Weapon, wrap_degrees
from ..senses import BombState, TeamView
from ..viewer.frames import raster
from ..viewer.frames.painter import MUTED, TEXT, VOID, YELLOW, Painter
from ..viewer.knowledge import first_game, rival_side, view_marks, view_notices
from ..viewer.marks import TRACER_LENGTH, Mark, heading, mark_layers, with_sightings

BAR_HEIGHT, MIN_WIDTH = 76, 820
BAR_COLOUR = (22, 27, 37)
NOTICE_SECONDS = 4.0
SEPARATOR = "  ·  "
MOVING_HELP = ("WASD move", "Shift walk", "mouse aim", "Space/X climb", "P pause", "Esc quit")
FIGHTING_HELP = ("click fire", "1-5 weapon")
GAME_HELP = {
    "defuse": (*FIGHTING_HELP, "E plant/defuse", "G drop bomb", "C/V smoke near/far", "F flash", "H grenade"),
    "deathmatch": FIGHTING_HELP,
    "course": ("E use",),
}


class Screen:
    """Draws one player's window. Of opponents it reads nothing but the side's `TeamView`."""

    def __init__(self, game: Game, slot: int, size: tuple[int, int]) -> None:
        self.game, self.slot = game, slot
        self.side = next(side for side, team in enumerate(game.teams) if team.start <= slot < team.stop)
        self.mate = slot - game.teams[self.side].start
        self.painter = Painter(
            game.game_map, size[0], max_height=size[1] - BAR_HEIGHT, places=game.name != "course"
        )
        self.width = max(self.painter.width, min(MIN_WIDTH, size[0]))
        self._left = (self.width - self.painter.width) // 2
        self.heat: np.ndarray | None = None
        self._marks: list[Mark] = []
        self._notice = (-np.inf, "")

    def sense(self, batch_view: TeamView, heat: np.ndarray | None) -> None:
        """Take in a new step."""
        game, view = self.game, first_game(batch_view)
        if view.fresh:
            self.view, self._marks, self._notice = view, [], (-np.inf, "")
        self._before, self.view, self.heat = self.view, view, heat
        time, step = float(view.time), game.rules.step
        self._marks = [mark for mark in self._marks if mark.until > time]
        self._marks += view_marks(
            game.game_map, view, step, rival_side(self.side, len(game.sides)), game.name
        )
        for mate in np.flatnonzero(game.state.scene.players["fired"][0, game.teams[self.side]]):
            reach = heading(view.yaw[mate], TRACER_LENGTH)
            self._marks.append(Mark("shot", time, time + step / 2, view.position[mate], reach=reach))
        for text in view_notices(game.game_map, self._before, view):
            self._notice = (time, text)
        self._markers = game.scenery(0, self.side).get("markers", {})

    def pixel(self, point: Any) -> np.ndarray:
        """Where a world point is in the window."""
        return np.asarray(self.painter.pixels(point)[0] + (self._left, 0))

    def draw(
        self, share: float, own: tuple[Any, float], with_heat: bool, banner: Sequence[str] = ()
    ) -> np.ndarray:
        """The window, `share` of the way through a step, with the person at `own` (position, yaw)."""
        view, before, rules = self.view, self._before, self.game.rules
        # Teammates glide from their last place to their present one.
        moved = np.linalg.norm(view.position - before.position, axis=1)
        behind = (1 - share) * (view.alive & before.alive & (moved < TELEPORT_SPEED * rules.step))
        position = view.position - behind[:, None] * (view.position - before.position)
        yaw = view.yaw - behind * wrap_degrees(view.yaw - before.yaw)
        position[self.mate], yaw[self.mate] = own
        marks = [mark for mark in self._marks if mark.shows(view.time + 0.99 * share * rules.step)]
        team = [position, yaw, np.full(len(yaw), self.side), view.alive, view.health]
        players, _ = with_sightings(team, np.ones(len(yaw), bool), marks)
        layers = mark_layers(marks)
        layers["markers"] |= self._markers
        if view.bomb_state == BombState.CARRIED:
            layers["bomb"] = position[view.bomb_carrier]
        picture = self.painter.draw(
            *players,
            focus=self.mate,
            seen=view.seen,
            heat=self.heat if with_heat else None,
            field_of_view=rules.field_of_view,
            caption=self._notice[1] if view.time - self._notice[0] < NOTICE_SECONDS else "",
            **layers,
        )
        frame = np.empty((len(picture) + BAR_HEIGHT, self.width, 3), np.uint8)
        frame[:-BAR_HEIGHT] = VOID
        frame[:-BAR_HEIGHT, self._left : self._left + self.painter.width] = picture
        self._write(frame, banner)
        return frame

    def _write(self, frame: np.ndarray, banner: Sequence[str]) -> None:
        from PIL import Image

        middle, top = self.width / 2, len(frame) - BAR_HEIGHT
        keys = [*GAME_HELP.get(self.game.name, FIGHTING_HELP), *["B belief"] * (self.heat is not None)]
        bar = Image.new("RGB", (self.width, BAR_HEIGHT), BAR_COLOUR)
        raster.text(bar, (middle, 17), SEPARATOR.join(self._status()), 14, TEXT)
        raster.text(bar, (middle, 43), SEPARATOR.join(MOVING_HELP), 11, MUTED)
        raster.text(bar, (middle, 61), SEPARATOR.join(keys), 11, MUTED)
        frame[top:] = bar
        if banner:
            rows = frame[top // 2 - 20 * len(banner) : top // 2 + 20 * len(banner)]
            band = Image.fromarray(rows // 4)
            for index, line in enumerate(banner):
                at = (middle, band.height / 2 + 32 * (index - (len(banner) - 1) / 2))
                raster.text(band, at, line, 15 if index else 24, TEXT if index else YELLOW)
            rows[:] = band

    def _status(self) -> list[str]:
        view, game = self.view, self.game
        rules: Any = game.rules
        gear = game.state.gear[0, self.slot]
        left = rules.round_seconds - view.time
        if view.bomb_state == BombState.PLANTED:
            left = rules.fuse_seconds - view.bomb_time
        left = max(int(np.ceil(left)), 0)
        parts = [f"{'Fuse ' * bool(view.bomb_state == BombState.PLANTED)}{left // 60}:{left % 60:02d}"]
        if game.name == "defuse":
            parts.append(f"{view.alive.sum()} v {view.opponents_alive}")
        if isinstance(game, Deathmatch):
            parts.append(f"Score {game.match.score[0, self.side]} of {rules.score_limit}")
        if not view.alive[self.mate]:
            return [*parts, "Dead: hold Tab to hurry"]
        parts.append(f"Health {view.health[self.mate]:.0f}")
        if game.name == "course":
            return parts
        names = {
            weapon: f"{weapon + 1} {weapon.name.lower()}"
            for weapon in Weapon
            if gear["weapons"] >> weapon & 1
        }
        parts.append(
            "  ".join(f"[{name}]" if w == view.weapon[self.mate] else name for w, name in names.items())
        )
        carried = {
            "smoke": gear["smokes"],
            "flash": gear["flashes"],
            "grenade": gear["grenades"],
            "kit": gear["kit"],
        }
        carried["bomb"] = view.bomb_carrier == self.mate
        parts.append(", ".join(name for name, count in carried.items() if count))
        if gear["work"] > 0:
            parts.append(f"{'Defusing' if self.side else 'Planting'} {gear['work']:.1f} s")
        if view.blind[self.mate]:
            parts.append("Flashed")
        return [part for part in parts if part]
