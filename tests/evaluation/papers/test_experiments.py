import json

import numpy as np
import pytest
from scipy import stats

from fogstrike.agents.deathmatch.fighter import Fighter
from fogstrike.cli import main
from fogstrike.envs.batch import play_rounds
from fogstrike.evaluation.papers.modelling import _t_test, model_repeatability, play_series
from fogstrike.evaluation.summary import performance, summarise_game
from fogstrike.games import DeathmatchRules
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.maps import load_map
from fogstrike.rounds import Event, Player, Round, Rounds, read_rounds
from fogstrike.rounds.types import EVENT_DTYPE


@pytest.fixture
def command(capsys):
    def run(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("arena") / "rounds.parquet"
    play_rounds(
        Deathmatch, load_map("tiny"), DeathmatchRules(round_seconds=30), "scripted", range(4), 0
    ).save(path)
    return path


def test_the_t_test_gives_the_papers_figures():
    unit = stats.zscore(np.arange(10.0), ddof=1)
    found = _t_test(37.7 + 6.75 * unit, 73.3 + 13.43 * unit)
    assert found["t"] == pytest.approx(-7.5, abs=0.05)
    assert found["p"] / 2 == pytest.approx(0.000002, abs=5e-7)  # theirs is one-tailed


def test_time_alive_first_life_and_kills():
    events = np.zeros(1, EVENT_DTYPE)
    events["kind"], events["time"], events["actor"], events["target"] = Event.KILL, 2, 1, 0
    alive = np.column_stack([[1, 1, 0, 0, 1, 1], [1] * 6])
    players = (Player("a", side=0), Player("b", side=1))
    rounds = Rounds(
        [Round(players=players, time=np.arange(6), position=np.zeros((6, 2, 3)), alive=alive, events=events)]
    )
    assert performance(rounds, [0]).tolist() == [[3, 2, 0]]
    assert performance(rounds, [1]).tolist() == [[5, 5, 1]]


def test_every_match_of_a_series_ends_at_the_score_limit():
    scores = play_series(load_map("tiny"), Fighter(), "scripted", 3, 5, (4, 3), 0).scores
    assert scores.shape == (4, 3, 3) and (scores.max(axis=2) == 5).all()


def test_models_tell_a_strong_rival_from_a_weak_one():
    found = model_repeatability(load_map("tiny"), rivals=("scripted", "random"), score_limit=25, series=4)
    assert found["recognised"] > found["chance"]
    assert found["same_rival_distance"] < found["other_rival_distance"]


def test_the_modelling_experiment(command):
    found = command(
        "modeller", "experiment", "--map", "tiny", "--matches", "3", "--score-limit", "6", "--series", "2"
    )
    test = stats.ttest_ind(*found["first_series"]["scores"], equal_var=False)
    assert (found["first_series"]["t"], found["first_series"]["p"]) == pytest.approx(tuple(test))
    assert (
        len(
            command("modeller", "repeatability", "--map", "tiny", "--score-limit", "2", "--series", "2")[
                "success_values"
            ]
        )
        == 3
    )


def test_fitting_a_modeller_adds_to_a_stored_one(command, log, tmp_path):
    words = ("modeller", "fit", "--rounds", log, "--player", "red_0", "-o", tmp_path / "bot")
    kills = sum(one.extra["scores"][0] for one in read_rounds(log))
    for times, more in ((1, ()), (2, ("--bot", tmp_path / "bot"))):
        models = command(*words, *more)["models"]
        assert sum(one["kills"] for model in models.values() for one in model.values()) == times * kills > 0


def test_fitting_and_trying_a_kronis_bot(command, log, tmp_path):
    fitted = command(
        "kronis", "fit", "--map", "tiny", "--rounds", log, "--hidden", "2,3", "-o", tmp_path / "bot"
    )
    assert (fitted["game"], fitted["source"]) == ("deathmatch", "simulated")
    rows = command("kronis", "experiment", tmp_path / "bot", "--map", "tiny", "--count", 4, "--humans", log)[
        "rows"
    ]
    assert [row["player"] for row in rows] == ["kronis", "random", "scripted", "logged players (simulated)"]
    assert rows[-1]["kills"] == pytest.approx(summarise_game(read_rounds(log))["kills_per_round"] / 4)


def test_a_kronis_bot_of_defuse_plays_every_pairing(command, tmp_path):
    command("simulate", "--map", "tiny", "--count", 4, "-o", tmp_path / "log.parquet")
    words = ("--map", "tiny", "--rounds", tmp_path / "log.parquet", "--hidden", "2", "-o", tmp_path / "bot")
    command("kronis", "fit", *words)
    rows = command("kronis", "experiment", tmp_path / "bot", "--map", "tiny", "--count", 4)["rows"]
    wins = {(row["player"], row["against"]): row["win_rate"] for row in rows}
    assert len(wins) == 6
    assert wins["kronis", "random"] + wins["random", "kronis"] == 1
    assert wins["random", "scripted"] == 0


def test_the_course_commands(command, tmp_path):
    shown = command("course", "level", 45, "-o", tmp_path / "level.txt")
    assert load_map(tmp_path / "level.txt").name == "level-45" and "switch 1" in shown["points"]
    found = command(
        "course", "experiment", "--bots", "scripted", "--levels", "2-3,45", "-o", tmp_path / "runs"
    )
    assert found["bots"]["scripted"]["completed"] == [2, 3, 45]
    assert read_rounds(tmp_path / "runs")[2].extra["ideal_time"] == shown["ideal_time"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("course level 101", "from 1 to 100"),
        ("course experiment --levels 9-2", "--levels"),
        ("course experiment --levels easy", "--levels"),
        ("modeller experiment --weaker random", "cannot use opponent models"),
        ("kronis experiment missing.bot", "missing.bot"),
    ],
)
def test_bad_input_gets_a_short_message(words, message, capsys):
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
