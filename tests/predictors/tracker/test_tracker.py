"""The tracker and the data set against offline scoring, and the JSON-lines process."""

import io
import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.bits import unpack
from fogstrike._base.errors import InputError
from fogstrike._base.streams import game_seeds
from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.evaluation.beliefs.scoring import score_beliefs
from fogstrike.evaluation.beliefs.trials import Trial
from fogstrike.maps import load_map
from fogstrike.predictors import Tracker, belief_dataset, check_predictor, fit_predictor
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds.types import Event
from fogstrike.senses import BombState, Sound
from fogstrike.senses.logs import LoggedViews

EXAMPLE = Path(__file__).parents[3] / "examples" / "torch_predictor.py"


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="module")
def rounds(tiny):
    return wandering_rounds(tiny, 8, steps=24)


@pytest.fixture(scope="module")
def tactical(tiny, rounds):
    return fit_predictor("tactical", tiny, rounds)


def frame_of(view, game_map):
    """What a game would report of the first game of a view."""
    now = view._make(array[0] for array in view)
    bomb = {"state": BombState(now.bomb_state).name, "carrier": int(now.bomb_carrier)}
    bomb |= {"position": game_map.centers[now.bomb_cell]} if now.bomb_cell >= 0 else {}
    bomb |= {"site": game_map.site_names[now.bomb_site]} if now.bomb_site >= 0 else {}
    sounds = zip(
        now.sound_kind[: now.sounds], now.sound_listener, now.sound_bearing, now.sound_distance, strict=False
    )
    return {
        "time": float(now.time),
        "teammates": np.c_[now.position, now.yaw],
        "alive": now.alive,
        "blind": now.blind,
        "sightings": now.sighting_position[: now.sightings],
        "deaths": [game_map.centers[cell] if cell >= 0 else None for cell in now.death_cell[: now.deaths]],
        "respawns": int(now.respawns),
        "bomb": bomb,
        "sounds": [
            {"kind": Sound(kind).name, "listener": listener, "bearing": bearing, "distance": distance}
            for kind, listener, bearing, distance in sounds
        ],
    }


def offline(predictor, game_map, one, side):
    logged = LoggedViews(game_map, [one], side, predictor.senses)
    belief = predictor.start(game_map, side, logged.opponents, game_seeds(0, 1))  # as a tracker draws
    for view, _ in logged:
        belief.update(view)
        yield view, belief


@pytest.mark.parametrize("name", ["tactical", "hsmm(grid=150)", "clock"])
@pytest.mark.parametrize("step", [0.5, 0.1])
def test_it_agrees_with_offline_scoring_at_any_frame_rate(tiny, rounds, name, step):
    predictor = fit_predictor(name, tiny, rounds)
    one = wandering_rounds(tiny, 1, seed=3, steps=24)[0]
    expected = {float(view.time[0]): belief.density()[0] for view, belief in offline(predictor, tiny, one, 1)}
    tracker, compared = Tracker(predictor, tiny, "ct", glimpses=step == 0.5), 0
    for view, truth in LoggedViews(tiny, [one], 1, step=step):
        tracker.update(**frame_of(view, tiny))
        density = tracker.density()
        assert density.sum() == pytest.approx(truth.alive.sum(), abs=1e-3)
        assert (density[truth.cell[truth.sighted]] > 0.999).all()
        if float(view.time[0]) in expected:
            compared += 1
            assert density == pytest.approx(expected[float(view.time[0])], abs=1e-4)
    assert compared == 24


@pytest.mark.parametrize("side", [0, 1])
def test_it_agrees_on_played_rounds_with_the_bomb_and_sounds(side):
    game_map = load_map("default")
    played = simulate(game_map, count=8, seed=1)
    predictor = fit_predictor("tactical", game_map, played[:4], "all")
    one = next(one for one in played if Event.PLANT in one.events["kind"])
    # A game learns of a plant at its next frame, so the log's plant is moved onto one.
    events = one.events.copy()
    events["time"] = np.ceil(events["time"] * 2) / 2
    # And the tracker leaves the dead where they last lived, short of the step in which they fell.
    last_alive = np.minimum(np.arange(len(one.time))[:, None], one.alive.sum(axis=0) - 1)
    one = replace(one, events=events, position=np.take_along_axis(one.position, last_alive[..., None], 0))
    smokes = events[events["kind"] == Event.SMOKE]
    tracker = Tracker(predictor, game_map, side)
    for view, belief in offline(predictor, game_map, one, side):
        burning = (smokes["time"] <= view.time[0]) & (view.time[0] < smokes["until"])
        tracker.update(**frame_of(view, game_map), smokes=smokes["position"][burning])
        assert np.abs(tracker.density() - belief.density()[0]).sum() < 1e-3


def test_slow_frames_are_steps_in_which_nothing_is_seen(tiny, tactical):
    mates = [[*tiny.centers[0], 0.0]] * 5
    slow, blind = Tracker(tactical, tiny, "ct"), Tracker(tactical, tiny, "ct")
    for step in range(9):
        blind.update(step / 2, mates, visible=[] if step % 4 else None)
        if step % 4 == 0:
            slow.update(step / 2, mates)
    assert slow.density() == pytest.approx(blind.density())


@pytest.mark.parametrize("options", [{}, {"glimpses": False}])
def test_a_glimpse_between_steps_shows_at_once_and_is_kept_by_default(tiny, tactical, options):
    tracker, mates = Tracker(tactical, tiny, "ct", 1, 1, **options), [[*tiny.centers[0], 0.0]]
    tracker.update(0.0, mates)
    far = tiny.distance[tracker.density().argmax()].argmax()
    tracker.update(0.2, mates, [tiny.centers[far]])
    assert tracker.points() == pytest.approx(tiny.centers[[far]])
    for time in (0.3, 0.5):
        tracker.update(time, mates)
        assert (tracker.density()[far] > 0.99) == (not options)
    tracker.update(0.7, mates, deaths=[None])
    assert tracker.points().shape == (0, 3)
    tracker.update(0.8, mates, respawns=1)
    assert tracker.density().sum() == pytest.approx(1)


def test_a_glimpsed_opponent_who_dies_is_not_sighted_afterwards(tiny, tactical):
    tracker, mates = Tracker(tactical, tiny, "ct", 1, 2), [[*tiny.centers[0], 0.0]]
    tracker.update(0.0, mates)
    far = tiny.distance[tracker.density().argmax()].argmax()
    tracker.update(0.2, mates, [tiny.centers[far]])
    tracker.update(0.5, mates, deaths=[None])
    assert tracker.density()[far] < 0.5


@pytest.mark.parametrize("away", [(5000, 0, 0), (0, 0, -9000)])
def test_a_position_far_off_the_map_is_refused(tiny, tactical, away):
    tracker, near, far = Tracker(tactical, tiny, "ct", 1, 1), tiny.centers[0] - 150, tiny.centers[0] + away
    mates = [[*near, 0.0]]
    for frame in ({"teammates": [[*far, 0.0]]}, {"sightings": [far]}, {"deaths": [far]}, {"smokes": [far]}):
        with pytest.raises(InputError, match="off the map tiny"):
            tracker.update(0.0, **{"teammates": mates} | frame)
    tracker.update(0.0, mates, [near])
    tracker.update(0.5, [[*far, 0.0]], alive=[False])  # a dead player's camera may be anywhere
    assert tracker.density().sum() == pytest.approx(1)


def test_the_games_own_visibility_and_units(tiny, rounds, tactical):
    def to_game(points):
        return np.asarray(points)[:, [0, 2, 1]] * 0.0254

    forms = [lambda seen: seen, np.flatnonzero, lambda seen: lambda centers: seen]
    tracker = Tracker(tactical, tiny, "ct", units="metres", up_axis="y", yaw_unit="radians")
    for step, (view, belief) in enumerate(offline(tactical, tiny, rounds[0], 1)):
        frame = frame_of(view, tiny)
        # With the game's own visibility, which way the teammates face no longer matters.
        yaw = np.radians(view.yaw[0]) if step % 4 == 3 else np.zeros(5)
        visible = None if step % 4 == 3 else forms[step % 4](unpack(view.seen[0], tiny.n_cells))
        deaths = [None if at is None else to_game([at])[0] for at in frame["deaths"]]
        mates, sightings = np.c_[to_game(view.position[0]), yaw], to_game(frame["sightings"])
        tracker.update(frame["time"], mates, sightings, deaths, alive=frame["alive"], visible=visible)
        assert tracker.density() == pytest.approx(belief.density()[0], abs=1e-4)
    assert tracker.points() == pytest.approx(
        to_game(tiny.centers[belief.points()[0][: view.opponents_alive[0]]])
    )
    assert sum(tracker.places().values()) == pytest.approx(view.opponents_alive[0], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": 0.5}, "in the past"),
        ({"time": float("nan")}, "seconds"),
        ({"teammates": [[0, 0, 0, 0]] * 2}, "team has 1"),
        ({"teammates": [[0, 0, 0]]}, "yaw"),
        ({"sightings": [[0, "1", 0]]}, "x, y, z"),
        ({"sightings": [0, 0, 0]}, "A sighting"),
        ({"sightings": [[0, 0, 0]], "deaths": [None]}, "each death"),
        ({"bomb": {"state": "planted", "site": "Q"}}, "site"),
        ({"sounds": [{"kind": "hit", "listener": 1, "bearing": 0}]}, "listener"),
        ({"visible": [True, False]}, "each of the"),
        ({"visible": [-1]}, "each of the"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(tiny, tactical, change, message):
    trackers = [Tracker(tactical, tiny, "t", 1, 1) for _ in range(2)]
    mates = [[*tiny.centers[0], 0.0]]
    for tracker in trackers:
        tracker.update(1.0, mates)
    with pytest.raises(InputError, match=message):
        trackers[0].update(**{"time": 3.0, "teammates": mates, **change})
    for tracker in trackers:
        tracker.update(1.5, mates)
    assert np.array_equal(*(tracker.density() for tracker in trackers))


def test_json_lines_answer_each_request_and_outlive_bad_ones(tiny, tactical, tmp_path, monkeypatch, capsys):
    tactical.save(tmp_path / "belief")
    seen = tiny.centers[9].tolist()
    frame = {"time": 0, "teammates": [[*seen, 90], None], "sightings": [seen]}
    lines = [
        b"\xef\xbb\xbf" + json.dumps({**frame, "id": "first"}).encode() + b"\r",
        b"",
        b"{oops",
        b"[" * 100_000,
        b" " * 3_000_000 + b"{}",
        json.dumps({**frame, "sighting": []}).encode(),
        json.dumps({"want": ["places", "density", "cells"], "forecast": 2}).encode(),
        json.dumps({"reset": True, "want": ["points"]}).encode(),
    ]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n".join(lines))))
    arguments = ["--map", "tiny", "--side", "CT", "--team", "2", "--opponents", "3"]
    assert main(["belief", "track", str(tmp_path / "belief"), *arguments]) == 0
    ready, first, *errors, query, early = map(json.loads, capsys.readouterr().out.splitlines())
    assert ready == {"ready": True, "cells": tiny.n_cells}
    assert (first["id"], first["points"][0], len(first["points"])) == ("first", seen, 3)
    assert [reply["error"].split(":")[0] for reply in errors] == ["Line 3", "Line 4", "Line 5", "Line 6"]
    for mass in (query["places"].values(), query["density"], query["forecast"]):
        assert sum(mass) == pytest.approx(3, abs=0.01)
    assert query["cells"] == tiny.centers.tolist()
    assert "no frame" in early["error"]


@pytest.mark.slow
def test_the_process_replies_before_its_input_ends(tiny, tactical, tmp_path):
    tactical.save(tmp_path / "belief")
    command = [
        sys.executable,
        "-m",
        "fogstrike.cli",
        "belief",
        "track",
        "belief",
        "--map",
        "tiny",
        "--side",
        "t",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=tmp_path
    ) as process:
        assert json.loads(process.stdout.readline())["ready"]
        print(json.dumps({"time": 0, "teammates": [None] * 5}), file=process.stdin, flush=True)
        assert len(json.loads(process.stdout.readline())["points"]) == 5
    assert process.returncode == 0


def test_the_data_set_holds_what_scoring_feeds(tiny, rounds, tmp_path):
    played = rounds[:2] + wandering_rounds(tiny, 1, seed=5, steps=9)
    data = belief_dataset(tiny, played, "CT", "all")
    assert data.truth.active.sum(axis=1).tolist() == [24, 24, 9]
    assert data.match.tolist() == [one.match for one in played]
    assert data.view.sounds.any()
    for game, one in enumerate(played):
        trial = Trial(tiny, [one], 1, "all", 0.5)
        steps = len(trial.views)
        for padded, fed in zip(data.view, zip(*trial.views, strict=True), strict=True):
            assert np.array_equal(padded[game, :steps], np.concatenate(fed))
        assert np.array_equal(np.where(data.mask, data.truth.cell, -1)[game, :steps], trial.cells[:, 0])
    assert not (data.mask[2, 9:].any() or data.view.seen[2, 9:].any() or data.view.alive[2, 9:].any())
    data.save(tmp_path / "data.npz")
    with np.load(tmp_path / "data.npz") as stored:
        assert all(np.array_equal(stored[name], array) for name, array in data.arrays().items())
    with pytest.raises(InputError, match="t, ct"):
        belief_dataset(tiny, played, "blue")


@pytest.mark.slow
def test_the_torch_example_conforms_and_learns(tiny):
    recurrent = runpy.run_path(str(EXAMPLE))["Recurrent"]
    played, models = wandering_rounds(tiny, 40, steps=20), {}
    for name, epochs in (("untrained", 0), ("trained", 10)):
        models[name] = recurrent(epochs=epochs)
        models[name].fit(tiny, played[:32])
    check_predictor(models["trained"])
    scores = score_beliefs(tiny, played[32:], models)
    assert scores.value("trained", measure="nll") < scores.value("untrained", measure="nll") - 0.1
