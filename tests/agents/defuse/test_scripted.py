import json

import numpy as np
import pytest

from fogstrike._base.compiled import kernel
from fogstrike.agents import load_bot
from fogstrike.agents.perception.sensed import sense
from fogstrike.agents.steering import go_to
from fogstrike.cli import main
from fogstrike.envs import defuse_v0, simulate
from fogstrike.envs.simulation import summarise
from fogstrike.games import Rules
from fogstrike.games.engine.map_tables import make_map_tables
from fogstrike.maps import load_map
from fogstrike.rounds import InputError, read_rounds


def win_rate(game_map, bot, opponent, count):
    attacking = summarise(simulate(game_map, bot, opponent, count))["t_win_rate"]
    return (attacking + 1 - summarise(simulate(game_map, opponent, bot, count))["t_win_rate"]) / 2


@pytest.fixture(params=["default", pytest.param("dust2", marks=pytest.mark.slow)])
def game_map(request):
    return load_map("default") if request.param == "default" else request.getfixturevalue("dust2")


def test_scripted_beats_random_and_the_rusher(game_map):
    assert win_rate(game_map, "scripted", "random", 40) >= 0.95
    assert win_rate(game_map, "scripted", "rusher", 200) >= 0.60


@pytest.mark.slow
def test_scripted_rounds_on_dust2_resemble_peoples(dust2):
    figures = summarise(simulate(dust2, count=1000))
    assert 0.42 <= figures["t_win_rate"] <= 0.62
    assert 0.38 <= figures["plant_rate"] <= 0.65
    assert 5.3 <= figures["kills_per_round"] <= 7.3
    assert 70 <= figures["round_seconds"] <= 115


@pytest.mark.slow
def test_a_good_belief_makes_a_better_hunter():
    assert win_rate("default", "hunter", "hunter(belief=uniform)", 150) >= 0.55


@kernel
def _steer(view, tables, goals, actions):
    for game in range(len(goals)):
        for mate in range(5):
            go_to(actions[game, mate], sense(view, game, mate), tables, goals[game, mate], 13)


def test_steering_reaches_any_cell_at_nearly_full_speed(game_map):
    env, tables = defuse_v0.batch_env(60, game_map), make_map_tables(game_map, Rules())
    env.reset(seed=0)
    goals = np.random.default_rng(0).integers(game_map.n_cells, size=(60, 5))
    length, steps = game_map.travel[goals, env.view("t").cell], np.full(goals.shape, np.inf)
    for step in range(120):
        view, actions = env.view("t"), np.zeros((60, 10, 7), int)
        steps[np.isinf(steps) & (view.cell == goals)] = step
        _steer(view, tables, goals, actions)
        env.step(actions)
    assert (steps <= 1.25 * length / 110 + 5).all()


@pytest.mark.parametrize("sizes", [(1, 1), (2, 5), (5, 3)])
@pytest.mark.parametrize("bot", ["scripted", "rusher"])
def test_teams_of_any_size_play_the_objective(bot, sizes):
    rules = Rules(t_players=sizes[0], ct_players=sizes[1])
    assert summarise(simulate("default", bot, "random", 20, rules=rules))["t_win_rate"] > 0.6


def test_a_seed_deals_the_same_round_whoever_plays_and_however_many_are_asked_for():
    few, many, others = (
        simulate("tiny", count=3),
        simulate("tiny", count=104),
        simulate("tiny", "random", count=3),
    )
    assert [one.fingerprint for one in few] == [one.fingerprint for one in many[:3]]
    assert len({one.fingerprint for one in many}) == 104
    for one, other in zip(few, others, strict=True):
        assert np.array_equal(one.position[0], other.position[0])
        assert np.array_equal(one.weapon[0], other.weapon[0])
        assert one.fingerprint != other.fingerprint


USERS_BOTS = """
import numpy as np

def spinner(seat, turn=1):
    def act(observations):
        actions = np.zeros((*observations.shape[:2], 7), np.int8)
        actions[..., 2] = turn
        return actions
    return act

def flat():
    return lambda observations: np.zeros(7, int)

def wild():
    return lambda observations: np.full((*observations.shape[:2], 7), 99)
"""


def test_a_users_factory_plays_and_its_mistakes_are_named(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(USERS_BOTS)
    command = ["simulate", "--map", "tiny", "--count", 2, "-o", tmp_path / "r.parquet", "--t"]
    for name, cause in (("flat", "shape"), ("wild", "outside the action space"), ("absent", "defines no")):
        assert main([*command, f"{tmp_path}/mine.py:{name}"]) == 1
        assert cause in capsys.readouterr().err
        assert not (tmp_path / "r.parquet").exists()
    assert main([*command, f"{tmp_path}/mine.py:spinner(turn=2)"]) == 0
    yaw = read_rounds(tmp_path / "r.parquet")[0].yaw
    assert ((yaw[1, :5] - yaw[0, :5]) % 360 == 3).all()


def test_unknown_bots_and_options_are_refused():
    with pytest.raises(InputError, match="no bot or file named 'scriptd'.*scripted"):
        load_bot("scriptd")
    with pytest.raises(InputError, match="speed"):
        load_bot("hunter(speed=3)")


def test_simulate_plays_the_other_games(capsys):
    assert main(["simulate", "--game", "course", "--map", "level-3", "--count", 2, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["goal_rate"] == 1
    assert main(["simulate", "--game", "deathmatch", "--bots", "scripted,random", "--count", 1]) == 0
    assert main(["simulate", "--game", "deathmatch", "--t", "random"]) == 1


@pytest.mark.parametrize(("defenders", "rotating"), [(1, 1), (4, 3)])
def test_on_an_alarm_one_of_several_defenders_stays_behind(defenders, rotating):
    env = defuse_v0.batch_env(20, bots={"t": "idle", "ct": "scripted"}, rules=Rules(ct_players=defenders))
    env.reset(seed=0)
    team, idle = env.shards[0].running[1].policy.state[0], np.zeros((20, 5 + defenders, 7), int)
    env.step(idle)
    team.plans["site"], team.plans["alarm"] = 0, 100.0
    env.step(idle)
    assert ((team.roles["site"] == 0).sum(axis=1) == rotating).all()
