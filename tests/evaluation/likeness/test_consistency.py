import itertools
import json
from dataclasses import replace

import kmedoids
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.envs.simulation import simulate_game
from fogstrike.evaluation import compare
from fogstrike.evaluation.discretisation import Discretisation
from fogstrike.evaluation.likeness.consistency import best_clustering, criterion
from fogstrike.evaluation.runs import course_runs, edit_distances, match_runs, quickest_wins, time_score
from fogstrike.games.course.game import Course
from fogstrike.rounds import Event, Player, Round, Rounds
from fogstrike.rounds.types import EVENT_DTYPE

GRAPHS = st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("ab"), st.integers(0, 30)), max_size=6)


def course_run(name, seconds, health=100, level=1, reason="goal", human=True):
    events = np.zeros(2, EVENT_DTYPE)
    events["kind"], events["time"], events["label"] = Event.INTERACT, [seconds / 4, seconds / 2], [0, 1]
    return Round(
        game="course",
        sides=("runner",),
        players=[Player(name, human=human)],
        time=[0, seconds],
        position=np.zeros((2, 1, 3)),
        health=[[100], [health]],
        labels=("switch", "door"),
        events=events,
        reason=reason,
        extra={"level": level, "ideal_time": 10},
    )


def test_time_score_is_equation_1():
    assert time_score(100, 100, 10, 10) == 200
    assert time_score(50, 100, 40, 10) == 75


def test_a_course_run_becomes_a_graph_in_tenths():
    (run,) = course_runs(Rounds([course_run("a", 20, health=80)]))
    assert run.score == 130 and run.completed
    assert run.edges == (("(start)", "switch", 50), ("switch", "door", 50), ("door", "(end)", 100))


@given(GRAPHS, GRAPHS)
def test_edit_distance_is_the_cheapest_pairing_of_edges(first, second):
    def cost(a, b):
        if a and b and a[:2] == b[:2]:
            return abs(a[2] - b[2])
        return sum(1 + edge[2] for edge in (a, b) if edge)

    padded = [graph + [None] * (12 - len(graph)) for graph in (first, second)]
    costs = np.array([[cost(a, b) for b in padded[1]] for a in padded[0]])
    assert edit_distances([first, second])[0, 1] == costs[linear_sum_assignment(costs)].sum()


def papers_criterion(distances, labels):
    total = 0
    for label in set(labels):
        members = np.flatnonzero(labels == label)
        if (n := len(members)) > 1:
            total += sum(distances[pair] for pair in itertools.combinations(members, 2)) / (n * (n - 1)) / n
    return total


@pytest.mark.parametrize("seed", range(5))
def test_the_clustering_is_the_best_of_all_seedings(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(7, 2))
    distances = cdist(points, points)
    seedings = (np.array(seeds) for k in range(2, 6) for seeds in itertools.combinations(range(7), k))
    best = min(papers_criterion(distances, kmedoids.alternating(distances, one).labels) for one in seedings)
    labels = best_clustering(distances, rng)
    assert criterion(distances, labels) == pytest.approx(papers_criterion(distances, labels))
    assert criterion(distances, labels) == pytest.approx(best)


def test_identical_runs_cluster_without_fault():
    assert len(set(best_clustering(np.zeros((6, 6)), np.random.default_rng(0)))) == 1


def test_course_runs_need_no_map(tmp_path, capsys):
    Rounds(course_run(f"person {i}", 16 + 4 * i) for i in range(6)).save(tmp_path / "people.parquet")
    bots = [
        course_run("bot", 20, human=False),  # just like one person
        course_run("bot", 400, human=False),
        course_run("bot", 20, human=False, reason="died"),
        course_run("bot", 20, human=False, level=2),  # which nobody else played
    ]
    Rounds(replace(one, number=i) for i, one in enumerate(bots)).save(tmp_path / "bots.parquet")
    files = ["--humans", str(tmp_path / "people.parquet"), "--bots", str(tmp_path / "bots.parquet")]
    assert main(["compare", *files, "-o", str(tmp_path / "report.html"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["consistency"]
    expected = {"runs": 4, "completed": 3, "judged": 2, "within_band": 0.5, "consistent": 0.5}
    assert {key: found["bots"][key] for key in expected} == expected
    assert found["humans"]["within_band"] == pytest.approx(4 / 6)  # all but the fastest and the slowest


def test_too_few_people_and_mixed_games_are_named(walkers):
    people = Rounds([course_run("a", 20), course_run("b", 30)])
    assert "at least 3 completed reference runs" in compare(None, people, people).skipped["consistency"]
    with pytest.raises(InputError, match="different games"):
        compare("tiny", people, walkers(0, 1, 1))


def test_a_match_run_passes_places_and_the_bomb(yard, walkers):
    rounds = walkers(0, 1, 4)
    discretisation = Discretisation.shared_by(yard, rounds)
    plays = discretisation.plays(rounds, True)
    runs = match_runs(plays, discretisation, quickest_wins(plays, discretisation))
    assert [run.completed for run in runs] == [p.side == one.winner for one in rounds for p in one.players]
    assert max(run.score for run in runs) == 200
    planter = runs[2 * rounds[0].winner]
    assert {edge[1] for edge in planter.edges} - set(yard.place_names) == {"(PLANT)", "(end)"}
    assert sum(edge[2] for edge in planter.edges) == rounds[0].duration * 10


@pytest.mark.slow
def test_runs_recorded_in_the_course_are_judged():
    def runs(bot, seed):
        level = Course.choose_maps(None, 12)[0]
        return simulate_game(Course, level, Course.rules_type(), bot, 12, seed)

    reference = runs("scripted", 0)
    assert all(len(run.edges) > 1 and 100 < run.score <= 200 for run in course_runs(reference))
    alike = compare(None, reference, runs("scripted", 1)).to_dict()["consistency"]["bots"]
    assert alike["judged"] == 12 and alike["within_band"] > 0.5
    assert not compare(None, reference, runs("random", 1)).to_dict()["consistency"]["bots"]["within_band"]
