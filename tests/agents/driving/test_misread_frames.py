"""Frames as other games really send them: each is played rightly, or refused with its cause."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fogstrike.agents import Bot, Driver
from fogstrike.envs import simulate
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.predictors import Tracker, fit_predictor
from fogstrike.rounds import InputError

METRE = 39.37


class Believer(Bot):
    def start(self, seat):
        self.seat = seat
        return lambda rows: np.zeros((*rows.shape[:2], 7), int)


@pytest.fixture(scope="module")
def belief(tiny):
    return fit_predictor("tactical", tiny, simulate(tiny, count=20), "all")


@pytest.mark.parametrize("door", ["tracker", "driver"])
def test_silence_counts_only_once_the_game_has_said_that_it_gives_sounds(tiny, spawned, belief, door):
    poses = spawned(tiny, 1)

    def ground_covered(*first_sounds):
        """By the opponents, as it is believed. Those who are not heard cannot be running."""
        bot = Believer()
        fed = Tracker(belief, tiny, "ct") if door == "tracker" else Driver(bot, tiny, "ct", belief=belief)
        for step in range(12):
            sounds = first_sounds[step] if step < len(first_sounds) else None
            fed.update(step / 2, poses, sounds=sounds, visible=[])
        density = fed.density() if door == "tracker" else bot.seat.belief.density()[0]
        return density @ tiny.distance[tiny.locate(tiny.spawns[tiny.spawn_side == 0][0, :3])] / density.sum()

    unsaid, silent = ground_covered(), ground_covered(*[[]] * 12)
    assert unsaid > 1.05 * silent and ground_covered([]) == silent


@pytest.mark.parametrize(("named", "fires"), [(4, True), (2, False)])
def test_naming_the_weapon_in_hand_is_no_draw(hall, at, named, fires):
    def gunner(rows):
        return np.broadcast_to([0, 0, 0, 0, 1, named, 0], (*rows.shape[:2], 7))

    driver, poses = Driver(gunner, hall, "t", 1), [[*at(2), 0, 0]]
    commands = [
        driver.update(time, poses, [[*at(12), 0]], gear=[{"weapon": "rifle"}])[0]
        for time in np.arange(60) / 60
    ]
    assert any(one.fire for one in commands) == fires != any(one.draw for one in commands)


@pytest.mark.parametrize("rounds_before", [0, 1])
def test_an_opponent_in_the_first_frame_is_not_shot_at_once(hall, at, rounds_before):
    driver, poses = Driver("scripted", hall, "ct", 1), [[*at(58), 0, 180]]
    for _ in range(rounds_before + 1):
        driver.reset()
        fired = [time for time in np.arange(60) / 60 if driver.update(time, poses, [[*at(48), 0]])[0].fire]
    assert 0.2 < fired[0] < 0.4


def play(fed, poses, times, length=1.0):
    """The team runs along x and back, in a unit of some `length`."""
    for frame, time in enumerate(times):
        moved = poses + (80 - abs(4 * frame % 160 - 80), 0, 0, 0)
        fed.update(time, moved / (length, length, length, 1))


@pytest.mark.parametrize(
    "make", [lambda *given: Driver("scripted", *given), lambda *given: Tracker("uniform", *given)]
)
@pytest.mark.parametrize("map_name", ["tiny", "default"])
@pytest.mark.parametrize(
    ("times", "length", "message"),
    [
        (np.arange(200) * 16.7, 1, "milliseconds|unit of time"),
        (np.arange(200) / 60, METRE, "metres|off the map"),
    ],
    ids=["milliseconds", "metres"],
)
def test_a_wrong_unit_is_named(spawned, make, map_name, times, length, message):
    game_map = load_map(map_name)
    play(make(game_map, "t"), spawned(game_map, 0), np.arange(200) / 60)
    with pytest.raises(InputError, match=message):
        play(make(game_map, "t"), spawned(game_map, 0), times, length)


def test_a_clock_that_does_not_start_with_the_round_is_refused(tiny, spawned):
    with pytest.raises(InputError, match="since the round began"):
        Driver("scripted", tiny, "t").update(600, spawned(tiny, 0))
    late = Driver("rusher", tiny, "t", rules=Rules(round_seconds=900)).update(600, spawned(tiny, 0))
    assert late[0].velocity.any()


@pytest.mark.parametrize(("bomb", "refused_at"), [(None, 131), ({"state": "planted", "site": "A"}, 172)])
def test_so_is_a_round_that_goes_on_long_after_its_end(tiny, spawned, bomb, refused_at):
    driver = Driver("scripted", tiny, "t")
    with pytest.raises(InputError, match=f"time is {refused_at} s.*round_seconds"):
        for time in range(100, 200):
            driver.update(time, spawned(tiny, 0), bomb=bomb if time < 150 else {"state": "unknown"})


def test_frames_may_be_seconds_apart(tiny, spawned):
    tracker, poses = Tracker("uniform", tiny, "t"), spawned(tiny, 0)
    for frame in range(70):
        tracker.update(5 * frame, poses + (100 * (frame % 2), 0, 0, 0))
    assert tracker.density().sum() == pytest.approx(5)


def test_a_pause_and_standing_still_raise_no_doubt(tiny, spawned):
    driver = Driver("scripted", tiny, "t")
    times = [*np.arange(0, 20, 0.1), 40, 60, 60.1]
    assert all(len(driver.update(time, spawned(tiny, 0))) == 5 for time in times)


def test_a_teammate_off_the_map_does_not_stop_the_others(tiny, spawned):
    poses, island = spawned(tiny, 0, 2), [5000, 5000, 0, 0]
    assert Driver("rusher", tiny, "t", 2).update(0, [island, poses[1]])[1].velocity.any()
    with pytest.raises(InputError, match="off the map"):
        Driver("rusher", tiny, "t", 2).update(0, [island, island])
    known = replace(tiny, cut_off=np.array([island[:3]], "f4"))
    assert len(Driver("rusher", known, "t", 2).update(0, [island, island], [island[:3]])) == 2


def test_a_setting_that_only_logs_have_is_refused(tiny):
    with pytest.raises(InputError, match="time_unit is for logs alone"):
        Driver("scripted", tiny, "t", time_unit="ms")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="closes a descriptor in the child")
@pytest.mark.parametrize("closed", ["by the game", "from the start"])
def test_it_outlives_its_standard_error(tiny, spawned, tmp_path, monkeypatch, closed):
    monkeypatch.setenv("FOGSTRIKE_CACHE", str(tmp_path))
    code = (
        "import sys; from fogstrike._base import progress; from fogstrike.cli import main;"
        "progress._LOG_SECONDS = progress._LONGEST_SILENCE = 0; sys.exit(main())"
    )
    command = [
        sys.executable,
        "-c",
        code,
        "bot",
        "drive",
        "hunter(belief=clock)",
        "--map",
        "tiny",
        "--side",
        "t",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    close = (lambda: os.close(2)) if closed == "from the start" else None
    with subprocess.Popen(command, text=True, preexec_fn=close, **pipes) as child:
        child.stderr.close()
        child.stdin.write(json.dumps({"time": 0, "teammates": spawned(tiny, 0).tolist()}) + "\n")
        child.stdin.close()
        ready, reply = map(json.loads, child.stdout)
    assert ready["ready"] and len(reply["commands"]) == 5 and child.returncode == 0
