"""From a draft to a `Round`: gaps bridged or masked, jumps removed, events placed."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from .._base.errors import InputError
from .draft import Draft, Happening
from .limits import MAX_COORDINATE, check_round_size
from .throws import GRENADES
from .types import (
    EVENT_DTYPE,
    FULL_HEALTH,
    SHORT_GAP_SECONDS,
    TELEPORT_SPEED,
    TIME_TOLERANCE,
    Event,
    Round,
    Weapon,
    with_distinct_names,
    wrap_degrees,
)

SHORT_GAP_STEPS = 2.5  # so that one lost frame is bridged however slow the log is
PLACEHOLDERS = (0, 1, 999, 9_999, 99_999, 999_999)  # for both x and y, with either sign
JUMP_UNITS = 64.0
JUMP_SPEED = 750.0  # three times running speed
JUMP_FRAMES = 3
STILL_SPEED = 20.0
FIRE_SECONDS = 7.0
LONGEST_EFFECT_SECONDS = 60.0
RESPAWNING_GAMES = ("deathmatch", "course", "other")
_AT_THE_BOMB = (Event.DEFUSE_BEGIN, Event.DEFUSE, Event.EXPLODE)


def finish(draft: Draft) -> Round:
    """Repair a draft whose players all have a position, counting each repair in `draft.repairs`."""
    step = draft.step
    if np.any(np.abs(draft.position) > MAX_COORDINATE):
        raise InputError(
            f"round {draft.number} has a position beyond the limit of {MAX_COORDINATE:,.0f} "
            "units from the origin. Check the unit of length."
        )
    own_step = step or usual_step(draft.time)
    short_gap = short_gap_seconds(own_step)
    _add_lost_frames(draft, own_step, short_gap)
    _remove_jumps(draft, short_gap)
    _remove_placeholders(draft)
    for player in range(len(draft.players)):
        _fill_track(draft, player, short_gap, step or 0.0)
    _lay_down_the_dead(draft)
    _fill_facing(draft)
    draft.tracks["health"][:] = _hold_last(draft.tracks["health"], FULL_HEALTH)
    events = _event_table(draft)
    missing = {"missing": sorted(draft.missing)} if draft.missing else {}
    finished = Round(
        match=draft.match,
        number=draft.number,
        map_name=draft.map_name,
        game=draft.game,
        sides=draft.sides,
        players=with_distinct_names(draft.players),
        time=draft.time,
        position=draft.position,
        labels=tuple(draft.labels),
        events=events,
        winner=draft.winner,
        reason=draft.reason,
        duration=_duration(draft),
        extra=draft.extra | missing,
        **draft.tracks,
    )
    return finished.resample(step) if step else finished


def usual_step(time: np.ndarray) -> float:
    """Return the median time between frames; the shorter of the middle two."""
    steps = np.sort(np.diff(time))
    return float(steps[(len(steps) - 1) // 2]) if len(steps) else SHORT_GAP_SECONDS


def short_gap_seconds(step: float) -> float:
    """Return the longest gap that is bridged in a log of this step."""
    return max(SHORT_GAP_SECONDS, SHORT_GAP_STEPS * step)


def _duration(draft: Draft) -> float:
    return max(draft.duration or 0.0, float(draft.time[-1]))


def _last_true(mask: np.ndarray) -> np.ndarray:
    """Along the first axis, the index of the latest True so far, or -1."""
    index = np.arange(len(mask)).reshape(-1, *[1] * (mask.ndim - 1))
    return np.maximum.accumulate(np.where(mask, index, -1), axis=0)


def _next_true(mask: np.ndarray) -> np.ndarray:
    """Along the first axis, the index of the next True from here on, or the length."""
    return len(mask) - 1 - _last_true(mask[::-1])[::-1]


def _hold_last(track: np.ndarray, default: float) -> np.ndarray:
    """Replace each unknown value with the last known one, or failing that the first."""
    known = np.isfinite(track)
    if known.all():
        return track
    last = _last_true(known)
    nearest = np.where(last >= 0, last, known.argmax(axis=0))
    return np.where(known.any(axis=0), np.take_along_axis(track, nearest, axis=0), default)


def _add_lost_frames(draft: Draft, step: float, short_gap: float) -> None:
    """Put empty frames where the whole log skips some, so that they can be bridged or masked."""
    gaps = np.diff(draft.time)
    steps = np.rint(gaps / step)
    lost = (gaps > short_gap) | ((steps > 1) & (np.abs(gaps / step - steps) < 0.1))
    if not lost.any():
        return
    pieces = np.append(np.where(lost, steps, 1), 1)
    check_round_size(draft.number, int(pieces.sum()), len(draft.players), draft.time[-1])
    old = np.repeat(np.arange(len(pieces)), pieces.astype(int))
    offset = np.arange(len(old)) - np.searchsorted(old, old)
    draft.time = draft.time[old] + offset * (np.append(gaps, 0.0) / pieces)[old]
    draft.tracks = {name: track[old] for name, track in draft.tracks.items()}
    draft.position = draft.position[old]
    draft.position[offset > 0] = np.nan


def _leaps(draft: Draft) -> tuple[np.ndarray, np.ndarray]:
    """(frames - 1, players) the length of each move, and whether a living player could not have made it."""
    move, alive = np.linalg.norm(np.diff(draft.position, axis=0), axis=-1), draft.tracks["alive"]
    reach = np.maximum(JUMP_UNITS, JUMP_SPEED * np.diff(draft.time))
    return move, (move > reach[:, None]) & alive[1:] & alive[:-1]


def _remove_placeholders(draft: Draft) -> None:
    """Forget the one position that a logger writes while it has lost a player, for however long.

    The player leaps to it and from it. At one of the usual `PLACEHOLDERS`, one of the two is proof enough.
    """
    leap = _leaps(draft)[1]
    for player in np.flatnonzero(leap.any(axis=0)):
        position, alive = draft.position[:, player], draft.tracks["alive"][:, player]
        leaps = np.r_[False, leap[:, player], False]  # into each frame
        edges = np.flatnonzero(leaps | np.r_[True, alive[1:] != alive[:-1], True])
        for first, stop in pairwise(edges):
            spots = np.unique(position[first:stop, :2][np.isfinite(position[first:stop]).all(axis=1)], axis=0)
            both = leaps[first] and leaps[stop] and draft.game not in RESPAWNING_GAMES
            if len(spots) == 1 and (
                both or (np.isin(np.abs(spots), PLACEHOLDERS).all() and (leaps[first] or leaps[stop]))
            ):
                # With no later record, a gap would be taken for a death.
                position[first:stop] = np.nan if leaps[stop] else position[first - 1]
                draft.tracks["valid"][first:stop, player] &= leaps[stop]
                draft.repairs["lost positions removed"] += 1


def _remove_jumps(draft: Draft, short_gap: float) -> None:
    """Forget positions that leap away for a few frames and come back."""
    position, (move, leap) = draft.position, _leaps(draft)
    for out, player in np.argwhere(leap):
        for back in out + 1 + np.flatnonzero(leap[out + 1 : out + 1 + JUMP_FRAMES, player]):
            across = np.linalg.norm(position[back + 1, player] - position[out, player])
            brief = draft.time[back + 1] - draft.time[out] <= short_gap
            if brief and across < 0.5 * min(move[out, player], move[back, player]):
                position[out + 1 : back + 1, player] = np.nan
                draft.repairs["position jumps removed"] += 1
                break


def _fill_track(draft: Draft, player: int, short_gap: float, grace: float) -> None:
    """Fill the frames without a record of this player, who is dead once the records end."""
    time, position = draft.time, draft.position[:, player]
    tracks = {name: track[:, player] for name, track in draft.tracks.items()}
    recorded = np.isfinite(position).all(axis=-1)
    if not recorded.all():
        last, following = _last_true(recorded), _next_true(recorded)
        early, late = last < 0, following == len(time)
        before, after = np.where(early, following, last), np.where(late, last, following)
        known_dead = ~tracks["alive"]
        if draft.game not in RESPAWNING_GAMES:
            # Parsers write a player whom they have lost as dead, but the dead do not come back.
            known_dead &= recorded | late | known_dead[after]
        for track in tracks.values():
            track[:] = track[before]
        alive, valid = tracks["alive"], tracks["valid"]
        alive &= ~known_dead & ~(late & (time - time[before] > grace))
        long_wait = early & (time[after] - time[0] > short_gap)
        if draft.game in RESPAWNING_GAMES:
            alive &= ~long_wait
        for kill in _times_of(draft, Event.KILL, player):
            alive &= recorded | (time < kill) | (time[before] > kill)

        span, move = time[after] - time[before], position[after] - position[before]
        inside = ~recorded & ~early & ~late & alive
        near = np.linalg.norm(move, axis=-1) <= TELEPORT_SPEED * span
        short = inside & (span <= short_gap + TIME_TOLERANCE)
        bridged = short & near & alive[after]
        masked = (inside & ~short) | (long_wait & alive)
        share = bridged * (time - time[before]) / np.where(span > 0, span, 1.0)
        position[:] = position[before] + share[:, None] * move
        yaw = tracks["yaw"]
        yaw[bridged] = wrap_degrees(yaw + share * wrap_degrees(yaw[after] - yaw))[bridged]
        valid &= ~masked
        if not grace:
            draft.repairs["short gaps bridged"] += len(np.unique(before[short]))
        draft.repairs["long gaps masked"] += len(np.unique(before[masked]))
    if {"alive", "health"} <= draft.missing:
        _apply_kills(draft, player, recorded)
    tracks["health"][~tracks["alive"]] = 0.0


def _times_of(draft: Draft, kind: Event, player: int) -> list[float]:
    role = "target" if kind == Event.KILL else "actor"
    return [h.time for h in draft.happenings if h.kind == kind and getattr(h, role) == player]


def _apply_kills(draft: Draft, player: int, recorded: np.ndarray) -> None:
    """Where only events tell of death: dead until a spawn, or until the records resume."""
    returns = _times_of(draft, Event.SPAWN, player)
    if draft.game in RESPAWNING_GAMES:
        move = np.linalg.norm(np.diff(draft.position[:, player], axis=0), axis=-1)
        resumed = recorded[1:] & (~recorded[:-1] | (move > JUMP_SPEED * np.diff(draft.time)))
        returns = returns or draft.time[1:][resumed].tolist()
    for kill in _times_of(draft, Event.KILL, player):
        back = min((moment for moment in returns if moment > kill), default=np.inf)
        draft.tracks["alive"][(draft.time >= kill) & (draft.time < back), player] = False


def _lay_down_the_dead(draft: Draft) -> None:
    """Hold the dead where they fell, for logs follow the camera of a spectator."""
    alive = draft.tracks["alive"]
    frames, players = np.nonzero(~alive)
    living = _last_true(alive)[frames, players]
    fallen, living = living + 1, np.maximum(living, 0)
    move = np.linalg.norm(draft.position[fallen, players] - draft.position[living, players], axis=1)
    reach = np.maximum(JUMP_UNITS, JUMP_SPEED * (draft.time[fallen] - draft.time[living]))
    rest = np.where(move <= reach, fallen, living)
    draft.position[frames, players] = draft.position[rest, players]
    draft.tracks["yaw"][frames, players] = draft.tracks["yaw"][rest, players]
    draft.tracks["place"][frames, players] = draft.tracks["place"][living, players]
    draft.tracks["weapon"][~alive] = Weapon.OTHER
    draft.tracks["flags"][~alive] = 0


def _fill_facing(draft: Draft) -> None:
    """Players with no logged facing face where they go; a lost value holds the last one."""
    yaw = draft.tracks["yaw"]
    unknown = ~np.isfinite(yaw).any(axis=0)
    if unknown.any():
        draft.missing.add("yaw")
        move = np.diff(draft.position[:, unknown, :2], axis=0)
        speed = np.linalg.norm(move, axis=-1) / np.diff(draft.time)[:, None]
        heading = np.degrees(np.arctan2(move[..., 1], move[..., 0]))
        walking = (speed > STILL_SPEED) & (speed < TELEPORT_SPEED)
        yaw[:-1, unknown] = np.where(walking, heading, np.nan)
    yaw[:] = _hold_last(yaw, 0.0)
    yaw[:] = np.where(np.abs(yaw) > 360.0, wrap_degrees(yaw), yaw)


def _event_table(draft: Draft) -> np.ndarray:
    """Return the events within the round, in order, with lost positions and ends filled in."""
    end = _duration(draft) + TIME_TOLERANCE
    kept = sorted((h for h in draft.happenings if 0.0 <= h.time <= end), key=lambda h: h.time)
    events = np.zeros(len(kept), EVENT_DTYPE)
    if not kept:
        return events
    for name in ("time", "kind", "actor", "target", "weapon", "amount", "flags"):
        events[name] = [getattr(one, name) for one in kept]
    events["label"] = [draft.label(one.label) for one in kept]
    events["until"] = [_effect_end(draft, one) for one in kept]
    unplaced = {}
    for name, role in (("position", "actor"), ("target_position", "target")):
        logged = np.array([getattr(one, name) or (np.nan,) * 3 for one in kept], np.float64)
        lost = unplaced[name] = np.asarray(~(np.abs(logged) <= MAX_COORDINATE).all(axis=1))
        tracked = _track_positions(draft, events["time"], events[role])
        events[name] = np.where(lost[:, None], tracked, logged)
    plants = events[events["kind"] == Event.PLANT]
    if len(plants):
        at_bomb = np.isin(events["kind"], _AT_THE_BOMB)
        events["position"][at_bomb & unplaced["position"]] = plants["position"][-1]
        events["label"][at_bomb & (events["label"] < 0)] = plants["label"][-1]
    # A grenade that took effect nobody knows where must not be put at its thrower's feet.
    grenade = np.isin(events["kind"], GRENADES)
    return events[~(grenade & unplaced["position"])]


def _effect_end(draft: Draft, one: Happening) -> float:
    if one.kind not in (Event.SMOKE, Event.FIRE):
        return 0.0
    if one.until is not None and 0.0 < one.until - one.time <= LONGEST_EFFECT_SECONDS:
        return one.until
    if one.kind == Event.FIRE:
        return one.time + FIRE_SECONDS
    draft.repairs["smokes given the usual length"] += 1
    return one.time + draft.smoke_seconds


def _track_positions(draft: Draft, times: np.ndarray, players: np.ndarray) -> np.ndarray:
    """Return where each player was at each time; the origin for nobody."""
    before = np.maximum(np.searchsorted(draft.time, times, "right") - 1, 0)
    after = np.minimum(before + 1, len(draft.time) - 1)
    span = draft.time[after] - draft.time[before]
    start = draft.position[before, players]
    move = draft.position[after, players] - start
    walked = (span > 0) & (np.linalg.norm(move, axis=1) <= TELEPORT_SPEED * span)
    share = walked * np.maximum(times - draft.time[before], 0.0) / np.where(walked, span, 1.0)
    return np.asarray((start + share[:, None] * move) * (players >= 0)[:, None])
