import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike.cli import main
from fogstrike.envs import Logs, defuse_v0, retrace, simulate
from fogstrike.evaluation import check_fidelity
from fogstrike.evaluation.fidelity.results import wins_by_players_left
from fogstrike.games import Physics, Rules, fit_physics
from fogstrike.games.defuse.retracing import recover_moves
from fogstrike.games.engine.physics import DuelWeights
from fogstrike.maps import load_map
from fogstrike.rounds import InputError
from fogstrike.rounds.types import Event
from fogstrike.senses import BombState
from fogstrike.senses.logs import LoggedViews

HARMLESS = Rules(physics=Physics(hit=DuelWeights((-99,) * 4, (0,) * 4, 0, 0, 0, 0, 0, 0)))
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
    for one in dust2_test[:8]:
        actions, _ = recover_moves(dust2, one, HARMLESS)
        env = defuse_v0.batch_env(1, dust2, rules=HARMLESS, logs=Logs([one]))
        env.reset(seed=0)
        logged, driven = one.resample(0.5), retrace(dust2, [one])[0]
        for step, action in enumerate(actions[:228], 1):
            env.step(action[None])
            players = env.shards[0].game.state.scene.players[0]
            position, alive = np.stack([players[axis] for axis in "xyz"], -1), logged.alive[step]
            assert position[alive] == pytest.approx(driven.position[step, alive], abs=0.1)
            errors.extend(np.linalg.norm(position - logged.position[step], axis=1)[alive])
    assert driven.source == "simulated"
    assert np.median(errors) < 32


def test_fitting_finds_the_physics_that_the_rounds_were_played_with():
    hit = DuelWeights((-2.0,) * 4, (-0.5,) * 4, 0, 0, 0, 0, 0, 0)
    damage = DuelWeights((np.log(12),) * 4, (0,) * 4, 0, 0, 0, 0, 0, 0)
    true = Physics(speeds=(250, 180, 180, 160, 160), hit=hit, damage=damage, damage_spread=(0.4,) * 4)
    rounds = simulate("default", "rusher", "rusher", 80, rules=Rules(physics=true, loadout="rifle"))
    fitted = fit_physics("default", rounds)
    still_and_aimed = np.array([0, 0, 1, 0] + [0] * 4 + [0, 0, 1, 0, 0, 0.1])
    assert fitted.hit.as_array() @ still_and_aimed == pytest.approx(-2.0, abs=0.15)
    assert fitted.hit.distance[2] == pytest.approx(-0.5, abs=0.15)
    assert np.exp(fitted.damage.as_array() @ still_and_aimed) == pytest.approx(12.5, abs=1)
    assert fitted.damage_spread[2] == pytest.approx(0.4, abs=0.05)
    assert fitted.speeds[3] == pytest.approx(160, abs=1)
    assert fitted.speeds[4] == Physics().speeds[4]  # nobody held one


@pytest.mark.slow
def test_the_default_physics_are_the_fit_to_the_training_matches(dust2, dust2_train, dust2_test):
    fitted = fit_physics(dust2, dust2_train)
    assert fitted.speeds == Physics().speeds
    assert fitted.hit.as_array() == pytest.approx(Physics().hit.as_array(), abs=0.1)
    result = check_fidelity(dust2, dust2_test, train=dust2_train, repeats=2)
    loss = result.duels.log_loss
    assert loss["duel model"] < loss["distance alone"] < loss["coin"]
    assert result.figures["same_winner"]["replay"] > result.figures["same_winner"]["trivial"]


def test_wins_by_players_left_counts_each_state_that_a_round_passes(played):
    wins, passed = wins_by_players_left(played)
    assert (wins[5, 5], passed[5, 5]) == (sum(one.winner == 0 for one in played), 40)
    assert passed.sum() == 40 + sum(np.count_nonzero(~one.alive[-1]) for one in played)
    assert np.array_equal(wins[:, 0], passed[:, 0])


def test_fit_simulate_and_fidelity_commands(played, tmp_path, capsys):
    rounds, physics, page = tmp_path / "r.parquet", tmp_path / "p.json", tmp_path / "f.html"
    played.save(rounds)
    assert main(["fit", "--map", "default", "--rounds", rounds, "-o", physics]) == 0
    assert Physics.load(physics) == fit_physics("default", played)
    assert main(["simulate", "--count", 2, "--physics", physics, "--json"]) == 0
    assert {"t_win_rate", "plant_rate", "kills_per_round", "round_seconds"} <= json.loads(
        capsys.readouterr().out
    ).keys()
    assert (
        main(["fidelity", "--map", "default", "--rounds", rounds, "--repeats", 1, "-o", page, "--json"]) == 0
    )
    errors = json.loads(capsys.readouterr().out)["death_place_error"]
    assert errors["replay"] < errors["trivial"]
    assert "simulated play" in page.read_text()
    assert main(["fit", "--map", "tiny", "--rounds", rounds, "-o", tmp_path / "wrong.json"]) == 1
    assert "do not lie on the map" in capsys.readouterr().err
    assert not (tmp_path / "wrong.json").exists()


def test_stored_physics_open_and_bad_ones_are_named(tmp_path):
    fixture = Path(__file__).parents[2] / "fixtures" / "physics-v1.json"
    assert Physics.load(fixture).hit.base == tuple(json.loads(fixture.read_text())["hit"]["base"])
    for change, cause in (
        ({"version": 2}, "version 2"),
        ({"speeds": [1]}, "5 numbers"),
        ({"sped": 1}, "sped"),
    ):
        (tmp_path / "p.json").write_text(json.dumps(json.loads(fixture.read_text()) | change))
        with pytest.raises(InputError, match=f"p.json.*{cause}"):
            Physics.load(tmp_path / "p.json")
    with pytest.raises(InputError, match="none negative"):
        replace(Physics(), speeds=(-1,) * 5)


def test_rounds_with_too_many_players_are_left_out(played):
    small = simulate("default", count=2, rules=Rules(t_players=2))
    with pytest.warns(UserWarning, match="40 rounds have too many players"):
        defuse_v0.batch_env(1, "default", rules=Rules(t_players=2), logs=Logs(played + small))
    with pytest.raises(InputError, match="No logged round fits"):
        defuse_v0.batch_env(1, "default", rules=Rules(t_players=2), logs=Logs(played))


def test_a_log_without_heights_is_sensed_on_the_floors_that_it_walks(dust2, dust2_test):
    one = dust2_test[0]
    flat = replace(one, position=one.position * [1, 1, 0], extra={"missing": ["z"]})
    true, found = (np.array([truth.cell for _, truth in LoggedViews(dust2, [log], 0)]) for log in (one, flat))
    assert np.mean(true == found) > 0.97
