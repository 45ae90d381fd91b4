import hashlib
import pickle

import numpy as np
import pytest
from scipy.stats import spearmanr

from fogstrike._base.errors import InputError
from fogstrike.envs import course_v0, deathmatch_v0
from fogstrike.envs.batch import play_rounds
from fogstrike.evaluation.runs import course_runs
from fogstrike.games import CourseRules, level_map
from fogstrike.games.course.game import Course
from fogstrike.games.course.levels import level_drawing
from fogstrike.games.engine.actions import INTERACT, RUN, SPEED, USE
from fogstrike.maps import draw_map, load_map
from fogstrike.rounds import Event

LEGEND = """
S = spawn
G = marker goal
H = marker health
~ = marker hazard
D = marker door
1 = marker switch 1
V = marker door 1
"""
RUNNING, USING = {SPEED: RUN}, {SPEED: RUN, USE: INTERACT}


def corridor(row):
    return draw_map(f"{'#' * (len(row) + 2)}\n#{row}#\n{'#' * (len(row) + 2)}\n{LEGEND}", "corridor")


def run(row, choices, **rules):
    """The round and the total reward of repeating one action."""
    env = course_v0.batch_env(1, corridor(row), rules=CourseRules(round_seconds=10, **rules), record=True)
    env.reset(seed=0)
    actions, total = np.zeros((1, 1, 7), int), 0.0
    actions[0, 0, list(choices)] = list(choices.values())
    while True:
        _, reward, terminated, _, _ = env.step(actions)
        total += reward.item()
        if terminated.all():
            return env.take_rounds()[0], total


def visits(one):
    return [one.labels[event["label"]] for event in one.events if event["kind"] == Event.INTERACT]


def play(level, seed=0, **rules):
    return play_rounds(Course, level_map(level, seed), CourseRules(**rules), "scripted", range(1), 0)[0]


def test_a_door_stops_a_player_until_it_is_used():
    blocked, _ = run("S...D.....G", RUNNING)
    assert (blocked.reason, blocked.winner, visits(blocked)) == ("time", -1, [])
    assert blocked.position[-1, 0, 0] < 5 * 64
    through, _ = run("S...D.....G", USING)
    assert (through.reason, through.winner, visits(through)) == ("goal", 0, ["door #1", "goal"])


def test_a_locked_door_opens_by_its_switch_alone():
    assert visits(run("S.1...V.....G", USING)[0]) == ["switch 1", "goal"]
    passed_by, _ = run("1..S..V.....G", USING)
    assert (passed_by.reason, visits(passed_by)) == ("time", [])


def test_a_hazard_hurts_for_the_time_in_it_and_is_logged_once():
    one, _ = run("S.~~~~~~.......G", RUNNING)
    assert visits(one) == ["hazard #1", "goal"]
    assert one.health[-1, 0] == pytest.approx(60 - 30 * 6 * 64 / 250, abs=2)


def test_a_hazard_cannot_be_leapt_and_can_kill():
    one, reward = run("S~.......G", RUNNING, hazard_damage=1000, shaping=0)
    assert (one.reason, one.winner, reward) == ("died", -1, -1)


def test_the_shaped_reward_is_the_time_score_but_for_a_constant():
    one, reward = run("S..H..~..H....G", RUNNING)
    assert visits(one) == ["health #1", "hazard #1", "health #2", "goal"]
    assert one.extra["max_health"] == 100
    assert reward == pytest.approx(1 + (course_runs([one])[0].score - 60) / 200, abs=1e-4)


def test_two_points_in_one_step_are_both_logged():
    assert sorted(visits(run("S..H~.......G", RUNNING)[0])) == ["goal", "hazard #1", "health #1"]


def test_the_ideal_time_counts_the_detour_to_a_switch():
    game = Course(corridor("1.........S...V.....G"), CourseRules(), 1)
    cells = 10 + 20 - 2 * 1.25 - 0.75 - 2 * 0.5
    assert game.ideal_time == pytest.approx(cells * 64 / 250, abs=0.01)


@pytest.mark.parametrize(("row", "message"), [("S..V.1.G", "behind its own door"), ("S.1..G", "no door 1")])
def test_an_impossible_course_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        course_v0.batch_env(1, corridor(row))


def check_solved(one):
    assert one.reason == "goal"
    assert one.extra["ideal_time"] <= one.duration
    assert one.health[-1, 0] >= one.extra["max_health"] - 10


@pytest.mark.parametrize("level", [1, 12, 25, 36, 50, 75, 100])
def test_a_level_is_solved_by_playing_it(level):
    one = play(level)
    check_solved(one)
    assert one.extra["level"] == level


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_every_level_is_solved_and_they_get_longer(seed):
    rounds = [play(level, seed) for level in range(1, 101)]
    for one in rounds:
        check_solved(one)
    assert spearmanr(range(100), [one.extra["ideal_time"] for one in rounds]).statistic > 0.9


@pytest.mark.slow
def test_the_ideal_time_is_not_beaten_even_with_no_care_for_health():
    for level in range(1, 101):
        one = play(level, start_health=100, hazard_damage=0)
        assert one.extra["ideal_time"] <= one.duration


def test_the_standard_levels_never_change_and_another_seed_gives_others():
    drawings = [level_drawing(level) for level in range(1, 101)]
    assert hashlib.sha256("".join(drawings).encode()).hexdigest()[:16] == "07b2fbac79f2e808"
    assert len({text.split("name")[0] for text in [*drawings, level_drawing(50, seed=1)]}) == 101


def test_a_batch_may_hold_several_levels_and_pickles():
    env = course_v0.batch_env(3, level=[3, 9, 33], bots="scripted", record=True)
    env.reset(seed=0)
    env = pickle.loads(pickle.dumps(env))
    for _ in range(40):
        env.step(np.zeros((3, 1, 7), int))
    rounds = env.take_rounds()
    assert {(one.extra["level"], one.reason) for one in rounds} == {(3, "goal"), (9, "goal"), (33, "goal")}
    # Doors shut and packs return for the next round.
    assert len({tuple(visits(one)) for one in rounds if one.extra["level"] == 33}) == 1


def test_a_map_without_markers_gets_a_goal():
    assert play_rounds(Course, load_map("arena"), CourseRules(), "scripted", range(1), 0)[0].reason == "goal"


@pytest.mark.parametrize(
    "options", [{"level": 0}, {"level": 101}, {"level": "hard"}, {"level": 1.5}, {"level": 1, "map": "tiny"}]
)
def test_a_bad_level_is_refused(options):
    with pytest.raises(InputError, match="level"):
        course_v0.batch_env(1, **options)


def test_only_the_course_has_levels():
    with pytest.raises(InputError, match="no levels"):
        deathmatch_v0.batch_env(1, level=1)
