"""The optional second table, of events."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from .._base.errors import InputError
from .columns import EVENT_COLUMNS, plain_name
from .counterstrike import BOMB_EVENTS, GRENADE_EVENTS, site_name
from .draft import Draft, Happening, Notice, Point
from .frames import EVENT_FLAGS
from .repair import SHORT_GAP_SECONDS, usual_step
from .settings import LogSettings
from .sheets import Rows, Sheet, list_titles, locate_columns, split_by_round
from .types import Event
from .weapons import weapon_class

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
_NOBODY = ("", "world", "none", "null", "na", "nan", "bomb")
_BOMB_SITE_EVENTS = (Event.PLANT_BEGIN, Event.PLANT, Event.DEFUSE_BEGIN, Event.DEFUSE, Event.EXPLODE)
# Gives the times within a round of a "time" or "tick" column's values, which are in the stated unit.
Clock = Callable[[str, np.ndarray, str | None], np.ndarray]


class EventTable:
    """Events by round, which are given to the drafts of a table of tracks."""

    def __init__(self, sheet: Sheet, name: str, settings: LogSettings) -> None:
        sources = locate_columns(sheet, EVENT_COLUMNS, settings.event_columns)
        needs = {"round": {"round"}, "time": {"time", "tick"}, "kind": {"kind", "target"}}
        if lacking := [need for need, columns in needs.items() if not columns & sources.keys()]:
            raise InputError(
                f"as a table of events it needs a column for {' and '.join(lacking)}. {list_titles(sheet)} "
                "Name yours in the event_columns setting."
            )
        self.name, self._settings = name, settings
        self._table = split_by_round(sheet, EVENT_COLUMNS, sources, settings.decimal)
        self._words = {column: self._table.cells.words(column) for column in EVENT_COLUMNS}
        self._matches = set(self._words["match"][1:])
        self._used: set[tuple[str, int]] = set()
        self._unknown: Counter[str] = Counter()
        self._untimely = 0

    def add_to(self, draft: Draft, match: str, clock: Clock) -> None:
        """Give the draft its events. `match` is as the tracks wrote it, which may be not at all."""
        if not match and len(self._matches) > 1:
            raise InputError(f"it names no match, and {self.name} holds several. Add a match column.")
        key = (match or min(self._matches) if self._matches else ""), draft.number
        if key in self._used and not (match and self._matches):
            raise InputError(f"{self.name} fits more than one match. Give both tables a match column.")
        if key in self._table.pieces:
            self._used.add(key)
            draft.happenings = list(self._happenings(draft, self._table.rows(key), clock))
            # The event that ends a round may come just after its last frame.
            latest = draft.time[-1] + max(SHORT_GAP_SECONDS, usual_step(draft.time))
            times = [
                one.time for one in draft.happenings if 0 <= one.time <= max(latest, draft.duration or 0)
            ]
            draft.duration = max([draft.duration or 0.0, *times])
            self._untimely += len(draft.happenings) - len(times)

    def notices(self) -> Iterator[Notice]:
        """What was not used, once every table of tracks has been read."""
        if self._unknown:
            kinds = ", ".join(f"{kind[:30]!r} ({count})" for kind, count in self._unknown.most_common(8))
            yield Notice(f"events of unknown kinds were left out: {kinds}.")
        if self._untimely:
            yield Notice(f"{self._untimely} events fall outside the time of their rounds, and were left out.")
        if unused := self._table.pieces.keys() - self._used:
            match, number = min(unused)
            example = f"round {number} of {match!r}" if match else f"round {number}"
            yield Notice(f"the events of {len(unused)} rounds have no tracks, such as {example}.")

    def _happenings(self, draft: Draft, rows: Rows, clock: Clock) -> Iterator[Happening]:
        sources, count = self._table.sources, len(rows["line"])
        time_unit = sources["time"].unit if "time" in sources else None
        times = clock("tick", rows["tick"], None) if "tick" in rows else np.full(count, np.nan)
        if "time" in rows:
            times = np.where(np.isnan(times), clock("time", rows["time"], time_unit), times)
        ends = clock("time", rows.get("until", np.full(count, np.nan)), time_unit)
        points = [self._points(rows, prefix) for prefix in ("", "target_")]
        flags = sum(bit * (rows[name] > 0) for name, bit in EVENT_FLAGS.items() if name in rows)
        flags, amounts = np.broadcast_to(flags, count), np.nan_to_num(rows.get("amount", np.zeros(count)))
        slots = {p.name.casefold(): slot for slot, p in enumerate(draft.players)}
        slots |= {text: slot for slot, p in enumerate(draft.players) for text in (p.id, p.name)}

        def word(column: str, row: int) -> str:
            return self._words[column][rows[column][row] if column in rows else 0]

        def who(column: str, row: int) -> int:
            name = word(column, row)
            slot = slots.get(name, slots.get(name.casefold(), -1))
            if slot < 0 and plain_name(name) not in _NOBODY:
                raise self._fault(rows, row, f"{name[:40]!r} is not a player of round {draft.number}")
            return slot

        # A table with no kinds is one of damage if it has amounts, and otherwise of kills.
        implied = Event.DAMAGE if "amount" in rows and "headshot" not in rows else Event.KILL
        for row in range(count):
            kind = _KINDS.get(plain_name(word("kind", row))) if "kind" in rows else implied
            if kind is None:
                self._unknown[word("kind", row)] += 1
                continue
            if np.isnan(times[row]):
                raise self._fault(rows, row, "the event has no time on the clock of the tracks")
            if kind == Event.PICKUP and draft.game == "defuse":
                kind = Event.BOMB_PICKUP
            actor, target, label = who("actor", row), who("target", row), word("label", row)
            if kind == Event.KILL and target < 0:
                if "death" not in plain_name(word("kind", row)) or actor < 0:
                    raise self._fault(rows, row, "the kill has no target")
                actor, target = -1, actor
            yield Happening(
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
            )

    def _points(self, rows: Rows, prefix: str) -> list[Point]:
        count, sources = len(rows["line"]), self._table.sources
        if f"{prefix}x" not in rows or not {f"{prefix}y", f"{prefix}z"} & rows.keys():
            return [None] * count
        points = np.column_stack([rows.get(prefix + axis, np.zeros(count)) for axis in "xyz"])
        return list(self._settings.to_world(points, sources[f"{prefix}x"].unit).tolist())

    def _fault(self, rows: Rows, row: int, cause: str) -> InputError:
        where = self._table.where(rows["line"][row])
        return InputError(f"in its events, {self.name}, {where}: {cause}. Correct or delete the row.")
