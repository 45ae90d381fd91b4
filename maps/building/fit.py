"""How well rounds fit a map: whether they land on cells, walk its moves, and kill within its sight."""

from collections.abc import Sequence

import numpy as np

from ...rounds.types import EVENT_DTYPE, THROUGH_WALL, Event, Round, Weapon
from ..game_map import GameMap
from ..heights import on_floor
from .tracks import pace, real_steps

SHUFFLES = 20
PATCH = 256.0  # world units
LONGEST_DETOUR = 3  # cells, by which a walk may exceed the straight line between two frames


def gun_kills(rounds: Sequence[Round]) -> tuple[np.ndarray, np.ndarray]:
    """Return the feet (n, 3) of killer and victim, for each kill by a gun through no wall.

    A log that names no weapon for any kill is taken to hold gun kills only.
    """
    events = np.concatenate([np.empty(0, EVENT_DTYPE), *(played.events for played in rounds)])
    kills = events[(events["kind"] == Event.KILL) & (events["actor"] >= 0) & (events["target"] >= 0)]
    by_gun = (kills["weapon"] >= Weapon.PISTOL) & (kills["weapon"] <= Weapon.SNIPER)
    by_gun |= (kills["weapon"] == Weapon.OTHER).all()
    kills = kills[by_gun & (kills["flags"] & THROUGH_WALL == 0) & (kills["actor"] != kills["target"])]
    return kills["position"].astype(np.float64), kills["target_position"].astype(np.float64)


def cut_off_ground(game_map: GameMap, rounds: Sequence[Round]) -> tuple[np.ndarray, float]:
    """Find where players walked well away from every cell, and the share of all positions that lie there.

    The points (n, 3) are one for each `PATCH`, the busiest first. A glitch or a spectator's perch has none.
    """
    top_speed, _ = pace(rounds)
    places, walks, count = [np.zeros((0, 3), np.float32)], [np.zeros(0)], 0
    for played in rounds:
        present, points = (played.alive & played.valid)[1:], played.position[1:]
        away = np.linalg.norm(points - game_map.centers[game_map.locate(points)], axis=-1)
        off = present & ~game_map.on_map(points) & (away > LONGEST_DETOUR * game_map.cell_size)
        moves = np.linalg.norm(np.diff(played.position[..., :2], axis=0), axis=-1)
        places.append(points[off])
        walks.append((moves * real_steps(played, top_speed))[off])
        count += int(present.sum())
    points = np.concatenate(places)
    _, first, patch, visits = np.unique(points // PATCH, True, True, True, axis=0)
    walked = np.bincount(patch.ravel(), np.concatenate(walks), len(first)) > PATCH / 4
    busiest = np.argsort(-visits[walked], kind="stable")
    return points[first[walked][busiest]], visits[walked].sum() / max(count, 1)


def sight_density(game_map: GameMap) -> float:
    """Return the share of all pairs of cells that see each other."""
    return np.count_nonzero(np.unpackbits(game_map.sight.view(np.uint8))) / game_map.n_cells**2


def measure_fit(game_map: GameMap, rounds: Sequence[Round]) -> dict[str, float]:
    """Return counts and shares, which are NaN where there is nothing to count.

    `on_map`: living players' positions that land on a cell. `walkable`: their changes of cell from frame to
    frame that the map allows with no detour. `kills_in_sight`: gun kills through no wall that the map can
    see. `shuffled_in_sight`: the same with killers and victims paired at random, which should be low.
    `plants_on_site`: plants that the map would allow.
    """
    rounds = [on_floor(game_map, played) for played in rounds]
    top_speed, _ = pace(rounds)
    landed, walked, planted = ([np.empty(0, bool)] for _ in range(3))
    for played in rounds:
        landed.append(game_map.on_map(played.position[played.alive & played.valid]))
        cells = game_map.locate(played.position)
        moved = real_steps(played, top_speed) & (cells[1:] != cells[:-1])
        start, end = cells[:-1][moved], cells[1:][moved]
        straight = np.linalg.norm(game_map.centers[end] - game_map.centers[start], axis=1)
        walked.append(game_map.travel[end, start] <= straight + LONGEST_DETOUR * game_map.cell_size)
        plants = played.events["position"][played.events["kind"] == Event.PLANT]
        planted.append(game_map.site[game_map.locate(plants)] >= 0)
    killers, victims = gun_kills(rounds)
    generator = np.random.default_rng(0)
    shuffled = [game_map.can_see(killers, generator.permutation(victims)) for _ in range(SHUFFLES)]
    return {
        "rounds": len(rounds),
        "positions": sum(map(len, landed)),
        "on_map": _share(landed),
        "walkable": _share(walked),
        "kills": len(killers),
        "kills_in_sight": _share([game_map.can_see(killers, victims)]),
        "shuffled_in_sight": _share(shuffled),
        "plants_on_site": _share(planted),
    }


def _share(parts: list[np.ndarray]) -> float:
    flags = np.concatenate(parts)
    return float(flags.mean()) if len(flags) else float("nan")
