"""Players take room. Distances are worked out here from the positions alone."""

import numpy as np
import pytest

from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.games.engine import actions as act
from fogstrike.maps import draw_map

CORRIDOR = draw_map("#" * 20 + "C\n" + "#" * 20 + ".\nT" + "." * 18 + "A.")
DOORWAY = draw_map(
    "\n".join(["T....#.......A", ".....#........", "..............", ".....#........", ".....#.......C"])
)
STILL = 0


def tracks(game_map, t, ct, steps):
    """(steps, players, 2) of players (x, y, yaw, speed), who press on and hold their fire."""
    names = [f"t_{k}" for k in range(len(t))] + [f"ct_{k}" for k in range(len(ct))]
    players = {
        name: {"at": one[:2], "yaw": one[2], "weapon": "melee"}
        for name, one in zip(names, t + ct, strict=True)
    }
    rules = Rules(t_players=len(t), ct_players=len(ct))
    env = defuse_v0.batch_env(1, game_map, rules=rules, scenario={"players": players})
    env.reset(seed=0)
    actions, found = np.zeros((1, len(names), 7), int), []
    actions[0, :, act.SPEED] = [one[3] for one in t + ct]
    for _ in range(steps):
        env.step(actions)
        found.append(np.concatenate([env.view(side).position[0, :, :2] for side in ("t", "ct")]))
    return np.array(found)


def gaps(position):
    """(..., players, players), and infinite from a player to themselves."""
    apart = np.linalg.norm(position[..., :, None, :] - position[..., None, :, :], axis=-1)
    return apart + np.where(np.eye(apart.shape[-1]), np.inf, 0)


FAR = (1312, 160, 0, STILL)


@pytest.mark.parametrize("speed", [1, act.WALK, act.RUN])
def test_nobody_passes_through_or_shoves_an_opponent_who_fills_a_corridor(speed):
    found = tracks(CORRIDOR, [(200, 32, 0, speed)], [(300, 32, 0, STILL)], 30)
    assert (found[:, 1] == (300, 32)).all() and 250 < found[-1, 0, 0] < 300
    assert gaps(found).min() >= 32


@pytest.mark.parametrize("speeds", [(act.RUN, act.RUN), (act.WALK, 3), (act.WALK, STILL), (3, 3)])
def test_teammates_get_past_each_other_in_a_corridor(speeds):
    found = tracks(CORRIDOR, [(200, 32, 0, speeds[0]), (400, 32, 180, speeds[1])], [FAR], 12)
    assert found[-1, 0, 0] > found[-1, 1, 0] + 100 and gaps(found).min() >= 32


def test_a_file_runs_as_fast_as_one_alone():
    found = tracks(CORRIDOR, [(32 + 34 * k, 32, 0, act.RUN) for k in range(5)], [FAR], 6)
    assert np.diff(found[:, :5, 0], axis=0) == pytest.approx(125, abs=0.01)


def test_a_crowd_queues_through_a_doorway_whatever_its_slots():
    crowd = [(200, 160 + 60 * k, round(-np.degrees(np.arctan2(60 * k, 150))), act.RUN) for k in range(-2, 3)]
    crowd = [(x + 3 * k, y, yaw, speed) for k, (x, y, yaw, speed) in enumerate(crowd)]
    watcher, order = [(860, 32, 0, STILL)], [3, 0, 4, 2, 1]
    found, shuffled = (
        tracks(DOORWAY, crowd, watcher, 8),
        tracks(DOORWAY, [crowd[k] for k in order], watcher, 8),
    )
    alone = np.stack([tracks(DOORWAY, [one], watcher, 8)[:, 0] for one in crowd], axis=1)
    assert gaps(alone).min() < 32 <= gaps(found).min()
    assert np.array_equal(shuffled[:, :5], found[:, order])


def test_a_hidden_opponent_changes_no_move_until_they_are_touched():
    free, grazed, touched = (
        tracks(DOORWAY, [(500, 160, 0, act.RUN)], [(x, y, 0, STILL)], 2)[:, 0]
        for x, y in ((860, 32), (560, 193), (560, 190))
    )
    assert np.array_equal(free, grazed) and not np.array_equal(free, touched)


def test_players_who_are_put_in_one_place_make_room():
    assert gaps(tracks(DOORWAY, [(96, 160, 0, STILL)] * 5, [(96, 160, 0, STILL)], 1)).min() >= 32


@pytest.mark.parametrize(
    ("bot", "game"), [("rusher", "defuse"), ("random", "defuse"), ("random", "deathmatch")]
)
def test_nobody_ever_stands_in_anybody_or_outruns_their_weapon(bot, game):
    for one in simulate("tiny", bots=bot, count=12, game=game):
        both = one.alive[:, :, None] & one.alive[:, None]
        assert gaps(one.position)[both].min() >= 32
        if game == "defuse":
            assert np.linalg.norm(np.diff(one.position, axis=0), axis=-1).max() < 125.1
