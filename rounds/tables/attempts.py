"""Which rows under a number are its round, and not the last round's end, a false start or another match."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ..quality import IDLE_UNITS
from ..repair import JUMP_FRAMES, JUMP_UNITS, short_gap_seconds
from .clock import Clock
from .players import own_step, steps_of
from .sheets import Rows, SplitTable, take

LONGEST_ROUND_SECONDS = 180.0  # in Counter-Strike, with its freeze time and the bomb's fuse
BREAK_SECONDS = 900.0  # longer than a pause within a match
_AFTERMATH_SECONDS = 30.0  # from a win to the next round's spawn, at most
_PAUSE_SECONDS, _LONG_SILENCE_SECONDS = 10.0, 20.0
_RESET_UNITS, _RESET_SPEED = 200.0, 600.0
_SPAWN_UNITS = 200.0
_RESETTING_SHARE = 0.2  # of all frames. Leaps more common than this are how the players move
_TRIMMED = "stretches from before or after a round left out"


@dataclass(eq=False)
class Attempt:
    """Rows of one match, number and map, sorted by player and time. "seconds" are on `clock`."""

    match: str
    number: int
    map_name: str
    rows: Rows
    clock: Clock
    frozen: np.ndarray  # the moments of freeze time
    begins_round: bool = False  # whether a freeze time or a reset shows that its first row is the start
    part: str = ""  # tells apart the matches that share an id
    fault: str | None = None
    repairs: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.first, self.last = float(self.rows["seconds"].min()), float(self.rows["seconds"].max())
        self.step = own_step(self.rows)

    def during(self, start: float, end: float) -> Attempt:
        """Return the rows from `start` until before `end`."""
        rows = take(self.rows, (self.rows["seconds"] >= start) & (self.rows["seconds"] < end))
        return replace(self, rows=rows, repairs=Counter())

    def near(self, moment: float) -> Rows:
        """Return the rows within a step of a moment."""
        return take(self.rows, np.abs(self.rows["seconds"] - moment) <= 0.9 * self.step)


class Splitter:
    """Cuts the rows under each number into attempts, given the numbers of a match and map in order."""

    def __init__(self, table: SplitTable, game: str) -> None:
        self._table, self._game = table, game

    def split(self, wholes: Sequence[Attempt], rises_at_the_win: bool) -> Iterator[Attempt]:
        """`rises_at_the_win` says that the rows of a number begin with the end of the round before."""
        previous: list[Attempt] = []
        spawns = np.zeros((0, 3), np.float32)
        beginnings = np.array([whole.first for whole in wholes])
        # On a clock that runs through the match, no round begins in the middle of another.
        running = np.all(np.diff(beginnings) > _PAUSE_SECONDS)
        for whole in wholes:
            pieces = self._pieces(whole, spawns, beginnings if running else np.zeros(0))
            rises_at_the_win |= len(pieces) > 1 and _is_aftermath(pieces[0], previous)
            played = [one for one in pieces if not (rises_at_the_win and _is_aftermath(one, previous))]
            if len(played) > 1:
                played = [one for one in played if _has_play(one)] or [max(played, key=_count_rows)]
            if played:
                played[-1].repairs[_TRIMMED] += len(pieces) - len(played)
                spawns = played[-1].near(played[-1].first)["position"]
            previous = pieces
            yield from played

    def _pieces(self, whole: Attempt, spawns: np.ndarray, others: np.ndarray) -> list[Attempt]:
        moments, short_gap = np.unique(whole.rows["seconds"]), short_gap_seconds(whole.step)
        gaps = np.diff(moments)
        frozen = np.searchsorted(whole.frozen, moments)
        thaws = set(moments[1:][(np.diff(frozen) > 0) & (gaps > 1.5 * whole.step)].tolist())
        spawns = np.concatenate([spawns, whole.near(whole.first)["position"]])
        cuts = thaws | set(self._resets(whole))
        for at in np.flatnonzero(gaps > short_gap) if whole.step else ():
            if self._starts_anew(whole, moments[at], moments[at + 1], spawns, others):
                cuts.add(moments[at + 1])
        whole.begins_round = bool(((whole.frozen > 0) & (whole.frozen < whole.first)).any())
        if not cuts:
            return [whole]
        pieces = [whole.during(start, end) for start, end in pairwise([-np.inf, *sorted(cuts), np.inf])]
        for index, piece in enumerate(pieces[1:], 1):
            if piece.first - whole.first > short_gap or piece.first in thaws:
                marked = len(whole.frozen) or piece.first - pieces[index - 1].last > short_gap
                pieces[index] = piece if marked else _from_first_move(piece)
                pieces[index].begins_round = True
        return pieces

    def _resets(self, whole: Attempt) -> list[float]:
        """Find the moments at which the players are all put somewhere else, and stay there."""
        if self._game in ("deathmatch", "course"):
            return []
        rows = whole.rows
        same, seconds, distance = steps_of(rows)
        living = same & rows["alive"][1:] & rows["alive"][:-1] & np.isfinite(distance)
        leaps = np.flatnonzero(living & (distance > np.maximum(_RESET_UNITS, _RESET_SPEED * seconds)))
        if len(leaps) > _RESETTING_SHARE * np.count_nonzero(living):
            return []
        resets: list[float] = []
        arrival, revivals = rows["seconds"][1:], same & rows["alive"][1:] & ~rows["alive"][:-1]
        moves = np.sort(np.append(arrival[leaps], arrival[revivals]))
        for moment in np.unique(moves[:-1][np.diff(moves) < 0.9 * whole.step]):
            now = (arrival >= moment) & (arrival < moment + 0.9 * whole.step)
            movers = leaps[now[leaps]]
            stayed = sum(not _is_glitch(rows, row) for row in movers)
            present = int(np.count_nonzero(now & living))
            revived = int(np.count_nonzero(now & revivals))
            # Where the dead respawn, only a leap by everybody is a reset.
            if self._game == "defuse":
                reset = stayed > 0 and stayed + revived >= 2 and 2 * (stayed + revived) >= present + revived
            else:
                reset = stayed >= 2 and stayed == int(np.count_nonzero(now))
            if reset and not (resets and moment - resets[-1] < 0.9 * whole.step):
                resets.append(moment)
        return resets

    def _starts_anew(
        self, whole: Attempt, stop: float, resume: float, spawns: np.ndarray, others: np.ndarray
    ) -> bool:
        """Return whether a time in which nobody is logged parts two attempts, and is no mere gap in one."""
        before, after, silence = whole.near(stop), whole.near(resume), resume - stop
        if ((others > stop) & (others < resume)).any():
            return True
        if self._game in ("deathmatch", "course"):
            return silence > BREAK_SECONDS
        earlier = whole.rows["slot"][whole.rows["seconds"] <= stop]
        later = whole.rows["slot"][whole.rows["seconds"] >= resume]
        lone_row = min(len(earlier), len(later)) == 1
        longest = LONGEST_ROUND_SECONDS if self._game == "defuse" else BREAK_SECONDS
        if silence > longest or lone_row or np.isin(after["slot"], earlier).mean() <= 0.5:
            return True
        dead = before["slot"][~before["alive"]]
        if self._game == "defuse" and np.isin(after["slot"][after["alive"]], dead).sum() >= 2:
            return True
        was, now = _distance_to(spawns, before), _distance_to(spawns, after)
        if now <= _SPAWN_UNITS and (silence >= _PAUSE_SECONDS or was > 2 * now + JUMP_UNITS):
            return True
        logged = whole.last - whole.first - silence
        if silence > max(_LONG_SILENCE_SECONDS, logged) and not whole.clock.settings.keep_all:
            raise self._table.fault(
                after,
                0,
                f"nobody is logged for {silence:.0f} s before it, which is most of round {whole.number}. "
                "If the round was restarted, delete the earlier attempt; if they are two matches, add a "
                "match column; --keep-all (keep_all) reads it as one round with a gap.",
            )
        return False


def _count_rows(one: Attempt) -> int:
    return len(one.rows["line"])


def _is_glitch(rows: Rows, row: int) -> bool:
    """Return whether the leap after this row is undone within a few frames, or undoes one."""
    position, slot = rows["position"][:, :2], rows["slot"]
    leap = np.linalg.norm(position[row + 1] - position[row])
    ahead = np.arange(row + 2, min(row + 2 + JUMP_FRAMES, len(slot)))
    behind = np.arange(max(row - JUMP_FRAMES, 0), row)
    for nearby, far_end, near_end in ((ahead, row, row + 1), (behind, row + 1, row)):
        for other in nearby[slot[nearby] == slot[row]]:
            neighbour = other + np.sign(near_end - other)
            back, jump = np.linalg.norm(position[other] - position[[far_end, neighbour]], axis=1)
            if back < leap / 2 < jump:
                return True
    return False


def _distance_to(places: np.ndarray, rows: Rows) -> float:
    """Return how far the middle one of these living players is from the nearest of the places."""
    apart = np.linalg.norm(rows["position"][rows["alive"], None, :2] - places[:, :2], axis=-1)
    nearest = np.nan_to_num(apart, nan=np.inf).min(axis=1, initial=np.inf)
    return float(np.quantile(nearest, 0.5, method="higher")) if len(nearest) else np.inf


def _strays(rows: Rows) -> np.ndarray:
    """Return how far each row's living player is from their first row."""
    start = rows["position"][np.searchsorted(rows["slot"], rows["slot"]), :2]
    return np.asarray(np.linalg.norm(rows["position"][:, :2] - start, axis=1) * rows["alive"])


def _has_play(one: Attempt) -> bool:
    return one.last - one.first > short_gap_seconds(one.step) and bool((_strays(one.rows) > JUMP_UNITS).any())


def _from_first_move(one: Attempt) -> Attempt:
    """Without the freeze time that follows a reset, where the table does not mark it."""
    seconds = one.rows["seconds"]
    still = seconds[seconds < seconds[_strays(one.rows) > IDLE_UNITS].min(initial=np.inf)]
    return one.during(still.max(), np.inf) if 0 < len(still) < len(seconds) else one


def _is_aftermath(one: Attempt, previous: Sequence[Attempt]) -> bool:
    """Return whether these rows carry on from the last rows under the number before."""
    for earlier in previous if one.last - one.first <= _AFTERMATH_SECONDS and not one.begins_round else ():
        wait = one.first - earlier.last
        if 0 <= wait <= short_gap_seconds(earlier.step):
            moved = _distance_to(earlier.near(earlier.last)["position"], one.near(one.first))
            return moved <= max(JUMP_UNITS, _RESET_SPEED * wait)
    return False
