import pickle

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.envs import deathmatch_v0
from fogstrike.envs.batch import play_rounds
from fogstrike.games import DeathmatchRules
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.games.engine.actions import RUN, SPEED
from fogstrike.maps import draw_map, load_map
from fogstrike.rounds import Event, Weapon

# Neither corridor can be seen from the other.
CORRIDORS = draw_map(
    """
################
#s....r....h...#
##############.#
#s...........s.#
################
s = spawn
r = marker rifle
h = marker health
""",
    "corridors",
)
NORTH, SOUTH = 3, 1
RIFLE_AT, HEALTH_AT = 6, 11


def start(**rules):
    env = deathmatch_v0.batch_env(1, CORRIDORS, rules=DeathmatchRules(players=2, **rules), senses="sight")
    env.reset(seed=0)
    put(env, 0, 1, SOUTH, 180)
    put(env, 1, 1, NORTH, 180)
    return env


def body(env, player):
    return env.shards[0].game.state.scene.players[0, player]


def put(env, player, column, row, yaw=0):
    me, (x, y) = body(env, player), (np.array([column, row]) + 0.5) * 64
    me["x"], me["y"], me["cell"], me["yaw"], me["sees"] = x, y, CORRIDORS.locate([x, y, 0]), yaw, 0
    me["facing_x"], me["facing_y"] = np.cos(np.radians(yaw)), np.sin(np.radians(yaw))


def step(env, runner=None):
    actions = np.zeros((1, 2, 7), int)
    if runner is not None:
        actions[0, runner, SPEED] = RUN
    return env.step(actions)[0][0]


def feature(env, observation, name):
    return observation[env.feature_names.index(f"objectives.{name}")]


def kill(env, player):
    game = env.shards[0].game
    body(env, player)["alive"], body(env, player)["health"] = False, 0
    game.match.died_at[0, player] = game.state.scene.round["time"][0]


@pytest.fixture(scope="module")
def rounds():
    rules = DeathmatchRules(players=5, teams=2, score_limit=12, round_seconds=60)
    return play_rounds(Deathmatch, load_map("arena"), rules, "scripted", range(12), 0)


def test_scores_winners_and_endings_agree_with_the_logged_kills(rounds):
    for one in rounds:
        kills = one.events[one.events["kind"] == Event.KILL]
        assert (one.side[kills["actor"]] != one.side[kills["target"]]).all()
        scores = np.bincount(one.side[kills["actor"]], minlength=2)
        assert one.extra["scores"] == scores.tolist()
        assert one.winner == (-1 if scores[0] == scores[1] else scores.argmax())
        assert one.reason == ("score" if scores.max() >= 12 else "time")
        assert one.reason == "score" or one.duration == 60
    assert rounds[0].side.tolist() == [0, 0, 0, 1, 1]
    assert any(one.reason == "score" for one in rounds)


def test_the_dead_return_after_the_delay_with_a_pistol(rounds):
    for one in rounds:
        deaths = one.events[(one.events["kind"] == Event.KILL) & (one.events["time"] + 3 <= one.duration)]
        spawns = one.events[one.events["kind"] == Event.SPAWN]
        assert len(spawns)
        expected = sorted(zip(deaths["time"] + 3, deaths["target"], strict=True))
        assert sorted(zip(spawns["time"], spawns["actor"], strict=True)) == expected
        assert (one.weapon[one.frames_at(spawns["time"]), spawns["actor"]] == Weapon.PISTOL).all()


def test_a_level_game_ends_in_a_draw_on_time():
    env = start(round_seconds=0.5)
    _, reward, terminated, truncated, info = env.step(np.zeros((1, 2, 7), int))
    assert terminated.all() and not truncated.any() and not reward.any()
    assert (info["winner"][0], info["reason"][0]) == (-1, "time")


def test_running_over_a_weapon_takes_it_and_it_returns_on_time():
    env = start(pickup_seconds=2)
    put(env, 1, RIFLE_AT - 1, NORTH)
    seen = step(env, runner=1)[1]
    assert body(env, 1)["x"] > (RIFLE_AT + 1) * 64
    assert body(env, 1)["weapon"] == Weapon.RIFLE and feature(env, seen, "carries_rifle")
    put(env, 1, 1, SOUTH)
    put(env, 0, RIFLE_AT, NORTH)
    assert [bool(feature(env, step(env)[0], "carries_rifle")) for _ in range(4)] == [False] * 3 + [True]


@pytest.mark.parametrize(("before", "after", "left"), [(30, 80, 0), (70, 100, 0), (100, 100, 1)])
def test_a_pack_heals_the_hurt_only(before, after, left):
    env = start()
    put(env, 1, HEALTH_AT, NORTH)
    body(env, 1)["health"] = before
    assert feature(env, step(env)[1], "pickup_0_ready") == left
    assert body(env, 1)["health"] == after


def test_a_pickup_taken_out_of_sight_shows_only_once_seen_and_never_tells_when():
    envs = [start(), start(), start()]
    for time in range(6):
        for env, taken_at in zip(envs, (1, 4, None), strict=True):
            put(env, 1, RIFLE_AT if time == taken_at else 1, NORTH, 180)
        assert len({step(env)[0].tobytes() for env in envs}) == 1
    for env in envs:
        put(env, 1, 1, SOUTH, 180)
        put(env, 0, 1, NORTH)
    early, late, never = (step(env)[0] for env in envs)
    assert [feature(envs[0], seen, "pickup_1_ready") for seen in (early, late, never)] == [0, 0, 1]
    for env in envs:
        put(env, 0, 1, NORTH, 180)
    for _ in range(40):
        assert step(envs[0])[0].tobytes() == step(envs[1])[0].tobytes()


def test_the_scenery_of_a_side_hides_what_it_has_not_seen():
    env = start()
    put(env, 1, RIFLE_AT, NORTH)
    step(env)
    assert [len(env.shards[0].game.scenery(0, side)["markers"]["weapon"]) for side in (None, 0, 1)] == [
        0,
        1,
        0,
    ]


def test_a_respawn_neither_depends_on_opponents_nor_shows_to_them():
    envs, places = [start(respawn_seconds=0.5) for _ in range(3)], []
    put(envs[1], 0, 13, SOUTH, 270)
    envs[2].shards[0].game.match.respawn_stream[0, 1] += np.uint64(1)
    for env in envs[::2]:
        put(env, 0, 7, SOUTH, 270)
    for _ in range(12):
        for env in envs:
            kill(env, 1)
        seen = [step(env)[0].tobytes() for env in envs]
        places.append([body(env, 1)["cell"] for env in envs])
        assert seen[0] == seen[2]
    first, moved, reseeded = np.transpose(places).tolist()
    assert first == moved != reseeded


def test_a_sighted_opponent_is_named():
    env = start()
    put(env, 0, 1, SOUTH)
    put(env, 1, 9, SOUTH)
    red, blue = step(env)
    assert feature(env, red, "rival_is_1") == feature(env, red, "rival_holds_pistol") == 1
    assert feature(env, blue, "rival_is_0") == 0


@pytest.mark.parametrize("name", ["arena", "tiny", "default"])
def test_a_map_without_markers_gets_every_kind_of_pickup(name):
    game = Deathmatch(load_map(name), DeathmatchRules(players=16), 1)
    assert set(game.labels) == {"health", "smg", "rifle", "sniper"}
    assert len({*game.spots.cells, *game.spots.spawn_cells}) == len(game.labels) + len(game.spots.spawns)


def test_beliefs_follow_deaths_and_respawns_and_survive_pickling():
    rules = DeathmatchRules(players=3, round_seconds=20)
    env = deathmatch_v0.batch_env(
        3, "tiny", "hsmm", rules=rules, bots={"blue": "scripted", "green": "scripted"}
    )
    env.reset(seed=1)
    twin, idle, counts = pickle.loads(pickle.dumps(env)), np.zeros((3, 3, 7), int), set()
    for _ in range(60):
        np.testing.assert_array_equal(env.step(idle)[0], twin.step(idle)[0])
        alive = env.view("red").opponents_alive
        np.testing.assert_allclose(env.belief("red").sum(axis=(1, 2)), alive, atol=1e-3)
        counts |= set(alive.tolist())
    assert {1, 2} <= counts


@pytest.mark.parametrize(
    "rules",
    [{"players": 1}, {"players": 17}, {"teams": 1}, {"teams": 5}, {"score_limit": 0}, {"pack_health": -1}],
)
def test_bad_rules_are_refused(rules):
    with pytest.raises(InputError, match=next(iter(rules))):
        DeathmatchRules(**rules)
