"""Who is who in the rows of a round: each player has one track and one side."""

from __future__ import annotations

import re
from collections import Counter
from itertools import combinations

import numpy as np

from ..._base.errors import InputError
from ..repair import JUMP_SPEED, JUMP_UNITS, short_gap_seconds
from .sheets import Rows, SplitTable, take

_FLOAT_ID = re.compile(r"[0-9]([.,][0-9]+)?e\+?1[1-9]|[0-9]{16,}[.,]0+", re.IGNORECASE)
LOST_DIGITS = "the ids were saved as floats and lost digits"
KEEP_DIGITS = "Export them again as text or whole numbers (in pandas, with dtype 'string')"
_CLEAR_SHARE = 2 / 3  # of a player's play, for a side to be theirs
_CROSSINGS = 3  # leaps from one side to the other that show two players of one name
# Rows much closer together than a player's own mean that players were logged in turn.
_FITTING_STEP = 0.75
_MANY_LEAPS, _LEAPING_SHARE = 8, 0.25
_TWO_ROUNDS = (
    "If they are two matches, add a match column; if the round was restarted, delete the earlier attempt"
)


def is_float_id(text: str) -> bool:
    """Return whether a long id is written as a float, which cannot hold all its digits."""
    return bool(_FLOAT_ID.fullmatch(text))


def steps_of(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare each row with the next: whether the player is the same, the seconds, and the level distance."""
    move = np.diff(rows["position"][:, :2], axis=0)
    return np.diff(rows["slot"]) == 0, np.diff(rows["seconds"]), np.hypot(move[:, 0], move[:, 1])


def own_step(rows: Rows) -> float:
    """Return the usual time between one player's rows; 0 if nobody has two."""
    steps = np.diff(rows["seconds"])[np.diff(rows["slot"]) == 0]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0


def tracks_of(rows: Rows) -> list[np.ndarray]:
    """Return the indices of each player's rows."""
    return np.split(np.arange(len(rows["slot"])), np.flatnonzero(np.diff(rows["slot"])) + 1)


def _too_far(distance: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return np.asarray(distance > np.maximum(JUMP_UNITS, JUMP_SPEED * seconds))


class Roster:
    """Gives the rows of a table their players, under "slot", and keeps them sorted by player and time."""

    def __init__(self, table: SplitTable) -> None:
        self._table = table
        self._keys = [name for name in ("player_id", "player") if name in table.sources]
        self.float_ids = next(filter(is_float_id, table.words["player_id"]), None)
        if self.float_ids:
            self._keys.remove("player_id")
            if not self._keys:
                raise InputError(f"it has ids such as {self.float_ids}: {LOST_DIGITS}. {KEEP_DIGITS}.")
        self._caseless = table.merged_codes(self._keys[0], str.casefold)
        self._rows_in_table = sum(
            np.bincount(piece[self._keys[-1]], minlength=len(table.words[self._keys[-1]]))
            for pieces in table.pieces.values()
            for piece in pieces
        )

    def name(self, rows: Rows, index: np.ndarray) -> str:
        """Return what the player of these rows is usually called."""
        return self._table.word(rows, "player", index) or self._table.word(rows, "player_id", index)

    def id(self, rows: Rows, index: np.ndarray) -> str:
        return self._table.word(rows, self._keys[0], index) or self.name(rows, index)

    def aliases(self, rows: Rows, index: np.ndarray) -> dict[str, set[str]]:
        """Return every "player" name and "player_id" that these rows have."""
        words = self._table.words
        found = {
            key: {words[key][code] for code in np.unique(rows[key][index]) if code}
            for key in (*self._keys, "other_id")
            if key in rows
        }
        ids = found.get("player_id", set()) | found.get("other_id", set())
        return {
            "player": found.get("player", set()),
            "player_id": {one for one in ids if not is_float_id(one)},
        }

    def identify(self, rows: Rows, number: int) -> Rows:
        """Tell the players of rows that are in order of time apart, and leave out repeated rows."""
        names = self._keys
        if (blank := np.sum([rows[name] > 0 for name in names], axis=0) == 0).any():
            raise self._table.fault(
                rows, blank.argmax(), "it names no player. Fill it in, or delete the row."
            )
        # An id outlives a change of name, but bots share one; and two sides may both have a "player 1".
        columns = rows | {"any case": self._caseless[rows[names[0]]]}
        for keys in (["any case"], names, [*names, "side"]):
            identity = np.zeros(len(rows["line"]), np.int64)
            for key in keys:
                identity = np.unique(identity * (1 << 31) + columns[key], return_inverse=True)[1]
            found = take(rows | {"slot": identity.astype(np.int32)}, np.argsort(identity, kind="stable"))
            same, seconds, distance = steps_of(found)
            repeated = same & (seconds == 0)
            differs = repeated & self._changes(found) if repeated.any() else repeated
            crossings = same & (np.diff(found["side"]) != 0) & _too_far(distance, seconds)
            if (
                not differs.any()
                and np.bincount(found["slot"][1:][crossings], minlength=1).max() < _CROSSINGS
            ):
                return take(found, np.append(True, ~repeated))
        first = differs.argmax()
        name, earlier = self.name(found, np.array([first])), self._table.where(found["line"][first])
        cause = f"{name[:40]!r} is at the same time of round {number} as in {earlier}"
        raise self._table.fault(found, first + 1, f"{cause}. {_TWO_ROUNDS}; or else delete one row.")

    def _changes(self, rows: Rows) -> np.ndarray:
        names = {*self._keys, "side", "position", "yaw", "health", "alive"} & rows.keys()
        values = np.nan_to_num(np.column_stack([rows[name] for name in names]), nan=np.inf)
        return np.asarray((values[1:] != values[:-1]).any(axis=1))

    def check_one_place(self, rows: Rows, number: int) -> None:
        """Refuse two rounds on one clock, between which a player leaps to and fro."""
        same, seconds, distance = steps_of(rows)
        points = rows["position"][:, :2]
        back = np.fmin(*(np.hypot(*(np.roll(points, -lag, axis=0) - points)[:-1].T) for lag in (2, 3)))
        leaps = same & _too_far(distance, seconds) & (back < distance / 2) & rows["alive"][1:]
        for track in tracks_of(rows):
            own = track[:-1][leaps[track[:-1]]]
            if len(own) >= max(_MANY_LEAPS, _LEAPING_SHARE * len(track)):
                cause = f"{self.name(rows, track)[:40]!r} leaps to and fro in round {number}"
                raise self._table.fault(rows, own[0] + 1, f"{cause}, as if in two rounds. {_TWO_ROUNDS}.")

    def check_one_roster(self, rows: Rows, number: int) -> None:
        """Refuse two rounds on one clock, of which one's players are listed after the other's."""
        listed = np.argsort(rows["line"])
        again = np.flatnonzero(np.diff(rows["seconds"][listed]) < 0) + 1
        if 0 < len(again) <= rows["slot"].max() // 2:
            blocks = np.split(listed, again)
            rosters = [set(rows["slot"][block].tolist()) for block in blocks]
            whole = all(
                np.ptp(rows["side"][block]) and len(set(rows["seconds"][block])) > 2 for block in blocks
            )
            if whole and all(first.isdisjoint(second) for first, second in combinations(rosters, 2)):
                cause = f"round {number} begins again with other players"
                raise self._table.fault(rows, blocks[1][0], f"{cause}. {_TWO_ROUNDS}.")

    def settle(self, rows: Rows, number: int, repairs: Counter[str]) -> Rows:
        """Return one track and one side for each player of a round, with slots counted from 0."""
        rows = self._joined(rows, repairs)
        rows["slot"] = np.cumsum(np.diff(rows["slot"], prepend=rows["slot"][0]) != 0)
        same, seconds, distance = steps_of(rows)
        if not (same & (np.diff(rows["side"]) != 0)).any():
            return rows
        # Sides swap at half time, and a log may show that early or late. Play counts for more than waiting.
        weight = np.append(1.0, 1.0 + np.nan_to_num(distance) * (same & ~_too_far(distance, seconds)))
        side, swaps, tracks = rows["side"].copy(), [], tracks_of(rows)
        for track in tracks:
            shares = np.bincount(side[track], weight[track]) / weight[track].sum()
            other = side[track] != shares.argmax()
            if shares.max() < _CLEAR_SHARE:
                cause = f"{self.name(rows, track)[:40]!r} plays on two sides in round {number}"
                changed = track[np.argmax(side[track] != side[track[0]])]
                raise self._table.fault(rows, changed, f"{cause}. Correct the side or the round's number.")
            if other[-1]:
                swaps.append(rows["seconds"][track[~other][-1] + 1])
            side[track] = shares.argmax()
        played = rows["seconds"] < (min(swaps) if len(swaps) > max(len(tracks) / 2, 1) else np.inf)
        repairs["rows given their player's side"] += int(np.count_nonzero((side != rows["side"]) & played))
        rows = take(rows | {"side": side}, played)
        return rows | {"slot": np.unique(rows["slot"], return_inverse=True)[1]}

    def _joined(self, rows: Rows, repairs: Counter[str]) -> Rows:
        """Join tracks that carry each other on, as after a slip in a name or an id, or a change of name."""
        step, tracks = own_step(rows), sorted(tracks_of(rows), key=len)
        span = np.ptp(rows["seconds"])
        partial = [track for track in tracks if (len(track) - 0.5) * step < span]
        slot = rows["slot"].copy()
        while len(partial) > 1:
            piece = partial.pop(0)
            misfits = [_misfit(rows, piece, other, step) for other in partial]
            if np.isfinite(min(misfits)):
                best = int(np.argmin(misfits))
                slot[piece] = slot[partial[best][0]]
                both = np.concatenate([partial[best], piece])
                partial[best] = both[np.argsort(rows["seconds"][both])]
                repairs["tracks under another name or id joined to their player's"] += 1
        if np.array_equal(slot, rows["slot"]):
            return rows
        return take(rows | {"slot": slot}, np.lexsort((rows["seconds"], slot)))

    def check_no_stray(self, rows: Rows) -> None:
        """Refuse a player who has one row in the whole table, among players who have many."""
        tracks = tracks_of(rows)
        for track in tracks if max(map(len, tracks)) > 4 else ():
            code = rows[self._keys[-1]][track[0]]
            if len(track) == 1 and rows["alive"][track[0]] and np.take(self._rows_in_table, code) == 1:
                cause = f"it is the only row of {self.name(rows, track)[:40]!r}, and fits no track"
                raise self._table.fault(rows, track[0], f"{cause}. Correct the name, or delete the row.")


def _misfit(rows: Rows, piece: np.ndarray, other: np.ndarray, step: float) -> float:
    """The mean distance from one track to the other where they meet; infinite unless they can be one."""
    both = np.concatenate([piece, other])
    order = np.argsort(rows["seconds"][both], kind="stable")
    joints = np.flatnonzero(np.diff(order < len(piece)))
    before, after = both[order[joints]], both[order[joints + 1]]
    seconds = rows["seconds"][after] - rows["seconds"][before]
    distance = np.linalg.norm(rows["position"][after, :2] - rows["position"][before, :2], axis=1)
    distance = np.nan_to_num(distance, nan=JUMP_UNITS)
    in_turn = seconds.min() > 0 and seconds.mean() >= _FITTING_STEP * step
    carries_on = seconds.min() <= short_gap_seconds(step) and not _too_far(distance, seconds).any()
    revives = (rows["alive"][after] & ~rows["alive"][before]).any()
    same_side = (rows["side"][before] == rows["side"][after]).any()
    return float(distance.mean()) if in_turn and carries_on and same_side and not revives else np.inf
