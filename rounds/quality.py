"""Which rounds to leave out: what was not play, and Rayner's outliers (thesis, appendix B.1).

Each rule looks only at facts that the round's source recorded.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .draft import CUT_OFF, KNIFE_ROUND, Draft
from .repair import usual_step
from .types import Event, Round, Weapon
from .weapons import GUNS

IDLE, TEAM_DAMAGE = "a side did nothing", "early damage to a teammate"
# Rayner's rule counts ten points of a track, which his logs take 0.45 s apart.
TEAM_DAMAGE_SECONDS = 4.5
# A thrown grenade that brushes a teammate costs this much at most, and is no foul play.
SCRATCH_HEALTH = 5.0
KNIFE_KILLS = 3  # with fewer, a round in which a gun was fired may be real play
IDLE_UNITS = 8.0
IDLE_SECONDS = 5.0  # a shorter round shows nothing about its players
LOST_END_SECONDS = 5.0
LOST_END_STEPS = 3


def remove_bystanders(draft: Draft) -> None:
    """Remove those who are never alive on the map, such as coaches."""
    playing = np.flatnonzero((draft.recorded & draft.tracks["alive"]).any(axis=0))
    if len(playing) < len(draft.players):
        draft.repairs["coaches and other bystanders removed"] += len(draft.players) - len(playing)
        draft.keep_players(playing)


def find_fault(one: Round, logged_fault: str | None, team_size: int | Sequence[int] | None) -> str | None:
    """Why the round should be dropped, or None."""
    if _is_knife_round(one):
        return KNIFE_ROUND
    if logged_fault:
        return logged_fault
    if one.duration - one.time[-1] > max(LOST_END_SECONDS, LOST_END_STEPS * usual_step(one.time)):
        return CUT_OFF
    if team_size is not None:
        sizes = [team_size] * len(one.sides) if isinstance(team_size, int) else team_size
        for side, size in enumerate(sizes[: len(one.sides)]):
            if np.count_nonzero(one.side == side) < size:
                return f"fewer than {size} players on a side (the team_size setting)"
    if _has_early_team_damage(one):
        return TEAM_DAMAGE
    return IDLE if _has_idle_side(one) else None


def _is_knife_round(one: Round) -> bool:
    """Return whether every kill was by knife; or, with no kills logged, one died and nobody held a gun."""
    fighting = one.events[np.isin(one.events["kind"], (Event.SHOT, Event.DAMAGE, Event.KILL))]
    kills = fighting[(fighting["kind"] == Event.KILL) & (fighting["actor"] >= 0)]
    if one.game != "defuse" or (np.isin(fighting["weapon"], GUNS).any() and len(kills) < KNIFE_KILLS):
        return False
    if len(kills):
        return bool(np.all(kills["weapon"] == Weapon.MELEE))
    held = one.weapon[one.alive]
    return bool(not one.alive[-1].all() and np.any(held == Weapon.MELEE) and not np.isin(held, GUNS).any())


def _has_early_team_damage(one: Round) -> bool:
    hits = one.events[np.isin(one.events["kind"], (Event.DAMAGE, Event.KILL))]
    measured = bool(hits["amount"].any())
    hits = hits[(hits["actor"] >= 0) & (hits["target"] >= 0) & (hits["actor"] != hits["target"])]
    hits = hits[(hits["time"] < TEAM_DAMAGE_SECONDS) & (one.side[hits["actor"]] == one.side[hits["target"]])]
    scratches = (hits["kind"] == Event.DAMAGE) & (hits["amount"] <= SCRATCH_HEALTH) & measured
    return not scratches.all()


def _has_idle_side(one: Round) -> bool:
    if one.duration < IDLE_SECONDS or len(one.sides) != 2:
        return False
    strayed = np.abs(one.position[..., :2] - one.position[0, :, :2]).max(axis=(0, 2)) > IDLE_UNITS
    return any(not strayed[one.side == side].any() for side in set(one.side.tolist()))
