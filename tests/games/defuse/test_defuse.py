from dataclasses import replace

import numpy as np
import pytest

from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Physics, Rules
from fogstrike.games.engine import actions as act
from fogstrike.games.engine.physics import DuelWeights
from fogstrike.maps import load_map
from fogstrike.rounds import InputError
from fogstrike.rounds.types import HAS_BOMB, Event, Weapon
from fogstrike.senses import BombState

T, CT = 0, 1
SITE = 45


def flat(value):
    return DuelWeights((value,) * 4, (0.0,) * 4)


DEADLY = Physics(hit=flat(30), damage=flat(6), damage_spread=(0,) * 4)


USE, FIRE = {"use": act.INTERACT}, {"fire": act.AT_WILL}


def test_a_move_is_relative_to_the_facing_before_the_turn_and_capped_by_the_weapon(duel, at):
    game = duel((10, 90), (50, 0)).step({"direction": 24, "speed": act.RUN, "turn": 16})
    me = game.players[0, T]
    assert (me["x"], me["y"]) == pytest.approx(at(10) + [Physics().speeds[Weapon.RIFLE] / 2, 0], abs=0.01)
    assert me["yaw"] == 270
    game.step({"direction": 8, "speed": act.RUN, "weapon": 1 + Weapon.MELEE})
    assert me["speed"] == pytest.approx(250, abs=0.01)


def test_random_walkers_never_cross_a_wall():
    game_map = load_map("default")
    env = defuse_v0.batch_env(32, game_map)
    env.reset(seed=0)
    players, rng = env.shards[0].game.state.scene.players, np.random.default_rng(0)
    for _ in range(200):
        before, actions = players["cell"].copy(), rng.integers(act.SIZES, size=(32, 10, 7))
        actions[..., act.FIRE] = 0
        env.step(actions)
        assert game_map.travel[players["cell"], before].max() <= 4 * 64
        assert np.array_equal(game_map.locate(np.stack([players[a] for a in "xyz"], -1)), players["cell"])


def test_fire_needs_sight(duel):
    assert not duel((10, 180), (20, 0), physics=DEADLY).step(FIRE, {"fire": act.SPRAY}).over.any()
    game = duel((10, 0), (20, 0), physics=DEADLY).step(FIRE, FIRE)
    assert (game.info["winner"][0], game.info["reason"][0]) == (T, "elimination")
    assert game.info["events"][0, :, :6].tolist() == [[1, 100, 0, 1, 0, 0], [-1, 0, 100, 0, 1, 0]]


def test_neither_side_gains_from_the_order_of_updates(duel):
    game = duel((20, 0), (30, 180), games=4000, physics=DEADLY).step(FIRE, FIRE)
    assert game.info["events"][..., 4].sum(axis=1).tolist() == [1] * 4000
    assert game.info["winner"].mean() == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("step", [0.5, 0.25])
def test_the_probability_of_a_hit_is_the_models_per_half_second(duel, step):
    game = duel((20, 0), (30, 0), games=4000, physics=Physics(hit=flat(-1), damage=flat(0)), step=step)
    game.step(FIRE, times=round(0.5 / step))
    assert np.mean(game.players["health"][:, CT] < 100) == pytest.approx(1 / (1 + np.e), abs=0.02)


def test_drawing_a_weapon_costs_the_steps_fire_and_a_masked_choice_does_nothing(duel):
    game = duel((10, 0), (20, 0), physics=DEADLY).step(FIRE | {"weapon": 1 + Weapon.PISTOL})
    assert not game.over.any()
    assert not game.info["action_mask"][0, T, act.MASK_STARTS[act.WEAPON] + 1 + Weapon.SNIPER]
    assert not game.info["action_mask"][0, T, act.MASK_STARTS[act.USE] + act.INTERACT]
    assert game.step(FIRE | USE | {"weapon": 1 + Weapon.SNIPER}).over.all()


def test_the_round_clock_ends_the_round_for_ct(duel):
    game = duel((1, 180), (58, 0), shaping=0.0)
    assert not game.step(times=229).over.any()
    assert game.step().info["reason"].tolist() == ["time"]
    assert game.reward[0].tolist() == [-1, 1]


def test_a_plant_takes_three_unbroken_seconds_and_the_fuse_forty_one(duel):
    game = duel((SITE, 180), (58, 0)).step(USE, times=5).step().step(USE, times=5)
    assert game.now["bomb_state"][0] == BombState.CARRIED
    assert game.step(USE).feature(CT, "objectives.planted") == 1
    assert not game.step(times=81).over.any()
    assert (game.step().info["winner"][0], game.info["reason"][0]) == (T, "exploded")


@pytest.mark.parametrize(("kit", "steps"), [(False, 20), (True, 10)])
def test_ct_must_defuse_even_after_killing_everybody(duel, kit, steps):
    game = duel((SITE, 180), (SITE + 1, 180), physics=DEADLY).step(USE, times=6).step(ct=FIRE)
    game.game.state.gear["kit"] = kit
    assert not game.step(ct=USE, times=steps - 1).over.any()
    assert game.step(ct=USE).info["reason"].tolist() == ["defused"]
    assert game.env.reward_terms()[0, T, 0] == -1  # the dead are paid too


def test_a_dropped_bomb_is_picked_up_again_after_a_while(duel):
    game = duel((10, 180), (58, 0)).step({"use": act.DROP})
    assert (game.feature(T, "objectives.dropped"), game.feature(CT, "objectives.dropped")) == (1, 0)
    assert game.step(times=3).feature(T, "objectives.has_bomb") == 0
    assert game.step().feature(T, "objectives.has_bomb") == 1


def test_a_sighting_is_observed_in_the_players_own_frame(duel):
    game = duel((10, 30), (20, 180)).step()
    point = [game.feature(T, f"sightings.{name}_0") for name in ("cos", "sin", "farness", "mine", "faces_me")]
    assert point == pytest.approx([np.cos(np.pi / 6), -0.5, 640 / 1640, 1, 1], abs=1e-3)
    assert game.feature(T, "objectives.site_0_farness") == pytest.approx(35 * 64 / (35 * 64 + 1000), abs=0.01)


def test_the_belief_summary_points_at_the_believed_opponent(hall):
    env = defuse_v0.batch_env(8, hall, "cheating-oracle", rules=Rules(t_players=1, ct_players=1))
    obs, _ = env.reset(seed=0)
    cos, sin = (obs[:, T, env.feature_names.index(f"threat.{name}")] for name in ("cos", "sin"))
    assert np.cos(np.arctan2(sin, cos) + np.radians(env.view("t").yaw[:, 0])).min() > 0.99
    assert obs[:, T, env.observation_slices["places"]][:, 2:].sum(axis=1) == pytest.approx(0.5)


def test_slots_share_the_bomb_the_sniper_rifle_and_the_spawns_evenly():
    env = defuse_v0.batch_env(4000, "tiny")
    env.reset(seed=0)
    view = env.view("t")
    assert np.bincount(view.bomb_carrier) == pytest.approx(800, abs=90)
    assert (view.weapon == Weapon.SNIPER).sum(axis=0) == pytest.approx(
        (view.weapon == Weapon.SNIPER).sum() / 5, abs=70
    )
    assert np.ptp(view.position[..., :2].mean(axis=0), axis=0).max() < 8
    assert (np.diff(np.sort(view.cell), axis=1) > 0).all()


def test_a_recorded_round_adds_up():
    rounds = simulate("default", count=25, seed=3)
    assert rounds.source == "simulated"
    assert [len(rounds.filter(lambda one, m=match: one.match == m)) for match in rounds.matches] == [20, 5]
    for one in rounds:
        hits, kills = (one.events[one.events["kind"] == kind] for kind in (Event.DAMAGE, Event.KILL))
        assert np.bincount(hits["target"], hits["amount"], 10) == pytest.approx(100 - one.health[-1])
        assert sorted(kills["target"]) == np.flatnonzero(~one.alive[-1]).tolist()
        assert (one.side[kills["actor"]] != one.side[kills["target"]])[kills["weapon"] != Weapon.OTHER].all()
        assert (Event.EXPLODE in one.events["kind"]) == (one.reason == "exploded")


@pytest.mark.parametrize(
    "setting",
    [{"t_players": 6}, {"ct_players": 0}, {"step": 0}, {"loadout": "axe"}, {"shaping": float("nan")}],
)
def test_impossible_rules_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        replace(Rules(), **setting)


def test_a_map_without_sites_is_refused():
    with pytest.raises(InputError, match="lacks a bomb site"):
        defuse_v0.batch_env(1, "arena")


def test_every_drop_of_the_bomb_is_recorded():
    for one in simulate("tiny", "random", "random", 30):
        carried = (one.flags & HAS_BOMB).any(axis=1)
        drops = np.isin(one.events["kind"], [Event.BOMB_DROP, Event.PLANT]).sum()
        assert drops == np.count_nonzero(carried[:-1] & ~carried[1:])
