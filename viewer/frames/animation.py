"""A round as a series of frames, and as a GIF."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.progress import progress
from ...maps.heights import on_floor
from ...maps.loading import MapLike, load_map
from ...predictors import as_predictor
from ...predictors.protocol import BeliefLike
from ...rounds.types import HAS_BOMB, TIME_TOLERANCE, Round
from ...senses.vision import FIELD_OF_VIEW
from ..knowledge import BeliefTrack, follow, observing_sides, side_index, watch
from ..marks import fixture_marks, mark_layers, outcome, round_marks, side_name, with_sightings
from .painter import Painter

FRAMES_PER_SECOND = 10
MAX_PIXELS = 1_000_000_000  # of all frames together, a byte each until they are written
_LAST_FRAME_MILLISECONDS = 1500
_PALETTE_FRAMES = 6


def round_gif(
    game_map: MapLike,
    one: Round,
    side: int | str | None = None,
    belief: BeliefLike | None = None,
    *,
    width: int = 640,
    speed: float = 5.0,
    start: float = 0.0,
    end: float | None = None,
) -> bytes:
    """Draw one round as a GIF at 10 frames a second, and return its bytes.

    Args:
        game_map: the round's map, a bundled map's name, or the path of a stored map or a drawing.
        one: the round.
        side: a side's name or index, to show its fog and only what it knows. By default everything shows.
        belief: a fitted predictor, a stored one's path, or "module:Class". It adds its heat, and its
            points joined to where the opponents really are. Without `side`, it is the first side's.
        width: from 64 to 4096 pixels. The height follows from the map's shape.
        speed: seconds of play in a second of the GIF.
        start: seconds into the round at which to begin.
        end: seconds into the round at which to stop; by default its end.
    """
    from PIL import Image

    if not speed > 0:
        raise InputError(f"The speed is {speed}; it must be above zero.")
    painter = Painter(load_map(game_map), width)
    painter.game_map.check_rounds([one])
    seconds = min(one.duration, np.inf if end is None else end) - max(start, 0)
    if not seconds >= 0:
        raise InputError(f"Round {one.number} lasts {one.duration:.1f} s. Give a start and an end within it.")
    count = int(seconds / speed * FRAMES_PER_SECOND) + 1
    if count * painter.width * painter.height > MAX_PIXELS:
        raise InputError(
            f"That GIF would have {count} frames. Give a higher speed, a later start or less width."
        )
    film = Film(painter, on_floor(painter.game_map, one), side, belief)
    times = max(start, 0) + np.arange(count) * speed / FRAMES_PER_SECOND
    if (end is None or end >= one.duration) and times[-1] < film.end - TIME_TOLERANCE:
        times = np.append(times, film.end)

    # With one palette for all frames, what stands still does not flicker and is stored once.
    samples = np.vstack(list(film.frames(times[:: -(-count // _PALETTE_FRAMES)])))
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in progress(film.frames(times), "Drawing frames", len(times))
    )
    durations = [1000 // FRAMES_PER_SECOND] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0)
    return file.getvalue()


class Film:
    """Draws any moment of one round, for everyone or for one side."""

    def __init__(
        self, painter: Painter, one: Round, side: int | str | None = None, belief: BeliefLike | None = None
    ) -> None:
        game_map = painter.game_map
        self.painter, self.round = painter, one.resample(1 / 16)
        self.knowledge, self.track, self.title = None, None, ""
        if side is not None or belief is not None:
            side = side_index(one, 0 if side is None else side)
            if side not in observing_sides(one):
                raise InputError(
                    f"Side {one.sides[side]} has no opponents in round {one.number}. Give no side or belief."
                )
            predictor = None if belief is None else as_predictor(belief, game_map)
            self.knowledge = watch(game_map, one, side, predictor.senses if predictor else "sight")
            self.track = follow(game_map, one, side, predictor) if predictor else None
            self.title = f"{side_name(one, side)} " + (
                f"believes ({predictor.name})" if predictor else "knows"
            )
        # A side learns of the last death at its next step, which can follow the round's end.
        known_until = (len(self.knowledge.seen) - 1) * self.knowledge.step if self.knowledge else 0.0
        self.end = max(self.round.duration, known_until)
        self.marks = fixture_marks(game_map, one) + (
            self.knowledge.marks if self.knowledge else round_marks(one)
        )

    def frames(self, times: np.ndarray) -> Iterator[np.ndarray]:
        """Draw an (H, W, 3) frame for each time."""
        one, knowledge = self.round, self.knowledge
        for time, frame in zip(times, one.frames_at(times), strict=True):
            marks = [mark for mark in self.marks if mark.shows(time)]
            position, alive = one.position[frame], one.alive[frame]
            players = [position, one.yaw[frame], one.side, alive, one.health[frame]]
            shown = one.valid[frame] | ~alive
            caption = [f"{int(time // 60)}:{int(time % 60):02d}", self.title]
            layers = mark_layers(marks)
            known = shown.copy()
            if knowledge:
                known &= one.side == knowledge.side
                layers["seen"] = knowledge.seen[_step_at(time, knowledge.step, len(knowledge.seen))]
                if self.track:
                    caption.append(self._add_belief(layers, self.track, time, position))
                else:
                    players, shown = with_sightings(players, known, marks)
            for carrier in np.flatnonzero(known & alive & (one.flags[frame] & HAS_BOMB != 0)):
                layers.setdefault("bomb", position[carrier])
            field_of_view = one.extra.get("field_of_view", FIELD_OF_VIEW)
            if time >= self.end - TIME_TOLERANCE:
                caption.insert(1, outcome(one))
            text = "    ".join(filter(None, caption))
            yield self.painter.draw(
                *players, shown=shown, field_of_view=field_of_view, caption=text, **layers
            )

    def _add_belief(
        self, layers: dict[str, Any], track: BeliefTrack, time: float, position: np.ndarray
    ) -> str:
        step, centers = _step_at(time, track.step, len(track.error)), self.painter.game_map.centers
        points, matched = track.points[step], track.matched[step]
        layers["heat"], layers["predictions"] = track.density[step], centers[points[points >= 0]]
        layers["links"] = np.stack([centers[points], position[matched]], axis=1)[matched >= 0]
        return f"error {track.error[step]:.0f}" if np.isfinite(track.error[step]) else ""


def _step_at(time: float, step: float, steps: int) -> int:
    return min(int(time / step + TIME_TOLERANCE), steps - 1)
