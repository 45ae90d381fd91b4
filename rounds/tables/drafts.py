"""The rows of one round as a draft: its players, its outcome, its tracks and its events."""

from __future__ import annotations

import numpy as np

from ..counterstrike import END_REASONS, REASON_CODES, is_person
from ..draft import PLAYER_LEFT, Draft
from ..frames import natural_order
from ..limits import check_round_size
from ..repair import usual_step
from ..settings import LogSettings
from ..types import REASONS, Player
from .attempts import Attempt
from .columns import plain_name
from .events import EventTable
from .players import Roster, own_step, tracks_of
from .sheets import Rows, SplitTable
from .sides import SideNames
from .tracks import TrackFiller, hold_the_living

# Frames much closer together than one player's rows mean that players were logged in turn.
_STAGGERED_SHARE = 0.6
_REASONS = {
    **{plain_name(name or ""): reason for name, reason in END_REASONS.items()},
    **{str(code): reason for code, reason in REASON_CODES.items()},
    **dict.fromkeys(("terroristswin", "tkilled", "ctkilled"), "elimination"),
    "targetsaved": "time",
    "bombexploded": "exploded",
    **{reason: reason for reason in REASONS},
}


class Drafter:
    """Makes the drafts of one table. `logs_the_dead` says that rows do not simply stop at a death."""

    def __init__(
        self,
        table: SplitTable,
        settings: LogSettings,
        roster: Roster,
        sides: SideNames | None,
        events: EventTable | None,
        logs_the_dead: bool,
    ) -> None:
        self._table, self._settings, self._roster, self._sides = table, settings, roster, sides
        self._events, self._logs_the_dead = events, logs_the_dead
        self._filler = TrackFiller(table, settings)
        self.leavers: list[str] = []  # one from each round that has any, and where their rows stop

    def draft(self, one: Attempt, game: str) -> Draft:
        rows = one.rows | {"seconds": one.clock.since_start(one.rows["seconds"])}
        rows = self._roster.settle(rows, one.number, one.repairs)
        if game not in ("deathmatch", "course"):
            self._roster.check_no_stray(rows)
        tracks = tracks_of(rows)
        self._check_placed(rows, tracks, one.number)
        time, frame = np.unique(rows["seconds"], return_inverse=True)
        draft = self._facts(one, game, rows, tracks, time)
        self._filler.fill(draft, rows, frame)
        if len(time) > 1 and usual_step(time) < _STAGGERED_SHARE * (step := own_step(rows)):
            draft.step = max(round(step, 6), 1e-6)
            check_round_size(one.number, int(time[-1] / draft.step), len(tracks), time[-1])
            draft.repairs["rounds whose players were put on one clock"] += 1
        if self._events:
            self._events.add_to(draft, one.clock, [self._roster.aliases(rows, track) for track in tracks])
        leavers = hold_the_living(draft) if self._logs_the_dead and game != "course" else []
        if leavers and game != "deathmatch":
            draft.fault = PLAYER_LEFT
            name, line = draft.players[leavers[0]].name, rows["line"][tracks[leavers[0]][-1]]
            self.leavers.append(f"{name[:40]!r} after {self._table.where(line)}")
        draft.map_name = self._settings.map_name or draft.map_name
        draft.sort_players()
        return draft

    def _check_placed(self, rows: Rows, tracks: list[np.ndarray], number: int) -> None:
        """Refuse a player who shows signs of life and is never anywhere."""
        known = np.isfinite(rows["position"][:, :2])
        for track in tracks:
            active = (
                self._logs_the_dead
                or known[track].any()
                or np.isfinite(rows.get("yaw", np.nan * known)[track]).any()
            )
            if active and rows["alive"][track].any() and not known[track].all(axis=1).any():
                cause = (
                    f"{self._roster.name(rows, track)[:40]!r} plays round {number}, and has no position in it"
                )
                raise self._table.fault(rows, track[0], f"{cause}. Fill it in, or delete the player's rows.")

    def _facts(
        self, one: Attempt, game: str, rows: Rows, tracks: list[np.ndarray], time: np.ndarray
    ) -> Draft:
        table = self._table
        names = [self._roster.name(rows, track) for track in tracks]
        written = [int(rows["side"][track[0]]) for track in tracks]
        if self._sides is None:
            sides = tuple(sorted(names, key=natural_order))
            own = [sides.index(name) for name in names]
        else:
            everyone = self._sides.fixed or len(self._sides.names) <= 2
            playing = range(len(self._sides.names)) if everyone else sorted(set(written))
            sides = tuple(self._sides.names[side] for side in playing)
            own = [playing.index(side) for side in written]
        ids = [self._roster.id(rows, track) for track in tracks]
        human = [self._is_human(rows, track) for track in tracks]
        players = []
        for track, name, key, side, is_human in zip(tracks, names, ids, own, human, strict=True):
            lasting = (
                key if ids.count(key) == 1 else name if names.count(name) == 1 else f"{name} {sides[side]}"
            )
            players.append(Player(name, lasting, side, table.word(rows, "team", track), bool(is_human)))
        durations = rows.get("duration", np.zeros(0)) if table.from_to_frame else np.zeros(0)
        draft = Draft(
            match=one.match,
            part=one.part,
            number=one.number,
            players=players,
            time=time,
            map_name=one.map_name,
            game=game,
            sides=sides,
            reason=_REASONS.get(plain_name(table.word(rows, "reason")), "unknown"),
            duration=float(np.nanmax(durations, initial=0.0)),
            simulated_here=table.from_to_frame and set(human) == {False},
            repairs=one.repairs,
        )
        draft.winner = self._winner(rows, draft)
        lacks = {"human": None in human, "outcome": "winner" not in rows, "events": self._events is None}
        draft.missing |= {fact for fact, lacking in lacks.items() if lacking}
        return draft

    def _is_human(self, rows: Rows, track: np.ndarray) -> bool | None:
        """Return what the table says, else what the settings say, else what a Steam id shows, else None."""
        for name, human_if in (("human", 1), ("bot", 0)):
            if name in rows and (flag := rows[name][track].max()) >= 0:
                return bool(flag == human_if)
        steam = "player_id" in rows and "steam" in plain_name(self._table.sources["player_id"].title)
        player_id = self._table.word(rows, "player_id", track)
        if steam and player_id == "0":
            return False
        if self._settings.played_by:
            return self._settings.played_by == "humans"
        return True if steam and is_person(player_id) else None

    def _winner(self, rows: Rows, draft: Draft) -> int:
        word = self._table.word(rows, "winner")
        side = self._sides.index(word) if self._sides else None
        if self._sides and side is not None and side >= 0 and self._sides.names[side] in draft.sides:
            return draft.sides.index(self._sides.names[side])
        if plain_name(word) in ("", "none", "draw", "tie", "na", "nan", "null") or side == -1:
            return -1
        for player in draft.players:
            if word.casefold() in (player.name.casefold(), player.team.casefold()):
                return player.side
        cause = f"the winner {word[:40]!r} is no side, team or player of round {draft.number}. Correct it."
        row = np.argmax(rows["winner"] == self._table.words["winner"].index(word))
        raise self._table.fault(rows, row, cause)
