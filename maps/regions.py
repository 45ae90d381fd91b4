"""Groups of cells: zones and districts for summaries, and places for people."""

import numpy as np

MOST_SWEEPS = 30
COMPASS = (
    ("South-west", "West", "North-west"),
    ("South", "Middle", "North"),
    ("South-east", "East", "North-east"),
)


def compact_groups(distance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Split items into at most `count` groups that are compact by a table of distances.

    This is k-medoids on squared distance, started from evenly spaced items. It is done in integers
    with no random choice, since the map's hash must be the same on every machine. Returns each
    item's group and each group's central item.
    """
    items = len(distance)
    count = min(count, items)
    middles = (2 * np.arange(count) + 1) * items // (2 * count)
    for _ in range(MOST_SWEEPS):
        group = distance[middles].argmin(axis=0)
        moved = middles.copy()
        for index in np.flatnonzero(np.bincount(group) > 2):
            members = np.flatnonzero(group == index)
            within = distance[members[:, None], members].astype(np.int64)
            moved[index] = members[(within * within).sum(axis=1).argmin()]
        if np.array_equal(moved, middles):
            break
        middles = moved
    middles = np.sort(middles)
    return distance[middles].argmin(axis=0).astype(np.int16), middles.astype(np.int32)


def spread_places(place: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Give each cell with no place (-1) that of the nearest cell that has one."""
    named, unnamed = np.flatnonzero(place >= 0), np.flatnonzero(place < 0)
    spread = place.copy()
    spread[unnamed] = place[named[distance[unnamed[:, None], named].argmin(axis=1)]]
    return spread


def compass_names(centers: np.ndarray, group: np.ndarray) -> list[str]:
    """Return a distinct name for each group of cells, from where on the map it lies."""
    low, span = centers[:, :2].min(axis=0), np.ptp(centers[:, :2], axis=0) + 1
    names = []
    for index in range(group.max() + 1):
        east, north = (3 * (centers[group == index, :2].mean(axis=0) - low) / span).astype(int)
        names.append(COMPASS[east][north])
    return [
        name if names.count(name) == 1 else f"{name} {names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]
