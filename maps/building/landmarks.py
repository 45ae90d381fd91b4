"""Spawns, bomb sites and place names, learned from rounds or read from a mesh's place names."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import numpy as np

from ..._base.errors import InputError
from ...rounds.types import Event, Round
from ..game_map import ANY_SIDE, SIDES, GameMap
from ..walking import components

SITE_PLACE = re.compile(r"(?:bomb)?[ _]?site[ _]?([a-z])", re.IGNORECASE)
SPAWN_PLACE = re.compile(r"(c?t)[ _]?spawn", re.IGNORECASE)
MOST_SPAWNS = 32  # per side
SPAWNS_PER_PLACE = 10
SPAWN_GAP = 40.0
LATEST_START = 2.0  # seconds: a track that begins later has left its spawn
SITE_LINK = 500.0  # plants this near by foot are on one site
SITE_RIM = 96.0  # a site reaches this far past its plants
NAMED_SITE_RIM = 260.0  # or this far, where the place's name says that it is the site
GIVEN_SITE_RIM = 256.0
FRAMES_PER_ROUND = 200  # enough to vote on places


def places_from_rounds(game_map: GameMap, rounds: Sequence[Round]) -> dict[str, np.ndarray]:
    """Find the cells of each place, by the name that players in them were most often given."""
    votes: dict[str, np.ndarray] = {}
    for played in rounds:
        frames = slice(None, None, max(len(played.time) // FRAMES_PER_ROUND, 1))
        named = (played.alive & played.valid & (played.place >= 0))[frames]
        cells, labels = game_map.locate(played.position[frames][named]), played.place[frames][named]
        for label in np.unique(labels):
            count = np.bincount(cells[labels == label], minlength=game_map.n_cells)
            votes[played.labels[label]] = votes.get(played.labels[label], 0) + count
    return elect_places(votes)


def elect_places(votes: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    names = sorted(name for name in votes if name)
    if not names:
        return {}
    table = np.array([votes[name] for name in names])
    winner = np.where(table.any(axis=0), table.argmax(axis=0), -1)
    return {name: np.flatnonzero(winner == index) for index, name in enumerate(names)}


def find_sites(
    game_map: GameMap, rounds: Sequence[Round], places: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Find the cells round each group of plants, or the place named after a site that saw none."""
    named = {
        found[1].upper(): cells for name, cells in places.items() if (found := SITE_PLACE.fullmatch(name))
    }
    plants = [
        (event["position"], played.labels[event["label"]] if event["label"] >= 0 else "")
        for played in rounds
        for event in played.events[played.events["kind"] == Event.PLANT]
    ]
    plants = [(position, label) for position, label in plants if game_map.on_map(position)]
    if not plants:
        return named
    cells = game_map.locate([position for position, _ in plants])
    group = components(len(cells), np.argwhere(game_map.distance[cells[:, None], cells] <= SITE_LINK))
    planted: dict[str, list[int]] = {}
    for index in np.argsort(-np.bincount(group), kind="stable")[: len(ascii_uppercase)]:
        members = np.flatnonzero(group == index)
        votes = [name for name, area in named.items() for cell in cells[members] if cell in area]
        votes += [_site_letter(plants[member][1]) for member in members if plants[member][1]]
        unused = [letter for letter in ascii_uppercase if letter not in planted]
        name = max(sorted(set(votes)), key=votes.count) if votes else unused[0]
        planted.setdefault(name, []).extend(cells[members])
    for name, spots in planted.items():
        walk = game_map.distance[spots].min(axis=0)
        is_named = np.isin(np.arange(game_map.n_cells), named.get(name, []))
        named[name] = np.flatnonzero((walk <= SITE_RIM) | (is_named & (walk <= NAMED_SITE_RIM)))
    return named


def _site_letter(label: str) -> str:
    found = SITE_PLACE.fullmatch(label)
    return (found[1] if found else label).upper()


def spawns_from_rounds(game_map: GameMap, rounds: Sequence[Round]) -> dict[int, np.ndarray]:
    """Find each side's usual starting points (n, 4), the most used first."""
    starts: dict[int, list[np.ndarray]] = {}
    for played in rounds:
        present = played.alive[0] & played.valid[0] & game_map.on_map(played.position[0])
        if played.time[0] <= LATEST_START:
            for player in np.flatnonzero(present):
                side = int(played.side[player]) if len(played.sides) == 2 else ANY_SIDE
                starts.setdefault(side, []).append(np.r_[played.position[0, player], played.yaw[0, player]])
    return {side: _usual_starts(np.array(rows)) for side, rows in starts.items()}


def _usual_starts(starts: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    near = KDTree(starts[:, :3]).query_ball_point(starts[:, :3], SPAWN_GAP / 2)
    uses = np.array([len(others) for others in near])
    chosen: list[np.ndarray] = []
    for index in np.argsort(-uses, kind="stable"):
        # A start that is rare beside the others is a late first frame, or a glitch.
        if len(chosen) == MOST_SPAWNS or uses[index] < uses.max() / 10:
            break
        if all(np.linalg.norm(starts[index, :3] - other[:3]) >= SPAWN_GAP for other in chosen):
            yaw = np.angle(np.exp(1j * np.radians(starts[near[index], 3])).mean(), deg=True)
            chosen.append(np.r_[starts[index, :3], yaw])
    return np.array(chosen)


def spawn_cells_from_places(game_map: GameMap, places: dict[str, np.ndarray]) -> dict[int, np.ndarray]:
    """Find the most central cells of the places called TSpawn and CTSpawn."""
    spawns = {}
    for name, cells in places.items():
        if (found := SPAWN_PLACE.fullmatch(name)) and len(cells):
            spawns[int(found[1].lower() == "ct")] = most_central(game_map, cells)[:SPAWNS_PER_PLACE]
    return spawns


def most_central(game_map: GameMap, cells: np.ndarray) -> np.ndarray:
    """Return the same cells, starting with the one from which the others are nearest."""
    return cells[np.argsort(game_map.distance[cells[:, None], cells].sum(axis=1), kind="stable")]


def given_spawn_cells(game_map: GameMap, points: Mapping[str, Sequence[float]]) -> dict[int, np.ndarray]:
    """Find the cells nearest to the point that the user gave for each side."""
    spawns = {}
    for name, point in points.items():
        if name.lower() not in SIDES:
            raise InputError(f"A spawn is for the side t, ct or any, not {name!r}.")
        walk = game_map.distance[given_cell(game_map, point, f"The spawn {name}")]
        spawns[SIDES[name.lower()]] = np.argsort(walk, kind="stable")[:SPAWNS_PER_PLACE]
    return spawns


def given_sites(game_map: GameMap, points: Mapping[str, Sequence[float]]) -> dict[str, np.ndarray]:
    """Find the cells round the point that the user gave for each site."""
    cells = {name.upper(): given_cell(game_map, point, f"The site {name}") for name, point in points.items()}
    return {name: np.flatnonzero(game_map.distance[cell] <= GIVEN_SITE_RIM) for name, cell in cells.items()}


def given_cell(game_map: GameMap, point: Sequence[float], what: str) -> int:
    """Return the cell at (x, y, z), or the top one at (x, y). A point far from every cell is refused."""
    if len(point) not in (2, 3) or not np.isfinite(point).all():
        raise InputError(f"{what} must be X,Y or X,Y,Z, not {tuple(point)}.")
    aside = np.linalg.norm(game_map.centers[:, :2] - point[:2], axis=1)
    if aside.min() > 2 * game_map.cell_size:
        low, high = game_map.centers.min(axis=0), game_map.centers.max(axis=0)
        raise InputError(
            f"{what} at ({point[0]:g}, {point[1]:g}) is on no floor of the map, which spans "
            f"x {low[0]:.0f} to {high[0]:.0f} and y {low[1]:.0f} to {high[1]:.0f}. See `fogstrike map show`."
        )
    if len(point) == 3:
        return int(game_map.locate(point))
    return int(np.lexsort((-game_map.centers[:, 2], aside))[0])
