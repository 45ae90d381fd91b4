import json
from dataclasses import replace

import numpy as np
import pytest

from fogstrike.cli import main
from fogstrike.envs import Logs, defuse_v0, simulate
from fogstrike.evaluation import tournament
from fogstrike.games import Physics, Rules
from fogstrike.games.engine.physics import DuelWeights
from fogstrike.rounds import InputError, read_rounds
from fogstrike.rounds.types import Event

HARMLESS = Rules(physics=Physics(hit=DuelWeights((-99,) * 4, (0,) * 4), blast_damage=0, fire_damage=0))


@pytest.fixture(scope="module")
def played():
    return simulate("default", count=30, seed=1)


def first_rounds(rounds, follow, react=True, game_map="default", meddle=None, **options):
    """Each logged round played once. `meddle` gets the games' state before every step."""
    logs = Logs(rounds, follow=follow, shuffle=False, react=react)
    env = defuse_v0.batch_env(len(rounds), game_map, logs=logs, record=True, **options)
    env.reset(seed=0)
    found = {}
    while len(found) < len(rounds):
        if meddle:
            meddle(env.shards[0].game.state)
        ended = env.step(np.zeros((len(rounds), 10, 7), int))[-1]["ended"]
        found = dict(zip(ended.tolist(), env.take_rounds(), strict=True)) | found
    return [found[game] for game in range(len(rounds))]


def kill(state, game, slots):
    for name in ("alive", "health", "sees"):
        state.scene.players[name][game, slots] = 0


def has(one, kind):
    return kind in one.events["kind"]


def test_followers_keep_to_the_log_until_the_round_departs_from_it(played):
    for one, again in zip(played, first_rounds(played, ["t", "ct"], rules=HARMLESS), strict=True):
        until = one.alive.all(axis=1).sum()
        assert again.position[:until] == pytest.approx(one.position[:until], abs=1)
        assert np.array_equal(again.yaw[:until], one.yaw[:until])


def test_attackers_plant_though_the_logged_carrier_is_dead(played):
    planted = played.filter(lambda one: has(one, Event.PLANT))

    def kill_carriers(state):
        for game in np.flatnonzero(state.scene.round["time"] == 10):
            kill(state, game, state.scene.round["bomb_carrier"][game])

    again = first_rounds(planted, ["t"], meddle=kill_carriers, rules=HARMLESS, bots={"ct": "random"})
    assert all(one.alive[one.time == 11].sum() == 9 for one in again)
    assert np.mean([has(one, Event.PLANT) for one in again]) > 0.8


def test_defenders_retake_and_defuse_a_bomb_that_their_log_never_had(played):
    unplanted = played.filter(lambda one: not has(one, Event.PLANT))

    def kill_planters(state):
        for game in np.flatnonzero(state.scene.round["bomb_site"] >= 0):
            kill(state, game, slice(5))

    options = {"meddle": kill_planters, "rules": HARMLESS, "bots": {"t": "rusher"}}
    reacting, rigid = (
        [one.reason for one in first_rounds(unplanted, ["ct"], react, **options) if has(one, Event.PLANT)]
        for react in (True, False)
    )
    assert len(reacting) >= 5 and set(reacting) == {"defused"}
    assert rigid.count("defused") < 0.3 * len(rigid)


def test_followers_know_nothing_of_the_other_sides_log_or_of_hidden_opponents(played):
    """Until somebody is seen or heard, it changes nothing where the opponents are, live or in the log."""
    one, other = played[:2]
    steps = min(len(one.time), len(other.time))
    position = one.position.copy()
    position[:steps, :5] = other.position[:steps, :5]
    envs = [
        defuse_v0.batch_env(1, "default", logs=Logs([log], follow=["ct"], react=True), bots={"t": bot})
        for log, bot in ((one, "random"), (replace(one, position=position), "scripted"))
    ]
    for env in envs:
        env.reset(seed=0)
    quiet = 0
    while not any(env.view("ct").sightings[0] or env.view("ct").sounds[0] for env in envs):
        states = [env.state()[0].reshape(-1)[50:100] for env in envs]
        assert np.array_equal(*states)
        for env in envs:
            env.step(np.zeros((1, 10, 7), int))
        quiet += 1
    assert quiet >= 8


def test_followers_throw_nothing_where_the_rules_have_no_grenades(played):
    throws = [Event.SMOKE, Event.FLASH, Event.GRENADE, Event.FIRE]
    for grenades in (True, False):
        again = first_rounds(played[:6], ["t", "ct"], rules=Rules(grenades=grenades))
        assert any(has(one, kind) for one in again for kind in throws) == grenades


def test_those_who_do_not_follow_are_dealt_explosives_whatever_the_log_goes_on_to_do(played):
    quiet = [replace(one, events=one.events[one.events["kind"] != Event.GRENADE]) for one in played]
    rules = Rules(physics=Physics(light_grenades=(0, 0, 0.45, 0), full_grenades=(0, 0, 0.45, 0)))
    env = defuse_v0.batch_env(200, rules=rules, logs=Logs(quiet, follow=["t"]))
    env.reset(seed=0)
    gear = env.shards[0].game.state.gear
    assert not gear["grenades"][:, :5].any()
    assert gear["grenades"][:, 5:].mean() == pytest.approx(0.45, abs=0.06)


def test_some_of_a_side_may_react_beside_learners(played):
    env = defuse_v0.parallel_env(logs=Logs(played, follow=["ct", "t_0"], react=True))
    assert env.possible_agents == ["t_1", "t_2", "t_3", "t_4"]


def test_logged_is_an_opponent_by_name(played, tmp_path, capsys):
    stored, out = tmp_path / "r.parquet", tmp_path / "out.parquet"
    played[:3].save(stored)
    assert main(["simulate", "--ct", "logged", "--rounds", stored, "--count", 4, "-o", out]) == 0
    named = simulate("default", ct=f"logged(rounds='{stored.as_posix()}')", count=4)
    assert [one.fingerprint for one in named] == [one.fingerprint for one in read_rounds(out)]
    assert named.source == "simulated"
    for one in named:
        assert any(np.allclose(one.position[:4, 5:], log.position[:4, 5:], atol=1) for log in played[:3])
    capsys.readouterr()
    assert main(["tournament", "logged", "random", "--rounds", stored, "--count", 10, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["bots"]["logged"]["win_rate"] > 0.8


def test_logged_without_rounds_or_with_two_sets_says_what_to_give(played, tmp_path):
    with pytest.raises(InputError, match="needs rounds to follow"):
        simulate("default", ct="logged")
    with pytest.raises(InputError, match="needs rounds to follow"):
        tournament("default", ["scripted", "logged"])
    played[:2].save(tmp_path / "r.parquet")
    with pytest.raises(InputError, match="the same rounds everywhere"):
        simulate("default", ct=f"logged(rounds='{tmp_path.as_posix()}')", rounds=played)


def test_logged_people_hold_their_own_only_if_they_react(dust2, dust2_train):
    def wins(react):
        sides = [(["t"], {"ct": "scripted"}), (["ct"], {"t": "scripted"})]
        played = [first_rounds(dust2_train, follow, react, dust2, bots=bots) for follow, bots in sides]
        return np.mean([one.winner == side for side, rounds in enumerate(played) for one in rounds])

    assert wins(react=True) > 0.36
    assert wins(react=False) < 0.15
