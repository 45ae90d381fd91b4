"""The optional second table, of events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..._base.errors import InputError
from ..counterstrike import BOMB_EVENTS, GRENADE_EVENTS, site_name
from ..draft import Draft, Happening, Notice, Point
from ..frames import EVENT_FLAGS
from ..matches import short_map_name
from ..repair import usual_step
from ..settings import LogSettings
from ..types import SHORT_GAP_SECONDS, Event
from ..weapons import weapon_class
from .clock import Clock
from .columns import EVENT_COLUMNS, plain_name
from .names import Aliases, PlayerFinder
from .sheets import Rows, Sheet, list_titles, locate_columns, split_by_round, take

_KINDS = {
    **{plain_name(name): kind for name, kind in (BOMB_EVENTS | GRENADE_EVENTS).items()},
    **{"bomb" + plain_name(name): kind for name, kind in BOMB_EVENTS.items()},
    **dict.fromkeys(("weaponfire", "shoot", "shots"), Event.SHOT),
    **dict.fromkeys(("playerhurt", "hurt", "hit"), Event.DAMAGE),
    **dict.fromkeys(("playerdeath", "death", "frag", "kills"), Event.KILL),
    **dict.fromkeys(("playerspawn", "respawn"), Event.SPAWN),
    "bombbeginplant": Event.PLANT_BEGIN,
    "bombbegindefuse": Event.DEFUSE_BEGIN,
    "smokegrenadedetonate": Event.SMOKE,
    "flashbangdetonate": Event.FLASH,
    "hegrenadedetonate": Event.GRENADE,
    "infernostartburn": Event.FIRE,
    **{plain_name(kind.name): kind for kind in Event},
}
_BOMB_SITE_EVENTS = (Event.PLANT_BEGIN, Event.PLANT, Event.DEFUSE_BEGIN, Event.DEFUSE, Event.EXPLODE)
_HITS = (Event.DAMAGE, Event.KILL)
_SAME_KILL_SECONDS = 1.0


class EventTable:
    """Events by round, which are given to the drafts of a table of tracks."""

    def __init__(self, sheet: Sheet, name: str, settings: LogSettings) -> None:
        sources = locate_columns(sheet, EVENT_COLUMNS, settings.event_columns)
        needs = {
            "round": {"round"},
            "time": {"time", "tick"},
            "kind": {"kind", "target", "target_id", "user", "user_id"},
        }
        if lacking := [need for need, columns in needs.items() if not columns & sources.keys()]:
            raise InputError(
                f"as a table of events it needs a column for {' and '.join(lacking)}. {list_titles(sheet)} "
                "Name yours in the event_columns setting."
            )
        self.name, self._settings = name, settings
        self._table = split_by_round(sheet, EVENT_COLUMNS, sources, settings.decimal)
        self._words = self._table.words
        self._matches = set(self._words["match"][1:])
        self._used: dict[tuple[str, int], str] = {}  # the match, as the tracks name it, that had each key
        self._unknown: Counter[str] = Counter()
        self._placed: set[int] = set()  # the lines that a round has taken

    def add_to(self, draft: Draft, clock: Clock, aliases: Aliases) -> None:
        """Give the draft its events. Its match and map are as the tracks wrote them, if they did."""
        match = draft.match
        if not match and len(self._matches) > 1:
            raise InputError(f"it names no match, and {self.name} holds several. Add a match column.")
        key = (match or min(self._matches) if self._matches else ""), draft.number
        if key in self._table.pieces and self._used.setdefault(key, match) != match:
            raise InputError(f"{self.name} fits more than one match. Give both tables a match column.")
        # The event that ends a round may come just after its last frame, and under the next count of wins.
        latest = max(draft.time[-1] + max(SHORT_GAP_SECONDS, usual_step(draft.time)), draft.duration or 0.0)
        keys = (
            [key, (key[0], key[1] + 1)]
            if self._table.counts_wins and (clock.by_ticks or clock.start)
            else [key]
        )
        happenings: list[tuple[int, Happening]] = []
        for found in filter(self._table.pieces.__contains__, keys):
            rows = self._within(self._table.rows(found), draft, clock, latest)
            happenings += self._happenings(draft, rows, clock, aliases)
        draft.happenings = self._without_repeats(draft, sorted(happenings, key=lambda pair: pair[1].time))
        draft.duration = max([draft.duration or 0.0, *(one.time for one in draft.happenings)])

    def _within(self, rows: Rows, draft: Draft, clock: Clock, latest: float) -> Rows:
        """Return the rows on the draft's map and in its time, with their "seconds"."""
        seconds = clock.of_ticks(rows.get("tick", np.full(len(rows["line"]), np.nan)))
        if "time" in rows:
            seconds = np.where(
                np.isnan(seconds), clock.of_times(rows["time"], self._table.unit("time")), seconds
            )
        inside = ~((seconds < 0) | (seconds > latest))
        if "map" in rows and draft.part:
            maps = ("", short_map_name(draft.map_name))
            inside &= np.array([short_map_name(name) in maps for name in self._words["map"]])[rows["map"]]
        rows = take(rows | {"seconds": seconds}, inside)
        lines = rows["line"].tolist()
        if not self._placed.isdisjoint(lines) and (draft.part or not (draft.match and self._matches)):
            raise InputError(
                f"{self.name} fits more than one match. Give both tables a match and a map column."
            )
        self._placed.update(lines)
        return rows

    def _without_repeats(self, draft: Draft, happenings: list[tuple[int, Happening]]) -> list[Happening]:
        """Return each event once, and each death.

        Shots and hits can be alike, unless other rows repeat too.
        """
        counts = Counter(repr(one) for _, one in happenings)
        all_doubled = len(counts) > 1 and min(counts.values()) > 1
        kept: list[Happening] = []
        seen: set[str] = set()
        deaths: dict[int, tuple[int, Happening]] = {}
        for line, one in happenings:
            repeated = repr(one) in seen and (all_doubled or one.kind not in (Event.SHOT, Event.DAMAGE))
            seen.add(repr(one))
            if one.kind == Event.SPAWN:
                deaths.pop(one.actor, None)
            elif one.kind == Event.KILL and not repeated:
                repeated = one.target in deaths and self._is_same_death(draft, deaths[one.target], line, one)
                if not repeated:
                    deaths[one.target] = line, one
            if not repeated:
                kept.append(one)
        draft.repairs["events given twice"] += len(happenings) - len(kept)
        return kept

    def _is_same_death(self, draft: Draft, death: tuple[int, Happening], line: int, kill: Happening) -> bool:
        """Return whether a second kill of a player repeats the first. Refuses one that contradicts it."""
        first_line, first = death
        alive = draft.tracks["alive"][(draft.time > first.time) & (draft.time < kill.time), kill.target]
        if draft.game != "defuse" or (alive[1:] & ~alive[:-1]).any():
            return kill.time - first.time < usual_step(draft.time) and kill.actor == first.actor
        if kill.time - first.time > _SAME_KILL_SECONDS:
            name, earlier = draft.players[kill.target].name, self._table.where(first_line)
            raise self._fault(line, f"{name[:40]!r} is killed in round {draft.number}, but died in {earlier}")
        return True

    def notices(self) -> Iterator[Notice]:
        """Return what was not used, once every table of tracks has been read."""
        if self._unknown:
            kinds = ", ".join(f"{kind[:30]!r} ({count})" for kind, count in self._unknown.most_common(8))
            yield Notice(f"events of unknown kinds were left out: {kinds}.")
        lines = {key: set(self._table.rows(key)["line"].tolist()) for key in self._table.pieces}
        if untimely := sum(len(lines[key] - self._placed) for key in self._used):
            yield Notice(f"{untimely} events fall outside the time of their rounds, and were left out.")
        if unused := [key for key in lines.keys() - self._used.keys() if not lines[key] <= self._placed]:
            match, number = min(unused)
            example = f"round {number} of {match!r}" if match else f"round {number}"
            yield Notice(f"the events of {len(unused)} rounds have no tracks, such as {example}.")

    def _happenings(
        self, draft: Draft, rows: Rows, clock: Clock, aliases: Aliases
    ) -> Iterator[tuple[int, Happening]]:
        """Return each event of a known kind, with its line."""
        count, times = len(rows["line"]), rows["seconds"]
        ends = clock.of_times(rows.get("until", np.full(count, np.nan)), self._table.unit("time"))
        points = [self._points(rows, prefix) for prefix in ("", "target_")]
        flags = sum(bit * (rows[name] > 0) for name, bit in EVENT_FLAGS.items() if name in rows)
        flags, amounts = np.broadcast_to(flags, count), np.nan_to_num(rows.get("amount", np.zeros(count)))
        players = PlayerFinder(draft, aliases)

        def word(column: str, row: int) -> str:
            return self._words[column][rows[column][row] if column in rows else 0]

        def who(row: int, role: str) -> int:
            try:
                return players.find(word(role, row), word(f"{role}_id", row), role in rows)
            except LookupError as error:
                raise self._fault(rows["line"][row], *error.args) from None

        # A table with no kinds is one of damage if it has amounts, and otherwise of kills.
        implied = Event.DAMAGE if "amount" in rows and "headshot" not in rows else Event.KILL
        for row in range(count):
            kind = _KINDS.get(plain_name(word("kind", row))) if "kind" in rows else implied
            if kind is None:
                self._unknown[word("kind", row)] += 1
                continue
            if np.isnan(times[row]):
                raise self._fault(rows["line"][row], "the event has no time on the clock of the tracks")
            if kind == Event.PICKUP and draft.game == "defuse":
                kind = Event.BOMB_PICKUP
            actor, target, label = who(row, "actor"), who(row, "target"), word("label", row)
            if kind in _HITS and "target" not in rows and "target_id" not in rows:
                target = who(row, "user")
            elif actor < 0 and kind not in _HITS:
                actor = who(row, "user")
            if kind == Event.KILL and target < 0:
                if "death" not in plain_name(word("kind", row)) or actor < 0:
                    raise self._fault(rows["line"][row], "the kill has no target")
                actor, target = -1, actor
            yield (
                int(rows["line"][row]),
                Happening(
                    float(times[row]),
                    kind,
                    actor,
                    target,
                    weapon_class(word("weapon", row)),
                    amount=float(amounts[row]),
                    until=None if np.isnan(ends[row]) else float(ends[row]),
                    position=points[0][row],
                    target_position=points[1][row],
                    flags=int(flags[row]),
                    label=site_name(label) if kind in _BOMB_SITE_EVENTS else label,
                ),
            )

    def _points(self, rows: Rows, prefix: str) -> list[Point]:
        count, sources = len(rows["line"]), self._table.sources
        if f"{prefix}x" not in rows or not {f"{prefix}y", f"{prefix}z"} & rows.keys():
            return [None] * count
        points = np.column_stack([rows.get(prefix + axis, np.zeros(count)) for axis in "xyz"])
        return list(self._settings.to_world(points, sources[f"{prefix}x"].unit).tolist())

    def _fault(self, line: int, cause: str, remedy: str = "Correct or delete the row") -> InputError:
        return InputError(f"in its events, {self.name}, {self._table.where(line)}: {cause}. {remedy}.")
