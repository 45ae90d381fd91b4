"""CSViz logs of Counter-Strike: Source, as appendix B.2 of Rayner's thesis specifies them."""

from __future__ import annotations

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..._base.errors import InputError
from .. import counterstrike as cs
from ..draft import CUT_OFF, NO_TRACKS, PLAYER_LEFT, RESTARTED, Draft, Dropped, Found, Happening, Notice
from ..types import HAS_BOMB, Event, Player, Weapon

SIGNATURE = re.compile(
    r"^\W{0,2}!\s*(VERSION|ROUND[_ ]START|TICKRATE)\s*[,;\t]", re.IGNORECASE | re.MULTILINE
)
# The specification does not list the weapons' numbers. Its sample shows two: those with which the
# sides start a match, a Glock and a USP. Nothing tells a smoke's `DETONATE` from a flashbang's.
_WEAPONS = {12: Weapon.PISTOL, 28: Weapon.PISTOL}
# How many numbers follow each event that we read.
_EVENT_LENGTHS = {
    "KILL": 10,
    "HURT": 10,
    "QUIT": 2,
    "BOMB_PLANT": 5,
    "BOMB_PICKUP": 2,
    "BOMB_DROPPED": 5,
    "DETONATE": 6,
}
_PLAYER_FIELDS, _HOSTAGE_FIELDS = 12, 5
_FROZEN_UNITS = 2.0


@dataclass
class _Log:
    """The lines of one round. Times are still frame numbers, which count ticks."""

    map_name: str = ""
    tick_rate: float | None = None
    frame: float | None = None
    outcome: tuple[int, int] | None = None
    roster: dict[int, Player] = field(default_factory=dict)
    records: dict[tuple[float, int], cs.Record] = field(default_factory=dict)
    events: list[tuple[str, list[float]]] = field(default_factory=list)


def read_csviz(lines: Iterable[str]) -> Iterator[Found]:
    """Read the rounds of one log, which usually holds one."""
    logs, begun = [_Log()], False
    for number, line in enumerate(lines, 1):
        line = line.strip(" \t\n\r,;\ufeff\x1a")
        begun = begun or line.startswith("!")
        if begun and line:
            try:
                _read_line(logs, line)
            except ValueError as error:
                raise InputError(
                    f"line {number} is not a CSViz line: {error}. Correct or delete it."
                ) from None
    logs = [log for log in logs if log.records] or logs[:1]
    content = repr([list(log.records.values())[:: 1 + len(log.records) // 200] for log in logs])
    match = cs.match_id((), logs[0].map_name, hashlib.sha256(content.encode()).hexdigest())
    if any(word == "DETONATE" for log in logs for word, _ in log.events):
        yield Notice("its grenades are left out, for CSViz does not say which number is which grenade.")
    for number, log in enumerate(logs, 1):
        if not log.records:
            yield Dropped(match, number, NO_TRACKS)
        elif log.outcome is None:
            yield Dropped(match, number, CUT_OFF if log is logs[-1] else RESTARTED)
        elif log.outcome[0] not in cs.SIDE_CODES or log.outcome[1] in cs.UNDECIDED_CODES:
            yield Dropped(match, number, CUT_OFF)
        else:
            yield _draft(log, match, number, *log.outcome)


def _numbers(fields: list[str], count: int) -> list[float]:
    if len(fields) < count:
        raise ValueError(f"it has {len(fields)} values where {count} belong")
    values = []
    for text in fields[:count]:
        try:
            values.append(float(text))
        except ValueError:
            values.append(math.nan)
        if not abs(values[-1]) < 1e12:
            raise ValueError(f"{text[:20]!r} is not a number")
    return values


def _read_line(logs: list[_Log], line: str) -> None:
    log = logs[-1]
    # A spreadsheet may have saved the log again with its own separator and decimal mark.
    separator = max(";\t,", key=lambda mark: line.count(mark) * (1 if mark == "," else 2))
    fields = [text.strip(' "') for text in line.split(separator)]
    values = [text.replace(",", ".") for text in fields]
    word = fields[0][1:].strip().upper().replace(" ", "_")
    if line[0] == "#":
        (log.frame,) = _numbers([word], 1)
    elif line[0] == "!":
        if word == "ROUND_START":
            logs.append(_Log(map_name="".join(fields[1:2]), tick_rate=log.tick_rate))
        elif word == "TICKRATE":
            # The server writes 100 as 100.000002.
            log.tick_rate = round(_numbers(values[1:], 1)[0], 3)
        elif word == "ROUND_END" and log.outcome is None:
            winner, code = _numbers(values[1:], 2)
            log.outcome = int(winner), int(code)
    elif log.outcome is not None:
        return
    elif line[0] == "*":
        if word in _EVENT_LENGTHS:
            log.events.append((word, _numbers(values[1:], _EVENT_LENGTHS[word])))
    elif len(fields) != _HOSTAGE_FIELDS or fields[1]:
        _read_player(log, fields, values)


def _read_player(log: _Log, fields: list[str], values: list[str]) -> None:
    if len(fields) < _PLAYER_FIELDS:
        raise ValueError(f"it has {len(fields)} values, and a player's update has {_PLAYER_FIELDS}")
    if log.frame is None:
        raise ValueError("it comes before the first frame number")
    key = int(_numbers(values, 1)[0])
    # Counted from the end, as a name may hold commas.
    team, weapon, health, x, y, z, _, yaw, _ = _numbers(values[-9:], 9)
    if int(team) not in cs.SIDE_CODES:
        return
    if (log.frame, key) in log.records:
        raise ValueError(f"player {key} already has a position in frame {log.frame:.0f}")
    if key not in log.roster:
        name, network_id = ",".join(fields[1:-10]), fields[-10].upper()
        log.roster[key] = Player(name, network_id, cs.SIDE_CODES[int(team)], human=network_id != "BOT")
    held = _WEAPONS.get(int(weapon), Weapon.OTHER)
    log.records[log.frame, key] = cs.Record(log.frame, key, x, y, z, yaw, health, health > 0, held)


def _end_of_freeze(records: list[cs.Record]) -> float:
    """The last frame before anybody moves, for the log includes freeze time and does not mark its end."""
    spawns: dict[object, cs.Record] = {}
    frames = [records[0].time] * 2
    for record in records:
        if record.time != frames[-1]:
            frames.append(record.time)
        spawn = spawns.setdefault(record.key, record)
        if math.dist((record.x or 0, record.y or 0), (spawn.x or 0, spawn.y or 0)) > _FROZEN_UNITS:
            return frames[-2]
    return frames[0]


def _draft(log: _Log, match: str, number: int, winner: int, code: int) -> Draft:
    rate = log.tick_rate
    if rate is None or rate < 1:
        raise InputError("it states no tick rate. Add a line such as !TICKRATE, 100 before the first frame.")
    logged = sorted(log.records.values(), key=lambda record: record.time)
    start = _end_of_freeze(logged)
    end = max([logged[-1].time, *(values[0] for _, values in log.events)])
    # Bots share one network id, and so do the players of an anonymised log.
    shared = Counter(player.id for player in log.roster.values())
    roster = {
        key: replace(player, name=player.name or str(key), id=f"{player.name} #{key}")
        if shared[player.id] > 1
        else player
        for key, player in log.roster.items()
    }
    records = [r._replace(time=(r.time - start) / rate) for r in logged if r.time >= start]
    left = any(word == "QUIT" and int(values[1]) in roster for word, values in log.events)
    draft = cs.draft_from_records(
        records,
        roster,
        (one._replace(time=(one.time - start) / rate) for one in _happenings(log, logged)),
        match=match,
        number=number,
        map_name=log.map_name,
        winner=cs.SIDE_CODES[winner],
        reason=cs.REASON_CODES.get(code, "unknown"),
        duration=(end - start) / rate,
        smoke_seconds=cs.SMOKE_SECONDS_BEFORE_CS2,
        missing={"shots", "weapon"},
        fault=PLAYER_LEFT if left else None,
    )
    _follow_the_bomb(draft)
    _measure_damage(draft)
    return draft


def _happenings(log: _Log, records: list[cs.Record]) -> Iterator[Happening]:
    slots = {float(key): slot for slot, key in enumerate(log.roster)}
    carrier = -1.0
    for word, (frame, *values) in sorted(log.events, key=lambda event: event[1][0]):
        subject = slots.get(values[0], -1)
        if word in ("KILL", "HURT"):
            yield Happening(
                frame,
                Event.KILL if word == "KILL" else Event.DAMAGE,
                slots.get(values[1], -1),
                subject,
                _WEAPONS.get(int(values[2]), Weapon.OTHER),
                position=cs.known_point(*values[6:9]),
                # A kill gives its victim's position at the height of the eyes, so the track's is used.
                target_position=None if word == "KILL" else cs.known_point(*values[3:6]),
            )
        elif word == "BOMB_PICKUP":
            carrier = values[0]
            yield Happening(frame, Event.BOMB_PICKUP, subject)
        elif word == "BOMB_DROPPED":
            yield Happening(frame, Event.BOMB_DROP, subject, position=cs.known_point(*values[1:4]))
        elif word == "BOMB_PLANT":
            # The line names neither the planter nor the height: both are those of whoever stands nearest.
            site, _, x, y = values
            attackers = [r for r in records if r.time <= frame and log.roster[r.key].side == 0]  # type: ignore[index]
            near = [r for r in attackers if r.time == attackers[-1].time] or records[:1]
            planter = min(near, key=lambda r: (r.key != carrier, math.dist((r.x or 0, r.y or 0), (x, y))))
            actor = list(log.roster).index(planter.key)  # type: ignore[arg-type]
            yield Happening(frame, Event.PLANT, actor, position=(x, y, planter.z or 0.0), label=f"{site:g}")


def _follow_the_bomb(draft: Draft) -> None:
    for one in sorted(draft.happenings, key=lambda one: one.time):
        if one.kind in (Event.BOMB_PICKUP, Event.BOMB_DROP, Event.PLANT):
            later = draft.time >= one.time
            draft.tracks["flags"][later] = 0
            if one.kind == Event.BOMB_PICKUP and one.actor >= 0:
                draft.tracks["flags"][later, one.actor] = HAS_BOMB
    if draft.reason == "defused":
        draft.happenings.append(Happening(draft.duration or 0.0, Event.DEFUSE))


def _measure_damage(draft: Draft) -> None:
    """Share each loss of health between two frames among the hits, whose size is not logged."""
    health = np.where(draft.recorded, draft.tracks["health"], 0.0)
    killed = {one.target for one in draft.happenings if one.kind == Event.KILL}
    after = np.vstack([health[1:], health[-1]])
    after[-1, [slot for slot in killed if slot >= 0]] = 0.0
    hits = {
        index: (max(int(np.searchsorted(draft.time, one.time)) - 1, 0), one.target)
        for index, one in enumerate(draft.happenings)
        if one.kind == Event.DAMAGE and one.target >= 0
    }
    counts = Counter(hits.values())
    for index, where in hits.items():
        amount = max(float(health[where] - after[where]), 0.0) / counts[where]
        draft.happenings[index] = draft.happenings[index]._replace(amount=amount)
