"""Counter-Strike 2 demos (.dem), through awpy, which is an optional extra."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ..._base.errors import InputError
from .. import counterstrike as cs
from ..draft import (
    CUT_OFF,
    KNIFE_ROUND,
    NO_TRACKS,
    PLAYER_LEFT,
    RESTARTED,
    WARM_UP,
    Draft,
    Dropped,
    Found,
    Happening,
)
from ..flashes import Flash, flashes_in_track
from ..limits import check_round_size
from ..types import Event, Player
from ..weapons import GUNS, weapon_class

FRAMES_PER_SECOND = 8
BEFORE_BACKUP = "played before a restored backup"
_OTHER_MODES = {("1", "0"): "an arms race", ("1", "2"): "a deathmatch"}  # by game_type and game_mode
_SIDES = {"terrorist": 0, "counter-terrorist": 1}
_PLACE = "m_szLastPlaceName"
_Row = Mapping[str, Any]


def read_demo(path: Path) -> list[Found]:
    """Read the rounds of one demo, at `FRAMES_PER_SECOND`."""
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


def demo_rounds(demo: Any, content_hash: str) -> Iterator[Found]:
    """Read the rounds of an `awpy.Demo`."""
    if mode := _OTHER_MODES.get((demo.convars.get("game_type"), demo.convars.get("game_mode"))):
        raise InputError(f"it is a demo of {mode}, which has no rounds. Give a demo of a bomb defusal match.")
    headers = demo.rounds.sort("end_tick").to_dicts()
    map_name, rate = demo.header["map_name"], demo.tick_rate
    if not headers:
        seconds = demo.header.get("playback_time")
        length = f" ({seconds:.0f} s on {map_name})" if seconds else ""
        raise InputError(f"the demo opens{length}, but holds no complete round. Give a demo of a match.")
    teams = dict(demo.players.select("steamid", "team_clan_name").iter_rows())
    match = cs.match_id(teams.values(), map_name, content_hash)
    yield from _unlisted_rounds(demo, headers, match)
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
    if playable:
        stride = max(1, round(rate / FRAMES_PER_SECOND))
        ticks = [tick for h in playable for tick in range(h["freeze_end_tick"], h["end_tick"], stride)]
        states = _states(demo, ticks)
        yield from (_draft(demo, header, states, match, teams) for header in playable)


def _draft(
    demo: Any, header: _Row, states: pl.DataFrame, match: str, teams: Mapping[int, str | None]
) -> Draft | Dropped:
    start, end, rate = header["freeze_end_tick"], header["end_tick"], demo.tick_rate
    states = states.filter(pl.col("tick").is_between(start, end - 1))
    roster: dict[str, Player] = {}
    records = []
    for row in states.iter_rows(named=True):
        key = cs.player_key(row["steamid"], row["name"])
        if key not in roster:
            team = teams.get(row["steamid"]) or ""
            roster[key] = Player(row["name"] or key, key, _SIDES[row["side"]], team, cs.is_person(key))
        records.append(_record(row, key, (row["tick"] - start) / rate))
    if not records:
        return Dropped(match, header["round_num"], NO_TRACKS)
    return cs.draft_from_records(
        records,
        roster,
        _happenings(demo, list(roster), start, end),
        _flashes(states, start, rate),
        match=match,
        number=header["round_num"],
        map_name=demo.header["map_name"],
        winner=cs.SIDE_CODES[header["winner"]],
        reason=cs.REASON_CODES.get(header["reason"], "unknown"),
        duration=(end - start) / rate,
        fault=PLAYER_LEFT if _someone_disconnected(demo, states, start, end) else None,
    )


def _events(demo: Any, name: str) -> list[dict[str, Any]]:
    """Return the game's own events of one name. All their values but the tick are strings."""
    return demo.events[name].to_dicts() if name in demo.events else []


def _unlisted_rounds(demo: Any, headers: Sequence[_Row], match: str) -> Iterator[Dropped]:
    """Find the rounds that began, but that awpy does not list.

    Whenever the count of rounds falls, as when a backup is restored, awpy forgets every round so far.
    Their numbers go with them, so they are numbered from the demo's start.
    """
    listed = [header["freeze_end_tick"] for header in headers if header["freeze_end_tick"] is not None]
    for count, event in enumerate(_events(demo, "round_freeze_end"), 1):
        if any(abs(event["tick"] - tick) <= demo.tick_rate for tick in listed):
            continue
        following = next((header for header in headers if header["end_tick"] > event["tick"]), None)
        if following is None:
            yield Dropped(match, headers[-1]["round_num"] + 1, CUT_OFF)
        elif following is headers[0] and following["round_num"] > 1:
            yield Dropped(match, count, BEFORE_BACKUP)
        else:
            yield Dropped(match, following["round_num"], RESTARTED)


def _someone_disconnected(demo: Any, states: pl.DataFrame, start: int, end: int) -> bool:
    """Return whether a living player disconnected, which the game may also log as their death."""
    for event in _events(demo, "player_disconnect"):
        tick = event["tick"]
        if start < tick < end:
            living = _between(states.filter(pl.col("health") > 0), "tick", tick - round(demo.tick_rate), tick)
            if any(
                str(row["steamid"]) == event.get("xuid")
                if row["steamid"]
                else row["name"] == event.get("name")
                for row in living
            ):
                return True
    return False


def _fault(header: _Row) -> str | None:
    start = header["freeze_end_tick"]
    if header["is_knife_round"]:
        return KNIFE_ROUND
    if header["round_num"] < 1:
        return WARM_UP
    decided = header["winner"] in cs.SIDE_CODES and header["reason"] not in cs.UNDECIDED_CODES
    return None if decided and start is not None and start < header["end_tick"] else CUT_OFF


def _states(demo: Any, ticks: list[int]) -> pl.DataFrame:
    """Return the players at the given ticks.

    Snapshots have no places, which only the full table of ticks gives.
    """
    # A row has neither id nor name when awpy loses a player for a moment. That leaves a gap to repair.
    named = (pl.col("steamid") > 0) | (pl.col("name") != "")
    states = demo.snapshots(ticks=ticks).filter(pl.col("side").is_in(list(_SIDES)), named)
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
    for kind, table, begun in (
        (Event.SMOKE, demo.smokes, "smokegrenade_detonate"),
        (Event.FIRE, demo.fires, "inferno_startburn"),
    ):
        for row in _between(table, "start_tick", start, end):
            until = None if row["end_tick"] is None else when(row["end_tick"])
            yield Happening(
                when(row["start_tick"]), kind, who(row, "thrower_"), until=until, position=where(row)
            )
        # awpy's tables leave out those whose end was not logged.
        listed = set(table.select("start_tick", "entity_id").iter_rows())
        for event in _events(demo, begun):
            tick, entity = event["tick"], int(event["entityid"])
            if start <= tick <= end and (tick, entity) not in listed:
                flight = demo.grenades.filter(
                    pl.col("tick").is_between(start, tick), entity_id=entity, type="smoke"
                )
                known = kind == Event.SMOKE and len(flight)
                thrower = who(flight.row(-1, named=True), "thrower_") if known else -1
                at = cs.known_point(*(float(event[axis]) for axis in "xyz"))
                yield Happening(when(tick), kind, thrower, position=at)
    bursting = demo.grenades.filter(pl.col("type").is_in(["flashbang", "he"])).sort("tick")
    ends = bursting.unique(["entity_id", "entity_serial"], keep="last", maintain_order=True)
    for row in _between(ends, "tick", start, end):
        yield Happening(
            when(row["tick"]), cs.GRENADE_EVENTS[row["type"]], who(row, "thrower_"), position=where(row)
        )
