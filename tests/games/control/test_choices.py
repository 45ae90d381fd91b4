"""What each of the discrete choices does."""

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.agents import Bot
from fogstrike.envs import course_v0, deathmatch_v0, defuse_v0, simulate
from fogstrike.games import Rules, Scenario


class Players:
    """One T and one CT, or more, whose choices go by name."""

    def __init__(self, game_map="default", belief=None, t=None, ct=None, games=8, mates=1, **scenario):
        rules = Rules(t_players=mates, ct_players=1, loadout="rifle")
        starts = Scenario(players={"t": t or {}, "ct": ct or {}}, **scenario)
        self.env = defuse_v0.batch_env(
            games, game_map, belief, rules=rules, scenario=starts, actions="discrete"
        )
        self.rows, self.info = self.env.reset(seed=0)
        self.state, self.map = self.env.shards[0].game.state, self.env.game_map

    def do(self, t="hold", ct="hold", times=1):
        chosen = [
            self.env.action_names.index(ct if agent.startswith("ct") else t) for agent in self.env.agents
        ]
        for _ in range(times):
            self.rows, *_, self.info = self.env.step([chosen] * self.env.num_envs)
        return self

    def legal(self, slot=0):
        return {
            name
            for name, legal in zip(self.env.action_names, self.info["action_mask"][0, slot], strict=True)
            if legal
        }

    def __getitem__(self, field):
        return self.state.scene.players[field]


UNARMED = {"weapon": "melee"}


@pytest.mark.parametrize(("pace", "fastest"), [("run", 215), ("walk", 130)])
@pytest.mark.parametrize("site", [0, 1])
def test_a_player_goes_to_a_site_at_the_pace_and_stops(pace, fastest, site):
    players = Players(t={"at": "anywhere"}, ct={"at": "T spawn", **UNARMED}, bomb="none", games=32)
    players.state.scene.players["health"] = 1e9
    speeds = [players.do(f"{pace}_to_site_{site}")["speed"][:, 0].copy() for _ in range(130)]
    assert (players.map.site[players["cell"][:, 0]] == site).all() and not speeds[-1].any()
    assert fastest - 1 < np.max(speeds) < fastest + 20


def test_every_district_can_be_reached():
    players = Players("tiny", t=UNARMED, ct=UNARMED, games=1)
    players.state.scene.players["health"] = 1e9
    for district in sorted(set(players.map.district)):
        players.do(f"run_to_district_{district}", times=12)
        assert players.map.district[players.map.zone[players["cell"][0, 0]]] == district


@pytest.mark.slow
def test_sites_are_reached_from_all_over_a_real_map(dust2):
    for site in range(2):
        players = Players(dust2, t={"at": "anywhere", **UNARMED}, ct=UNARMED, games=300)
        players.state.scene.players["health"] = 1e9
        assert np.mean(dust2.site[players.do(f"run_to_site_{site}", times=150)["cell"][:, 0]] == site) >= 0.99


def test_a_plant_goes_on_until_it_is_done_and_a_defuser_finds_it():
    players = Players(t={"at": "A", **UNARMED}, ct={"at": "B", **UNARMED})
    assert "interact" in players.legal() and "run_to_bomb" not in players.legal()
    assert players.do("interact").legal() == {"hold", "interact"}
    assert not players.do("step_back", times=4).env.view("t").bomb_site.max() >= 0
    assert (players.do().env.view("t").bomb_site == 0).all()
    players.do("run_to_district_0", "run_to_bomb", times=45)
    assert "interact" in players.legal(1)
    reasons = np.concatenate([players.do(ct="interact").info["reason"] for _ in range(21)])
    assert reasons.tolist() == ["defused"] * 8


def test_engaging_beats_looking_past_the_opponent(hall, at):
    def wins(choice):
        players = Players(
            hall, t={"at": tuple(at(5)), "yaw": 35}, ct={"at": tuple(at(20)), "yaw": 215}, games=300
        )
        assert "engage" in players.legal() and "take_cover" not in players.legal()
        return np.mean(np.concatenate([players.do(choice, "engage").info["winner"] for _ in range(8)]) == 0)

    assert wins("engage") > wins("turn_left") + 0.15


def test_cover_is_out_of_the_opponents_sight():
    players = Players("tiny", t={"at": "anywhere", **UNARMED}, ct={"at": "anywhere", **UNARMED}, games=600)
    could = players.info["action_mask"][:, 0, players.env.action_names.index("take_cover")]
    centers = players.map.centers[players.do("take_cover", times=2)["cell"]]
    assert could.sum() > 5 and players.map.can_see(centers[could, 0], centers[could, 1]).mean() < 0.2


def test_what_is_known_is_legal_and_can_be_gone_to():
    starts = {"t": {"at": "Mid", **UNARMED}, "ct": {"at": "Yard", **UNARMED}}
    unknown = {f"{verb}_{what}" for verb in ("watch", "run_to") for what in ("sound", "sighting")}
    assert not Players(**starts).legal() & {
        *unknown,
        "engage",
        "watch_threat",
        "run_to_likeliest",
        "run_to_teammate",
    }
    players = Players(belief="cheating-oracle", **starts)
    players.state.scene.players["health"] = 1e9
    cells = players.do("run_to_likeliest", times=50)["cell"]
    assert (players.map.zone[cells[:, 0]] == players.map.zone[cells[:, 1]]).all()


def test_a_sound_is_watched(hall, at):
    players = Players(
        hall, t={"at": tuple(at(5)), "yaw": 180}, ct={"at": tuple(at(15)), "yaw": 0, **UNARMED}, games=50
    )
    assert "watch_sound" in players.do(ct="step_forward").legal()
    assert np.median(players.do("watch_sound")["facing_x"][:, 0]) > 0.9


def test_teammates_gather_on_the_bomb():
    players = Players(t={"at": "anywhere", **UNARMED}, ct=UNARMED, mates=3, bomb="t_0")
    players.state.scene.players["health"] = 1e9
    chosen = np.tile([0, 1, 1, 0], (8, 1)) * players.env.action_names.index("run_to_teammate")
    for _ in range(80):
        players.env.step(chosen)
    assert players.map.distance[players["cell"][:, :3], players["cell"][:, :1]].max() < 100


@pytest.mark.parametrize(
    ("choice", "pocket"), [("smoke", "smokes"), ("flash", "flashes"), ("grenade", "grenades")]
)
def test_a_throw_empties_its_pocket(choice, pocket):
    players = Players(t={pocket: 1})
    assert choice in players.legal() and choice not in players.do(choice).legal()
    assert not players.state.gear[pocket][:, 0].any()


def test_other_games_have_their_own_routes():
    assert "run_to_health" in deathmatch_v0.batch_env(1, actions="discrete").action_names
    env = course_v0.batch_env(1, level=1, actions="discrete")
    env.reset(seed=0)
    reasons = [
        reason
        for _ in range(100)
        for reason in env.step([[env.action_names.index("run_to_goal")]])[-1]["reason"]
    ]
    assert reasons and set(reasons) == {"goal"}


class Planter(Bot):
    actions = "discrete"

    def start(self, seat):
        plant, go = map(seat.choices.index, ("interact", "run_to_site_1"))
        return lambda rows: np.where(seat.masks[..., plant], plant, go)


def test_a_bot_may_give_choices():
    rounds = simulate("default", Planter(), "idle", 5, rules=Rules(t_players=1, ct_players=1))
    assert "exploded" in {one.reason for one in rounds} and {one.winner for one in rounds} == {0}

    class Wild(Planter):
        def start(self, seat):
            return lambda rows: np.full(rows.shape[:2], 49)

    with pytest.raises(InputError, match="from 0 to 48"):
        simulate("tiny", Wild(), "idle", 1)


@pytest.mark.slow
def test_a_bots_own_choices_are_recovered_from_its_actions():
    env = defuse_v0.batch_env(
        8,
        "default",
        bots={"ct": "idle"},
        rules=Rules(t_players=1, ct_players=1),
        actions="discrete",
        scenario={"players": {"t": UNARMED}},
    )
    policy, rows, reasons = env.policy(Planter(), "t"), env.reset(seed=0)[0], []
    for _ in range(160):
        rows, *_, info = env.step(np.hstack([policy(rows[:, :1]), np.zeros((8, 1), int)]))
        reasons += info["reason"].tolist()
    assert reasons == ["exploded"] * 8
