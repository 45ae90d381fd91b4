from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.agents import fit_book_bot, load_bot
from fogstrike.agents.openings.trajectories import opening_phase
from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.maps import load_map
from fogstrike.rounds import Player, Round, Rounds

FIXTURE = Path(__file__).parents[2] / "fixtures" / "book-v1.bot"
OPENING_FRAME = 36  # 18 s
GAZE = -77  # away from the CTs, since whoever sees one stops to fight


def stand_still(observations):
    return np.zeros((*observations.shape[:2], 7), int)


@pytest.fixture(scope="module")
def game_map():
    return load_map("default")


@pytest.fixture(scope="module")
def hideouts(game_map):
    """Two cells far apart, each a short walk from the T spawn."""
    start = game_map.locate(game_map.spawns[game_map.spawn_side == 0][0, :3])
    near = np.flatnonzero(game_map.distance[start] < 900)
    apart = game_map.distance[np.ix_(near, near)]
    return start, near[list(np.unravel_index(apart.argmax(), apart.shape))]


@pytest.fixture(scope="module")
def examples(game_map, hideouts):
    """Three rounds in four go to the first hideout and lose. The rest go to the second and win."""
    start, goals = hideouts
    rounds = []
    for number in range(40):
        rare, cells = number % 4 == 0, [start]
        while len(cells) < 45:
            goal, exits = goals[int(rare)], game_map.moves[game_map.moves[:, 0] == cells[-1], 1]
            cells.append(goal if cells[-1] == goal else exits[game_map.travel[goal, exits].argmin()])
        rounds.append(
            Round(
                number=number,
                players=[Player("a")],
                time=np.arange(45) / 2,
                position=game_map.centers[cells, None] + [number / 4, 0, 0],
                yaw=np.full((45, 1), GAZE),
                winner=0 if rare else 1,
            )
        )
    return Rounds(rounds)


@pytest.mark.parametrize(("draw", "share"), [("frequency", 0.25), ("win-rate", 1.0)])
def test_it_opens_from_the_book_and_then_plays_on(game_map, hideouts, examples, draw, share):
    rounds = simulate(game_map, fit_book_bot(game_map, examples, draw=draw, count=2), stand_still, 20)
    calm = rounds.filter(lambda one: opening_phase(one) > 20)
    assert len(calm) >= 10
    position = np.vstack([one.position[OPENING_FRAME, :5] for one in calm])
    gaps = np.linalg.norm(position[:, None] - game_map.centers[hideouts[1]], axis=2)
    assert gaps.min(axis=1).max() < 80  # several of them share a hideout
    assert gaps.argmin(axis=1).mean() == pytest.approx(share, abs=0.12)
    assert all(np.abs(one.yaw[OPENING_FRAME, :5] - GAZE).max() <= 1 for one in calm)
    assert np.mean([one.winner == 0 for one in rounds]) > 0.7


def test_the_command_stores_a_bot_that_plays_the_same(game_map, examples, tmp_path):
    examples.save(tmp_path / "rounds.parquet")
    files = ["--rounds", str(tmp_path / "rounds.parquet"), "--save-bot", str(tmp_path / "book")]
    assert main(["openings", "--map", "default", *files, "--count", "2", "--sizes", "none"]) == 0
    stored = simulate(game_map, tmp_path / "book", "scripted", 3)
    fitted = simulate(game_map, fit_book_bot(game_map, examples, count=2), "scripted", 1)
    assert stored[0].fingerprint == fitted[0].fingerprint != stored[1].fingerprint
    with pytest.raises(InputError, match="was made on the map"):
        load_bot(tmp_path / "book", "tiny")


def test_the_first_stored_version_opens():
    bot = load_bot(FIXTURE, "tiny")
    assert list(bot.books) == ["t", "ct"] and bot.books["t"].chance.sum() == pytest.approx(1)
    assert len(simulate("tiny", bot, bot, 2)) == 2


def test_rounds_without_a_complete_opening_are_refused(game_map, examples):
    with pytest.raises(InputError, match="shorter spacing"):
        fit_book_bot(game_map, Rounds(replace(one, duration=10) for one in examples))
    with pytest.raises(InputError, match="frequency or win-rate"):
        fit_book_bot(game_map, examples, draw="luck")
