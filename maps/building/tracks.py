"""Ground from players' tracks: the floors, jumps, drops and ladders that a mesh lacks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._base.errors import InputError
from ...rounds import Round, Rounds
from ..game_map import CHECKED_FRAMES, LEAST_SHARE_ON_MAP
from ..walking import unique_pairs
from .ground import STEP_HEIGHT, Ground, chain, check_samples, subdivide

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MOVING = 20.0  # units/s
GLITCH_FACTOR = 1.6  # of the speed that 95% of moves stay under
FASTEST_FALL = 1200.0  # units/s
FREE_FALL = -400.0  # units/s², half of the game's gravity
SHORT_STEP = 80.0  # a longer straight line between two frames may cut through a corner
NO_WALL_BETWEEN = 24.0  # players are 32 wide, so feet this close are on one side of any wall
JUMP_HEIGHT = 80.0
HEIGHT_VOTES = 7  # outvote a player in mid-jump
ROUNDS_AT_ONCE = 32
LENT_HEIGHTS = (1.0, 1.0, 0.4)  # they are only as exact as a cell, so they count for less


def add_tracks(ground: Ground, rounds: Sequence[Round], spacing: float, source: str) -> Ground:
    """Add each place that a player passed through, and each step as a one-way link."""
    from scipy.spatial import KDTree

    top_speed, usual_step = pace(rounds)
    # With no mesh, the long steps of a slow log are all there is to go on.
    longest = SHORT_STEP if len(ground.points) else max(SHORT_STEP, usual_step)
    parts = [
        _trace(rounds[first : first + ROUNDS_AT_ONCE], top_speed, longest, spacing)
        for first in range(0, len(rounds), ROUNDS_AT_ONCE)
    ]
    keys, points, visits, steps = (np.concatenate(column) for column in zip(*parts, strict=True))
    keys, first, voxel = np.unique(keys, return_index=True, return_inverse=True)
    check_samples(len(keys), source)
    points, visits, firm = points[first].astype(float), np.bincount(voxel, visits), keys & 1 == 1

    node = np.full(len(keys), -1)
    known = np.flatnonzero(ground.firm)
    if len(known):
        tree = KDTree(ground.points[known] * (1, 1, 0.4))
        gap, nearest = tree.query(points * (1, 1, 0.4), distance_upper_bound=spacing)
        node[np.isfinite(gap)] = known[np.asarray(nearest)[np.isfinite(gap)]]
        # Standing still above the mesh is standing on a teammate, not on a floor.
        for height in np.arange(1.5 * STEP_HEIGHT, JUMP_HEIGHT, STEP_HEIGHT):
            below = (points[firm] - (0, 0, height)) * (1, 1, 0.4)
            firm[firm] = np.isinf(tree.query(below, distance_upper_bound=spacing)[0])
    new = node < 0
    node[new] = len(ground.points) + np.arange(new.sum())
    taken = unique_pairs(node[np.searchsorted(keys, steps)])
    ground = ground.extended(points[new], firm[new], taken)
    ground = replace(
        ground,
        visits=ground.visits + np.bincount(node, visits, len(ground.points)),
        paths=np.concatenate([ground.paths, _side_by_side(ground, node[new & firm], spacing)]),
        footprints=points[firm],
        footprint_point=node[firm],
    )
    # A perch that players only died on, or a spawn that they only left, would be cut off for good.
    part = ground.parts()
    return replace(
        ground, steps=np.concatenate([ground.steps, taken[part[taken[:, 0]] != part[taken[:, 1]], ::-1]])
    )


def real_steps(played: Round, top_speed: float) -> np.ndarray:
    """Return (frames - 1, players): whether a living player went from each frame to the next on foot."""
    present = played.alive & played.valid
    move, seconds = np.diff(played.position, axis=0), np.diff(played.time)[:, None]
    possible = np.hypot(move[..., 0], move[..., 1]) <= top_speed * seconds
    return present[1:] & present[:-1] & possible & (np.abs(move[..., 2]) <= FASTEST_FALL * seconds)


def pace(rounds: Sequence[Round]) -> tuple[float, float]:
    """Return the speed past which a step is a glitch, and the length of a fast step."""
    speeds, lengths = [], []
    for played in rounds[:: max(len(rounds) // ROUNDS_AT_ONCE, 1)]:
        present = played.alive & played.valid
        length = np.linalg.norm(np.diff(played.position[..., :2], axis=0), axis=-1)
        speed = length / np.maximum(np.diff(played.time), 1e-6)[:, None]
        moving = present[1:] & present[:-1] & (speed > MOVING)
        speeds.append(speed[moving])
        lengths.append(length[moving])
    if not sum(map(len, speeds)):
        return MOVING, 0.0
    speed, length = np.concatenate(speeds), np.concatenate(lengths)
    return GLITCH_FACTOR * float(np.quantile(speed, 0.95)), float(np.quantile(length, 0.75)) * 1.01


def _on_foot(played: Round, steps: np.ndarray) -> np.ndarray:
    """Return (frames, players): whether a player is on a floor, not falling, jumping or climbing."""
    move, seconds = np.diff(played.position, axis=0), np.maximum(np.diff(played.time), 1e-6)[:, None]
    steep = np.abs(move[..., 2]) > np.hypot(move[..., 0], move[..., 1]) + 4.0
    falling = np.diff(move[..., 2] / seconds, axis=0) / seconds[1:] < FREE_FALL
    firm = np.ones(played.alive.shape, bool)
    firm[1:-1] = ~((falling | (steep[1:] & steep[:-1])) & steps[1:] & steps[:-1])
    return firm


def _trace(
    rounds: Sequence[Round], top_speed: float, longest: float, spacing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The small cubes that rounds pass through: keys, a point in each, seconds spent, and steps by key."""
    starts, ends, firm, seconds = [], [], [], []
    for played in rounds:
        steps = real_steps(played, top_speed)
        # Players go first, so that each one's steps follow each other.
        on_foot, position, steps = _on_foot(played, steps).T, played.position.swapaxes(0, 1), steps.T
        start, end = position[:, :-1][steps], position[:, 1:][steps]
        short = np.linalg.norm((end - start)[:, :2], axis=1) <= longest
        starts.append(start)
        ends.append(np.where(short[:, None], end, start))
        level = np.abs(end - start)[:, 2] <= np.linalg.norm((end - start)[:, :2], axis=1) + 4.0
        firm.append(on_foot[:, :-1][steps] & (~short | (on_foot[:, 1:][steps] & level)))
        seconds.append(np.broadcast_to(np.diff(played.time), steps.shape)[steps])
    points, segment = subdivide(np.concatenate(starts), np.concatenate(ends), 1.5 * spacing)
    x, y, z = (np.floor(points / spacing).astype(np.int64) + 2**19).T
    keys = (x << 41 | y << 21 | z << 1) | np.concatenate(firm)[segment]
    keys, first, voxel = np.unique(keys, return_index=True, return_inverse=True)
    visits = np.bincount(voxel, (np.concatenate(seconds) / np.bincount(segment))[segment])
    # A step's last point and the next one's first differ in their key if the player took off or landed.
    joined = np.cumsum(
        np.r_[False, (np.diff(segment) > 0) & (np.abs(np.diff(points, axis=0)) > 0.1).any(axis=1)]
    )
    return keys, points[first], visits, keys[unique_pairs(chain(voxel, joined[: len(voxel)]))]


def _side_by_side(ground: Ground, nodes: np.ndarray, spacing: float) -> np.ndarray:
    """Return paths from each of `nodes` to the firm points so close that nothing can stand between."""
    from scipy.spatial import KDTree

    firm = np.flatnonzero(ground.firm)
    reach = max(NO_WALL_BETWEEN, 1.5 * spacing)
    near = KDTree(ground.points[nodes]).sparse_distance_matrix(
        KDTree(ground.points[firm]), reach, output_type="ndarray"
    )
    a, b = nodes[near["i"]], firm[near["j"]]
    keep = (a > b) & (np.abs(ground.points[a, 2] - ground.points[b, 2]) <= STEP_HEIGHT)
    return np.column_stack([a[keep], b[keep]])


def with_heights(ground: Ground, rounds: Rounds) -> Ground:
    """Flat ground, each point raised to the height of the players who stood nearest to it."""
    from scipy.spatial import KDTree

    feet = np.concatenate([_some_feet(played) for played in rounds])
    if not len(feet):
        return ground
    nearest = KDTree(feet[:, :2]).query(ground.points[:, :2], k=range(1, min(len(feet), HEIGHT_VOTES) + 1))[1]
    return replace(
        ground, points=np.column_stack([ground.points[:, :2], np.median(feet[nearest, 2], axis=1)])
    )


def _some_feet(played: Round) -> np.ndarray:
    frames = slice(None, None, max(len(played.time) // CHECKED_FRAMES, 1))
    return played.position[frames][(played.alive & played.valid)[frames]]


def check_tracks_fit(ground: Ground, rounds: Rounds, source: str, plan: bool) -> Rounds:
    """Refuse rounds that were played elsewhere, and return them with heights that suit the ground.

    The players of a log with no heights are put on the ground, at about the heights that `on_floor`
    lent them. `plan` only words the remedy.
    """
    from scipy.spatial import KDTree

    floor = ground.points[ground.firm]
    if any(played.lacks("z") for played in rounds):
        squashed = KDTree(floor * LENT_HEIGHTS)
        rounds = Rounds(
            _grounded(played, floor, squashed) if played.lacks("z") else played for played in rounds
        )
    tree, near = KDTree(floor), defaultdict(list)
    for played in rounds:
        near[played.match].extend(
            np.isfinite(tree.query(_some_feet(played), distance_upper_bound=JUMP_HEIGHT)[0])
        )
    for match, landed in near.items():
        if landed and np.mean(landed) < LEAST_SHARE_ON_MAP:
            raise InputError(
                f"{source}: the rounds of match {match} do not lie on this map: only "
                f"{np.mean(landed):.0%} of their positions are near its floor. Give rounds played on it"
                + (", or check --plan-scale and --plan-origin." if plan else ".")
            )
    return rounds


def _grounded(played: Round, floor: np.ndarray, squashed: "KDTree") -> Round:
    position, events = played.position.copy(), played.events.copy()
    for points in (position, events["position"], events["target_position"]):
        points[..., 2] = floor[squashed.query(points * LENT_HEIGHTS)[1], 2]
    return replace(played, position=position, events=events)
