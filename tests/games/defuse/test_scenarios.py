import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.envs import Logs, defuse_v0, simulate
from fogstrike.games import Rules, Scenario, Start
from fogstrike.rounds import Event, Weapon
from fogstrike.senses import BombState

RULES = Rules(t_players=2, ct_players=3)


def begun(scenario, games=40, **options):
    env = defuse_v0.batch_env(games, "default", rules=RULES, scenario=scenario, **options)
    rows = env.reset(seed=0)[0]
    return env, dict(zip(env.feature_names, np.moveaxis(rows, -1, 0), strict=True))


def wait(env, steps):
    return [env.step(np.zeros((env.num_envs, 5, 7), int))[-1] for _ in range(steps)]


def test_players_start_where_and_with_what_it_says():
    players = {
        "t": Start(at="Mid", weapon="sniper", health=40, smokes=0),
        "t_1": {"at": [(2100.0, 170.0)], "yaw": -90},
        "ct": Start(at="B", within=(300, 600), weapon="melee", kit=True),
        "ct_2": Start(alive=False),
    }
    env, seen = begun(Scenario(players=players, bomb="t_1", clock=23))
    t, ct, game_map = env.view("t"), env.view("ct"), env.game_map
    assert {game_map.place_names[place] for place in game_map.place[t.cell[:, 0]]} == {"Mid"}
    assert len(set(t.cell[:, 0])) > 10 and len(set(t.yaw[:, 0])) > 10
    assert (t.position[:, 1, :2] == (2100, 170)).all() and (t.yaw[:, 1] == 270).all()
    assert (t.weapon == Weapon.SNIPER).all() and (t.health == 40).all() and (t.bomb_carrier == 1).all()
    walks = game_map.distance[game_map.site == 1].min(axis=0)[ct.cell[:, :2]]
    assert walks.min() >= 300 and walks.max() <= 600
    assert (t.opponents_alive == 2).all() and not seen["self.smokes"][:, :2].any()
    assert seen["objectives.kit"][:, 2:4].all() and not seen["self.best_weapon"][:, 2:4].any()
    assert [info["reason"].tolist() for info in wait(env, 46)] == [[]] * 45 + [["time"] * 40]


def test_a_planted_bomb_and_its_guards_share_the_drawn_site():
    env, seen = begun({"players": {"t": {"at": "site"}}, "bomb": "planted", "clock": 4}, record=True)
    view = env.view("t")
    assert set(view.bomb_site) == {0, 1} and (env.game_map.site[view.cell] == view.bomb_site[:, None]).all()
    assert seen["objectives.fuse"] == pytest.approx(4 / 41, abs=1e-6)
    assert wait(env, 8)[-1]["reason"].tolist() == ["exploded"] * 40
    assert all(Event.PLANT in one.events["kind"] for one in env.take_rounds())
    assert set(begun(Scenario(bomb="planted", site="B"))[0].view("ct").bomb_site) == {1}


def test_a_bomb_may_lie_about_or_be_left_out():
    env, _ = begun(Scenario(bomb="dropped", bomb_at="Yard"))
    view, game_map = env.view("t"), env.game_map
    assert (view.bomb_state == BombState.DROPPED).all()
    assert {game_map.place_names[place] for place in game_map.place[view.bomb_cell]} == {"Yard"}
    seen = begun(Scenario(players={"t": Start(at="A")}, bomb="none"))[1]
    assert not seen["objectives.has_bomb"].any() and not seen["objectives.can_work"].any()


def test_a_games_draws_do_not_depend_on_the_batch():
    scenario = Scenario(players={"ct": Start(at="anywhere")})
    few, many = begun(scenario, 3)[0], begun(scenario, 9, threads=2)[0]
    np.testing.assert_array_equal(few.state(), many.state()[:3])


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("retake", "no Scenario"),
        ({"when": 3}, "dict of players, site"),
        ({"players": ["t"]}, "dict by side or agent"),
        ({"players": {"t_4": {}}}, "player is 't_4'"),
        ({"players": {"t": {"hp": 3}}}, "no Start"),
        ({"players": {"t": {"at": "Moon"}}}, "place is 'Moon'.*Mid"),
        ({"players": {"t": {"at": (0, 0)}}}, "not on the floor"),
        ({"players": {"t": {"at": (1, 2, 3, 4)}}}, "give a name, a point"),
        ({"players": {"t": {"at": (np.nan, 2)}}}, "finite"),
        ({"players": {"t": {"at": "A", "within": (9e4, 1e5)}}}, "No cell"),
        ({"players": {"t": {"within": (0, 9)}}}, "walk from `at`"),
        ({"players": {"t": {"at": "A", "within": (0, None)}}}, "walk from `at`"),
        ({"players": {"t": {"health": 0}}}, "health is 0"),
        ({"players": {"t": {"smokes": 1.5}}}, "whole number"),
        ({"players": {"t": {"weapon": "axe"}}}, "weapon is 'axe'"),
        ({"players": {"t": {"kit": "yes"}}}, "True or False"),
        ({"players": {"ct": {"alive": False}}}, "nobody alive"),
        ({"players": {"t_0": {"alive": False}}, "bomb": "t_0"}, "bomb is 't_0'"),
        ({"bomb": "planted", "bomb_at": "Mid"}, "must lie on a site"),
        ({"bomb": "planted", "clock": 50}, "from 0.5 to 41"),
        ({"site": "C"}, "Choose from A, B"),
    ],
)
def test_a_fault_is_named(scenario, message):
    with pytest.raises(InputError, match=message):
        begun(scenario)


def test_logs_take_no_scenario():
    with pytest.raises(InputError, match="logs or from a scenario"):
        defuse_v0.batch_env(1, "tiny", scenario={}, logs=Logs(simulate("tiny", count=1)))
