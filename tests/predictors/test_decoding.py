"""Team decoding against exhaustive search, and the clock against plain counting."""

from itertools import combinations_with_replacement, permutations, product

import numpy as np
import pytest

from fogstrike.maps import load_map
from fogstrike.predictors import check_predictor, fit_predictor
from fogstrike.predictors.decoding import decode_team, team_points
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import Player, Round, Rounds
from fogstrike.senses.logs import LoggedViews


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


def expected_errors(game_map, rows, guesses):
    """The exact expectation of the matched distance, for each guess at the team."""
    teams = np.array(list(product(*map(np.flatnonzero, rows))))
    chance = rows[np.arange(len(rows)), teams].prod(axis=1)
    walks = [
        game_map.distance[guesses[:, None, order], teams].sum(axis=2)
        for order in permutations(range(len(rows)))
    ]
    return np.min(walks, axis=0) @ chance


def test_points_come_near_the_least_expected_error_and_beat_the_likeliest_cells(tiny):
    rng = np.random.default_rng(0)
    every_pair = np.array(list(combinations_with_replacement(range(tiny.n_cells), 2)))
    totals = np.zeros(3)
    for alike in (True, False) * 4:
        rows = np.zeros((2, tiny.n_cells))
        for row in rows:
            row[rng.choice(tiny.n_cells, 5, replace=False)] = rng.dirichlet([2] * 5)
        rows[1] = rows[0] if alike else rows[1]
        guesses = np.array([decode_team(tiny, rows[None])[0], rows.argmax(axis=1)])
        totals += *expected_errors(tiny, rows, guesses), expected_errors(tiny, rows, every_pair).min()
    decoded, likeliest, best = totals
    assert best <= decoded < 1.03 * best
    assert likeliest > 1.1 * best


def test_certain_opponents_are_named_and_dead_ones_are_not(tiny):
    rows = np.zeros((2, 4, tiny.n_cells), np.float32)
    rows[0, 1, 7] = rows[0, 3, 7] = 1
    rows[0, 2, [20, 21]] = 0.8, 0.2
    expected = [[7, 7, 20, -1], [-1, -1, -1, -1]]
    assert decode_team(tiny, rows).tolist() == expected
    assert team_points(tiny, rows.sum(axis=1), 4).tolist() == expected


def test_the_clock_follows_the_second_and_current_sightings_only(tiny):
    """T stands in one cell for ten seconds and in another for the next ten. CT glances at T once."""
    watcher = 0
    hidden = np.flatnonzero(~tiny.can_see(tiny.centers, tiny.centers[watcher]))
    early, late = hidden[0], hidden[-1]

    def played(cells):
        position = tiny.centers[np.c_[cells, np.full(40, watcher)]]
        return Round(
            players=(Player("t", side=0), Player("ct", side=1)), time=np.arange(40) / 2, position=position
        )

    usual = np.repeat([early, late], 20)
    clock = fit_predictor("clock", tiny, Rounds([played(usual)]))
    unusual = np.where(np.arange(40) == 4, watcher, usual)
    logged = LoggedViews(tiny, [played(unusual)], 1)
    belief, points = clock.start(tiny, 1, 1, logged.seeds), []
    for view, _ in logged:
        belief.update(view)
        points.append(belief.points()[0, 0])
        if len(points) == 1:
            assert belief.forecast(15.0).argmax() == late
    assert points[:16] == unusual[:16].tolist()
    assert points[24:] == [late] * 16


@pytest.mark.parametrize("sizes", [(5, 5), (1, 1, 1)])
def test_the_clock_conforms(tiny, sizes):
    check_predictor("clock", tiny, wandering_rounds(tiny, 4, steps=10, sizes=sizes, respawn=True))
