"""`build_map`: from a nav mesh, a floor plan, rounds, or several of them, to a `GameMap`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..._base.errors import InputError
from ...rounds import Rounds, read_rounds
from ...rounds.reading import RoundsLike
from ..assembly import assemble, spawns_at, with_places, with_sites, with_spawns
from ..footing import NO_FLOOR
from ..former import former_hashes_of_built
from ..game_map import GameMap
from ..heights import is_flat, on_floor
from ..limits import check_cell_size
from ..lineups import learn_lineups
from ..readers.mesh import NavMesh
from ..readers.nav import read_nav
from ..readers.triangle_files import read_triangles
from ..sight_tables import with_sight
from . import landmarks
from .alignment import check_alignment
from .carving import carve
from .cells import Cells, cut_cells
from .evidence import gather_evidence
from .fit import cut_off_ground, gun_kills
from .floor_plan import read_floor_plan
from .ground import Ground, ground_of_mesh, no_ground, spacing_for
from .space import space_over
from .tracks import add_tracks, check_tracks_fit, with_heights

TRACKS_MARGIN = 16.0  # how far short of the walls players' tracks stop
STRAY = 512.0  # a track this far from every cell is a spectator's, or a glitch
FEW_CELLS = 20
MOST_ROUNDS = 1000
FRAME_SECONDS = 0.125

File = str | PathLike[str]
Points = Mapping[str, Sequence[float]]


def build_map(
    nav: File | None = None,
    rounds: RoundsLike | None = None,
    *,
    plan: File | None = None,
    plan_scale: float | None = None,
    plan_origin: Sequence[float] = (0.0, 0.0),
    triangles: File | None = None,
    spawns: Points | None = None,
    sites: Points | None = None,
    cell_size: float = 64.0,
    name: str | None = None,
) -> GameMap:
    """Build a map from a nav mesh or a floor plan, improved by rounds, or from rounds alone.

    Args:
        nav: a nav mesh's file.
        rounds: play on the map, as anything that `read_rounds` takes. It adds missing floors and moves, and
            teaches walls, line-ups, spawns, sites and place names.
        plan: an image of white floor and black walls, in place of `nav`.
        plan_scale: world units to a pixel of the plan.
        plan_origin: the world's x and y at the plan's top left corner.
        triangles: a mesh of the level, for exact sight.
        spawns: {"t": (x, y), "ct": ...}, in place of those learned. Add z where floors stack.
        sites: {"A": (x, y), ...}, likewise.
        cell_size: the side of a cell, in world units.
        name: by default that of the mesh, the plan or the rounds' map.

    Returns:
        The map, whose `notes` say what was missing.
    """
    if nav is not None and plan is not None:
        raise InputError("Give either a nav mesh or a floor plan, not both.")
    if nav is None and plan is None and rounds is None:
        raise InputError("A map needs a nav mesh (--nav), a floor plan (--plan) or rounds (--rounds).")
    source = str(nav or plan or (rounds if isinstance(rounds, str | PathLike) else "The rounds"))
    check_cell_size(cell_size, source)
    spacing = spacing_for(cell_size)
    walls = None if triangles is None else read_triangles(Path(triangles))
    mesh = None if nav is None else read_nav(Path(nav))
    played = Rounds() if rounds is None else read_rounds(rounds)
    _check_one_map(played, source)
    built_from = tuple(one.fingerprint for one in played)
    played = _thinned(played)

    if mesh is not None:
        ground, margin, title = ground_of_mesh(mesh, spacing, source), mesh.margin, mesh.name
    elif plan is not None:
        ground, margin = read_floor_plan(Path(plan), plan_scale, plan_origin, spacing), 0.0
        title = Path(plan).stem
    else:
        ground, margin, title = no_ground(), TRACKS_MARGIN, next((it.map_name for it in played), "")
    if len(played):
        if plan is not None:
            ground = with_heights(ground, played)
        stacked = False
        if mesh is not None and any(map(is_flat, played)):
            bare = _blind_map("map", cut_cells(ground, cell_size, source), cell_size)
            stacked = bare.grid.shape[2] > 1
            played = Rounds(on_floor(bare, one) for one in played)
        if len(ground.points):
            played = check_tracks_fit(ground, played, source, plan=plan is not None)
        # A track that was lent the wrong floor would open a way between floors.
        if walked := played.filter(lambda one: not (stacked and one.lacks("z"))):
            ground = add_tracks(ground, walked, spacing, source)
    cells = cut_cells(ground, cell_size, source)
    game_map = _blind_map(name or title or "map", cells, cell_size)

    game_map = replace(game_map, floor=_own_tiles(game_map, cells.floor))
    if walls is None:
        game_map = _with_learned_walls(game_map, ground, played, margin, source)
    else:
        game_map = replace(game_map, triangles=walls)
        check_alignment(game_map, str(triangles))
    game_map = replace(with_sight(game_map), lineups=learn_lineups(game_map, played))
    places = landmarks.places_from_rounds(game_map, played) or _mesh_places(mesh, ground, cells)
    game_map = _with_landmarks(game_map, played, places, spawns or {}, sites or {})
    notes = _notes(game_map, played, bool(places), walls is not None or plan is not None)
    cut_off, share = cut_off_ground(game_map, played)
    if len(cut_off):
        x, y, z = cut_off[0]
        notes += (
            f"{share:.1%} of the rounds' positions are left off the map, most of all near "
            f"{x:.0f},{y:.0f},{z:.0f}: nothing shows a walk between that ground and the rest, so bots cannot "
            "find their way on it. If there is one, add rounds in which players take it.",
        )
    former = former_hashes_of_built(game_map)
    return replace(game_map, notes=notes, built_from=built_from, cut_off=cut_off, former_hashes=former)


def _blind_map(name: str, cells: Cells, cell_size: float) -> GameMap:
    return assemble(name, cell_size, cells.origin, cells.column, cells.height, cells.moves)


def _own_tiles(game_map: GameMap, floor: np.ndarray) -> np.ndarray:
    """Leave out the tiles that `locate` gives to another floor of their column, so a place has one cell."""
    cell, i, j = np.nonzero(floor != NO_FLOOR)
    lost = game_map.locate(game_map.centers[cell] + np.outer(floor[cell, i, j], (0, 0, 1))) != cell
    own = floor.copy()
    own[cell[lost], i[lost], j[lost]] = NO_FLOOR
    bare = (own == NO_FLOOR).all(axis=(1, 2))
    own[bare] = np.where(floor[bare] == NO_FLOOR, NO_FLOOR, 0)
    return own


def _check_one_map(rounds: Rounds, source: str) -> None:
    names = Counter(played.map_name.lower() for played in rounds if played.map_name)
    if len(names) > 1:
        listed = ", ".join(f"{name} ({count})" for name, count in names.most_common())
        raise InputError(
            f"{source}: the rounds are from several maps: {listed}. Keep one with "
            "`fogstrike import --only-map`."
        )


def _thinned(rounds: Rounds) -> Rounds:
    """Evenly spread rounds at a modest rate: more of either would cost memory and teach nothing."""
    picked = np.linspace(0, len(rounds) - 1, min(len(rounds), MOST_ROUNDS)).round().astype(int)
    return Rounds(
        played.resample(FRAME_SECONDS)
        if len(played.time) > 2 * played.duration / FRAME_SECONDS + 2
        else played
        for played in rounds[picked]
    )


def _with_learned_walls(
    game_map: GameMap, ground: Ground, rounds: Rounds, margin: float, source: str
) -> GameMap:
    low, high = game_map.centers.min(axis=0) - STRAY, game_map.centers.max(axis=0) + STRAY
    near = (ground.area >= 0) | ((ground.points >= low) & (ground.points <= high)).all(axis=1)
    floor, air = ground.points[near & ground.firm], ground.points[near & ~ground.firm]
    space = space_over(floor, air, margin, spacing_for(game_map.cell_size), source)
    carve(space, gather_evidence(rounds))
    spans, frame = space.spans()
    return replace(game_map, spans=spans, span_frame=frame)


def _mesh_places(mesh: NavMesh | None, ground: Ground, cells: Cells) -> dict[str, np.ndarray]:
    if mesh is None:
        return {}
    known = (cells.of_point >= 0) & (ground.area >= 0)
    names, of_area = np.unique(mesh.places, return_inverse=True)
    votes = np.zeros((len(names), len(cells.column)), np.int32)
    np.add.at(votes, (of_area[ground.area[known]], cells.of_point[known]), 1)
    return landmarks.elect_places(dict(zip(names.tolist(), votes, strict=True)))


def _with_landmarks(
    game_map: GameMap, rounds: Rounds, places: dict[str, np.ndarray], spawns: Points, sites: Points
) -> GameMap:
    """What the user gave comes first, then what rounds show, then what place names say."""
    named = landmarks.spawn_cells_from_places(game_map, places)
    given = landmarks.given_spawn_cells(game_map, spawns)
    starts = {side: spawns_at(game_map, cells) for side, cells in named.items()}
    starts |= landmarks.spawns_from_rounds(game_map, rounds)
    starts |= {side: spawns_at(game_map, cells) for side, cells in given.items()}
    found = landmarks.find_sites(game_map, rounds, places) | landmarks.given_sites(game_map, sites)
    return with_places(with_spawns(with_sites(game_map, found), starts), places)


def _notes(game_map: GameMap, rounds: Rounds, has_places: bool, has_walls: bool) -> tuple[str, ...]:
    notes = []
    if game_map.n_cells < FEW_CELLS:
        notes.append("The map is very small. Check the units: a player is 32 wide, and a metre is about 40.")
    if not {0, 1} <= set(game_map.spawn_side.tolist()):
        notes.append(
            "No spawns for two sides: to play in teams, add --rounds, or --spawn t=X,Y --spawn ct=X,Y."
        )
    if not game_map.site_names:
        notes.append("No bomb sites: to play with a bomb, add --rounds with plants, or --site A=X,Y.")
    if game_map.grid.shape[2] > 1 and any(played.lacks("z") for played in rounds):
        notes.append("Rounds with no heights (z) add no ladders, jumps or drops to a map whose floors stack.")
    if not has_places:
        notes.append("The source names no places, so they are named by compass direction.")
    if not has_walls and not len(gun_kills(rounds)[0]):
        notes.append("Sight is guessed from the floors alone: rounds with hits, or --triangles, improve it.")
    return tuple(notes)
