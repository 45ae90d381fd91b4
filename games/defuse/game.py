"""Defuse: T must plant a bomb at a site and guard it; CT must stop them or defuse it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._base.compiled import f32, kernel, part, pinned, u32
from ..._base.intrinsics import prefetch_row
from ...maps import GameMap
from ...maps.ground import site_centres
from ...senses.scene import Record, spot_of
from ...senses.sensing import CARRIED, DROPPED, PLANTED
from ...senses.view import TeamView
from ...senses.vision import SMOKE_RADIUS
from ..engine.blocks import Layout
from ..engine.game import Game, World, advance, fight, put_mask
from ..engine.grenades import is_in_fire
from ..engine.observation import COMMON, nearest_point, observe_common
from ..engine.points import POINT, ROUTE, SITES, ObservationTables, put_point, put_route, put_site_route, unit
from ..engine.state import POCKETS, PROGRESS, State, begin_step, pocket
from ..engine.throws import cell_at
from .bomb import Sites, advance_bomb, can_work, check_round_end, work_on_bomb, work_seconds
from .following import follow_bomb, follow_moves, no_cues
from .progress import put_potentials
from .rules import Rules
from .spawning import make_spawn_table, spawn_players

LAYOUT = Layout(after=COMMON)
_column = partial(LAYOUT.add, "objectives")
CLOCK, IS_PLANTED, FUSE, IS_DROPPED = map(_column, ("clock", "planted", "fuse", "dropped"))
HAS_BOMB, KIT, CAN_WORK, WORK, TEAMMATE_WORKS = map(
    _column, ("has_bomb", "kit", "can_work", "work", "teammate_works")
)
BOMB_ROUTE = _column(*(f"bomb_{name}" for name in ROUTE))
SITE = (*ROUTE, "planted")
SITE_ROUTES = _column(*(f"site_{site}_{name}" for site in range(SITES) for name in SITE))
SITE_WIDTH, SITE_PLANTED = len(SITE), SITE.index("planted")
# These end the observation on any map, so their columns count from its end.
GRENADE_FEATURES = (*POCKETS, *(f"fire_{name}" for name in POINT), "in_fire", "in_smoke")
IN_POCKET, NEAREST_FIRE, IN_FIRE, IN_SMOKE = (
    GRENADE_FEATURES.index(name) - len(GRENADE_FEATURES)
    for name in ("smokes", "fire_cos", "in_fire", "in_smoke")
)
FULL_POCKET = 2


@part
def site_column(site: int) -> int:
    """The column at which a site's `SITE` features begin."""
    return SITE_ROUTES + site * SITE_WIDTH


def layout_on(game_map: GameMap) -> Layout:
    """Return the observation's layout on a map. Each site past the second lengthens it."""
    layout, further = Layout(after=LAYOUT), range(SITES, len(game_map.site_names))
    layout.add("objectives", *(f"site_{site}_{name}" for site in further for name in SITE))
    layout.add("grenades", *GRENADE_FEATURES)
    return layout


class Defuse(Game):
    name = "defuse"
    rules_type = Rules
    default_bot = "scripted"
    layout = LAYOUT
    rewards = (1.0, 0.001, 0.0, 0.05, 0.0, 0.1, 1.0)
    rules: Rules

    def __init__(self, game_map: GameMap, rules: Rules, games: int) -> None:
        self.spawn_table = make_spawn_table(game_map, rules)
        self.layout = layout_on(game_map)
        super().__init__(game_map, rules, games)
        centres = site_centres(game_map)
        walks = np.maximum(game_map.travel[np.ix_(centres, self.spawn_table.cells)], game_map.cell_size)
        self.sites = Sites(
            game_map.site, centres, f32(walks[:, : self.spawn_table.t_spawns].min()), f32(walks.max())
        )
        self.labels = game_map.site_names
        self.cues = no_cues()

    def restart(self, games: np.ndarray) -> None:
        spawn_players(self.state, self.spawn_table, games)
        self.look(games)

    def play(self, actions: np.ndarray) -> None:
        play_step(self.state, actions, self.world, self.sites, self.cues)

    def observe(
        self, view: TeamView, side: int, games: np.ndarray, out: np.ndarray, masks: np.ndarray
    ) -> None:
        first = self.teams[side].start
        _observe(view, self.state, first, self.world, self.tables, self.sites, games, out, masks)

    def limit_teams(self, sizes: Sequence[int]) -> None:
        """Set how many of each side play, so that those who are left out do not count as killed."""
        self.world.rules["t_players"], self.world.rules["ct_players"] = sizes

    def potentials(self) -> np.ndarray:
        """Return the present potentials of reward shaping, (games, players)."""
        _put_potentials(self.state, self.world, self.sites)
        return self.state.gear["potential"].copy()

    def objective_state(self, games: np.ndarray) -> np.ndarray:
        out = np.empty((len(games), 8), np.float32)
        _put_objective(
            self.state.scene.round,
            self.state.gear,
            self.world.rules,
            self.game_map.centers,
            self.tables.frame,
            games,
            out,
        )
        return out

    def scenery(self, game: int, side: int | None = None) -> dict[str, Any]:
        now = self.state.scene.round[game]
        cell = now["bomb_cell"] if side is None else self.senses[side].view.bomb_cell[game]
        return {
            "bomb": self.game_map.centers[cell] if cell >= 0 else None,
            "planted": bool(now["bomb_state"] == PLANTED),
        }


@pinned
def play_step(state: State, actions: np.ndarray, world: World, sites: Sites, cues: np.ndarray) -> None:
    """Advance every game by one step. `cues` moves the players who follow a log, and may be empty."""
    rules = world.rules[0]
    for game in range(len(state.outcome)):
        if state.scene.round[game].fresh:
            put_potentials(state, game, world.ground, sites, rules)
        begin_step(state, game, rules.step)
        work_on_bomb(state, game, actions, world.ground, sites, rules.step)
        advance(state, game, actions, world)
        if len(cues):
            follow_moves(state, game, cues, world)
        fight(state, game, actions, world)
        advance_bomb(state, game, actions, world.ground, sites, rules)
        if len(cues):
            follow_bomb(state, game, cues, sites)
        check_round_end(state, game, sites, rules)
        for index in range(state.gear.shape[1]):
            state.tally[game, index, PROGRESS] = -state.gear[game, index].potential
        if not state.outcome[game].done:
            put_potentials(state, game, world.ground, sites, rules)
            for index in range(state.gear.shape[1]):
                state.tally[game, index, PROGRESS] += state.gear[game, index].potential


@kernel
def _put_objective(
    rounds: np.ndarray,
    gear: np.ndarray,
    rules: np.ndarray,
    centers: np.ndarray,
    frame: np.ndarray,
    games: np.ndarray,
    out: np.ndarray,
) -> None:
    for k, game in enumerate(games):
        now, planted, work = rounds[game], rounds[game].bomb_state == PLANTED, f32(0.0)
        for player in gear[game]:
            work = max(work, player.work)
        out[k, 0] = 0.0 if planted else 1 - now.time / rules[0].round_seconds
        out[k, 1] = 1 - (now.time - now.planted_at) / rules[0].fuse_seconds if planted else 0.0
        out[k, 2], out[k, 3], out[k, 4] = planted, now.bomb_state == DROPPED, work / rules[0].defuse_seconds
        for axis in range(3):
            out[k, 5 + axis] = (centers[now.bomb_cell, axis] - frame[0, axis]) * frame[1, axis]


@kernel
def _put_potentials(state: State, world: World, sites: Sites) -> None:
    for game in range(len(state.outcome)):
        put_potentials(state, game, world.ground, sites, world.rules[0])


@pinned
def _observe(
    view: TeamView,
    state: State,
    first: int,
    world: World,
    tables: ObservationTables,
    sites: Sites,
    games: np.ndarray,
    out: np.ndarray,
    masks: np.ndarray,
) -> None:
    team = view.alive.shape[1]
    first = u32(first)  # unsigned indices spare a check for negative ones
    for k in range(len(games)):
        game, workers = u32(games[k]), 0
        for index in range(first, first + team):
            workers += (state.gear[game, index].work > 0) & state.scene.players[game, index].alive
        for mate in range(team):
            me, gear, row = (
                state.scene.players[game, first + mate],
                state.gear[game, first + mate],
                out[k, first + mate],
            )
            prefetch_row(out[min(k + 2, len(games) - 1), first + mate])
            prefetch_row(masks[min(k + 2, len(games) - 1), first + mate])
            carries = view.bomb_carrier[game] == mate
            able = can_work(me, carries, view.bomb_state[game], view.bomb_cell[game], world.ground, sites)
            observe_common(row, view, game, mate, me, gear, tables)
            put_mask(masks[k, first + mate], me, gear, able, carries)
            if me.alive:
                _put_status(
                    row, view, game, me, gear, world.rules[0], (carries, able, workers > (gear.work > 0))
                )
                _put_routes(row, view, game, me, world, tables, sites)
                _put_grenades(row, view, game, me, gear, world)


@part
def _put_status(
    row: np.ndarray,
    view: TeamView,
    game: int,
    me: Record,
    gear: Record,
    rules: Record,
    facts: tuple[bool, bool, bool],
) -> None:
    if view.bomb_state[game] == PLANTED:
        row[IS_PLANTED], row[FUSE] = 1.0, unit(1 - view.bomb_time[game] / rules.fuse_seconds)
    else:
        row[CLOCK] = unit(1 - view.time[game] / rules.round_seconds)
    row[IS_DROPPED], row[KIT] = view.bomb_state[game] == DROPPED, gear.kit
    row[HAS_BOMB], row[CAN_WORK], row[TEAMMATE_WORKS] = facts
    row[WORK] = unit(gear.work / work_seconds(me, gear, rules))


@part
def _put_routes(
    row: np.ndarray,
    view: TeamView,
    game: int,
    me: Record,
    world: World,
    tables: ObservationTables,
    sites: Sites,
) -> None:
    """Write the route to each site, and to a bomb on the ground, or to its site until it is found."""
    for site in range(len(sites.centres)):
        at = SITE_ROUTES + site * len(SITE)
        put_site_route(row, at, me, tables, site, sites.of_cell[me.cell] == site)
        row[at + len(ROUTE)] = view.bomb_site[game] == site
    if view.bomb_state[game] > CARRIED:
        goal = view.bomb_cell[game] if view.bomb_cell[game] >= 0 else sites.centres[view.bomb_site[game]]
        put_route(row, BOMB_ROUTE, me, world.ground, tables, goal)


@part
def _put_grenades(row: np.ndarray, view: TeamView, game: int, me: Record, gear: Record, world: World) -> None:
    for kind in range(len(POCKETS)):
        row[IN_POCKET + kind] = unit(f32(pocket(gear, kind)) / f32(FULL_POCKET))
    if view.fires[game]:
        fire = view.fire_position[game, nearest_point(view.fire_position, game, view.fires[game], me)]
        put_point(row, len(row) + NEAREST_FIRE, me, fire[0], fire[1])
    for x, y, z in view.fire_position[game, : view.fires[game]]:
        if abs(x - me.x) + abs(y - me.y) < 2 * world.arms.fire_radius:
            spot = x, y, z, cell_at(world.columns, world.ground.centers, x, y, z)
            if is_in_fire(world.ground, spot, spot_of(me), world.arms.fire_radius):
                row[IN_FIRE] = 1.0
    for smoke in view.smoke_position[game, : view.smokes[game]]:
        if (smoke[0] - me.x) ** 2 + (smoke[1] - me.y) ** 2 + (smoke[2] - me.z) ** 2 < SMOKE_RADIUS**2:
            row[IN_SMOKE] = 1.0
