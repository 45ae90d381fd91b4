import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import entropy, ttest_ind

from fogstrike._base.errors import InputError
from fogstrike.agents import read_openings
from fogstrike.agents.openings.trajectories import Openings
from fogstrike.cli import main
from fogstrike.evaluation import analyse_openings
from fogstrike.evaluation.openings import outcomes as opening_outcomes
from fogstrike.evaluation.openings.analysis import entropy_map
from fogstrike.evaluation.openings.outcomes import contingency_table, fisher_p, relate_to_outcomes
from fogstrike.rounds import Player, Round, Rounds


def squads(outcome, team=None, spawn=None):
    """The openings of five teammates in each of some rounds."""
    rows = 5 * len(outcome)
    return Openings(
        points=np.zeros((rows, 10, 3)),
        length=np.full(rows, 10),
        spawn=np.zeros((rows, 3)) if spawn is None else spawn,
        side=np.full(rows, "t"),
        team=np.full(rows, "") if team is None else np.repeat(team, 5),
        match=np.full(rows, "m"),
        round=np.arange(rows) // 5,
        player=np.arange(rows) % 5,
        outcome=np.repeat(outcome, 5).astype(int),
    )


def test_fishers_test_gives_rayners_p_values():
    attackers = np.array([[167, 116], [167, 120], [213, 196], [92, 124], [56, 69]])
    defenders = np.array([[159, 141], [117, 155], [116, 121], [97, 121], [131, 162]])
    for table, other, expected in ((attackers, 3, 0.0003), (defenders, 4, 0.0487)):
        cell = np.repeat(np.arange(10), table.ravel())
        tallied = contingency_table(cell // 2, 1 - cell % 2, 5)
        assert np.array_equal(tallied, table) and round(fisher_p(tallied, 0, other), 4) == expected


def test_shuffling_rounds_holds_its_error_rate_where_chi_square_does_not(monkeypatch):
    monkeypatch.setattr(opening_outcomes, "PERMUTATIONS", 200)
    rng = np.random.default_rng(0)
    alarms = np.zeros(3)
    for _ in range(60):  # teams move as one, and win at random
        found = relate_to_outcomes(
            squads(rng.random(60) < 0.5), np.repeat(rng.integers(0, 3, 60), 5), 3, 1, rng
        )
        alarms += np.array([found.chi_square_p, found.rounds_p, min(p.rounds_p for p in found.pairs)]) < 0.05
    assert alarms[0] > 25 and max(alarms[1:]) <= 7


def test_a_winning_opening_is_found_but_a_strong_teams_habit_is_not():
    rng = np.random.default_rng(0)
    category = np.arange(120) % 3
    won = rng.random(120) < np.where(category == 1, 0.9, 0.3)
    found = relate_to_outcomes(squads(won), np.repeat(category, 5), 3, 2, rng)
    assert found.rounds_p < 0.01 and np.argmin(found.opening_rounds_p) == 1
    habit = squads(won, team=np.where(category == 1, "strong", "weak"))
    assert relate_to_outcomes(habit, np.repeat(category, 5), 3, 2, rng).rounds_p > 0.05


def test_the_spawn_test_is_an_unpaired_t_test():
    rng = np.random.default_rng(0)
    won = np.arange(20) % 2 == 0
    spawn = rng.normal(size=(100, 3)) - np.repeat(won, 5)[:, None] * [1, 0, 0]
    x = relate_to_outcomes(squads(won, spawn=spawn), np.arange(100) % 2, 2, 1, rng).spawns[0]
    assert (x.openings, x.axis) == ((0, 1), "x") and x.shift < 0
    assert x.p == pytest.approx(ttest_ind(spawn[np.repeat(won, 5), 0], spawn[~np.repeat(won, 5), 0]).pvalue)


def test_entropy_is_that_of_the_next_cell(yard):
    position = yard.centers[[[0] * 8] + [[1, 1, 1, 1, 1, 2, 2, 3]] * 4]
    rounds = Rounds(
        [Round(players=[Player(str(i)) for i in range(8)], time=np.arange(5) / 2, position=position)]
    )
    bits = entropy_map(yard, rounds, read_openings(rounds), 20)
    assert bits[:2] == pytest.approx([entropy([5, 2, 1], base=2), 0]) and np.isnan(bits[3])


def test_the_command_finds_two_routes_and_which_one_wins(yard, walkers, tmp_path, capsys):
    sites = [np.flatnonzero(yard.site == site)[:1] for site in range(2)]
    rounds = Rounds(
        replace(one, winner=site, match=f"match {one.number % 3}", number=i + 50 * site)
        for site in range(2)
        for i, one in enumerate(walkers(site, 1, 12 - 3 * site, goals=sites[site]))
    )
    rounds.save(tmp_path / "rounds.parquet")
    walkers(2, 3).save(tmp_path / "bots.parquet")
    files = ["--rounds", str(tmp_path / "rounds.parquet"), "--bots", str(tmp_path / "bots.parquet")]
    options = [
        "--count",
        "2",
        "--sizes",
        "1-2",
        "--walking",
        "--team",
        "red",
        "-o",
        str(tmp_path / "page.html"),
    ]
    assert main(["openings", "--map", "tiny", *files, *options, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found["sides"]) == ["t"]
    side = found["sides"]["t"]
    assert [(one["played"], one["win_rate"]) for one in side["openings"]] == [(24, 1), (18, 0)]
    for one, site in zip(side["openings"], sites, strict=True):
        assert one["name"].endswith(yard.place_names[yard.place[site[0]]])
    assert [(one["name"], one["played"]) for one in side["team_openings"]] == [("2 × T1", 12), ("2 × T2", 9)]
    assert side["tests"]["rounds_p"] < 0.01
    one, two = found["prediction"]["kmeans"]["scores"]
    assert two < one / 4 and found["classification"]["neighbours"]["best_score"] > 0.85
    assert np.sum(found["classification"]["markov"]["confusion"], axis=1).tolist() == [42, 30]
    assert (tmp_path / "page.html").read_text().count("<figure>") == 5


def test_too_few_openings_give_messages(walkers):
    with pytest.raises(InputError, match="needs at least 10 openings"):
        analyse_openings("tiny", walkers(0, 1, 2))
    found = analyse_openings("tiny", walkers(0, 1, 6), method="kmedoids").to_dict()
    assert found["sides"]["t"]["tests"] is None and not found["prediction"]
    assert (
        "10 decided rounds" in found["skipped"]["t tests"] and "3 matches" in found["skipped"]["prediction"]
    )


@pytest.mark.parametrize("sizes", ["0", "5-2", "many", ""])
def test_bad_sizes_are_refused(sizes, capsys):
    assert main(["openings", "--map", "tiny", "--rounds", "unread", "--sizes", sizes]) == 1
    assert "--sizes" in capsys.readouterr().err
