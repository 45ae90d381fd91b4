"""Data association, Hladky's "model management" (5.4): which model a death or a sighting belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._base.compiled import part
from ..._base.streams import below, streams
from ..assignment import Matcher, match, new_matcher

if TYPE_CHECKING:
    from ...senses import TeamView

HIDDEN = -1
# Rows of Motion.prior.
AT_SPAWN, ANYWHERE = 0, 1


class Evidence(NamedTuple):
    """The part of a `TeamView` that the thesis uses."""

    fresh: np.ndarray
    time: np.ndarray
    seen: np.ndarray
    opponents_alive: np.ndarray
    sightings: np.ndarray
    sighting_cell: np.ndarray
    deaths: np.ndarray
    death_cell: np.ndarray


_EVIDENCE_TYPES = dict(zip(Evidence._fields, (np.bool_, np.float32, np.uint64, *[np.int32] * 5), strict=True))


def evidence_of(view: TeamView) -> Evidence:
    """Convert a view to the types that the kernels are pinned to, even if it was sliced or built by hand."""
    return Evidence(
        *[np.ascontiguousarray(getattr(view, name), kind) for name, kind in _EVIDENCE_TYPES.items()]
    )


class Roster(NamedTuple):
    """Which of each game's models follow a living opponent, and room for matching them."""

    alive: np.ndarray  # (games, models)
    born: np.ndarray  # (games, models) started again at this step
    sighted: np.ndarray  # (games, models) the cell of this step's sighting, or HIDDEN
    random: np.ndarray  # (games,)
    reports: np.ndarray  # (2 * models,) one game's cells of deaths, then of sightings; -1 if not known
    probability: np.ndarray  # (2 * models, models) P(the report's square | earlier evidence)
    candidates: np.ndarray  # (models,)
    matcher: Matcher


def new_roster(models: int, seeds: Sequence[np.random.SeedSequence]) -> Roster:
    return Roster(
        alive=np.zeros((len(seeds), models), np.bool_),
        born=np.zeros((len(seeds), models), np.bool_),
        sighted=np.full((len(seeds), models), HIDDEN, np.int32),
        random=streams(seeds),
        reports=np.zeros(2 * models, np.int64),
        probability=np.zeros((2 * models, models)),
        candidates=np.zeros(models, np.int64),
        matcher=new_matcher(models),
    )


@part
def list_reports(roster: Roster, evidence: Evidence, game: int) -> tuple[int, int]:
    """Fill `roster.reports`, and count the deaths and the sightings in it."""
    models = roster.alive.shape[1]
    deaths = 0 if evidence.fresh[game] else min(evidence.deaths[game], models)
    sightings = min(evidence.sightings[game], models)
    for index in range(deaths):
        roster.reports[index] = evidence.death_cell[game, index]
    for index in range(sightings):
        roster.reports[deaths + index] = evidence.sighting_cell[game, index]
    return deaths, sightings


@part
def prior_row(evidence: Evidence, game: int, step: float) -> int:
    """Pick the row of the prior. A round that is joined late starts from wherever opponents tend to be."""
    return ANYWHERE if evidence.fresh[game] and evidence.time[game] > 2 * step else AT_SPAWN


@part
def manage(
    roster: Roster, game: int, fresh: bool, living: int, deaths: int, sightings: int, prior: np.ndarray
) -> None:
    """Remove the dead's models, start those of the newly living, and hand out the sightings.

    The caller has filled `roster.probability`. `prior` is, for each cell, the prior of its square.
    """
    alive, born, sighted = roster.alive[game], roster.born[game], roster.sighted[game]
    count = 0
    for model in range(len(alive)):
        alive[model] = alive[model] and not fresh
        born[model], sighted[model] = False, HIDDEN
        count += alive[model]
    # Opponents who are gone without a reported death take the models that are left over.
    removed = min(deaths, count)
    if removed:
        _match_reports(roster, game, 0, removed)
        for index in range(removed):
            alive[roster.matcher.column[index]] = False
        count -= removed
    for model in range(len(alive) - 1, -1, -1):
        if count > living and alive[model]:
            alive[model] = False
            count -= 1
    for model in range(len(alive)):
        if count < living and not alive[model]:
            alive[model] = born[model] = True
            count += 1
            for index in range(deaths, deaths + sightings):
                roster.probability[index, model] = prior[roster.reports[index]]
    matched = min(sightings, count)
    if matched:
        _match_reports(roster, game, deaths, matched)
        for index in range(matched):
            sighted[roster.matcher.column[index]] = roster.reports[deaths + index]


@part
def _match_reports(roster: Roster, game: int, first: int, count: int) -> None:
    """Find the assignment m that maximises sum_i P(report i's square | model m(i)) (equation 5.5).

    Each report's model is left in `matcher.column`. Shuffling breaks ties at random.
    """
    candidates, matcher = roster.candidates, roster.matcher
    living = 0
    for model in range(len(candidates)):
        if roster.alive[game, model]:
            living += 1
            place = below(roster.random, game, living)
            candidates[living - 1] = candidates[place]
            candidates[place] = model
    for index in range(count):
        for column in range(living):
            matcher.cost[index, column] = -roster.probability[first + index, candidates[column]]
    match(matcher, count, living)
    for index in range(count):
        matcher.column[index] = candidates[matcher.column[index]]
