"""Checking a `Scenario` against a game, and applying it to new rounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...maps.footing import onto_floor
from ...rounds.types import FULL_HEALTH
from ...senses.sensing import CARRIED, DROPPED, PLANTED, UNKNOWN
from ..engine.actions import COSINES, SINES
from ..engine.game import Game
from ..engine.physics import MOST_GRENADES
from ..engine.state import MELEE, PISTOL, POCKETS
from .bomb import T
from .game import Defuse
from .scenarios import Scenario, Start, Where, described, plain_scenario

WEAPONS = ("melee", "pistol", "smg", "rifle", "sniper")
BOMBS = {"carried": CARRIED, "dropped": DROPPED, "planted": PLANTED, "none": UNKNOWN}


class Spots(NamedTuple):
    cells: np.ndarray
    points: np.ndarray  # (cells, 3)


Choices = list[list[Spots]]  # by the scenario's site, the alternatives


class Placer:
    """Applies a scenario to the new rounds of a game, in which only `sizes` of each side play."""

    def __init__(self, given: Any, game: Game, sizes: Sequence[int]) -> None:
        assert isinstance(game, Defuse)
        scenario = described(Scenario, given)
        self.game, game_map, self.scenario = game, game.game_map, given and plain_scenario(scenario)
        self.sites = list(range(len(game_map.site_names)))
        if scenario.site is not None:
            self.sites = [_index("site", scenario.site, game_map.site_names)]
        self.starts = _by_slot(scenario, game)
        for team, size in zip(game.teams, sizes, strict=True):
            self.starts[team.start + size : team.stop] = [Start(alive=False)] * (
                team.stop - team.start - size
            )
        self.spots = [one.at is not None and self._choices(one.at, one.within) for one in self.starts]
        self.living = [
            np.flatnonzero([one.alive is not False for one in self.starts[team]]) for team in game.teams
        ]
        if not all(map(len, self.living)):
            raise InputError("The scenario leaves a side with nobody alive. Each needs a player.")
        carriers = [game.agents[slot] for slot in self.living[T]]
        _index("bomb", scenario.bomb, [*BOMBS, *carriers])
        self.bomb = BOMBS.get(scenario.bomb, CARRIED)
        self.carriers = [game.agents.index(scenario.bomb)] if scenario.bomb in carriers else self.living[T]
        self.bomb_spots = self._choices(scenario.bomb_at, None)
        if self.bomb not in (DROPPED, PLANTED) and str(scenario.bomb_at) != Scenario.bomb_at:
            raise InputError(f"bomb_at is for a dropped or planted bomb, and this one is {scenario.bomb!r}.")
        if self.bomb == PLANTED and any(
            (game_map.site[one.cells] < 0).any() for site in self.bomb_spots for one in site
        ):
            raise InputError(f"bomb_at is {scenario.bomb_at!r}, and a planted bomb must lie on a site.")
        whole = game.rules.fuse_seconds if self.bomb == PLANTED else game.rules.round_seconds
        _check_number("clock", scenario.clock, game.rules.step, whole)
        self.passed = 0.0 if scenario.clock is None else whole - scenario.clock

    def _choices(self, at: Where, within: Any) -> Choices:
        game_map = self.game.game_map
        several = isinstance(at, list | tuple | np.ndarray) and len(at) and not isinstance(at[0], Real)
        return [
            [_spots(game_map, one, within, site) for one in (at if several else [at])] for site in self.sites
        ]

    def begin(self, games: np.ndarray, generators: Sequence[np.random.Generator]) -> None:
        """Apply the scenario to the listed games, whose rounds have just begun."""
        state = self.game.state
        for game in games:
            rng = generators[game]
            site, players = int(rng.integers(len(self.sites))), state.scene.players[game]
            for player, gear, start, spots in zip(
                players, state.gear[game], self.starts, self.spots, strict=True
            ):
                yaw = start.yaw
                if spots:
                    player["cell"], (player["x"], player["y"], player["z"]) = _drawn(spots[site], rng)
                    yaw = int(rng.integers(360)) if yaw is None else yaw
                _equip(player, gear, start, yaw)
            self._lay_bomb(game, site, rng)
        self.game.look(games)

    def _lay_bomb(self, game: int, site: int, rng: np.random.Generator) -> None:
        state, step = self.game.state, self.game.rules.step
        now = state.scene.round[game]
        now["bomb_state"], now["bomb_carrier"], now["bomb_cell"] = self.bomb, -1, -1
        if self.bomb == CARRIED:
            now["bomb_carrier"] = self.carriers[rng.integers(len(self.carriers))]
            now["bomb_cell"] = state.scene.players["cell"][game, now["bomb_carrier"]]
        elif self.bomb != UNKNOWN:
            now["bomb_cell"] = _drawn(self.bomb_spots[site], rng)[0]
        if self.bomb == PLANTED:
            now["bomb_site"], now["planted_at"] = self.game.game_map.site[now["bomb_cell"]], -self.passed
        else:
            state.outcome["steps"][game] = round(self.passed / step)
            now["time"] = round(self.passed / step) * step


def _drawn(alternatives: list[Spots], rng: np.random.Generator) -> tuple[int, np.ndarray]:
    spots = alternatives[int(rng.random() * len(alternatives))]
    index = int(rng.random() * len(spots.cells))
    return spots.cells[index], spots.points[index]


def _equip(player: Any, gear: Any, start: Start, yaw: float | None) -> None:
    if yaw is not None:
        yaw = round(yaw) % 360
        player["yaw"], player["facing_x"], player["facing_y"] = yaw, COSINES[yaw], SINES[yaw]
    if start.weapon is not None:
        weapon = player["weapon"] = WEAPONS.index(start.weapon)
        gear["weapons"] = 1 << MELEE | 1 << min(weapon, PISTOL) | 1 << weapon
    for name in ("kit", *POCKETS):
        if getattr(start, name) is not None:
            gear[name] = getattr(start, name)
    if start.health is not None:
        player["health"] = start.health
    if start.alive is False:
        player["alive"], player["health"] = False, 0.0


def _by_slot(scenario: Scenario, game: Defuse) -> list[Start]:
    given = {name: described(Start, start) for name, start in scenario.players.items()}
    for name in given:
        _index("player", name, [*game.sides, *game.agents])
    starts = []
    for agent in game.agents:
        own = {name: value for name, value in vars(given.get(agent, Start())).items() if value is not None}
        starts.append(replace(given.get(agent.partition("_")[0], Start()), **own))
        _check(starts[-1])
    return starts


def _check(start: Start) -> None:
    _check_number("yaw", start.yaw, -360, 360)
    _check_number("health", start.health, 1, FULL_HEALTH)
    for name in POCKETS:
        _check_number(name, getattr(start, name), 0, MOST_GRENADES, Integral)
    for name in ("kit", "alive"):
        if not isinstance(getattr(start, name), bool | np.bool_ | None):
            raise InputError(f"The scenario's {name} is {getattr(start, name)!r}; it must be True or False.")
    if start.weapon is not None:
        _index("weapon", start.weapon, WEAPONS)
    if start.within is not None:
        if (
            start.at is None
            or not isinstance(start.within, list | tuple | np.ndarray)
            or np.shape(start.within) != (2,)
            or None in list(start.within)
        ):
            raise InputError(
                f"within is {start.within!r}; it must be the least and the greatest walk from `at`."
            )
        for walk in start.within:
            _check_number("within", walk, 0, np.inf)


def _check_number(name: str, value: Any, least: float, most: float, kind: Any = Real) -> None:
    if value is not None and not (isinstance(value, kind) and least <= value <= most):
        whole = "whole " if kind is Integral else ""
        raise InputError(
            f"The scenario's {name} is {value!r}; it must be a {whole}number from {least:g} to {most:g}."
        )


def _index(what: str, name: Any, names: Sequence[str]) -> int:
    if name not in names:
        raise InputError(f"The scenario's {what} is {name!r}. Choose from {', '.join(names)}.")
    return list(names).index(name)


def _spots(game_map: GameMap, at: Any, within: tuple[float, float] | None, site: int) -> Spots:
    if isinstance(at, str):
        cells = _named(game_map, at, site)
        points = game_map.footing.stands[cells]
    else:
        cells, points = _point(game_map, at)
    if within is not None:
        walks = game_map.distance[cells].min(axis=0)
        cells = np.flatnonzero((within[0] <= walks) & (walks <= within[1]))
        points = game_map.footing.stands[cells]
    if not len(cells):
        raise InputError(f"No cell of {game_map.name} is within {within} units' walk of {at!r}. Widen that.")
    return Spots(cells, points)


def _named(game_map: GameMap, name: str, site: int) -> np.ndarray:
    _index("place", name, ["site", "anywhere", *game_map.site_names, *filter(None, game_map.place_names)])
    if name == "anywhere":
        return np.arange(game_map.n_cells)
    if name == "site" or name in game_map.site_names:
        return np.flatnonzero(game_map.site == (site if name == "site" else game_map.site_names.index(name)))
    return np.flatnonzero(game_map.place == game_map.place_names.index(name))


def _point(game_map: GameMap, at: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return a point's cell and its position on the floor. With no height, take the highest floor."""
    if not (
        isinstance(at, list | tuple | np.ndarray)
        and len(at) in (2, 3)
        and all(isinstance(x, Real) for x in at)
    ):
        raise InputError(
            f"The scenario's place is {at!r}; give a name, a point (x, y) or (x, y, z), or a list."
        )
    point = np.array([[*at, 0.0][:3]], np.float32)
    if len(at) == 2:
        column = np.abs(game_map.centers[:, :2] - point[:, :2]).max(axis=1) <= game_map.cell_size / 2
        point[0, 2] = game_map.centers[column, 2].max() if column.any() else 0.0
    if not game_map.on_map(point)[0]:
        raise InputError(f"The scenario's point {at!r} is not on the floor of {game_map.name}.")
    cells = game_map.locate(point)
    return cells, onto_floor(game_map.footing, point, cells)
