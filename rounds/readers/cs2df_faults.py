"""Faults of real cs2-demo-format 2.0 archives, corrected from the archives' own evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..draft import Draft, Happening
from ..types import HAS_BOMB, HAS_KIT, Event
from .cs2df_schema import Sample

_T, _CT = 0, 1
_SPAWN_SIDES = {"TSpawn": _T, "CTSpawn": _CT}
_EVENT_SIDES = {Event.PLANT: _T, Event.BOMB_PICKUP: _T, Event.BOMB_DROP: _T, Event.DEFUSE: _CT}
_MISMATCH_UNITS = 16.0
_MAX_ALIGNMENT_CELLS = 4_000_000  # samples times lost frames
_BURNS = (7.0, 5.5)  # seconds, of a molotov and of an incendiary grenade
_FLIGHTS = (0.55, 1.7, 2.5)  # seconds: about the shortest, the usual and the longest of either


def correct_fire(one: Happening) -> Happening:
    """Date a fire by its start, where the archive has its end: no fire grenade flies for so long.

    One that burned for less than either kind does was put out by a smoke.
    """
    shortest, usual, longest = _FLIGHTS
    if one.kind != Event.FIRE or one.amount <= longest:
        return one
    flights = (one.amount - burn for burn in _BURNS)
    flight = next((flight for flight in flights if shortest <= flight <= longest), usual)
    return one._replace(time=one.time - one.amount + flight, amount=flight, until=one.time)


def correct_sides(draft: Draft) -> None:
    """Swap the sides if spawns, bomb and kits say that the labels are the wrong way round.

    The exporter works sides out from the round's number, which fails in overtime and in a recording
    that starts in the second half. The winning side comes from the game, and is right.
    """
    flags, names = draft.tracks["flags"], list(draft.labels)
    clues = [(int(slot), _T) for slot in np.flatnonzero((flags & HAS_BOMB).any(axis=0))]
    clues += [(int(slot), _CT) for slot in np.flatnonzero((flags & HAS_KIT).any(axis=0))]
    clues += [(h.actor, _EVENT_SIDES[h.kind]) for h in draft.happenings if h.kind in _EVENT_SIDES]
    for slot, place in enumerate(draft.tracks["place"][0]):
        if place >= 0 and names[place] in _SPAWN_SIDES:
            clues.append((slot, _SPAWN_SIDES[names[place]]))
    agree = [draft.players[slot].side == side for slot, side in clues if slot >= 0]
    if 2 * sum(agree) < len(agree):
        draft.players = [replace(player, side=1 - player.side) for player in draft.players]
        draft.repairs["rounds whose sides were the wrong way round"] += 1


def frames_lost_before(
    positions: dict[str, np.ndarray], samples: Sequence[Sample], start: int, step: int, lost: int
) -> np.ndarray:
    """Count, for each frame of a replay that is `lost` frames short, how many were lost before it.

    Where a demo skipped ticks the exporter closes up the arrays, so that the tracks run seconds ahead
    of the events. The once-a-second samples keep their true ticks. The count of lost frames, which
    can only grow, is fitted to them by dynamic programming. `positions` is (frames, 3) by Steam id.
    """
    frames = len(next(iter(positions.values())))
    usable = [(s, s.position) for s in samples if s.alive and s.position and s.steam_id64 in positions]
    slots = np.unique([round((s.tick - start) / step) for s, _ in usable]).astype(np.int64)
    if not 0 < len(slots) * (lost + 1) <= _MAX_ALIGNMENT_CELLS:
        return np.zeros(frames, np.int64)
    cost = np.zeros((len(slots), lost + 1))
    for sample, at in usable:
        slot = round((sample.tick - start) / step)
        candidates = positions[sample.steam_id64][np.clip(slot - np.arange(lost + 1), 0, frames - 1)]
        cost[np.searchsorted(slots, slot)] += np.abs(candidates - (at.x, at.y, at.z)).sum(axis=1)
    # A sample that fits no frame, as past the end of a replay that was cut off, must have no say.
    players = np.bincount(np.searchsorted(slots, [round((s.tick - start) / step) for s, _ in usable]))
    cost = np.minimum(cost / players[:, None], _MISMATCH_UNITS)
    for row in range(1, len(slots)):
        cost[row] += np.minimum.accumulate(cost[row - 1])
    counts = np.zeros(len(slots), np.int64)
    for row in reversed(range(len(slots))):
        counts[row] = lost = int(cost[row, : lost + 1].argmin())

    # Between two samples, the lost frames belong where the players moved furthest in one frame.
    move = np.sum([np.linalg.norm(np.diff(track, axis=0), axis=1) for track in positions.values()], axis=0)
    skipped = np.zeros(frames - 1, np.int64)
    anchors = np.maximum.accumulate(np.clip([0, *(slots - counts)], 0, frames - 1))
    for first, last, count in zip(anchors, anchors[1:], np.diff(counts, prepend=0), strict=False):
        span = slice(min(first, frames - 2), max(last, first + 1))
        for _ in range(count if frames > 1 else 0):
            skipped[span][np.argmax(move[span] / (1 + skipped[span]))] += 1
    return np.concatenate([[0], skipped.cumsum()])
