"""Counter-Strike 2 demos (.dem), through awpy, which is an optional extra."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from .._base.errors import InputError
from . import counterstrike as cs
from .draft import CUT_OFF, KNIFE_ROUND, NO_TRACKS, RESTARTED, WARM_UP, Draft, Dropped, Happening
from .flashes import Flash, flashes_in_track
from .limits import check_round_size
from .types import Event, Player
from .weapons import GUNS, weapon_class

FRAMES_PER_SECOND = 8
_SIDES = {"terrorist": 0, "counter-terrorist": 1}
_PLACE = "m_szLastPlaceName"
_Row = Mapping[str, Any]


def read_demo(path: Path) -> list[Draft | Dropped]:
    """The rounds of one demo, at `FRAMES_PER_SECOND`."""
    try:
        import awpy
    except ImportError:
        raise InputError(
            "it is a demo, which needs awpy. Install fogstrike with its `demos` extra."
        ) from None
    if not hasattr(awpy.Demo, "snapshots"):
        raise InputError("it is a demo, which needs awpy 3.1 or later. Upgrade awpy.")
    with open(path, "rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    try:
        return list(demo_rounds(awpy.Demo(path), content))
    except BaseException as error:
        # A panic of awpy's compiled parser is no Exception, and its class cannot be imported.
        if isinstance(error, awpy.InvalidDemoError) or type(error).__name__ == "PanicException":
            raise InputError(f"the demo is cut short or damaged ({error}). Download it again.") from None
        raise


def demo_rounds(demo: Any, content_hash: str) -> Iterator[Draft | Dropped]:
    """The rounds of an `awpy.Demo`."""
    headers = demo.rounds.sort("end_tick").to_dicts()
    map_name, rate = demo.header["map_name"], demo.tick_rate
    if not headers:
        seconds = demo.header.get("playback_time")
        length = f" ({seconds:.0f} s on {map_name})" if seconds else ""
        raise InputError(f"the demo opens{length}, but holds no complete round. Give a demo of a match.")
    teams = dict(demo.players.select("steamid", "team_clan_name").iter_rows())
    match = cs.match_id(teams.values(), map_name, content_hash)
    faults = [_fault(header) for header in headers]
    numbers = [None if fault else header["round_num"] for header, fault in zip(headers, faults, strict=True)]
    playable = []
    for header, fault, again in zip(headers, faults, cs.played_again(numbers), strict=True):
        if fault or again:
            yield Dropped(match, header["round_num"], fault or RESTARTED)
        else:
            check_round_size(
                header["round_num"], 0, 0, (header["end_tick"] - header["freeze_end_tick"]) / rate
            )
            playable.append(header)
    if not playable:
        return
    stride = max(1, round(rate / FRAMES_PER_SECOND))
    ticks = [tick for h in playable for tick in range(h["freeze_end_tick"], h["end_tick"], stride)]
    states = _states(demo, ticks)
    for header in playable:
        start, end = header["freeze_end_tick"], header["end_tick"]
        roster: dict[str, Player] = {}
        records = []
        for row in _between(states, "tick", start, end - 1):
            key = cs.player_key(row["steamid"], row["name"])
            if key not in roster:
                team = teams.get(row["steamid"]) or ""
                roster[key] = Player(row["name"] or key, key, _SIDES[row["side"]], team, cs.is_person(key))
            records.append(_record(row, key, (row["tick"] - start) / rate))
        if not records:
            yield Dropped(match, header["round_num"], NO_TRACKS)
            continue
        yield cs.draft_from_records(
            records,
            roster,
            _happenings(demo, list(roster), start, end),
            _flashes(states.filter(pl.col("tick").is_between(start, end - 1)), start, rate),
            match=match,
            number=header["round_num"],
            map_name=map_name,
            winner=cs.SIDE_CODES[header["winner"]],
            reason=cs.REASON_CODES.get(header["reason"], "unknown"),
            duration=(end - start) / rate,
        )


def _fault(header: _Row) -> str | None:
    start = header["freeze_end_tick"]
    if header["is_knife_round"]:
        return KNIFE_ROUND
    if header["round_num"] < 1:
        return WARM_UP
    decided = header["winner"] in cs.SIDE_CODES and header["reason"] not in cs.UNDECIDED_CODES
    return None if decided and start is not None and start < header["end_tick"] else CUT_OFF


def _states(demo: Any, ticks: list[int]) -> pl.DataFrame:
    """The players at the given ticks. Snapshots have no places, which only the full table of ticks gives."""
    states = demo.snapshots(ticks=ticks).filter(pl.col("side").is_in(list(_SIDES)))
    places = demo.ticks([_PLACE]).filter(pl.col("tick").is_in(ticks), pl.col("steamid") > 0)
    keys = ["tick", "steamid"]
    places = places.select(*(pl.col(key).cast(states.schema[key]) for key in keys), place=pl.col(_PLACE))
    return states.join(places.unique(keys), on=keys, how="left", maintain_order="left")


def _between(table: pl.DataFrame, column: str, start: int, end: int) -> Iterator[dict[str, Any]]:
    return table.filter(pl.col(column).is_between(start, end)).iter_rows(named=True)


def _record(row: _Row, key: str, time: float) -> cs.Record:
    health = row["health"] or 0
    flags = cs.player_flags(row["has_bomb"], row["has_defuser"])
    state = (row["yaw"], health, health > 0, weapon_class(row["active_weapon"]), flags, row["place"])
    return cs.Record(time, key, row["x"], row["y"], row["z"], *state)


def _flashes(states: pl.DataFrame, start: int, rate: float) -> Iterator[tuple[str, Flash]]:
    for (steam_id, name), rows in states.sort("tick").group_by("steamid", "name"):
        time, duration = (rows["tick"].to_numpy() - start) / rate, rows["flash_duration"].fill_null(0.0)
        for flash in flashes_in_track(time, duration.to_numpy()):
            yield cs.player_key(steam_id, name), flash


def _happenings(demo: Any, keys: list[str], start: int, end: int) -> Iterator[Happening]:
    slots = {key: slot for slot, key in enumerate(keys)}

    def who(row: _Row, role: str = "") -> int:
        return slots.get(cs.player_key(row[f"{role}steamid"], row[f"{role}name"]), -1)

    def where(row: _Row, role: str = "") -> tuple[float, float, float] | None:
        return cs.known_point(*(row[role + axis] for axis in "xyz"))

    def when(tick: int) -> float:
        return float((tick - start) / demo.tick_rate)

    for row in _between(demo.shots, "tick", start, end):
        if (weapon := weapon_class(row["weapon"])) in GUNS:
            yield Happening(when(row["tick"]), Event.SHOT, who(row), weapon=weapon, position=where(row))
    health = dict.fromkeys(range(-1, len(keys)), 100)
    for kind, table in ((Event.DAMAGE, demo.damages), (Event.KILL, demo.kills)):
        for row in _between(table, "tick", start, end):
            victim, amount = who(row, "victim_"), 0
            if kind == Event.DAMAGE:
                # The logged damage of a killing hit can exceed the health that was left.
                amount, health[victim] = min(row["dmg_health"], health[victim]), row["health_post"]
            headshot = row["hitgroup_name"] == "head"
            yield Happening(
                when(row["tick"]),
                kind,
                who(row, "attacker_"),
                victim,
                weapon_class(row["weapon"]),
                amount=amount,
                position=where(row, "attacker_"),
                target_position=where(row, "victim_"),
                flags=cs.kill_flags(
                    row.get("penetrated"), row.get("thrusmoke"), row.get("headshot", headshot)
                ),
            )
    for row in _between(demo.bomb, "tick", start, end):
        if row["event"] in cs.BOMB_EVENTS:
            kind, label = cs.BOMB_EVENTS[row["event"]], cs.site_name(row["bombsite"])
            yield Happening(when(row["tick"]), kind, who(row), position=where(row), label=label)
    for kind, table in ((Event.SMOKE, demo.smokes), (Event.FIRE, demo.fires)):
        for row in _between(table, "start_tick", start, end):
            until = None if row["end_tick"] is None else when(row["end_tick"])
            yield Happening(
                when(row["start_tick"]), kind, who(row, "thrower_"), until=until, position=where(row)
            )
    bursting = demo.grenades.filter(pl.col("type").is_in(["flashbang", "he"])).sort("tick")
    ends = bursting.unique(["entity_id", "entity_serial"], keep="last", maintain_order=True)
    for row in _between(ends, "tick", start, end):
        yield Happening(
            when(row["tick"]), cs.GRENADE_EVENTS[row["type"]], who(row, "thrower_"), position=where(row)
        )
