"""The bomb: carrying, dropping, planting and defusing it, and the ends of a round."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import uniform
from ...maps.ground import Ground
from ...rounds.types import REASONS, Event
from ...senses.scene import Record
from ...senses.sensing import CARRIED, DROPPED, PLANTED
from ..engine.actions import DROP, INTERACT, USE
from ..engine.state import OBJECTIVE, TIME_EPSILON, State, end_round

T, CT = 0, 1
REACH = 1.5  # cells: how near one must be to pick the bomb up or to defuse it
PICK_UP_DELAY = 2.0  # or whoever drops it would have it back at once
ELIMINATION, EXPLODED, DEFUSED, TIME = map(REASONS.index, ("elimination", "exploded", "defused", "time"))
BEGIN_EVENTS = (int(Event.PLANT_BEGIN), int(Event.DEFUSE_BEGIN))  # by side
DONE_EVENTS = (int(Event.PLANT), int(Event.DEFUSE))


class Sites(NamedTuple):
    of_cell: np.ndarray  # (cells,) the site, or -1
    centres: np.ndarray  # (sites,) cells
    approach: float  # the shortest walk from T's spawn to a site
    furthest: float  # the longest walk from a spawn to a site


@part
def in_reach(ground: Ground, player: Record, cell: int) -> bool:
    return ground.travel[cell, player.cell] <= REACH * ground.cell_size


@part
def can_work(player: Record, carries: bool, state: int, cell: int, ground: Ground, sites: Sites) -> bool:
    """Return whether a player could plant or defuse a bomb that is in `state` at `cell`."""
    if player.side == T:
        return carries and sites.of_cell[player.cell] >= 0
    return state == PLANTED and cell >= 0 and in_reach(ground, player, cell)


@part
def work_seconds(player: Record, gear: Record, rules: Record) -> float:
    """Return how long the player needs to plant or defuse."""
    if player.side == T:
        return rules.plant_seconds
    return rules.kit_seconds if gear.kit else rules.defuse_seconds


@part
def work_on_bomb(
    state: State, game: int, actions: np.ndarray, ground: Ground, sites: Sites, step: float
) -> None:
    """Advance plants and defuses. Whoever works does nothing else, and letting go loses the progress."""
    now = state.scene.round[game]
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        able = can_work(player, now.bomb_carrier == index, now.bomb_state, now.bomb_cell, ground, sites)
        if able and player.alive and actions[game, index, USE] == INTERACT:
            if gear.work == 0:
                player.began_bomb_work = True
                _note(gear, BEGIN_EVENTS[player.side], player.cell, sites)
            gear.busy, gear.work = True, gear.work + step
        else:
            gear.work = 0.0


@part
def _note(gear: Record, event: int, cell: int, sites: Sites) -> None:
    gear.event, gear.event_cell, gear.event_label = event, cell, sites.of_cell[cell]


@part
def plant(state: State, game: int, index: int, site: int, sites: Sites) -> None:
    now, planter = state.scene.round[game], state.scene.players[game, index]
    now.bomb_state, now.bomb_carrier, now.planted_at = PLANTED, -1, now.time
    now.bomb_cell, now.bomb_site = planter.cell, site
    state.tally[game, index, OBJECTIVE], state.gear[game, index].work = 1.0, 0.0
    _note(state.gear[game, index], DONE_EVENTS[T], planter.cell, sites)


@part
def advance_bomb(
    state: State, game: int, actions: np.ndarray, ground: Ground, sites: Sites, rules: Record
) -> None:
    """Move the bomb with its carrier, or have it dropped, planted or picked up."""
    now = state.scene.round[game]
    if now.bomb_state == CARRIED:
        index = i64(now.bomb_carrier)
        carrier, gear = state.scene.players[game, index], state.gear[game, index]
        now.bomb_cell = carrier.cell
        if not carrier.alive or actions[game, index, USE] == DROP:
            now.bomb_state, now.bomb_carrier, gear.dropped_at = DROPPED, -1, now.time
        elif gear.work + TIME_EPSILON >= rules.plant_seconds:
            plant(state, game, index, i64(sites.of_cell[carrier.cell]), sites)
    elif now.bomb_state == DROPPED:
        _pick_up(state, game, ground)


@part
def _pick_up(state: State, game: int, ground: Ground) -> None:
    now, taker, least = state.scene.round[game], -1, math.inf
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        if player.side != T:
            break
        waited = now.time >= state.gear[game, index].dropped_at + PICK_UP_DELAY
        if player.alive and waited and in_reach(ground, player, now.bomb_cell):
            distance = ground.travel[now.bomb_cell, player.cell] + uniform(state.play_stream, game)
            if distance < least:
                taker, least = index, distance
    if taker >= 0:
        now.bomb_state, now.bomb_carrier, now.bomb_cell = (
            CARRIED,
            taker,
            state.scene.players[game, taker].cell,
        )


@part
def check_round_end(state: State, game: int, sites: Sites, rules: Record) -> None:
    now, attackers, defenders, defuser = state.scene.round[game], 0, 0, -1
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        attackers += player.alive & (player.side == T)
        defenders += player.alive & (player.side == CT)
        if (
            gear.busy
            and player.alive
            and player.side == CT
            and gear.work + TIME_EPSILON >= work_seconds(player, gear, rules)
        ):
            defuser = index
            state.tally[game, index, OBJECTIVE] = 1.0
    planted, winner, reason = now.bomb_state == PLANTED, -1, ELIMINATION
    if defuser >= 0:
        _note(state.gear[game, defuser], DONE_EVENTS[CT], now.bomb_cell, sites)
        winner, reason = CT, DEFUSED
    elif defenders == 0:
        winner = T
    elif planted and now.time + TIME_EPSILON >= now.planted_at + rules.fuse_seconds:
        winner, reason = T, EXPLODED
    elif not planted and attackers == 0:
        winner = CT
    elif not planted and now.time + TIME_EPSILON >= rules.round_seconds:
        winner, reason = CT, TIME
    if winner >= 0:
        end_round(state, game, winner, reason)
