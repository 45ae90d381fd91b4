"""What the Counter-Strike formats share: names of events and outcomes, Steam ids, rows of tracks."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .draft import PLAYER_LEFT, Draft, Happening
from .flashes import Flash, mark_blind
from .types import HAS_BOMB, HAS_KIT, HEADSHOT, THROUGH_SMOKE, THROUGH_WALL, Event, Player, Weapon

TEAM_SIZE = 5
SMOKE_SECONDS_BEFORE_CS2 = 18.0
LOST_SECONDS = 1.0  # a parser can lose a player who is still there for this long
# The 64-bit id of the first individual Steam account. The game's own bots have small ids, or 0.
_FIRST_STEAM_ID = 76561197960265728

# The engine's numbers for the sides, and for the ways a round can end.
SIDE_CODES = {2: 0, 3: 1}
REASON_CODES = {1: "exploded", 7: "defused", 8: "elimination", 9: "elimination", 12: "time"}
UNDECIDED_CODES = (0, 10, 16, 17, 18)  # still in play, a draw, the game's start, and surrenders

END_REASONS: dict[str | None, str] = {
    "t_win": "elimination",
    "ct_win": "elimination",
    "target_bombed": "exploded",
    "bomb_defused": "defused",
    "time_ran_out": "time",
}
BOMB_EVENTS = {
    **dict.fromkeys(("picked_up", "pickup"), Event.BOMB_PICKUP),
    **dict.fromkeys(("dropped", "drop"), Event.BOMB_DROP),
    **dict.fromkeys(("plant_begin", "start_plant"), Event.PLANT_BEGIN),
    **dict.fromkeys(("planted", "plant", "finish_plant"), Event.PLANT),
    **dict.fromkeys(("defuse_begin", "defuse_start"), Event.DEFUSE_BEGIN),
    **dict.fromkeys(("defused", "defuse"), Event.DEFUSE),
    "exploded": Event.EXPLODE,
}
GRENADE_EVENTS = {
    "smoke": Event.SMOKE,
    "flashbang": Event.FLASH,
    **dict.fromkeys(("hegrenade", "he"), Event.GRENADE),
    **dict.fromkeys(("molotov", "incendiary"), Event.FIRE),
}


class Record(NamedTuple):
    """One player at one moment. `key` is whatever the format knows the player by."""

    time: float
    key: Hashable
    x: float | None
    y: float | None
    z: float | None
    yaw: float | None
    health: float
    alive: bool
    weapon: Weapon
    flags: int = 0
    place: str | None = None


def draft_from_records(
    records: Sequence[Record],
    roster: Mapping[Any, Player],
    happenings: Iterable[Happening],
    flashes: Iterable[tuple[Hashable, Flash]] = (),
    **facts: Any,
) -> Draft:
    """Make a draft whose frames are the records' times.

    Events name players by their order in `roster`; records and flashes name them by its keys.
    """
    columns = dict(zip(Record._fields, zip(*records, strict=True), strict=True))
    time, frame = np.unique(columns["time"], return_inverse=True)
    draft = Draft(players=list(roster.values()), time=time, happenings=list(happenings), **facts)
    slots = {key: slot for slot, key in enumerate(roster)}
    where = frame, [slots[key] for key in columns["key"]]
    draft.position[where] = np.array([columns[axis] for axis in "xyz"], np.float64).T
    for name in ("yaw", "health", "alive", "weapon", "flags"):
        draft.tracks[name][where] = np.array(columns[name], np.float64)
    draft.tracks["place"][where] = [draft.label(name) for name in columns["place"]]
    for key, flash in flashes:
        if key in slots:
            mark_blind(draft, slots[key], [flash])
    if not draft.labels:
        draft.missing.add("place")
    if draft.reason == "exploded" and all(one.kind != Event.EXPLODE for one in draft.happenings):
        draft.happenings.append(Happening(draft.duration or float(time[-1]), Event.EXPLODE))
    find_leavers(draft)
    draft.sort_players()
    return draft


def find_leavers(draft: Draft) -> None:
    """A living player whose track stops with no kill has left. Just before the end, they stay put."""
    recorded = draft.recorded
    killed = {one.target for one in draft.happenings if one.kind == Event.KILL}
    for slot in np.flatnonzero(recorded.any(axis=0) & ~recorded[-1]):
        last = np.flatnonzero(recorded[:, slot])[-1]
        if slot in killed or not draft.tracks["alive"][last, slot]:
            continue
        if draft.time[-1] - draft.time[last] > LOST_SECONDS:
            draft.fault = draft.fault or PLAYER_LEFT
        else:
            for track in (draft.position, *draft.tracks.values()):
                track[last:, slot] = track[last, slot]


def played_again(numbers: Sequence[int | None]) -> list[bool]:
    """Return, for each round in order of play, whether a later one has its number, as after a restart."""
    last = {number: index for index, number in enumerate(numbers)}
    return [number is not None and last[number] != index for index, number in enumerate(numbers)]


def match_id(teams: Iterable[str | None], map_name: str, content_hash: str) -> str:
    """Return an id that people can read, and that survives renaming the file."""
    return f"{' v '.join(sorted(set(filter(None, teams))))} {map_name} {content_hash[:8]}".strip()


def is_person(steam_id: str) -> bool:
    """Return whether a 64-bit Steam id is that of a person's account, and not of one of the game's bots."""
    return len(steam_id) == 17 and steam_id.isdecimal() and int(steam_id) >= _FIRST_STEAM_ID


def player_key(steam_id: int | None, name: str | None) -> str:
    """Return a player's Steam id or, since all bots share the id 0, a bot's name."""
    return str(steam_id) if is_person(str(steam_id)) else f"bot {name}"


def player_flags(bomb: object, kit: object) -> int:
    """Return the flags of a player in one frame."""
    return HAS_BOMB * bool(bomb) | HAS_KIT * bool(kit)


def kill_flags(wall: object = False, smoke: object = False, headshot: object = False) -> int:
    """Return the flags of a kill or a hit."""
    return THROUGH_WALL * bool(wall) | THROUGH_SMOKE * bool(smoke) | HEADSHOT * bool(headshot)


def site_name(site: str | None) -> str | None:
    """Return the letter of a site, whether it is written "a", "A" or "BombsiteA"."""
    return (site or "").upper().removeprefix("BOMBSITE").strip("_ ") or None


def known_point(x: float | None, y: float | None, z: float | None) -> tuple[float, float, float] | None:
    """Return the point, unless it is blank or the origin, which parsers write for an unknown one."""
    return None if x is None or y is None or z is None or not (x or y or z) else (x, y, z)
