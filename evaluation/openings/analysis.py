"""`analyse_openings`: Rayner's study of openings, on any rounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..._base.errors import InputError
from ...agents.openings.models import BOOK_SIZE, Catalogue, catalogue
from ...agents.openings.trajectories import POINTS, SPACING, Openings, distances, opening_phase, read_openings
from ...maps import GameMap, load_map
from ...maps.heights import on_floor
from ...maps.loading import MapLike
from ...rounds import Rounds, read_rounds
from ...rounds.reading import RoundsLike
from ..discretisation import STEP
from ..shortage import noting, require
from .outcomes import relate_to_outcomes
from .results import OpeningFigures, SideOpenings, Tally
from .tasks import SIZES, classification_task, prediction_task

if TYPE_CHECKING:
    from ...viewer.reports.document import Document

EXAMPLES_EACH = 2  # complete openings for each prototype, at the least
NAMED_PLACES = 3
LEAST_VISITS = 5  # to a cell, for its entropy to be shown


class OpeningAnalysis(OpeningFigures):
    """The result of `analyse_openings`: its figures, and their report.

    Attributes:
        game_map, spacing: as given.
        sides: each side's book, with its tallies and its tests against outcomes.
        entropy: for "rounds" and "bots", (cells,) the bits in a player's next cell; NaN if seldom visited.
        prediction, classification: each model's scores in that task, by size.
        skipped: each part that had too little data, and what it needs.
    """

    def report(self) -> Document:
        """Build a self-contained page with the openings on the map; `.save(path)` writes it."""
        from .report import openings_report

        return openings_report(self)


def analyse_openings(
    game_map: MapLike,
    rounds: RoundsLike,
    *,
    bots: RoundsLike | None = None,
    side: str | None = None,
    team: str | None = None,
    count: int = BOOK_SIZE,
    method: str = "kmeans",
    spacing: float = SPACING,
    walking: bool = False,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
) -> OpeningAnalysis:
    """Find each side's openings, test them against outcomes, and run Rayner's two tasks.

    Args:
        game_map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes.
        bots: other rounds, which the classification task tells from the first. `team` does not filter them.
        side: keep only the side of this name.
        team: keep only the teams whose names hold these words, in any letter case.
        count: openings in each side's book.
        method: "kmeans", or "kmedoids" for prototypes that someone really walked.
        spacing: seconds between an opening's ten points.
        walking: measure walking distance in place of straight lines.
        sizes: the models' sizes that the tasks try. With none, they are skipped.
        seed: of the clustering, the tests and the folds.

    Returns:
        The figures, with `to_dict()` and `report()`.
    """
    if min([count, *sizes]) < 1:
        raise InputError("The number of openings and the models' sizes must be at least 1.")
    game_map = load_map(game_map)
    metric = game_map if walking else None
    result = OpeningAnalysis(game_map, spacing)
    found = {}
    for name, source, only_team in (("rounds", rounds, team), ("bots", bots, None)):
        if source is not None:
            played = read_rounds(source)
            game_map.check_rounds(played)
            played = Rounds(on_floor(game_map, one) for one in played)
            found[name] = read_openings(played, spacing=spacing, side=side, team=only_team)
            result.entropy[name] = entropy_map(game_map, played, found[name], POINTS * spacing)

    ours = found["rounds"]
    names = list(dict.fromkeys(ours.side.tolist()))
    for name in names:
        own = ours[ours.side == name]
        with noting(result.skipped, f"{name} book"):
            whole = {f"rounds of side {name}": int(own.complete.sum())}
            needs = (
                f"openings that last {POINTS * spacing:g} s before any damage (a shorter spacing gives more)"
            )
            require(f"A book of {count}", needs, EXAMPLES_EACH * count, whole)
            result.sides[name] = described = _describe(catalogue(own, method, count, metric, seed), game_map)
            with noting(result.skipped, f"{name} tests"):
                filed = described.catalogue.category
                rng = np.random.default_rng(seed)
                described.outcomes = relate_to_outcomes(own, filed, len(described.labels), len(names), rng)
    if not result.sides:
        raise InputError(" ".join(result.skipped.values()))
    if len(sizes):
        with noting(result.skipped, "prediction"):
            result.prediction = prediction_task(ours, sizes, metric, seed)
    if len(sizes) and "bots" in found:
        with noting(result.skipped, "classification"):
            snapped = [
                replace(one, points=game_map.centers[game_map.locate(one.points)]) for one in found.values()
            ]
            result.classification = classification_task(snapped[0], snapped[1], sizes, metric, seed)
    return result


def _describe(filed: Catalogue, game_map: GameMap) -> SideOpenings:
    openings, prototypes = filed.openings, filed.book.prototypes
    labels = [f"{openings.side[0].upper()}{index + 1}" for index in range(len(prototypes))]
    # A centroid can lie inside a wall, so the places are those of the real opening nearest to it.
    whole = openings.points[openings.complete]
    typical = whole[distances(prototypes, whole).argmin(axis=1)]
    tallies = [
        Tally.of(route_name(game_map, points), openings[filed.category == index])
        for index, points in enumerate(typical)
    ]
    teams: dict[str, list[np.ndarray]] = {}
    for rows in np.split(np.arange(len(openings)), np.flatnonzero(np.diff(openings.round)) + 1):
        kinds, counts = np.unique(filed.category[rows], return_counts=True)
        name = " + ".join(f"{number} × {labels[kind]}" for kind, number in zip(kinds, counts, strict=True))
        teams.setdefault(name, []).append(rows)
    team_openings = [
        (
            Tally.of(name, openings[np.array([rows[0] for rows in rounds])]),
            max(rounds, key=lambda rows: openings.length[rows].min()),
        )
        for name, rounds in sorted(teams.items(), key=lambda item: -len(item[1]))
    ]
    one_team = all(
        len(np.unique(openings.outcome[rows])) == 1 for rounds in teams.values() for rows in rounds
    )
    return SideOpenings(filed, labels, tallies, team_openings if one_team else [])


def route_name(game_map: GameMap, points: np.ndarray) -> str:
    """Name a trajectory by the last few places that it passes."""
    places = game_map.place[game_map.locate(points)].tolist()
    passed = list(dict.fromkeys(reversed(places)))[:NAMED_PLACES]
    return " → ".join(game_map.place_names[place] for place in reversed(passed))


def entropy_map(game_map: GameMap, rounds: Rounds, openings: Openings, seconds: float) -> np.ndarray:
    """Return (cells,): the entropy in bits of a player's next cell during openings (equation A.2).

    H(c) = -sum_n P(n | c) log2 P(n | c). It is NaN for a cell that was seldom visited.
    """
    moves = []
    for index in np.unique(openings.round):
        one = rounds[int(index)]
        one = replace(one, duration=max(min(seconds, opening_phase(one)), 0.0)).resample(STEP)
        players = openings.player[openings.round == index]
        cell = game_map.locate(one.position[:, players]).astype(np.int64)
        present = (one.alive & one.valid)[:, players]
        moves.append((cell[:-1] * game_map.n_cells + cell[1:])[present[:-1] & present[1:]])
    kinds, counts = np.unique(np.concatenate(moves), return_counts=True)
    source = kinds // game_map.n_cells
    visits = np.bincount(source, counts, game_map.n_cells)
    probability = counts / visits[source]
    bits = np.bincount(source, probability * np.log2(1 / probability), game_map.n_cells)
    return np.where(visits >= LEAST_VISITS, bits, np.nan)
