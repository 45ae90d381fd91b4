"""`Ground`: where one can stand and step, as a fine graph of points that cells are later cut from."""

from dataclasses import dataclass, field

import numpy as np

from ..._base.errors import InputError
from ..limits import MAX_CROWDING, MAX_SAMPLES
from ..readers.mesh import NavMesh
from ..walking import components

STEP_HEIGHT = 20.0  # a little over the highest stair that a player walks up
SPACING = 8.0  # between points, at the default cell size

Route = tuple[int, list[np.ndarray], int]  # a point, waypoints in the air, and a point


@dataclass(frozen=True)
class Ground:
    points: np.ndarray  # (points, 3) f8
    firm: np.ndarray  # (points,) bool: False in mid-air and on ladders
    area: np.ndarray  # (points,) the mesh's polygon, or -1
    visits: np.ndarray  # (points,) seconds that players spent there
    paths: np.ndarray  # (paths, 2) pairs of points that can be walked either way
    steps: np.ndarray  # (steps, 2) from and to
    # Where players really were, (n, 3), and the point that stands for each. Their columns need cells too.
    footprints: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    footprint_point: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))

    def parts(self) -> np.ndarray:
        """Return a label for each point, shared by those that can reach each other."""
        return components(
            len(self.points), np.concatenate([self.paths, self.paths[:, ::-1], self.steps]), "strong"
        )

    def extended(self, points: np.ndarray, firm: np.ndarray, steps: np.ndarray) -> "Ground":
        """Return a copy with more points, numbered after the present ones, and more one-way steps."""
        return Ground(
            np.concatenate([self.points, points]),
            np.concatenate([self.firm, firm]),
            np.concatenate([self.area, np.full(len(points), -1)]),
            np.concatenate([self.visits, np.zeros(len(points))]),
            self.paths,
            np.concatenate([self.steps, steps]),
        )


def firm_ground(points: np.ndarray, area: np.ndarray, paths: np.ndarray) -> Ground:
    count = len(points)
    return Ground(points, np.ones(count, bool), area, np.zeros(count), paths, np.empty((0, 2), np.intp))


def no_ground() -> Ground:
    return firm_ground(np.empty((0, 3)), np.empty(0, np.intp), np.empty((0, 2), np.intp))


def spacing_for(cell_size: float) -> float:
    return min(max(SPACING, cell_size / 8), cell_size / 4)


def check_samples(count: float, source: str) -> None:
    if count > MAX_SAMPLES:
        raise InputError(
            f"{source}: the floor needs {count:,.0f} points, past the limit of {MAX_SAMPLES:,}. "
            "Check its units, or use larger cells."
        )


def subdivide(start: np.ndarray, end: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Return points at most `spacing` apart along segments, both ends included, and each one's segment."""
    pieces = np.maximum(np.ceil(np.linalg.norm(end - start, axis=1) / spacing), 1).astype(np.intp)
    segment = np.repeat(np.arange(len(start)), pieces + 1)
    share = (np.arange(len(segment)) - (np.cumsum(pieces + 1) - pieces - 1)[segment]) / pieces[segment]
    return start[segment] + share[:, None].astype(start.dtype) * (end - start)[segment], segment


def chain(nodes: np.ndarray, segment: np.ndarray) -> np.ndarray:
    """Return the (from, to) pairs of successive nodes within each segment."""
    onward = (segment[1:] == segment[:-1]) & (nodes[1:] != nodes[:-1])
    return np.column_stack([nodes[:-1][onward], nodes[1:][onward]])


def ground_of_mesh(mesh: NavMesh, spacing: float, source: str) -> Ground:
    from scipy.spatial import KDTree

    extents = np.array([np.ptp(polygon, axis=0) for polygon in mesh.polygons]) / spacing + 1
    outlines = sum(np.abs(np.diff(polygon, axis=0)).sum() for polygon in mesh.polygons)
    check_samples((extents[:, 0] * extents[:, 1]).sum() / 2 + outlines / spacing / 2, source)
    samples = [_sample_polygon(polygon, spacing) for polygon in mesh.polygons]
    check_samples(sum(map(len, samples)), source)
    area = np.repeat(np.arange(len(samples)), [len(points) for points in samples])
    points = np.concatenate(samples)

    crowd = np.unique(np.floor(points / (2 * spacing)) @ (2.0**34, 2.0**17, 1), return_counts=True)[1]
    if (crowd * crowd).sum() > MAX_CROWDING:
        raise InputError(
            f"{source}: the mesh's areas lie on top of each other. Check its units, or export it again."
        )

    # Squashing heights lets points on stairs be neighbours.
    pairs = KDTree(points * (1, 1, 0.4)).query_pairs(1.5 * spacing, output_type="ndarray")
    a, b = area[pairs].T
    linked = mesh.links[:, 0] * len(samples) + mesh.links[:, 1]
    mutual = (a == b) | (np.isin(a * len(samples) + b, linked) & np.isin(b * len(samples) + a, linked))
    ground = firm_ground(points, area, pairs[mutual])

    walked = (a * len(samples) + b)[mutual & (a != b)], (b * len(samples) + a)[mutual & (a != b)]
    leaps = mesh.links[~np.isin(linked, np.concatenate(walked))]
    first = np.searchsorted(area, np.arange(len(samples)))
    routes: list[Route] = []
    for start, end in leaps:
        gaps, nearest = KDTree(samples[end]).query(samples[start])
        best = int(np.argmin(gaps))
        routes.append((first[start] + best, [], first[end] + np.asarray(nearest)[best]))
    for (bottom, top), (below, above) in zip(mesh.ladders, mesh.ladder_areas, strict=True):
        foot = first[below] + np.linalg.norm(samples[below] - bottom, axis=1).argmin()
        head = first[above] + np.linalg.norm(samples[above] - top, axis=1).argmin()
        routes += [(foot, [bottom, top], head), (head, [top, bottom], foot)]
    return _with_routes(ground, routes, spacing, source)


def _sample_polygon(polygon: np.ndarray, spacing: float) -> np.ndarray:
    """Return the points of a shared lattice that a convex polygon holds, and points along its outline."""
    low, high = polygon[:, :2].min(axis=0), polygon[:, :2].max(axis=0)
    x, y = np.meshgrid(*(_lattice(*ends, spacing) for ends in zip(low, high, strict=True)))
    x, y = x.ravel() - polygon[0, 0], y.ravel() - polygon[0, 1]
    z = np.full(len(x), np.nan)
    spokes = polygon[1:] - polygon[0]
    for (ax, ay, az), (bx, by, bz) in zip(spokes[:-1], spokes[1:], strict=True):
        if abs(turn := ax * by - ay * bx) > 1e-6:
            s, t = (x * by - y * bx) / turn, (ax * y - ay * x) / turn
            z = np.where((s >= -1e-9) & (t >= -1e-9) & (s + t <= 1 + 1e-9), s * az + t * bz, z)
    inside = np.column_stack([x, y, z])[np.isfinite(z)] + polygon[0]
    # The outline keeps slivers connected. Drawn in a little, it stays out of columns that it only touches.
    drawn_in = polygon + 1e-3 * (polygon.mean(axis=0) - polygon)
    outline, _ = subdivide(drawn_in, np.roll(drawn_in, -1, axis=0), spacing * 1.25)
    return np.concatenate(
        [inside, outline[(outline != np.roll(outline, 1, axis=0)).any(axis=1)], drawn_in[:1]]
    )


def _lattice(low: float, high: float, spacing: float) -> np.ndarray:
    return (np.arange(np.ceil(low / spacing - 0.5), np.floor(high / spacing - 0.5) + 1) + 0.5) * spacing


def _with_routes(ground: Ground, routes: list[Route], spacing: float, source: str) -> Ground:
    """Add one-way routes through the air, each from a point, by way of waypoints, to a point."""
    count, points, steps = len(ground.points), [np.empty((0, 3))], [np.empty((0, 2), np.intp)]
    for start, waypoints, end in routes:
        corners = np.array([ground.points[start], *waypoints, ground.points[end]])
        check_samples(count + np.abs(np.diff(corners, axis=0)).sum() / spacing, source)
        between = subdivide(corners[:-1], corners[1:], spacing)[0][1:-1]
        nodes = np.r_[start, count + np.arange(len(between)), end]
        points.append(between)
        steps.append(np.column_stack([nodes[:-1], nodes[1:]]))
        count += len(between)
    added = np.concatenate(points)
    return ground.extended(added, np.zeros(len(added), bool), np.concatenate(steps))
