"""Tables of tracks, with one row per player and moment, in any order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
from msgspec import structs

from ..._base.errors import InputError
from ..draft import CUT_OFF, NO_TRACKS, WARM_UP, Dropped, Found, Notice
from ..frames import natural_order
from ..limits import check_round_size
from ..matches import short_map_name
from ..settings import LogSettings
from ..types import GAMES, TELEPORT_SPEED
from .attempts import Attempt, Splitter
from .clock import find_clock
from .columns import TRACK_COLUMNS, plain_name
from .doubts import doubt_angles, doubt_direction, doubt_speed, measure_pace
from .drafts import Drafter
from .events import EventTable
from .matches import assign_matches
from .players import Roster
from .sheets import Rows, Sheet, counts_wins, list_titles, locate_columns, split_by_round, take
from .sides import SideNames
from .starts import check_countdown, runs_through_matches, set_starts

_STRAY_MOMENTS = 2  # a map that a round names no more often than this is a slip
CS2_TICK_RATE = 64.0  # of every Counter-Strike 2 demo


def read_table(sheet: Sheet, settings: LogSettings, events: EventTable | None) -> Iterator[Found]:
    """Read the rounds of a table, sorted by match and number. A table with no match column leaves it ""."""
    yield from _TableReader(sheet, settings).read(events)


def _check_columns(sheet: Sheet, found: set[str], settings: LogSettings) -> None:
    depth = "z" if settings.up_axis == "y" else "y"
    needs = {"round": {"round"}, "time": {"time", "tick"}, "player": {"player", "player_id"}}
    needs |= {"side": {"side"}, "x": {"x"}, depth: {depth}}
    if settings.game in ("deathmatch", "course"):
        del needs["side"]
    lacking = [need for need, columns in needs.items() if not columns & found]
    events = {plain_name(title) for title in sheet.header} & {
        "kind",
        "event",
        "victim",
        "victimname",
        "target",
    }
    if len(lacking) > 3 and sheet.delimiter and not events:
        raise InputError(
            "it is not a log that fogstrike reads. A table needs a header with round, time, player, "
            "side, x and y, or the columns setting; docs/data.md lists the other formats."
        )
    if lacking:
        remedy = f"Name yours with --column {lacking[0]}=NAME (the columns setting)."
        raise InputError(
            f"it has no column for {' or '.join(lacking)}. {list_titles(sheet)} "
            + ("If it holds events, give it with --events." if events else remedy)
        )
    if "time" not in found and settings.tick_rate is None:
        raise InputError("it counts ticks, and games differ in their rate. Give --tick-rate (tick_rate).")


class _TableReader:
    def __init__(self, sheet: Sheet, settings: LogSettings) -> None:
        sources = locate_columns(sheet, TRACK_COLUMNS, settings.columns)
        if "round" in sources and "time" not in sources and not settings.tick_rate and counts_wins(sources):
            settings = structs.replace(settings, tick_rate=CS2_TICK_RATE)
        self.settings = settings
        _check_columns(sheet, set(sources), settings)
        table = self.table = split_by_round(sheet, TRACK_COLUMNS, sources, settings.decimal)
        if not table.pieces:
            raise InputError("it has a header but no rows. Give a table with one row per player and moment.")
        self.sides = (
            SideNames(table.words["side"], settings.sides, table.from_to_frame) if "side" in sources else None
        )
        self.counter_strike = bool(self.sides and self.sides.counter_strike)
        self.roster = Roster(table)
        self.maps = table.merged_codes("map", short_map_name)
        self.dropped: list[Dropped] = []

    def read(self, events: EventTable | None) -> Iterator[Found]:
        rounds = self._rounds()
        yield from self.dropped
        anyone_dies = not all(one.rows["alive"].all() for one in rounds)
        drafter = Drafter(
            self.table,
            self.settings,
            self.roster,
            self.sides,
            events,
            anyone_dies or self._says_who_lives(rounds),
        )
        count = len(rounds)
        rounds.reverse()
        while rounds:  # so that each round's rows are freed once they are drafted
            one = rounds.pop()
            yield drafter.draft(one, self._game(one))
        if 2 * len(drafter.leavers) > count and not (anyone_dies or self.settings.keep_all):
            raise InputError(
                f"in {len(drafter.leavers)} of its {count} rounds a player left: the rows stop while the "
                f"player is alive, as for {drafter.leavers[0]}. --keep-all (keep_all) keeps such rounds. If "
                "rows stop at a death, give the kills with --events, or delete the columns alive and health."
            )
        if self.roster.float_ids:
            yield Notice("its ids were saved as floats and lost digits, so players go by their names.")

    def _rounds(self) -> list[Attempt]:
        """Return the rounds that stand, in order, each with the start of its clock."""
        keys = sorted(self.table.pieces, key=lambda key: (natural_order(key[0]), key[0], key[1]))
        attempts = [one for key in keys for one in self._attempts(*key)]
        # What fogstrike wrote reads back the same, whatever its bots did or its game allows.
        trusted = self.table.from_to_frame and not (
            self.counter_strike and any(one.rows["human"].any() for one in attempts)
        )
        if not trusted:
            for one in attempts:
                self.roster.check_one_place(one.rows, one.number)
                if one.clock.scale < 0:
                    check_countdown(one, self.table)
            attempts = self._in_credible_units(attempts)
            attempts = [
                one for _, same in groupby(attempts, lambda one: one.match) for one in self._split(list(same))
            ]
            self._mark_scraps(attempts)
        self.dropped += [
            Dropped(f"{one.match} {one.part}".strip(), one.number, one.fault) for one in attempts if one.fault
        ]
        rounds = [one for one in attempts if not one.fault]
        forward = trusted or self.settings.clock or any(one.clock.by_ticks for one in rounds)
        if not (forward or runs_through_matches(rounds)) and (
            doubt := doubt_direction(rounds, self.settings, self.table.unit("yaw"))
        ):
            raise InputError(doubt)
        set_starts(rounds, self.table, self.settings.clock or ("round" if self.table.from_to_frame else None))
        return rounds

    def _attempts(self, match: str, number: int) -> Iterator[Attempt]:
        """Return all the rows of a number, once for each of their maps."""
        rows = self.table.rows((match, number))
        del self.table.pieces[match, number]
        if "warmup" in rows and not len((rows := take(rows, rows["warmup"] <= 0))["line"]):
            self.dropped.append(Dropped(match, number, WARM_UP))
            return
        for on_map in self._by_map(rows, number):
            one = self._timed(match, number, on_map)
            if one is None:
                self.dropped.append(Dropped(match, number, NO_TRACKS))
            else:
                yield one

    def _by_map(self, rows: Rows, number: int) -> list[Rows]:
        if "map" not in rows or len(self.maps) <= 2:
            return [rows]
        maps, moments = self.maps[rows["map"]], rows["time" if "time" in rows else "tick"]
        named = np.unique(maps[rows["map"] > 0])
        played = [code for code in named if len(np.unique(moments[maps == code])) > _STRAY_MOMENTS]
        if len(played) < 2:
            return [rows]
        if (stray := ~np.isin(maps, played)).any():
            cause = f"round {number} is played on {len(played)} maps, and this row names none of them"
            raise self.table.fault(rows, stray.argmax(), f"{cause}. Correct its map.")
        return [take(rows, maps == code) for code in played]

    def _timed(self, match: str, number: int, rows: Rows) -> Attempt | None:
        """Return the rows of play, with "seconds", "position", "alive" and "slot"; None if there are none."""
        column = "time" if "time" in rows else "tick"
        frozen = take(rows, rows["frozen"] > 0) if "frozen" in rows else take(rows, slice(0))
        rows = self._sided(take(rows, rows["frozen"] <= 0) if "frozen" in rows else rows)
        if not len(rows["line"]):
            return None
        if (blank := np.isnan(rows[column])).any():
            raise self.table.fault(rows, blank.argmax(), "it has no time. Fill it in, or delete the row.")
        clock = find_clock(rows, self.settings, self.table.unit("time"))
        seconds = rows["seconds"] = clock.of_rows(rows)
        points = np.column_stack([rows.pop(axis, np.zeros(len(seconds))) for axis in "xyz"])
        rows["position"] = self.settings.to_world(points, self.table.unit("x")).astype(np.float32)
        rows["alive"] = _alive(rows)
        rows.pop("time", None)
        order = np.argsort(seconds, kind="stable")
        if clock.scale > 0 and seconds.max() >= 0:
            order = order[seconds[order] >= 0]
        rows = self.roster.identify(take(rows, order), number)
        check_round_size(number, 0, int(rows["slot"][-1]) + 1, 0.0)
        return Attempt(
            match, number, self.table.word(rows, "map"), rows, clock, np.unique(clock.of_rows(frozen))
        )

    def _sided(self, rows: Rows) -> Rows:
        """Replace the side's code with its index, and drop those who only watch."""
        if self.sides is None:
            return rows | {"side": np.zeros(len(rows["line"]), np.int32)}
        words = self.table.words["side"]
        codes, first, inverse = np.unique(rows["side"], return_index=True, return_inverse=True)
        sides = [self.sides.index(words[code]) for code in codes]
        if None in sides:
            word = words[codes[sides.index(None)]]
            cause = f"the side {word[:40]!r} is not one of {', '.join(self.sides.names[:8])}"
            remedy = "Correct it, or list the game's sides in the sides setting."
            raise self.table.fault(
                rows, first[sides.index(None)], f"{cause if word else 'it has no side'}. {remedy}"
            )
        rows["side"] = np.array(sides, np.int32)[inverse]
        return take(rows, rows["side"] >= 0)

    def _in_credible_units(self, attempts: list[Attempt]) -> list[Attempt]:
        """Refuse speeds and angles that need a unit which neither the table nor the settings state."""
        settings, table = self.settings, self.table
        length_known = bool(settings.units or table.unit("x"))
        time_known = bool(settings.time_unit or table.unit("time") or table.cells.has_clock_times)
        time_known |= "time" not in table.sources or bool("tick" in table.sources and settings.tick_rate)
        people = self.counter_strike and settings.played_by != "bots"
        pace = measure_pace(attempts, people)
        if settings.tick_rate and not time_known and pace and pace.whole_times and pace.speed < pace.slowest:
            attempts = [_in_ticks(one, settings.tick_rate) for one in attempts]
            pace, time_known = measure_pace(attempts, people), True
        if length_known and pace and not pace.whole_times and pace.speed < TELEPORT_SPEED:
            time_known = True  # times with fractions count nothing, and minutes would make it far faster
        doubts = []
        if not (length_known and time_known):
            doubts.append(
                doubt_speed(pace, None if time_known else table.sources["time"].title, length_known)
            )
        if not (settings.yaw_unit or table.unit("yaw")):
            doubts.append(doubt_angles(attempts, settings))
        if any(doubts):
            raise InputError(" Also, ".join(filter(None, doubts)))
        return attempts

    def _split(self, wholes: list[Attempt]) -> list[Attempt]:
        """Return the attempts under one match's id. If a number comes up on two maps, each map is a match."""
        several = len({one.number for one in wholes}) < len(wholes)
        maps: dict[str, list[Attempt]] = {}
        for one in wholes:
            maps.setdefault(short_map_name(one.map_name) if several else "", []).append(one)
        found = []
        for on_map in maps.values():
            for one in on_map:
                one.part = on_map[0].map_name if several else ""
            attempts = list(Splitter(self.table, self._game(on_map[0])).split(on_map, self.table.counts_wins))
            for one in attempts:
                self.roster.check_one_roster(one.rows, one.number)
            assign_matches(attempts, self.table)
            found += sorted(attempts, key=lambda one: (natural_order(one.part), one.number))
        return found

    def _mark_scraps(self, attempts: list[Attempt]) -> None:
        """Among rounds that last, a single moment is no round, and a single row is a slip."""
        if not any(len(np.unique(one.rows["seconds"][:1000])) > 4 for one in attempts):
            return
        for one in attempts:
            if len(one.rows["line"]) == 1:
                cause = f"it is the only row of round {one.number}" + f" of {one.match[:40]!r}" * bool(
                    one.match
                )
                raise self.table.fault(one.rows, 0, f"{cause}. Correct its round or match, or delete it.")
            if not one.step:
                one.fault = one.fault or CUT_OFF

    def _game(self, one: Attempt) -> str:
        game = self.settings.game or self.table.word(one.rows, "game").lower()
        return game if game in GAMES else "defuse" if self.counter_strike else "other"

    def _says_who_lives(self, rounds: list[Attempt]) -> bool:
        """For a table with no dead. Health that falls and never reaches 0 is that of the living alone."""
        if "alive" in self.table.sources or "dead" in self.table.sources:
            return True
        health = [np.unique(one.rows["health"]) for one in rounds if "health" in one.rows]
        return np.count_nonzero(np.isfinite(np.unique(np.concatenate([np.zeros(0), *health])))) == 1


def _alive(rows: Rows) -> np.ndarray:
    alive = ~(rows["health"] <= 0) if "health" in rows else np.ones(len(rows["line"]), bool)
    for name, alive_if in (("dead", 0), ("alive", 1)):
        if name in rows:
            alive = np.where(rows[name] < 0, alive, rows[name] == alive_if)
    return alive


def _in_ticks(one: Attempt, rate: float) -> Attempt:
    """Return the attempt, if its column of time counts ticks."""
    clock = replace(one.clock, scale=one.clock.scale / rate, tick_zero=0.0)
    return replace(
        one, rows=one.rows | {"seconds": one.rows["seconds"] / rate}, clock=clock, frozen=one.frozen / rate
    )
