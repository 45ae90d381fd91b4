"""Deathmatch: the side that first reaches the score limit, or leads when time runs out, wins."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ..._base.compiled import part, pinned
from ...maps import GameMap
from ...senses.scene import Record
from ...senses.view import TeamView
from ..engine.actions import WEAPON_CLASSES
from ..engine.blocks import Layout
from ..engine.game import Game, World, put_mask
from ..engine.observation import COMMON, observe_common
from ..engine.points import ROUTE, ObservationTables, put_route, unit
from ..engine.state import KILLS, State
from .rules import MAX_PLAYERS, DeathmatchRules, Match, empty_match, play, spawn_players
from .spots import HEALTH, MAX_PICKUPS, PICKUP_KINDS, Spots, find_spots, pickup_names

LAYOUT = Layout(after=COMMON)
_column = partial(LAYOUT.add, "objectives")
CLOCK, SCORE, CONCEDED, RESPAWN, VICTIM = map(_column, ("clock", "score", "conceded", "respawn", "victim"))
_CLASSES = ("melee", "pistol", "smg", "rifle", "sniper")
CARRIES = _column(*(f"carries_{name}" for name in _CLASSES))
RIVAL_WEAPON = _column(*(f"rival_holds_{name}" for name in _CLASSES))
RIVAL = _column(*(f"rival_is_{player}" for player in range(MAX_PLAYERS)))
PICKUP_ROUTES = _column(*(f"{kind}_{name}" for kind in PICKUP_KINDS for name in ROUTE))
READY = _column(*(f"pickup_{pickup}_ready" for pickup in range(MAX_PICKUPS)))
_KINDS = tuple(PICKUP_KINDS.values())


class Deathmatch(Game):
    name = "deathmatch"
    rules_type = DeathmatchRules
    default_bot = "scripted"
    layout = LAYOUT
    rewards = (1.0, 0.001, -0.001, 0.1, -0.1, 0.01)
    default_map = "arena"
    fitting_rounds = 40
    shows_identities = True
    rules: DeathmatchRules

    def __init__(self, game_map: GameMap, rules: DeathmatchRules, games: int) -> None:
        super().__init__(game_map, rules, games)
        self.spots = find_spots(game_map)
        self.labels = pickup_names(self.spots)
        self.match = empty_match(games, len(self.sides), len(self.agents), len(self.labels))

    def restart(self, games: np.ndarray) -> None:
        for array in self.match:
            array[games] = 0
        spawn_players(self.state, self.match, self.spots, games)
        self.look(games)

    def play(self, actions: np.ndarray) -> None:
        play(self.state, actions, self.world, self.match, self.spots)

    def observe(
        self, view: TeamView, side: int, games: np.ndarray, out: np.ndarray, masks: np.ndarray
    ) -> None:
        first = self.teams[side].start
        _observe(view, self.state, first, self.world, self.tables, self.match, self.spots, games, out, masks)

    def follow(self, view: TeamView, side: int) -> None:
        """Score every opponent's death, and assume that a pick-up which a player reaches is gone."""
        match, team, time = self.match, self.teams[side], view.time[0]
        if view.fresh[0]:
            for array in match:
                array[:] = 0
        died = self.state.scene.players["died"][0, team]
        match.score[0, side] += view.deaths[0]
        match.conceded[0, side] += died.sum()
        match.died_at[0, team][died] = time
        walks = self.game_map.travel[np.ix_(self.spots.cells, view.cell[0, view.alive[0]])]
        reached = (walks <= self.game_map.cell_size).any(axis=1) & (match.expected_at[0, side] <= time)
        match.expected_at[0, side, reached] = time + self.rules.pickup_seconds

    def objective_state(self, games: np.ndarray) -> np.ndarray:
        time, pickups = self.state.scene.round["time"][games, None], len(self.labels)
        out = np.zeros((len(games), 1 + MAX_PICKUPS + len(self.sides)), np.float32)
        out[:, :1] = 1 - time / self.rules.round_seconds
        wait = np.maximum(self.match.back_at[games] - time, 0)
        out[:, 1 : 1 + pickups] = 1 - wait / max(self.rules.pickup_seconds, self.rules.step)
        out[:, 1 + MAX_PICKUPS :] = self.match.score[games] / self.rules.score_limit
        return out

    def scenery(self, game: int, side: int | None = None) -> dict[str, Any]:
        """Return the pick-ups that are there, or those that `side` believes to be."""
        times = self.match.back_at[game] if side is None else self.match.expected_at[game, side]
        there, heals = times <= self.state.scene.round["time"][game], self.spots.kinds == HEALTH
        points = self.game_map.centers[self.spots.cells]
        return {"markers": {"health": points[there & heals], "weapon": points[there & ~heals]}}

    def round_extra(self, game: int) -> dict[str, Any]:
        return {"scores": self.match.score[game].tolist()}


@pinned
def _observe(
    view: TeamView,
    state: State,
    first: int,
    world: World,
    tables: ObservationTables,
    match: Match,
    spots: Spots,
    games: np.ndarray,
    out: np.ndarray,
    masks: np.ndarray,
) -> None:
    rules = world.rules[0]
    for k, game in enumerate(games):
        for mate in range(view.alive.shape[1]):
            index, time = first + mate, view.time[game]
            me, gear, row = state.scene.players[game, index], state.gear[game, index], out[k, index]
            observe_common(row, view, game, mate, me, gear, tables)
            put_mask(masks[k, index], me, gear, False, False)
            row[CLOCK] = unit(1 - time / rules.round_seconds)
            row[SCORE] = unit(match.score[game, me.side] / rules.score_limit)
            row[CONCEDED] = unit(match.conceded[game, me.side] / rules.score_limit)
            for other in range(state.gear.shape[1] if state.tally[game, index, KILLS] else 0):
                victim = state.scene.players[game, other]
                if victim.died and victim.hit_by == index:
                    row[VICTIM] = (other + 1) / MAX_PLAYERS
            if me.alive:
                for weapon in range(WEAPON_CLASSES):
                    row[CARRIES + weapon] = gear.weapons >> weapon & 1
                _put_rival(row, view, game, mate)
                _put_pickups(row, me, world, tables, spots, match.expected_at[game, me.side], time)
            else:
                waited = time - match.died_at[game, index]
                row[RESPAWN] = unit(1 - waited / max(rules.respawn_seconds, rules.step))


@part
def _put_rival(row: np.ndarray, view: TeamView, game: int, mate: int) -> None:
    """Write the identity and weapon of the nearest opponent in the player's own sight."""
    nearest, least = -1, math.inf
    for slot in range(view.sightings[game]):
        dx = view.sighting_position[game, slot, 0] - view.position[game, mate, 0]
        dy = view.sighting_position[game, slot, 1] - view.position[game, mate, 1]
        if view.sighting_viewers[game, slot] >> np.uint64(mate) & np.uint64(1) and dx * dx + dy * dy < least:
            nearest, least = slot, dx * dx + dy * dy
    if nearest >= 0:
        row[RIVAL_WEAPON + view.sighting_weapon[game, nearest]] = 1.0
        row[RIVAL + view.sighting_identity[game, nearest]] = 1.0


@part
def _put_pickups(
    row: np.ndarray,
    me: Record,
    world: World,
    tables: ObservationTables,
    spots: Spots,
    expected_at: np.ndarray,
    time: float,
) -> None:
    """Write which pick-ups the side believes to be there, and the route to the nearest of each kind."""
    for slot in range(len(_KINDS)):
        goal, least = -1, math.inf
        for pickup in range(len(spots.cells)):
            if spots.kinds[pickup] == _KINDS[slot] and expected_at[pickup] <= time:
                row[READY + pickup] = 1.0
                if world.ground.travel[spots.cells[pickup], me.cell] < least:
                    goal, least = spots.cells[pickup], world.ground.travel[spots.cells[pickup], me.cell]
        if goal >= 0:
            put_route(row, PICKUP_ROUTES + slot * len(ROUTE), me, world.ground, tables, goal)
