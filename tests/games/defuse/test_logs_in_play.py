import math
from dataclasses import replace

import numpy as np
import pytest

from fogstrike.envs import Logs, defuse_v0, retrace, simulate
from fogstrike.games import Physics, Rules
from fogstrike.games.defuse.retracing import recover_moves
from fogstrike.games.defuse.trimming import trimmed
from fogstrike.games.engine.map_tables import make_map_tables
from fogstrike.games.engine.physics import AimWeights, DuelWeights
from fogstrike.maps import load_map
from fogstrike.rounds import InputError
from fogstrike.rounds.types import Event
from fogstrike.senses import BombState
from fogstrike.senses.logs import LoggedViews

HARMLESS = Rules(physics=Physics(hit=DuelWeights((-99,) * 4, (0,) * 4)))
IDLE = np.zeros((1, 10, 7), int)


@pytest.fixture(scope="module")
def played():
    return simulate("default", count=40, seed=1)


def test_logged_and_live_views_agree():
    env = defuse_v0.batch_env(1, "default", bots="scripted", senses="sight", record=True, autoreset=False)
    env.reset(seed=2)
    live = [env.view("ct")]
    while not env.step(IDLE)[2].any():
        live.append(env.view("ct"))
    logged = LoggedViews(load_map("default"), env.take_rounds(), 1)
    assert sum(view.sightings[0] for view in live) > 0
    for now, (then, _) in zip(live, logged, strict=False):
        for name in (
            "seen",
            "cell",
            "alive",
            "sighting_cell",
            "death_cell",
            "bomb_state",
            "bomb_site",
            "smokes",
        ):
            assert np.array_equal(getattr(now, name), getattr(then, name)), (name, now.time)


def test_followers_keep_to_their_tracks_while_the_rest_act(played):
    one = next(one for one in played if Event.PLANT in one.events["kind"])
    env = defuse_v0.batch_env(
        1, "default", rules=HARMLESS, logs=Logs([one], follow=["t", "ct_0"]), record=True
    )
    assert env.learners.tolist() == [6, 7, 8, 9]
    env.reset(seed=0)
    while not env.step(IDLE)[2].any():
        pass
    again = env.take_rounds()[0]
    steps = min(len(one.time), len(again.time))
    assert again.position[:steps, :6] == pytest.approx(one.position[:steps, :6], abs=1)
    assert again.position[-1, 6:] == pytest.approx(one.position[0, 6:], abs=1)
    assert again.alive.all()  # those who outlive their log stay where it ended
    plants = [events["time"][events["kind"] == Event.PLANT] for events in (one.events, again.events)]
    assert np.array_equal(*plants)


def test_a_retake_starts_at_the_logged_plant(played):
    planted = played.filter(lambda one: Event.PLANT in one.events["kind"][one.events["time"] < one.duration])
    env = defuse_v0.batch_env(len(planted), "default", logs=Logs(played, start="plant", shuffle=False))
    _, info = env.reset(seed=0)
    view = env.view("ct")
    assert (view.bomb_state == BombState.PLANTED).all()
    assert view.fresh.all()
    for game, one in enumerate(planted):
        assert np.array_equal(info["alive"][game], one.alive[one.frames_at(view.time[game])])
    with pytest.raises(InputError, match="None of the 40 rounds"):
        defuse_v0.batch_env(1, "default", logs=Logs(played, start=900))


def test_recovered_actions_played_through_the_env_retrace_people(dust2, dust2_test):
    errors = []
    unlimited = Rules(physics=replace(HARMLESS.physics, notice=AimWeights(30), aim=AimWeights(-30)))
    for one in dust2_test[:8]:
        # One player a side, until they meet: a track is retraced as if nobody were in its way.
        one = trimmed(one, 0.0, 0.5, (1, 1))
        actions, _ = recover_moves(one, dust2, make_map_tables(dust2, unlimited), throwing=False)
        env = defuse_v0.batch_env(
            1, dust2, rules=replace(unlimited, t_players=1, ct_players=1), logs=Logs([one])
        )
        env.reset(seed=0)
        env.shards[0].game.state.gear["weapons"] = 31  # people pick up guns, which cap their speed
        logged, driven = one.resample(0.5), retrace(dust2, [one])[0]
        for step, action in enumerate(actions[:228], 1):
            env.step(action[None])
            players = env.shards[0].game.state.scene.players[0]
            position, alive = np.stack([players[axis] for axis in "xyz"], -1), logged.alive[step]
            if math.dist(*position) < 300:
                break
            assert position[alive] == pytest.approx(driven.position[step, alive], abs=0.1)
            errors.extend(np.linalg.norm(position - logged.position[step], axis=1)[alive])
    assert driven.source == "simulated"
    assert np.median(errors) < 32


def test_rounds_with_too_many_players_are_left_out(played):
    crowded = [
        replace(one, players=[replace(player, side=k > 5) for k, player in enumerate(one.players)])
        for one in played[:2]
    ]
    with pytest.warns(UserWarning, match="2 rounds have too many players"):
        defuse_v0.batch_env(1, "default", logs=Logs(played[:1] + crowded))
    with pytest.raises(InputError, match="No logged round fits"):
        defuse_v0.batch_env(1, "default", logs=Logs(played[:0] + crowded))


def test_a_log_without_heights_is_sensed_on_the_floors_that_it_walks(dust2, dust2_test):
    one = dust2_test[0]
    flat = replace(one, position=one.position * [1, 1, 0], extra={"missing": ["z"]})
    true, found = (np.array([truth.cell for _, truth in LoggedViews(dust2, [log], 0)]) for log in (one, flat))
    assert np.mean(true == found) > 0.97
