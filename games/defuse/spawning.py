"""The start of a round of defuse: spawns, loadouts and the bomb."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part, pinned
from ..._base.errors import InputError
from ..._base.streams import below, uniform
from ...maps import GameMap
from ...maps.footing import onto_floor
from ...senses.sensing import CARRIED
from ..engine.state import PISTOL, RIFLE, SMG, SNIPER, State, add_to_pocket, begin_round, spawn
from .bomb import CT, T
from .rules import LOADOUTS, Rules

MIXED = LOADOUTS.index("mixed")  # the other loadouts have their weapon class's number
MAX_SPAWNS = 64  # a side
# Probabilities in the "mixed" loadout, near those of professional matches.
PISTOL_ROUND = 0.10  # both teams have pistols; otherwise each team draws for itself
SAVING, LIGHT_BUY = 0.12, 0.06  # pistols; SMGs; or else rifles
SNIPER_PROBABILITY = 0.75  # that one of a team with rifles has a sniper rifle
KIT_PROBABILITY = 0.45


class SpawnTable(NamedTuple):
    """The map's spawns and the rules' loadout, from which rounds begin."""

    spawns: np.ndarray  # (spawns, 4), T's first
    cells: np.ndarray  # (spawns,)
    t_spawns: int
    t_players: int
    loadout: int
    grenades: np.ndarray  # as `mean_grenades` gives them


def make_spawn_table(game_map: GameMap, rules: Rules) -> SpawnTable:
    by_side = [game_map.spawns[game_map.spawn_side == side][:MAX_SPAWNS] for side in (T, CT)]
    if not (len(by_side[T]) and len(by_side[CT]) and game_map.site_names):
        raise InputError(
            f"The map {game_map.name} lacks a bomb site or spawns for T and CT, which defuse needs. "
            "Draw them, build the map from rounds with plants, or give map build --site and --spawn."
        )
    spawns = np.concatenate(by_side)
    cells = game_map.locate(spawns[:, :3])
    spawns[:, :3] = onto_floor(game_map.footing, spawns[:, :3], cells)
    return SpawnTable(
        spawns,
        cells,
        len(by_side[T]),
        int(rules.t_players),
        LOADOUTS.index(rules.loadout),
        mean_grenades(rules),
    )


def mean_grenades(rules: Rules) -> np.ndarray:
    """Return (2, kinds): how many a player carries on average, with only a pistol and with more."""
    return np.array([rules.physics.light_grenades, rules.physics.full_grenades]) * rules.grenades


@pinned
def spawn_players(state: State, table: SpawnTable, games: np.ndarray) -> None:
    """Begin a round in the listed games: draw spawns, loadouts and who carries the bomb."""
    for game in games:
        begin_round(state, game)
        pistol_round = uniform(state.spawn_stream, game) < PISTOL_ROUND
        for side in range(2):
            _spawn_team(state, game, table, side, pistol_round)
        now = state.scene.round[game]
        now.bomb_state, now.bomb_carrier = CARRIED, below(state.spawn_stream, game, table.t_players)
        now.bomb_cell = state.scene.players[game, now.bomb_carrier].cell


@part
def _spawn_team(state: State, game: int, table: SpawnTable, side: int, pistol_round: bool) -> None:
    first, stop = (0, table.t_players) if side == T else (table.t_players, state.gear.shape[1])
    first_spawn, spawns = (
        (0, table.t_spawns) if side == T else (table.t_spawns, len(table.cells) - table.t_spawns)
    )
    wealth = uniform(state.spawn_stream, game)
    weapon, sniper = table.loadout, -1
    if table.loadout == MIXED:
        weapon = PISTOL if pistol_round or wealth < SAVING else SMG if wealth < SAVING + LIGHT_BUY else RIFLE
        if weapon == RIFLE and uniform(state.spawn_stream, game) < SNIPER_PROBABILITY:
            sniper = first + below(state.spawn_stream, game, stop - first)
    taken = np.uint64(0)
    for index in range(first, stop):
        spot = below(state.spawn_stream, game, spawns)
        while index - first < spawns and taken & bit(spot):
            spot = below(state.spawn_stream, game, spawns)
        taken |= bit(spot)
        spot += first_spawn
        gear = state.gear[game, index]
        primary = SNIPER if index == sniper else weapon
        spawn(state.scene.players[game, index], gear, table.spawns, spot, table.cells[spot], primary)
        gear.kit = side == CT and weapon != PISTOL and uniform(state.spawn_stream, game) < KIT_PROBABILITY
        for kind, mean in enumerate(table.grenades[int(weapon != PISTOL)]):
            add_to_pocket(gear, kind, int(mean + uniform(state.spawn_stream, game)) if mean else 0)
