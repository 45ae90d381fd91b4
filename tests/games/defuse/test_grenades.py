from dataclasses import replace

import numpy as np
import pytest

from fogstrike.envs import Logs, defuse_v0, demonstration_dataset, simulate
from fogstrike.games import Physics, Rules, fit_physics
from fogstrike.games.engine import actions as act
from fogstrike.games.engine.physics import DuelWeights
from fogstrike.maps import draw_map, load_map
from fogstrike.maps.lineups import learn_lineups
from fogstrike.rounds import Event, Rounds
from fogstrike.rounds.throws import GRENADES, throws_in

ONE_OF_EACH = Physics(full_grenades=(1, 1, 1, 1))
USES = (act.SMOKE_FAR, act.FLASH, act.GRENADE, act.MOLOTOV)
WALLED = "T.....#.......A\n......#........\n..............C"


def test_a_smoke_flies_and_then_blocks_sight_for_twenty_seconds(duel):
    game = duel((10, 0), (30, 180), physics=ONE_OF_EACH).step({"use": act.SMOKE_FAR})
    sees = [game.step().players["sees"].all() for _ in range(47)]
    assert sees == [True] * 5 + [False] * 40 + [True] * 2


def test_a_flash_blinds_only_those_who_face_it(duel):
    for yaw, blinds in ((0, False), (180, True)):
        game = duel((10, 0), (30, yaw), physics=ONE_OF_EACH).step({"use": act.FLASH})
        blind = [game.step().players["blind"][0].tolist() for _ in range(7)]
        assert blind == [[False, False]] * 3 + [[False, blinds]] * 3 + [[False, False]]


def test_an_explosive_hurts_a_clump_but_no_teammate(duel):
    game = duel(
        [(10, 0), (19, 180)], [(20, 0), (21, 0), (23, 0), (40, 0)], physics=Physics(full_grenades=(0,) * 4)
    )
    game.game.state.gear["grenades"][:, 0] = 1
    game.step({"use": act.GRENADE}, times=4)
    assert (game.players["health"] == 100).all()
    assert not game.info["action_mask"][0, 0, act.USE_MASK + act.GRENADE]
    bell = Physics().blast_damage * np.exp(-((np.array([0, 64, 192, 1280]) / Physics().blast_radius) ** 2))
    assert 100 - game.step().players["health"][0] == pytest.approx([0, 0, *bell], abs=0.6)


def test_a_fire_burns_anybody_in_it_while_it_lasts_and_is_observed_by_those_near(duel):
    physics = replace(ONE_OF_EACH, fire_damage=10, fire_radius=150)
    game = duel([(10, 0), (19, 180)], [(22, 0), (23, 0)], physics=physics)
    game.game.state.gear["molotovs"][:, 1] = 0
    assert game.step().feature(0, "grenades.molotovs") == 0.5
    game.step({"use": act.MOLOTOV}).step(times=4)
    assert game.feature(0, "grenades.molotovs") == 0
    assert [game.feature(slot, "grenades.in_fire") for slot in range(4)] == [0, 1, 1, 0]
    point = [game.feature(3, f"grenades.fire_{name}") for name in ("cos", "sin", "farness")]
    assert point == pytest.approx([-1, 0, 192 / 1192], abs=1e-3)
    assert game.info["events"][0, 0, 1] == 5  # the thrower is credited for the opponent alone
    assert game.step(times=20).players["health"][0].tolist() == [100, 40, 40, 100]
    assert not game.env.view("t").fires.any()


@pytest.mark.parametrize("step", [0.05, 0.1, 0.5])
def test_fire_hurts_as_fast_at_any_length_of_step(duel, step):
    game = duel((10, 0), (20, 0), physics=replace(ONE_OF_EACH, fire_damage=9), step=step)
    game.step({"use": act.MOLOTOV}).step(times=round(12 / step))
    assert 100 - game.players["health"][0, 1] == pytest.approx(9 * Rules().fire_seconds, abs=1)


def test_a_death_by_fire_does_not_point_at_its_thrower(duel):
    game = duel((10, 0), [(20, 0), (45, 0)], physics=replace(ONE_OF_EACH, fire_damage=400))
    game.step({"use": act.MOLOTOV})
    assert not any(game.step().env.view("ct").sounds[0] for _ in range(8))
    assert game.players["alive"][0].tolist() == [True, False, True]


def test_nobody_burns_or_is_told_so_behind_a_wall():
    game_map = draw_map("T.#.C\n..#..\n..#..\n..#..\n....A")
    env = defuse_v0.batch_env(1, game_map, rules=Rules(t_players=1, ct_players=1))
    env.reset(seed=0)
    scene, at = env.shards[0].game.state.scene, game_map.spawns[0, :3] + (64, 0, 0)
    scene.fires[0, 0], scene.round["fires"] = (*at, 99, game_map.locate(at), -1, 0), 1
    players = scene.players[0]
    players["x"], players["y"] = [at[0] - 64, at[0] + 100], at[1]
    players["cell"] = game_map.locate(np.c_[players["x"], players["y"], players["z"]])
    rows = env.step(np.zeros((1, 2, 7), int))[0]
    assert env.view("ct").fires[0] == 1 and (players["health"] < 100).tolist() == [True, False]
    assert rows[0, :, env.feature_names.index("grenades.in_fire")].tolist() == [1, 0]


def landing(game_map, use, yaw, turn=0, at=(32, 160)):
    """The event of one throw."""
    rules = Rules(t_players=1, ct_players=1, loadout="rifle", physics=ONE_OF_EACH)
    scenario = {"players": {"t": {"at": at, "yaw": yaw}}}
    env = defuse_v0.batch_env(1, game_map, rules=rules, scenario=scenario, record=True, max_steps=16)
    env.reset(seed=0)
    for step in range(16):
        actions = np.zeros((1, 2, 7), int)
        actions[0, 0, [act.USE, act.TURN]] = (use, act.turn_choice(turn)) if step == 0 else 0
        env.step(actions)
    events = env.take_rounds()[0].events
    (event,) = events[np.isin(events["kind"], GRENADES)]
    return event


@pytest.mark.parametrize(("use", "kind"), list(zip(USES, GRENADES, strict=True)))
def test_a_lob_goes_over_a_wall_along_the_facing_after_the_turn(use, kind):
    event = landing(draw_map(WALLED), use, yaw=30, turn=-30)
    assert event["kind"] == kind and event["position"].tolist() == [
        928 if kind == Event.SMOKE else 672,
        160,
        0,
    ]
    assert event["time"] - event["amount"] == 0.5


def test_a_throw_takes_the_line_up_that_is_nearest_to_the_facing():
    lineups = [
        (0, 96, 160, 0, 800, 150, 0, 4),
        (0, 96, 160, 0, 600, 40, 0, 1),
        (3, 96, 160, 0, 500, 140, 0, 2),
    ]
    game_map = replace(draw_map(WALLED), lineups=np.array(lineups, "f4"))

    def lands(*throw, **start):
        event = landing(game_map, *throw, **start)
        return *event["position"][:2].tolist(), event["time"]

    assert lands(act.SMOKE_FAR, 3) == (800, 150, 4.5)
    assert lands(act.SMOKE_FAR, 350) == lands(act.SMOKE_NEAR, 0) == (600, 40, 1.5)
    assert lands(act.MOLOTOV, 0) == (500, 140, 2.5)
    assert lands(act.SMOKE_FAR, 270) == (32, 32, 3.5)  # none lies that way
    assert lands(act.SMOKE_FAR, 0, at=(480, 160)) == (928, 160, 3.5)  # nor is any thrown from here


@pytest.fixture(scope="module")
def played():
    """Rounds as a log would have them."""
    return Rounds(replace(one, decisions=None) for one in simulate("default", count=40, seed=2))


def test_demonstrations_recover_every_throw_at_its_moment(played):
    game_map = load_map("default")
    found = demonstration_dataset(replace(game_map, lineups=learn_lineups(game_map, played)), played[:4])
    episodes = np.split(found.actions[:, act.USE], np.cumsum(found.lengths)[:-1])
    recovered = {
        (index, agent, (step + 1) / 2, max(uses[step] - act.SMOKE_FAR, 0))
        for index, agent, uses in zip(found.rounds, found.agents, episodes, strict=True)
        for step in np.flatnonzero(uses >= act.SMOKE_NEAR)
    }
    thrown = {
        (index, one.players[throw["actor"]].name, throw["time"], throw["kind"])
        for index, one in enumerate(played[:4])
        for throw in throws_in(one)
    }
    assert recovered == thrown and {kind for *_, kind in thrown} == {0, 1, 2, 3}


def test_a_round_from_a_log_begins_with_its_fires_and_its_grenades_in_flight(played):
    one = next(one for one in played if Event.FIRE in one.events["kind"])
    fire = one.events[one.events["kind"] == Event.FIRE][0]
    for start, burning in ((fire["time"] - 1, [0, 0, 1]), (fire["time"] + 1, [1, 1, 1])):
        env = defuse_v0.batch_env(1, logs=Logs([one], start))
        env.reset(seed=0)
        scene, counts = env.shards[0].game.state.scene, []
        for _ in burning:
            counts.append(sum(scene.fires["x"][0, : scene.round["fires"][0]] == fire["position"][0]))
            env.step(np.zeros((1, 10, 7), int))
        assert counts == burning


def test_a_fire_from_before_a_logged_start_spares_the_followers_alone(played):
    one = next(one for one in played if Event.FIRE in one.events["kind"])
    time = one.events[one.events["kind"] == Event.FIRE][0]["time"]
    for start in (time - 1, time + 1):
        env = defuse_v0.batch_env(1, logs=Logs([one], start, follow=["ct"], react=True))
        env.reset(seed=0)
        for _ in range(2):
            env.step(np.zeros((1, 10, 7), int))
        assert env.shards[0].game.state.scene.fires["spared"][0, 0] == 0b1111100000


def test_followers_of_a_log_without_heights_throw_onto_the_floor(played):
    game_map = load_map("default")
    sunk = replace(game_map, centers=game_map.centers - np.float32([0, 0, 400]))
    one = next(one for one in played if Event.SMOKE in one.events["kind"])
    env = defuse_v0.batch_env(
        1, sunk, logs=Logs([replace(one, extra={"missing": ["z"]})], follow=["t", "ct"])
    )
    env.reset(seed=0)
    scene = env.shards[0].game.state.scene
    for _ in range(int(one.events[one.events["kind"] == Event.SMOKE][0]["time"] * 2) + 1):
        env.step(np.zeros((1, 10, 7), int))
    assert scene.round["smokes"][0] and scene.smokes["z"][0, 0] == pytest.approx(-400, abs=100)


def test_players_carry_as_many_as_the_physics_say():
    physics = Physics(light_grenades=(0.25, 0, 0, 0), full_grenades=(1, 1.5, 0, 0.75))
    for loadout, means in (("pistol", physics.light_grenades), ("rifle", physics.full_grenades)):
        env = defuse_v0.batch_env(500, "tiny", rules=Rules(loadout=loadout, physics=physics))
        carried = env.reset(seed=0)[0][..., env.observation_slices["grenades"]][..., :4] * 2
        assert carried.mean(axis=(0, 1)) == pytest.approx(means, abs=0.03)


def test_fitting_recovers_what_players_carry_and_how_fire_hurts():
    physics = Physics(
        fire_damage=8,
        full_grenades=(1, 0.5, 0, 0.7),
        hit=DuelWeights((-1.5,) * 4, (0,) * 4),
        damage=DuelWeights((0,) * 4, (0,) * 4),
    )
    rules = Rules(loadout="rifle", round_seconds=40, physics=physics)
    fitted = fit_physics("tiny", simulate("tiny", "random", "random", 60, rules=rules))
    assert fitted.full_grenades == pytest.approx(physics.full_grenades, abs=0.12)
    assert fitted.fire_damage == pytest.approx(8, abs=0.5)


@pytest.fixture
def burnt(hall, at):
    """The most damage that a bot takes from a fire in the hall, and whether it always got past."""

    def play(bot, start, fire, steps):
        physics = Physics(hit=DuelWeights((-99,) * 4, (0,) * 4))
        rules = Rules(t_players=1, ct_players=1, grenades=False, round_seconds=30, physics=physics)
        players = {"t": {"at": tuple(at(start)), "yaw": 0}, "ct": {"yaw": 0}}
        env = defuse_v0.batch_env(20, hall, rules=rules, bots={"t": bot}, scenario={"players": players})
        env.reset(seed=0)
        scene = env.shards[0].game.state.scene
        scene.fires[:, 0], scene.round["fires"] = (*at(fire), 0, 12, hall.locate([*at(fire), 0]), -1, 0), 1
        for _ in range(steps):
            env.step(np.zeros((20, 2, 7), int))
        return 100 - scene.players["health"][:, 0].min(), (scene.players["x"][:, 0] > at(fire + 4)[0]).all()

    return play


def test_scripted_players_wait_out_a_fire_that_blocks_their_way(burnt):
    def run_ahead(rows):
        return np.tile([0, act.RUN, 0, 0, 0, 0, 0], (*rows.shape[:2], 1))

    assert burnt("scripted", 2, 8, 50) == (0, True) and burnt(run_ahead, 2, 8, 50)[0] > 20


def test_a_veteran_steps_out_of_a_fire_even_in_a_duel(burnt):
    assert burnt("veteran(belief=None)", 8, 9, 6)[0] < 15 and burnt("idle", 8, 9, 6)[0] > 30
