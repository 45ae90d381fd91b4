"""`NavMesh`: the walkable polygons of a level, whichever format they came in."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..limits import MAX_AREAS, MAX_COORDINATE, MAX_CORNERS


class Area(NamedTuple):
    """An area as a file lists it."""

    id: Hashable
    corners: Sequence[Sequence[float]]  # a convex polygon
    leads_to: Sequence[Hashable]
    place: str = ""


class Ladder(NamedTuple):
    bottom: Sequence[float]
    top: Sequence[float]
    below: Hashable  # the areas at its two ends
    above: Hashable


@dataclass(frozen=True)
class NavMesh:
    name: str
    polygons: list[np.ndarray]  # each (corners, 3)
    links: np.ndarray  # (links, 2) indices of polygons, from and to
    places: list[str]  # of each polygon, "" for none
    ladders: np.ndarray  # (ladders, 2, 3) bottom and top
    ladder_areas: np.ndarray  # (ladders, 2) indices of the polygons at the bottom and the top
    margin: float  # how far short of the real walls the polygons stop


def make_mesh(
    name: str, areas: Sequence[Area], ladders: Sequence[Ladder], margin: float, source: str
) -> NavMesh:
    """Check a file's areas and turn their ids into indices. Links to unlisted ids are dropped."""
    if not 0 < len(areas) <= MAX_AREAS:
        raise InputError(
            f"{source}: the nav mesh has {len(areas):,} areas, but needs from 1 to {MAX_AREAS:,}. "
            "Export it again."
        )
    index = {area.id: number for number, area in enumerate(areas)}
    if len(index) < len(areas):
        raise InputError(f"{source}: two areas of the nav mesh have the same id. Export it again.")
    polygons = [np.array(area.corners, np.float64) for area in areas]
    for area, polygon in zip(areas, polygons, strict=True):
        if not 3 <= len(polygon) <= MAX_CORNERS:
            raise InputError(
                f"{source}: area {area.id} has {len(polygon)} corners, but needs from 3 to {MAX_CORNERS}. "
                "Export the mesh again."
            )
    links = [(index[area.id], index[to]) for area in areas for to in area.leads_to if to in index]
    ladders = [ladder for ladder in ladders if ladder.below in index and ladder.above in index]
    rungs = np.array([(ladder.bottom, ladder.top) for ladder in ladders], np.float64).reshape(-1, 2, 3)
    if not (np.abs(np.concatenate([*polygons, *rungs])) <= MAX_COORDINATE).all():
        raise InputError(
            f"{source}: the nav mesh has coordinates that are not numbers within "
            f"±{MAX_COORDINATE:,.0f}. It is damaged: export it again."
        )
    return NavMesh(
        name=name,
        polygons=polygons,
        links=np.array(links, np.intp).reshape(-1, 2),
        places=[area.place for area in areas],
        ladders=rungs,
        ladder_areas=np.array([(index[it.below], index[it.above]) for it in ladders], np.intp).reshape(-1, 2),
        margin=margin,
    )
