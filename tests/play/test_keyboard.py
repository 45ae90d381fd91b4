"""`fogstrike play` under SDL's dummy driver. Scripts press the keys: no person played these rounds."""

import json

import numpy as np
import pytest

from fogstrike.cli import main
from fogstrike.envs.simulation import simulate_game
from fogstrike.evaluation import compare
from fogstrike.games import CourseRules
from fogstrike.games.course.game import Course
from fogstrike.games.engine import actions as act
from fogstrike.maps import load_map
from fogstrike.play import session as keyboard_session
from fogstrike.play.keyboard import Controls
from fogstrike.play.session import Session, seat_person
from fogstrike.rounds import Event, Weapon, read_rounds
from fogstrike.viewer.frames.window import Window
from fogstrike.viewer.marks import fixture_marks

pygame = pytest.importorskip("pygame")

# One long hall: T starts in the west, beside site A, and a wall hides the CT.
HALL = """
##############################
#TTTTTAAAAAAAA...............#
#.....AAAAAAAA...............#
#.....AAAAAAAA...............#
###########################..#
#BB.....CCCCC................#
##############################
"""
LANE = "#########\n#S..D..G#\n#########\nS = spawn\nD = marker door\nG = marker goal"


def down(*keys):
    return [pygame.event.Event(pygame.KEYDOWN, key=getattr(pygame, f"K_{key}")) for key in keys]


def up(*keys):
    return [pygame.event.Event(pygame.KEYUP, key=getattr(pygame, f"K_{key}")) for key in keys]


def tap(key):
    return down(key) + up(key)


def point(x, y):
    return [pygame.event.Event(pygame.MOUSEMOTION, pos=(x, y))]


def idle(observations):
    return np.zeros((*observations.shape[:-1], len(act.SIZES)), np.int64)


@pytest.fixture
def hall(tmp_path):
    (tmp_path / "hall.txt").write_text(HALL)
    return tmp_path / "hall.txt"


@pytest.fixture
def script(monkeypatch):
    """Posts one list of events a frame to SDL's queue, and collects the frames. Its end is Escape."""
    show, frames = Window.show, []

    def install(events):
        remaining = iter(events)

        def scripted(window, frame):
            frames.append(frame)
            window.fps = 0
            pygame.display.init()
            for event in next(remaining, tap("ESCAPE")):
                pygame.event.post(event)
            return show(window, frame)

        monkeypatch.setattr(Window, "show", scripted)
        return frames

    monkeypatch.setattr(keyboard_session, "FRAMES_PER_SECOND", 4)  # two frames a step
    return install


def steps(*events):
    """A script in which each list of events falls on the last frame before a step."""
    return [frame for part in events for frame in (part, [])]


def duel(hall, seconds=8, **options):
    settings = {
        "t_players": 1,
        "ct_players": 1,
        "round_seconds": seconds,
        "fuse_seconds": 1,
        "loadout": "rifle",
    }
    return seat_person("defuse", hall, opponents=[idle], settings=settings, **options)


@pytest.mark.parametrize(
    ("keys", "frames", "yaw", "expected"),
    [
        (("w",), 4, 0, (0, 125)),
        (("w",), 4, 135, (0, 125)),
        (("LEFT", "LSHIFT"), 4, 20, (-65, 0)),
        (("s", "d"), 4, 90, (88.4, -88.4)),
        (("d",), 1, 0, (31.25, 0)),
        (("a", "d"), 4, 0, (0, 0)),
    ],
)
def test_keys_move_along_the_screen_whatever_the_facing(keys, frames, yaw, expected):
    controls = Controls()
    controls.read(down(*keys))
    for _ in range(frames):
        controls.gather(0.125, 250)
    action = controls.take_action(yaw, yaw, 0.5)
    angle = np.radians(yaw + action[act.DIRECTION] * 360 / act.DIRECTIONS)
    assert act.SPEEDS[action[act.SPEED]] * 0.5 * np.array([np.cos(angle), np.sin(angle)]) == pytest.approx(
        expected, abs=7
    )


def test_a_quick_click_counts_and_a_held_grenade_key_throws_once():
    controls = Controls()
    click = [
        pygame.event.Event(kind, button=1, pos=(10, 0))
        for kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)
    ]
    controls.read(click + down("f"))
    assert controls.aim(np.array([10, 50]), 0) == 90
    actions = [controls.take_action(0, 0, 0.5)[[act.FIRE, act.USE]].tolist() for _ in range(2)]
    assert actions == [[act.SPRAY, act.FLASH], [act.HOLD_FIRE, act.NOTHING]]


def test_a_round_records_what_was_pressed(hall, script):
    run = [tap("RETURN") + point(5000, 80) + down("d"), [], [], *steps([], [], [])[:-1]]
    script([*run, up("d") + tap("2") + down("e"), *[[]] * 18])
    (one,) = Session(duel(hall), "Zoë", size=(320, 240)).rounds(seed=0)
    assert [(player.name, player.human) for player in one.players] == [("Zoë", True), ("ct_0", False)]
    run_speed = duel(hall).rules.physics.speeds[Weapon.RIFLE]
    assert np.diff(one.position[:4, 0, 0]) == pytest.approx(run_speed / 2, abs=10)
    assert abs(one.yaw[3, 0]) < 6 and one.weapon[-1, 0] == Weapon.PISTOL
    assert Event.PLANT in one.events["kind"] and (one.winner, one.reason) == (0, "exploded")
    assert one.extra["play"] == {"speed": 1.0, "aid": None}


def test_a_pause_stops_the_game_and_a_round_left_alive_is_dropped(hall, script):
    env = duel(hall)
    script([tap("RETURN"), [], [], tap("p"), *[[]] * 10])
    assert list(Session(env, "a", size=(320, 240)).rounds()) == []
    assert env.view("t").time[0] == 0.5


def test_the_window_shows_nothing_of_a_hidden_opponent(hall):
    frames = []
    for shift in (0, 3):
        env = duel(hall, senses="sight", belief="uniform")
        session = Session(env, "a", size=(400, 300))
        env.reset(seed=0)
        session.screen.sense(env.view("t"), None)
        rival = session.game.state.scene.players[0, 1]
        rival["x"] += 64 * shift
        rival["cell"] = env.game_map.locate([rival["x"], rival["y"], rival["z"]])
        env.step(np.zeros((1, 2, len(act.SIZES)), int))
        session.screen.sense(env.view("t"), env.belief("t")[0].sum(axis=0))
        own = env.view("t").position[0, 0], 0.0
        frames.append([session.screen.draw(0.5, own, with_heat) for with_heat in (False, True)])
    assert np.array_equal(frames[0], frames[1]) and not np.array_equal(*frames[0])


def test_play_adds_to_a_file_and_players_files_merge(hall, script, tmp_path, capsys):
    (tmp_path / "rules.toml").write_text("round_seconds = 2\nt_players = 2\nct_players = 2")
    command = [
        "play",
        "--map",
        hall,
        "--rules",
        tmp_path / "rules.toml",
        "--as",
        "CT_1",
        "--count",
        "1",
        "--json",
    ]
    keys = iter("dax")
    for file, more in [
        ("a", ["--name", "Ann"]),
        ("b", []),
        ("b", ["--against", "random", "--belief", "uniform"]),
    ]:
        script([tap("RETURN") + down(next(keys)), *[[]] * 8, tap("RETURN")])
        assert main([*command, *more, "--seed", "0", "-o", tmp_path / "sent" / f"{file}.parquet"]) == 0
    names = [json.loads(line)["player"] for line in capsys.readouterr().out.splitlines()]
    rounds = read_rounds(tmp_path / "sent")
    assert len(rounds) == len(rounds.matches) == 3 and rounds.source == "mixed"
    assert [one.players[3].id for one in rounds] == names == ["Ann", names[1], names[1]]
    assert all([player.human for player in one.players] == [False, False, False, True] for one in rounds)
    assert (rounds[2].players[0].team, rounds[2].extra["play"]["aid"]) == ("random", "uniform")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--game", "chess"], "no game 'chess'"),
        (["--as", "spectator"], "no side or slot 'spectator'"),
        (["--against", "nobody"], "no bot or file named 'nobody'"),
        (["--belief", "cheating-oracle"], "would show the truth"),
        (["--rules", "rules.toml"], "has no rule 'gravity'"),
        (["-o", "rules.toml"], "End its name in .parquet"),
    ],
)
def test_bad_options_are_named_before_a_window_opens(
    script, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.toml").write_text("gravity = 2")
    frames = script([])
    assert main(["play", "--map", "tiny", *arguments]) == 1
    assert message in capsys.readouterr().err and not frames
    assert [file.name for file in tmp_path.iterdir()] == ["rules.toml"]


def test_deathmatch_seats_several_bots_and_marks_only_the_person(script, tmp_path):
    (tmp_path / "rules.json").write_text('{"players": 3, "round_seconds": 2}')
    script([tap("RETURN") + down("w"), *[[]] * 8])
    command = ["play", "--game", "deathmatch", "--as", "blue", "--rules", tmp_path / "rules.json"]
    assert main([*command, "--against", "scripted", "--against", "random", "-o", tmp_path / "a.parquet"]) == 0
    (one,) = read_rounds(tmp_path / "a.parquet")
    assert [(player.team, player.human) for player in one.players] == [
        ("scripted", False),
        ("human", True),
        ("random", False),
    ]
    assert (one.game, one.duration) == ("deathmatch", 2)


def test_a_course_is_run_through_a_door_to_the_goal_and_replays(script, tmp_path):
    (tmp_path / "lane.txt").write_text(LANE)
    frames = script([tap("RETURN") + down("d", "e"), *[[]] * 20])
    assert (
        main(["play", "--game", "course", "--map", tmp_path / "lane.txt", "-o", tmp_path / "a.parquet"]) == 0
    )
    (one,) = read_rounds(tmp_path / "a.parquet")
    assert (one.source, one.reason) == ("human", "goal")
    door_pixels = [
        ((frame[:-80, :, 1] > 200) & (frame[:-80, :, 2] < 90)).sum() for frame in (frames[1], frames[-1])
    ]
    assert door_pixels[0] > 5 * door_pixels[1]
    marks = fixture_marks(load_map(tmp_path / "lane.txt"), one)
    shown = [sorted(mark.kind for mark in marks if mark.shows(time)) for time in (0, one.duration)]
    assert shown == [["door", "goal"], ["goal", "open_door"]]


def test_a_level_is_found_again_by_view(script, tmp_path):
    (tmp_path / "rules.toml").write_text("round_seconds = 1")
    script([tap("RETURN"), *[[]] * 4])
    assert (
        main(
            [
                "play",
                "--game",
                "course",
                "--level",
                "7",
                "--rules",
                tmp_path / "rules.toml",
                "-o",
                tmp_path / "a",
            ]
        )
        == 0
    )
    assert read_rounds(tmp_path / "a")[0].extra["level"] == 7
    assert main(["view", tmp_path / "a", "-o", tmp_path / "a.html"]) == 0


def test_several_people_s_runs_make_the_human_band(script, tmp_path):
    (tmp_path / "lane.txt").write_text(LANE)
    for delay in range(4):
        script([tap("RETURN"), *[[]] * 4 * delay, down("d", "e"), *[[]] * 20])
        command = ["play", "--game", "course", "--map", tmp_path / "lane.txt", "--name", f"p{delay}"]
        assert main([*command, "-o", tmp_path / "sent" / f"{delay}.parquet"]) == 0
    runner = simulate_game(Course, load_map(tmp_path / "lane.txt"), CourseRules(), "scripted", 1, 0)
    band = compare(None, tmp_path / "sent", runner).to_dict()["consistency"]["humans"]
    # Each is set against the other three, so the quickest and the slowest fall outside.
    assert (band["judged"], band["within_band"]) == (4, 0.5)
