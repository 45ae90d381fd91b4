"""The columns that a table may have, and the names that they go by."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..._base.errors import InputError
from ..settings import ANGLE_UNITS, LENGTH_UNITS, TIME_UNITS

Kind = Literal["text", "number", "clock", "flag"]


class Column(NamedTuple):
    """`names` are in order of preference, as `plain_name` writes them. A header may add one of `units`."""

    kind: Kind
    names: str
    units: Mapping[str, float] = {}


class Source(NamedTuple):
    """Where in a table a column was found, under what title, and the unit that the title states."""

    position: int
    title: str
    unit: str | None


def _axis(axis: str, *roles: str) -> Column:
    forms = [f"{role}{axis}" for role in roles] + [f"{axis}{role}" for role in roles if role]
    return Column("number", " ".join(forms), LENGTH_UNITS)


def _ids(*roles: str, bare: str = "") -> Column:
    kinds = f"id {_PLAYER_IDS} guid uuid uid".split()
    return Column("text", " ".join([*(role + kind for role in roles for kind in kinds), bare]))


_PLAYER_IDS = "playerid steamid steamid64 userid agentid accountid xuid"
_SHARED = {
    "match": Column("text", "match matchid matchname demo demoid demoname gameid game session sessionid"),
    "round": Column(
        "text", "round roundnum roundnumber roundno roundnr roundid roundindex totalroundsplayed episode"
    ),
    "time": Column(
        "clock", "time seconds second roundtime elapsed timestamp t gametime sec secs", TIME_UNITS
    ),
    "tick": Column("number", "tick ticks gametick frame framenumber frameid"),
    "map": Column("text", "map mapname"),
}
_POSITION_ROLES = ("", "pos", "position", "loc", "location", "player", "coord")
_PLAYER_ID = Column("text", f"{_PLAYER_IDS} {_ids('player').names}")
TRACK_COLUMNS = {
    **_SHARED,
    "player": Column("text", "player playername name nickname nick username user agent"),
    "player_id": _PLAYER_ID,
    "other_id": _PLAYER_ID,  # which the events may use
    "side": Column("text", "side playerside teamside teamnum teamnumber team teamname teamid faction"),
    "team": Column("text", "teamclanname clanname teamname team clan"),
    **{axis: _axis(axis, *_POSITION_ROLES) for axis in "xyz"},
    "yaw": Column("number", "yaw viewx viewyaw eyeyaw facing heading angle direction rotation", ANGLE_UNITS),
    "health": Column("number", "health hp hitpoints"),
    "alive": Column("flag", "alive isalive"),
    "dead": Column("flag", "dead isdead"),
    "valid": Column("flag", "valid"),
    "human": Column("flag", "human ishuman"),
    "bot": Column("flag", "bot isbot"),
    "weapon": Column("text", "weapon activeweapon activeweaponname weaponname"),
    "has_bomb": Column("flag", "hasbomb"),
    "has_kit": Column("flag", "haskit hasdefuser hasdefuse hasdefusekit"),
    "flashed": Column("flag", "flashed isflashed isblinded"),
    "place": Column("text", "place lastplacename placename callout areaname"),
    "warmup": Column("flag", "warmup iswarmup iswarmupperiod"),
    "frozen": Column("flag", "frozen isfreezeperiod isfreezetime"),
    "game": Column("text", "gamemode"),
    "winner": Column("text", "winner winnerside winningside roundwinner"),
    "reason": Column("text", "reason roundendreason endreason reasonname"),
    "duration": Column("number", "duration"),
}
EVENT_COLUMNS = {
    **_SHARED,
    "kind": Column("text", "kind event eventtype eventname type action bombaction"),
    "actor": Column(
        "text", "actor actorname attacker attackername killer killername player playername name throwername"
    ),
    "target": Column("text", "target targetname victim victimname"),
    # The game's own events call the victim of a hit, and the doer of anything else, the user.
    "user": Column("text", "user username"),
    "user_id": _ids("user"),
    "actor_id": _ids("actor", "attacker", "killer", "thrower", "player", bare=_PLAYER_IDS),
    "target_id": _ids("target", "victim"),
    "weapon": Column("text", "weapon weaponname"),
    "amount": Column("number", "amount damage hpdamagetaken healthdamage dmghealthreal dmghealth hpdamage"),
    "until": Column("clock", "until endtime"),
    **{axis: _axis(axis, *_POSITION_ROLES, "attacker", "killer", "actor") for axis in "xyz"},
    **{f"target_{axis}": _axis(axis, "target", "victim") for axis in "xyz"},
    "through_wall": Column("flag", "throughwall iswallbang wallbang penetrated penetratedobjects"),
    "through_smoke": Column("flag", "throughsmoke thrusmoke"),
    "headshot": Column("flag", "headshot isheadshot"),
    "label": Column("text", "label site bombsite"),
}
_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]\s*$")


def plain_name(text: str) -> str:
    """Return a name without its case, accents, spaces and punctuation."""
    return "".join(char for char in unicodedata.normalize("NFKD", text).casefold() if char.isalnum())


def find_columns(
    header: Sequence[str], columns: Mapping[str, Column], chosen: Mapping[str, str]
) -> dict[str, Source]:
    """Find which of `columns` the header has. `chosen` gives the user's titles for some of them."""
    chosen = {name.strip().lower(): title for name, title in chosen.items()}
    for name in chosen.keys() - columns.keys():
        raise InputError(f"{name!r} is not a column that can be mapped. Use one of {', '.join(columns)}.")
    titles = [_readings(title) for title in header]
    found: dict[str, Source] = {}
    for name in sorted(columns, key=lambda name: name not in chosen):
        column = columns[name]
        wanted = [plain_name(chosen[name])] if name in chosen else column.names.split()
        taken = {source.position for source in found.values()} if name not in chosen else set()
        for spelling in wanted:
            hits = [
                Source(position, header[position].strip(), unit if unit in column.units else None)
                for position, readings in enumerate(titles)
                if position not in taken and (unit := readings.get(spelling)) is not None
                if unit in column.units or not unit or _BRACKETS.search(header[position])
            ]
            if len(hits) > 1 and name in chosen:
                hits = [hit for hit in hits if hit.title == chosen[name].strip()] or hits
            if len(hits) > 1:
                raise InputError(
                    f"columns {hits[0].position + 1} ({hits[0].title!r}) and {hits[1].position + 1} "
                    f"({hits[1].title!r}) could both be {name}. Rename or delete one."
                )
            if hits:
                found[name] = hits[0]
                break
    return found


def count_known(header: Sequence[str], columns: Mapping[str, Column], chosen: Mapping[str, str]) -> int:
    """Return how many of `columns` a line would name, if it were the header."""
    names = {name for title in header for name in _readings(title)}
    known = sum(not names.isdisjoint(column.names.split()) for column in columns.values())
    return known + sum(plain_name(title) in names for title in chosen.values())


def _readings(title: str) -> dict[str, str]:
    """Return the names that a title may stand for, each with its unit: "time_ms" may be "time" in "ms"."""
    readings = {plain_name(title): ""}
    title = unicodedata.normalize("NFKC", title).strip()
    split = _BRACKETS.search(title) or re.search(
        r"(?:[\s_/.-]|(?<=[a-z])(?=[A-Z]))([A-Za-z][a-z]*|[A-Z]+)$", title
    )
    if split:
        readings[plain_name(title[: split.start()])] = plain_name(split[1])
    return readings
