"""What happened in a round, as things to draw for a while and lines to read."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..maps import GameMap
from ..rounds.types import HAS_BOMB, TIME_TOLERANCE, Event, Round, Weapon

FOREVER = 1e9
TRACER_LENGTH = 220.0
NO_SIDE = -1

#: Events that show where they happened: the mark's kind, and its seconds unless the event has an end.
_EFFECTS = {
    Event.SMOKE: ("smoke", 0.0),
    Event.FIRE: ("fire", 0.0),
    Event.FLASH: ("flash", 0.6),
    Event.GRENADE: ("blast", 0.8),
    Event.EXPLODE: ("blast", 2.0),
    Event.PICKUP: ("pickup", 1.0),
    Event.INTERACT: ("pickup", 1.0),
}
_NOTICES = {
    Event.PLANT: "{actor} planted the bomb {label}",
    Event.DEFUSE: "{actor} defused the bomb",
    Event.EXPLODE: "The bomb exploded",
    Event.INTERACT: "{actor} reached {label}",
}
#: The first words of the markers that make a course.
_COURSE_POINTS = ("goal", "switch", "door", "health", "hazard")
_MARKERS = ("sound", "fire", "trace", "open_door", "weapon", *_COURSE_POINTS)
_PATCH_CELLS = 2.5  # how far, on foot, from where it was used a door or a pack of several cells may reach
_SHOT_SECONDS, _HIT_SECONDS = 0.3, 0.5


class Mark(NamedTuple):
    """Something to draw at a world point from `start` to `until`. `reach` (dx, dy) makes it a line."""

    kind: str
    start: float
    until: float
    at: Any
    side: int = NO_SIDE
    reach: tuple[float, float] = (0.0, 0.0)

    def shows(self, time: float) -> bool:
        return self.start <= time + TIME_TOLERANCE < self.until


Notice = tuple[float, str]


def heading(yaw: float, length: float) -> tuple[float, float]:
    """Return the offset of a point `length` ahead."""
    return length * math.cos(math.radians(yaw)), length * math.sin(math.radians(yaw))


def side_name(one: Round, side: int) -> str:
    """Return a side as people write it."""
    name = one.sides[side]
    return name.upper() if name in ("t", "ct") else name


def round_marks(one: Round) -> list[Mark]:
    """Return everything that an all-seeing spectator is shown, but for the players."""
    marks = []
    for event in one.events[np.isin(one.events["kind"], list(_EFFECTS))]:
        kind, seconds = _EFFECTS[Event(event["kind"])]
        marks.append(
            Mark(kind, event["time"], max(event["until"], event["time"] + seconds), event["position"])
        )
    return [*marks, *_gunfire(one), *_bomb(one)]


def fixture_marks(game_map: GameMap, one: Round) -> list[Mark]:
    """Return a course's points, or else the places at which anything is picked up in the round."""
    if one.game == "course":
        return _course_marks(game_map, one)
    taken = one.events[(one.events["kind"] == Event.PICKUP) & (one.events["label"] >= 0)]
    places = {tuple(event["position"]): one.labels[event["label"]] for event in taken}
    return [Mark("health" if name == "health" else "weapon", 0.0, FOREVER, at) for at, name in places.items()]


def _course_marks(game_map: GameMap, one: Round) -> list[Mark]:
    """Switches and packs go once they are used, and doors open."""
    uses = one.events[(one.events["kind"] == Event.INTERACT) & (one.events["label"] >= 0)]
    used = np.array([one.labels[label] for label in uses["label"]], str)
    where, marks = game_map.locate(uses["position"]), []
    for marker, cells in game_map.markers.items():
        name = marker.lower()
        kind = name.partition(" ")[0]
        for cell in cells if kind in _COURSE_POINTS else ():
            at, near = (
                game_map.centers[cell],
                game_map.distance[cell, where] < _PATCH_CELLS * game_map.cell_size,
            )
            its = np.isin(used, [name, name.replace("door", "switch")]) | (
                near & np.char.startswith(used, f"{name} #")
            )
            until = FOREVER if kind in ("goal", "hazard") else uses["time"][its].min(initial=FOREVER)
            marks.append(Mark(kind, 0.0, until, at))
            if kind == "door" and until < FOREVER:
                marks.append(Mark("open_door", until, FOREVER, at))
    return marks


def round_notices(one: Round) -> list[Notice]:
    """Return the kill feed, the bomb's story and the result."""
    notices = []
    for event in one.events[np.isin(one.events["kind"], [Event.KILL, *_NOTICES])]:
        actor = one.players[event["actor"]].name if event["actor"] >= 0 else ""
        if event["kind"] == Event.KILL:
            victim = one.players[event["target"]].name if event["target"] >= 0 else "someone"
            text = f"{actor} killed {victim}" if actor else f"{victim} died"
        else:
            label = one.labels[event["label"]] if event["label"] >= 0 else ""
            label = f"at {label}" if label and event["kind"] == Event.PLANT else label
            text = _NOTICES[Event(event["kind"])].format(actor=actor or "Someone", label=label)
        notices.append((float(event["time"]), text.strip()))
    return [*notices, (one.duration, outcome(one))]


def outcome(one: Round) -> str:
    """Describe the round's result, as in "CT won (defused)"."""
    if one.game == "course":
        return {"goal": "Reached the goal", "died": "Died", "time": "Out of time"}.get(one.reason, "Ended")
    result = f"{side_name(one, one.winner)} won" if one.winner >= 0 else "Ended"
    return result if one.reason == "unknown" else f"{result} ({one.reason})"


def mark_layers(marks: Sequence[Mark]) -> dict[str, Any]:
    """Return the arguments of `Painter.draw` that show marks."""

    def end(mark: Mark) -> Any:
        return np.add(mark.at, (*mark.reach, 0))

    layers: dict[str, Any] = {
        "smokes": [mark.at for mark in marks if mark.kind == "smoke"],
        "shots": [(mark.at, end(mark)) for mark in marks if mark.kind in ("shot", "hit")],
        "markers": {kind: [end(mark) for mark in marks if mark.kind == kind] for kind in _MARKERS},
    }
    for mark in marks:
        if mark.kind in ("bomb", "planted"):
            layers.update(bomb=mark.at, planted=mark.kind == "planted")
    return layers


def with_sightings(
    players: list[Any], own: np.ndarray, marks: Sequence[Mark]
) -> tuple[list[Any], np.ndarray]:
    """Return the team's own rows, and one for each opponent whom it sees or saw die."""
    rows = list(zip(*(values[own] for values in players), strict=True))
    for mark in marks:
        if mark.kind in ("sighting", "death"):
            yaw = np.degrees(np.arctan2(mark.reach[1], mark.reach[0]))
            rows.append((mark.at, yaw, mark.side, mark.kind == "sighting", 0.0))
    return [np.array([row[part] for row in rows]) for part in range(len(players))], np.ones(len(rows), bool)


def _gunfire(one: Round) -> Iterator[Mark]:
    """A hit joins two players. A log does not say where a miss went, so it is a short tracer."""
    events = one.events[(one.events["actor"] >= 0) & (one.events["weapon"] != Weapon.OTHER)]
    events = events[np.isin(events["kind"], (Event.SHOT, Event.DAMAGE))]
    for event, frame in zip(events, one.frames_at(events["time"]), strict=True):
        time, actor = event["time"], event["actor"]
        at, side = one.position[frame, actor], one.side[actor]
        if event["kind"] == Event.SHOT and event["weapon"] != Weapon.MELEE:
            yield Mark(
                "shot", time, time + _SHOT_SECONDS, at, side, heading(one.yaw[frame, actor], TRACER_LENGTH)
            )
        elif event["kind"] == Event.DAMAGE and event["target"] >= 0:
            dx, dy, _ = one.position[frame, event["target"]] - at
            yield Mark("hit", time, time + _HIT_SECONDS, at, side, (dx, dy))


def _bomb(one: Round) -> Iterator[Mark]:
    """Return the bomb on the ground. On a player it is one of that player's flags."""
    carried = one.time[((one.flags & HAS_BOMB != 0) & one.alive).any(axis=1)]
    events = one.events[np.isin(one.events["kind"], (Event.BOMB_DROP, Event.BOMB_PICKUP, Event.PLANT))]
    for index, event in enumerate(events):
        if event["kind"] == Event.PLANT:
            yield Mark("planted", event["time"], FOREVER, event["position"])
        elif event["kind"] == Event.BOMB_DROP:
            ends = [
                *events["time"][index + 1 :],
                *carried[carried > event["time"] + _HIT_SECONDS][:1],
                FOREVER,
            ]
            yield Mark("bomb", event["time"], min(ends), event["position"])
