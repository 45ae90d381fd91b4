"""From the rows of a round to its draft's tracks, with the heights and last rows that some players lack."""

from __future__ import annotations

import numpy as np

from ..draft import Draft
from ..frames import PLAYER_FLAGS
from ..repair import short_gap_seconds, usual_step
from ..settings import LogSettings
from ..types import FULL_HEALTH, Event
from ..weapons import weapon_class
from .sheets import Rows, SplitTable

_HEIGHT_SAMPLES = 2000


class TrackFiller:
    """Fills the arrays of the drafts of one table."""

    def __init__(self, table: SplitTable, settings: LogSettings) -> None:
        self._table, self._settings = table, settings
        self._weapons = np.array([weapon_class(name) for name in table.words["weapon"]])

    def fill(self, draft: Draft, rows: Rows, frame: np.ndarray) -> None:
        """`frame` is each row's index into the draft's time."""
        where, tracks, sources = (frame, rows["slot"]), draft.tracks, self._table.sources
        blank = [name for name in ("yaw", "health") if name in rows and np.isnan(rows[name]).all()]
        rows = {name: values for name, values in rows.items() if name not in blank}
        draft.position[where] = rows["position"]
        if "yaw" in rows:
            tracks["yaw"][where] = self._settings.to_yaw(rows["yaw"], self._table.unit("yaw"))
        tracks["health"][where] = rows.get("health", FULL_HEALTH)
        tracks["alive"][where] = rows["alive"]
        if "valid" in rows:
            tracks["valid"][where] = rows["valid"] != 0
        if "weapon" in rows:
            tracks["weapon"][where] = self._weapons[rows["weapon"]]
        tracks["flags"][where] = sum(
            bit * (rows[name] > 0) for name, bit in PLAYER_FLAGS.items() if name in rows
        )
        if "place" in rows:
            codes, inverse = np.unique(rows["place"], return_inverse=True)
            names = [self._table.words["place"][code] for code in codes]
            labels = {name: draft.label(name) for name in sorted(names)}
            tracks["place"][where] = np.array([labels[name] for name in names])[inverse]
        recorded = {name: name in rows for name in ("health", "weapon")}
        recorded |= {"z": self._settings.up_axis in sources, "place": bool(draft.labels)}
        recorded["alive"] = "alive" in sources or "dead" in sources
        draft.missing |= {fact for fact, present in recorded.items() if not present}
        _fill_heights(draft)


def _fill_heights(draft: Draft) -> None:
    """Where only the height is blank, take it from the player's own track or else from the nearest other."""
    position, known = draft.position, draft.recorded
    blank = np.isfinite(position[..., :2]).all(axis=-1) & ~known
    ground = position[known][:: 1 + np.count_nonzero(known) // _HEIGHT_SAMPLES]
    for player in np.flatnonzero(blank.any(axis=0)):
        own, frames = known[:, player], np.flatnonzero(blank[:, player])
        if own.any():
            position[frames, player, 2] = np.interp(
                draft.time[frames], draft.time[own], position[own, player, 2]
            )
        elif len(ground):
            nearest = [
                np.abs(ground[:, :2] - point).sum(axis=1).argmin() for point in position[frames, player, :2]
            ]
            position[frames, player, 2] = ground[nearest, 2]
        else:
            position[frames, player, 2] = 0.0
        if not own.any() and draft.tracks["alive"][frames, player].any():
            draft.missing.add("z")  # so that a map's floors replace the guess
    if len(ground):
        draft.repairs["blank heights filled in"] += int(np.count_nonzero(blank.any(axis=0)))


def hold_the_living(draft: Draft) -> list[int]:
    """Keep alive, but masked, those whose rows stop with no sign of death. Gives the ones who left early."""
    time, recorded, alive = draft.time, draft.recorded, draft.tracks["alive"]
    short_gap = short_gap_seconds(draft.step or usual_step(time))
    leavers = []
    for player in np.flatnonzero(recorded.any(axis=0) & ~recorded[-1]).tolist():
        last = np.flatnonzero(recorded[:, player])[-1]
        killed = any(
            one.kind == Event.KILL and one.target == player and one.time >= time[last] - short_gap
            for one in draft.happenings
        )
        if killed or not alive[last:, player].all() or time[-1] - time[last] <= (draft.step or 0.0):
            continue
        for track in (draft.position, *draft.tracks.values()):
            track[last + 1 :, player] = track[last, player]
        draft.tracks["valid"][last + 1 :, player] = False
        if time[-1] - time[last] > short_gap:
            leavers.append(player)
    return leavers
