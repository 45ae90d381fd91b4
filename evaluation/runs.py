"""Youngblood and Holder's view of a player's run: a Time-Score and a time-weighted graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._base.errors import InputError
from ..rounds import Event, Round, Rounds
from ..rounds.types import FULL_HEALTH
from .discretisation import Discretisation, Play

TENTHS = 10  # per second: the unit of an edge's weight
START, END = "(start)", "(end)"
SHORTEST_VISIT = 1.0  # seconds in a place; less is brushing its border

Edge = tuple[str, str, int]  # from, to, and the time taken in tenths of a second


@dataclass(frozen=True)
class Run:
    """One player's attempt at one level."""

    level: str
    owner: str  # runs of one owner are never set against each other: a course's player, or a match
    completed: bool
    score: float
    edges: tuple[Edge, ...]


def time_score(health: float, most_health: float, seconds: float, ideal_seconds: float) -> float:
    """Return 100 health / most_health + 100 min(ideal_seconds / seconds, 1) (their equation 1)."""
    pace = ideal_seconds / seconds if seconds > ideal_seconds else 1.0
    return float(100 * health / most_health + 100 * pace)


def graph_edges(visits: Sequence[tuple[float, str]], seconds: float) -> tuple[Edge, ...]:
    """Return the edges of a run that reached points at these times, and ended after `seconds`."""
    path = [(0.0, START), *sorted(visits, key=lambda visit: visit[0]), (seconds, END)]
    return tuple(
        (source, target, round((arrival - departure) * TENTHS))
        for (departure, source), (arrival, target) in zip(path, path[1:], strict=False)
    )


def edit_distances(graphs: Sequence[Sequence[Edge]]) -> np.ndarray:
    """Return the (graphs, graphs) graph edit distances. An edit adds or removes an edge, or a tenth on one.

    A new edge takes no time until tenths are added. Repeats of an edge pair off best in order of
    weight, so the distance is a sum of absolute differences.
    """
    from scipy.spatial.distance import pdist, squareform

    columns: dict[tuple[str, str, int], int] = {}
    entries = []
    for row, edges in enumerate(graphs):
        repeats: Counter[tuple[str, str]] = Counter()
        for source, target, tenths in sorted(edges, key=lambda edge: -edge[2]):
            column = columns.setdefault((source, target, repeats[source, target]), len(columns))
            repeats[source, target] += 1
            entries.append((row, column, 1 + tenths))
    table = np.zeros((len(graphs), max(len(columns), 1)))
    for row, column, weight in entries:
        table[row, column] = weight
    return np.asarray(squareform(pdist(table, "cityblock")))


def course_runs(rounds: Rounds) -> list[Run]:
    """Read rounds of `course_v0` as runs over the course's own interaction points."""
    return [_course_run(one) for one in rounds]


def _course_run(one: Round) -> Run:
    if not {"level", "ideal_time"} <= one.extra.keys():
        raise InputError(
            f"Round {one.number} of match {one.match} names no level and ideal time. "
            "Give rounds that were recorded in course_v0."
        )
    touches = one.events[(one.events["kind"] == Event.INTERACT) & (one.events["label"] >= 0)]
    visits = [(float(touch["time"]), one.labels[touch["label"]]) for touch in touches]
    most_health = one.extra.get("max_health", FULL_HEALTH)
    score = time_score(one.health[-1, 0], most_health, one.duration, one.extra["ideal_time"])
    completed = one.reason == "goal"
    # A person's runs share their habits. One bot's runs, as a reference, stand for a crowd.
    owner = one.players[0].id if one.source != "simulated" else f"{one.match} {one.number}"
    return Run(str(one.extra["level"]), owner, completed, score, graph_edges(visits, one.duration))


def quickest_wins(plays: Sequence[Play], discretisation: Discretisation) -> dict[int, float]:
    """Return each role's shortest won round, in seconds, which stands in for a level's ideal time."""
    best: dict[int, float] = {}
    for play in plays:
        for role in set(play.role[play.side == play.winner].tolist()):
            best[role] = min(best.get(role, np.inf), (len(play.cell) - 1) * discretisation.step)
    return best


def match_runs(plays: Sequence[Play], discretisation: Discretisation, ideal: dict[int, float]) -> list[Run]:
    """Read matches as runs: a side is a level, a win completes it, and places and the bomb are its points."""
    runs = []
    for play in plays:
        seconds = (len(play.cell) - 1) * discretisation.step
        for player in np.flatnonzero(play.role >= 0).tolist():
            role, won = int(play.role[player]), bool(play.side[player] == play.winner)
            score = time_score(play.health[player], FULL_HEALTH, seconds, ideal.get(role, 0.0))
            edges = _match_edges(play, player, discretisation) if won else ()
            runs.append(Run(discretisation.roles[role], play.match, won, score, edges))
    return runs


def _match_edges(play: Play, player: int, discretisation: Discretisation) -> tuple[Edge, ...]:
    frames = np.flatnonzero(play.present[:, player])
    place = discretisation.game_map.place[play.cell[frames, player]]
    entries = np.flatnonzero(np.diff(place, prepend=-1))
    entries = entries[np.diff(entries, append=len(place)) >= discretisation.frames(SHORTEST_VISIT)]
    entries = entries[np.diff(place[entries], prepend=-1) != 0]
    visits = [
        (frames[entry] * discretisation.step, discretisation.game_map.place_names[place[entry]])
        for entry in entries
    ]
    last = frames[-1] if len(frames) else 0
    if "events" not in discretisation.lacking:
        own = play.bomb[play.bomb[:, 1] == player]
        visits += [
            (min(frame, last) * discretisation.step, f"({Event(kind).name})") for frame, _, kind in own
        ]
    return graph_edges(visits, last * discretisation.step)
