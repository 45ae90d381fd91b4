"""Tables of tracks, with one row per player and moment, in any order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._base.errors import InputError
from .columns import TRACK_COLUMNS, plain_name
from .counterstrike import END_REASONS, REASON_CODES, is_person
from .draft import NO_TRACKS, WARM_UP, Draft, Dropped, Found, Notice
from .frames import PLAYER_FLAGS, natural_order
from .limits import check_round_size
from .repair import usual_step
from .settings import TIME_UNITS, LogSettings
from .sheets import Rows, Sheet, list_titles, locate_columns, split_by_round
from .table_events import EventTable
from .table_sides import SideNames
from .types import FULL_HEALTH, GAMES, REASONS, Player
from .weapons import weapon_class

# A round whose first time is later than this is on the clock of the whole match.
_LATEST_START_SECONDS = 10.0
# Frames much closer together than one player's rows mean that players were logged in turn.
_STAGGERED_SHARE = 0.6
_STRAY_FRAMES = 10  # in a round longer than this, a player with one row is probably a slip
_REASONS = {
    **{plain_name(name or ""): reason for name, reason in END_REASONS.items()},
    **{str(code): reason for code, reason in REASON_CODES.items()},
    **dict.fromkeys(("terroristswin", "tkilled", "ctkilled"), "elimination"),
    "targetsaved": "time",
    "bombexploded": "exploded",
    **{reason: reason for reason in REASONS},
}


@dataclass(frozen=True)
class _Clock:
    """Turns a round's times or ticks into seconds from its start; NaN if it has no such column."""

    settings: LogSettings
    unit: str | None
    start: float = np.nan
    start_tick: float = np.nan
    tick_rate: float = np.nan

    def __call__(self, column: str, values: np.ndarray, unit: str | None = None) -> np.ndarray:
        if column == "tick":
            return (values - self.start_tick) / self.tick_rate
        seconds = values / TIME_UNITS[self.settings.time_unit or unit or self.unit or "seconds"] - self.start
        # Subtracting a large start leaves noise in the last digits.
        return np.round(seconds, 6) if self.start else seconds


def read_table(sheet: Sheet, settings: LogSettings, events: EventTable | None) -> Iterator[Found]:
    """The rounds of a table, sorted by match and number. A table with no match column leaves it ""."""
    reader = _TableReader(sheet, settings, events)
    for key in sorted(reader.table.pieces, key=lambda key: (natural_order(key[0]), key[1])):
        yield reader.draft(*key)
        del reader.table.pieces[key]
    yield from reader.notices()


class _TableReader:
    def __init__(self, sheet: Sheet, settings: LogSettings, events: EventTable | None) -> None:
        self.settings, self.events = settings, events
        sources = locate_columns(sheet, TRACK_COLUMNS, settings.columns)
        self._check_columns(sheet, set(sources))
        self.table = split_by_round(sheet, TRACK_COLUMNS, sources, settings.decimal)
        if not self.table.pieces:
            raise InputError("it has a header but no rows. Give a table with one row per player and moment.")
        self.words = {name: self.table.cells.words(name) for name in TRACK_COLUMNS}
        # Only `Rounds.to_frame` writes all three.
        self.from_to_frame = {"valid", "human", "alive"} <= sources.keys()
        self.sides = (
            SideNames(self.words["side"], settings.sides, self.from_to_frame) if "side" in sources else None
        )
        self.weapons = np.array([weapon_class(name) for name in self.words["weapon"]])
        self.caseless = {
            name: np.unique(
                np.array([word.casefold() for word in self.words[name]], object), return_inverse=True
            )[1]
            for name in ("player", "player_id")
        }
        self.widest_angle = 0.0
        self.stray_row: str | None = None

    def _check_columns(self, sheet: Sheet, found: set[str]) -> None:
        depth = "z" if self.settings.up_axis == "y" else "y"
        needs = {"round": {"round"}, "time": {"time", "tick"}, "player": {"player", "player_id"}}
        needs |= {"side": {"side"}, "x": {"x"}, depth: {depth}}
        if self.settings.game in ("deathmatch", "course"):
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
        if "time" not in found and self.settings.tick_rate is None:
            raise InputError("it counts ticks, and games differ in their rate. Give --tick-rate (tick_rate).")

    def notices(self) -> Iterator[Notice]:
        if self.stray_row:
            yield Notice(f"{self.stray_row} in its round, and became a player. Check the spelling.")
        stated = self.settings.yaw_unit or self._unit("yaw") or self.from_to_frame
        if not stated and 1.0 < self.widest_angle <= 2 * np.pi + 1e-3:
            yield Notice(
                'every angle is within 2π, yet was read as degrees. Set yaw_unit if it is "radians".'
            )

    def _unit(self, name: str) -> str | None:
        return self.table.sources[name].unit if name in self.table.sources else None

    def _fault(self, rows: Rows, row: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.table.where(rows['line'][row])}: {cause}")

    def _word(self, rows: Rows, name: str, index: np.ndarray | slice = slice(None)) -> str:
        """The commonest value that is not blank in these rows of a text column."""
        codes, counts = np.unique(rows[name][index] if name in rows else [0], return_counts=True)
        words = [(count, self.words[name][code]) for code, count in zip(codes, counts, strict=True) if code]
        return max(words, default=(0, ""))[1]

    def draft(self, match: str, number: int) -> Draft | Dropped:
        rows = self.table.rows((match, number))
        for name in ("warmup", "frozen"):
            if name in rows:
                rows = _take(rows, rows[name] <= 0)
                if not len(rows["line"]):
                    return Dropped(match, number, WARM_UP if name == "warmup" else NO_TRACKS)
        rows, clock = self._timed(rows)
        rows = self._sided(rows)
        if not len(rows["line"]):
            return Dropped(match, number, NO_TRACKS)
        rows, slot = self._identified(rows, number)
        starts = np.flatnonzero(np.diff(slot, prepend=-1))
        time, frame = np.unique(rows["seconds"], return_inverse=True)
        check_round_size(number, len(time), len(starts), time[-1])
        draft = self._facts(match, number, rows, np.split(np.arange(len(slot)), starts[1:]), time)
        self._fill(draft, rows, (frame, slot))
        own_steps = np.diff(rows["seconds"])[np.diff(slot) == 0]
        own_step = float(np.quantile(own_steps, 0.5, method="lower")) if len(own_steps) else 0.0
        if len(time) > 1 and usual_step(time) < _STAGGERED_SHARE * own_step:
            draft.step = max(round(own_step, 6), 1e-6)
            check_round_size(number, int(time[-1] / draft.step), len(starts), time[-1])
            draft.repairs["rounds whose players were put on one clock"] += 1
        draft.sort_players()
        if self.events:
            self.events.add_to(draft, match, clock)
        return draft

    def _timed(self, rows: Rows) -> tuple[Rows, _Clock]:
        """Add "seconds" from the round's start, sort by them, and drop what came before the start."""
        column = "time" if "time" in rows else "tick"
        if (blank := np.isnan(rows[column])).any():
            raise self._fault(rows, blank.argmax(), "it has no time. Fill it in, or delete the row.")
        settings, unit = self.settings, self._unit("time")
        seconds = _Clock(settings, unit, start=0.0)("time", rows.get("time", rows[column]))
        start = first_tick = np.nan
        rate = settings.tick_rate or np.nan
        if column == "time":
            late = seconds.min() > _LATEST_START_SECONDS and not self.from_to_frame
            start = seconds.min() if late or seconds.max() < 0 else 0.0
        if "tick" in rows and not np.isnan(rows["tick"]).any():
            ticks, first = np.unique(rows["tick"], return_index=True)
            elapsed = np.diff(seconds[first])
            if column == "time" and settings.tick_rate is None and (elapsed > 0).any():
                rate = (
                    round(float(np.median(np.diff(ticks)[elapsed > 0] / elapsed[elapsed > 0])), 3) or np.nan
                )
            first_tick = ticks[0] - (0.0 if column == "tick" else (seconds[first[0]] - start) * rate)
            # The seconds of awpy 1 start again when the bomb is planted.
            if (elapsed < 0).any() and np.isfinite(first_tick):
                column = "tick"
        clock = _Clock(settings, unit, 0.0 if np.isnan(start) else start, first_tick, rate)
        rows["seconds"] = clock(column, rows[column])
        order = np.argsort(rows["seconds"], kind="stable")
        return _take(rows, order[rows["seconds"][order] >= 0]), clock

    def _sided(self, rows: Rows) -> Rows:
        """Replace the side's code with its index, and drop those who only watch."""
        if self.sides is None:
            return rows | {"side": np.zeros(len(rows["line"]), int)}
        codes, first, inverse = np.unique(rows["side"], return_index=True, return_inverse=True)
        sides = [self.sides.index(self.words["side"][code]) for code in codes]
        if None in sides:
            word = self.words["side"][codes[sides.index(None)]]
            cause = f"the side {word[:40]!r} is not one of {', '.join(self.sides.names[:8])}"
            remedy = "Correct it, or list the game's sides in the sides setting."
            raise self._fault(
                rows, first[sides.index(None)], f"{cause if word else 'it has no side'}. {remedy}"
            )
        rows["side"] = np.array(sides, int)[inverse]
        return _take(rows, rows["side"] >= 0)

    def _identified(self, rows: Rows, number: int) -> tuple[Rows, np.ndarray]:
        """The rows by player and time, without repeats, and each row's player."""
        names = [name for name in ("player_id", "player") if name in rows]
        if (blank := np.sum([rows[name] > 0 for name in names], axis=0) == 0).any():
            raise self._fault(rows, blank.argmax(), "it names no player. Fill it in, or delete the row.")
        # An id outlives a change of name, but bots share one; and two sides may both have a "player 1".
        rows["any case"] = self.caseless[names[0]][rows[names[0]]]
        for keys in (["any case"], names, [*names, "side"]):
            identity = np.zeros(len(rows["line"]), np.int64)
            for key in keys:
                identity = np.unique(identity * (1 << 31) + rows[key], return_inverse=True)[1]
            order = np.argsort(identity, kind="stable")
            slot, seconds, side = identity[order], rows["seconds"][order], rows["side"][order]
            same = np.diff(slot) == 0
            repeated = same & (np.diff(seconds) == 0)
            differs = np.zeros_like(repeated)
            for name in {*names, "side", "x", "y", "z", "yaw", "health", "alive"} & rows.keys():
                values = np.nan_to_num(rows[name][order], nan=np.inf) if repeated.any() else order * 0
                differs |= repeated & (values[1:] != values[:-1])
            swaps = np.bincount(slot[1:][same & (np.diff(side) != 0)], minlength=1)
            if not differs.any() and swaps.max() <= 1:
                break
        else:
            first, second = order[differs.argmax() :][:2]
            name = self._word(rows, names[-1], np.array([first]))
            earlier = self.table.where(rows["line"][first])
            cause = f"{name[:40]!r} is at the same time of round {number} as in {earlier}"
            raise self._fault(
                rows, second, f"{cause}. Delete one, or add a match column if they are two matches."
            )
        # Sides swap at half time, and a round's rows may run on into the swap.
        keep = np.append(True, ~repeated) & (side == side[np.searchsorted(slot, slot)])
        return _take(rows, order[keep]), slot[keep]

    def _facts(
        self, match: str, number: int, rows: Rows, tracks: list[np.ndarray], time: np.ndarray
    ) -> Draft:
        settings = self.settings
        names = [self._word(rows, "player", t) or self._word(rows, "player_id", t) for t in tracks]
        for name, track in zip(names, tracks, strict=True):
            if len(track) == 1 and len(time) > _STRAY_FRAMES and not self.stray_row:
                self.stray_row = (
                    f"{self.table.where(rows['line'][track[0]])} is the only row of {name[:40]!r}"
                )
        written = [int(rows["side"][track[0]]) for track in tracks]
        if self.sides is None:
            sides = tuple(sorted(names, key=natural_order))
            own = [sides.index(name) for name in names]
        else:
            everyone = self.sides.fixed or len(self.sides.names) <= 2
            playing = range(len(self.sides.names)) if everyone else sorted(set(written))
            sides = tuple(self.sides.names[side] for side in playing)
            own = [playing.index(side) for side in written]
        ids = [
            self._word(rows, "player_id", track) or name for track, name in zip(tracks, names, strict=True)
        ]
        human = [self._is_human(rows, track, one) for track, one in zip(tracks, ids, strict=True)]
        players = []
        for track, name, one, side, is_human in zip(tracks, names, ids, own, human, strict=True):
            lasting = (
                one if ids.count(one) == 1 else name if names.count(name) == 1 else f"{name} {sides[side]}"
            )
            players.append(Player(name, lasting, side, self._word(rows, "team", track), bool(is_human)))
        game = settings.game or self._word(rows, "game").lower()
        default_game = "defuse" if self.sides and self.sides.counter_strike else "other"
        durations = rows.get("duration", np.zeros(0)) if self.from_to_frame else np.zeros(0)
        draft = Draft(
            match=match,
            number=number,
            players=players,
            time=time,
            map_name=settings.map_name or self._word(rows, "map"),
            game=game if game in GAMES else default_game,
            sides=sides,
            reason=_REASONS.get(plain_name(self._word(rows, "reason")), "unknown"),
            duration=float(np.nanmax(durations, initial=0.0)),
            simulated_here=self.from_to_frame and set(human) == {False},
        )
        draft.winner = self._winner(rows, draft)
        lacks = {"human": None in human, "outcome": "winner" not in rows, "events": self.events is None}
        draft.missing |= {fact for fact, lacking in lacks.items() if lacking}
        return draft

    def _is_human(self, rows: Rows, track: np.ndarray, player_id: str) -> bool | None:
        """What the table says, else what the settings say, else what a Steam id shows, else None."""
        for name, human_if in (("human", 1), ("bot", 0)):
            if name in rows and (flag := rows[name][track].max()) >= 0:
                return bool(flag == human_if)
        steam = "player_id" in rows and "steam" in plain_name(self.table.sources["player_id"].title)
        if steam and player_id == "0":
            return False
        if self.settings.played_by:
            return self.settings.played_by == "humans"
        return True if steam and is_person(player_id) else None

    def _winner(self, rows: Rows, draft: Draft) -> int:
        word = self._word(rows, "winner")
        side = self.sides.index(word) if self.sides else None
        if self.sides and side is not None and side >= 0 and self.sides.names[side] in draft.sides:
            return draft.sides.index(self.sides.names[side])
        if plain_name(word) in ("", "none", "draw", "tie", "na", "nan", "null") or side == -1:
            return -1
        for player in draft.players:
            if word.casefold() in (player.name.casefold(), player.team.casefold()):
                return player.side
        cause = f"the winner {word[:40]!r} is no side, team or player of round {draft.number}. Correct it."
        raise self._fault(rows, np.argmax(rows["winner"] == self.words["winner"].index(word)), cause)

    def _fill(self, draft: Draft, rows: Rows, where: tuple[np.ndarray, np.ndarray]) -> None:
        count, tracks, up = len(rows["line"]), draft.tracks, self.settings.up_axis
        blank = [name for name in (up, "yaw", "health") if name in rows and np.isnan(rows[name]).all()]
        rows = {name: values for name, values in rows.items() if name not in blank}
        points = np.column_stack([rows.get(axis, np.zeros(count)) for axis in "xyz"])
        draft.position[where] = self.settings.to_world(points, self._unit("x"))
        if "yaw" in rows:
            self.widest_angle = max(self.widest_angle, float(np.nanmax(np.abs(rows["yaw"]))))
            tracks["yaw"][where] = self.settings.to_yaw(rows["yaw"], self._unit("yaw"))
        health = tracks["health"][where] = rows.get("health", np.full(count, FULL_HEALTH))
        alive = ~(health <= 0)
        for name, alive_if in (("dead", 0), ("alive", 1)):
            if name in rows:
                alive = np.where(rows[name] < 0, alive, rows[name] == alive_if)
        tracks["alive"][where] = alive
        if "valid" in rows:
            tracks["valid"][where] = rows["valid"] != 0
        if "weapon" in rows:
            tracks["weapon"][where] = self.weapons[rows["weapon"]]
        tracks["flags"][where] = sum(
            bit * (rows[name] > 0) for name, bit in PLAYER_FLAGS.items() if name in rows
        )
        if "place" in rows:
            codes, inverse = np.unique(rows["place"], return_inverse=True)
            names = [self.words["place"][code] for code in codes]
            labels = {name: draft.label(name) for name in sorted(names)}
            tracks["place"][where] = np.array([labels[name] for name in names])[inverse]
        recorded = {"z": up in rows, "alive": "alive" in rows or "dead" in rows, "place": bool(draft.labels)}
        recorded |= {name: name in rows for name in ("health", "weapon")}
        draft.missing |= {fact for fact, present in recorded.items() if not present}


def _take(rows: Rows, index: np.ndarray) -> Rows:
    return {name: values[index] for name, values in rows.items()}
