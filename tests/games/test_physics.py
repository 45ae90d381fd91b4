import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike.agents import Driver
from fogstrike.cli import main
from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Physics, Rules, fit_physics
from fogstrike.games.duels import find_duels
from fogstrike.games.engine.physics import AimWeights, DuelWeights
from fogstrike.games.fitting import _top_speeds, fit_logistic
from fogstrike.maps import load_map
from fogstrike.rounds import InputError
from fogstrike.training import load_dataset

FIRST_VERSION = Path(__file__).parents[1] / "fixtures" / "physics-v1.json"


def test_fitting_finds_the_physics_that_the_rounds_were_played_with():
    hit, damage = DuelWeights((-2.0,) * 4, (-0.5,) * 4), DuelWeights((np.log(12),) * 4, (0,) * 4)
    true = Physics(speeds=(250, 180, 180, 160, 160), hit=hit, damage=damage, damage_spread=(0.4,) * 4)
    true = replace(true, aim=AimWeights(base=np.log(4)), aim_spread=0.4)
    rounds = simulate("default", "rusher", "rusher", 80, rules=Rules(physics=true, loadout="rifle"))
    fitted, shots = fit_physics("default", rounds), find_duels(load_map("default"), rounds).shots
    design = shots.only(shots.sighted).design()
    assert np.abs(design @ (fitted.hit.as_array() - hit.as_array())).mean() < 0.2
    assert np.exp(design @ fitted.damage.as_array()).mean() == pytest.approx(12.5, abs=1)
    assert fitted.damage_spread[2] == pytest.approx(0.4, abs=0.05)
    assert np.exp(fitted.aim.base) == pytest.approx(4, abs=1.5)
    assert fitted.speeds[3] == pytest.approx(160, abs=1)
    assert fitted.speeds[4] == Physics().speeds[4]  # nobody held one


def test_a_trial_that_was_cut_short_counts_for_its_share():
    random = np.random.default_rng(0)
    lasted = random.choice([0.25, 1.0], 40_000)
    outcome = random.random(len(lasted)) < 0.4 * lasted
    (log_odds,) = fit_logistic(np.ones((len(lasted), 1)), outcome, np.zeros(1), lasted)
    assert log_odds == pytest.approx(np.log(0.4 / 0.6), abs=0.04)


@pytest.mark.slow
def test_the_default_physics_are_the_fit_to_the_training_matches(data_dir):
    maps, train, _ = zip(*map(load_dataset, ("dust2", "mirage", "nuke")), strict=True)
    fitted, default = asdict(fit_physics(maps, train)), asdict(Physics())
    for name in ("hit", "noise"):  # no sniper fires twice in half a second, so each refit lowers this more
        assert fitted[name].pop("bolt") <= default[name].pop("bolt") < -4
    for name, usual in default.items():
        found, wanted = (
            np.hstack([*one.values()] if isinstance(one, dict) else [one]) for one in (fitted[name], usual)
        )
        assert found == pytest.approx(wanted, abs=0.1, rel=0.01), name


def test_fitted_physics_are_played_with_and_named_in_results(tmp_path, capsys):
    rounds, physics, played = tmp_path / "r.parquet", tmp_path / "p.json", simulate("default", count=20)
    played.save(rounds)
    assert main(["fit", *["--map", "default", "--rounds", rounds] * 2, "-o", physics]) == 0
    fitted = Physics.load(physics)
    assert fitted == fit_physics(["default"] * 2, [played] * 2)
    assert played[0].extra["physics"] == Physics().hash != fitted.hash
    for command in (["simulate"], ["tournament", "scripted", "rusher"]):
        assert main([*command, "--map", "tiny", "--count", 10, "--physics", physics, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["physics"] == fitted.hash
    for maps, cause in (
        (["--map", "tiny"], "do not lie on the map"),
        (["--map", "default"] * 2, "Maps: 2; sets of rounds: 1"),
    ):
        assert main(["fit", *maps, "--rounds", rounds, "-o", tmp_path / "wrong.json"]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "wrong.json").exists()


def test_physics_of_the_first_version_keep_their_numbers_and_play(tmp_path):
    physics, stored = Physics.load(FIRST_VERSION), json.loads(FIRST_VERSION.read_text())
    physics.save(tmp_path / "p.json")
    again = json.loads((tmp_path / "p.json").read_text())
    for name in ("speeds", "damage_spread"):
        assert again[name] == stored[name]
    for name in ("hit", "damage", "noise"):
        del stored[name]["target_moving"]  # a term that the model no longer has
        assert again[name] == dict.fromkeys(again[name], 0) | stored[name]
    assert (physics.notice, physics.aim) == (Physics().notice, Physics().aim)
    assert physics.unsighted < -20
    assert not all(one.alive.all() for one in simulate("tiny", count=3, rules=Rules(physics=physics)))


def test_bad_physics_are_named(tmp_path):
    for change, cause in (
        ({"version": 4}, "version 4"),
        ({"speeds": [1]}, "5 numbers"),
        ({"sped": 1}, "sped"),
        ({"aim": {"base": "wide"}}, "in aim: base is 'wide'"),
        ({"notice": {"angle": 1}}, "in notice: missing .* 'base'"),
    ):
        (tmp_path / "p.json").write_text(json.dumps(json.loads(FIRST_VERSION.read_text()) | change))
        with pytest.raises(InputError, match=f"p.json.*{cause}"):
            Physics.load(tmp_path / "p.json")
    with pytest.raises(InputError, match="none negative"):
        replace(Physics(), speeds=(-1,) * 5)
    with pytest.raises(InputError, match="aim must be AimWeights"):
        Physics(aim={"base": 1})


def test_a_map_without_rounds_is_named():
    played = simulate("tiny", count=2)
    with pytest.raises(InputError, match="no rounds for tiny"):
        fit_physics(["tiny", "tiny"], [played, played[:0]])


@pytest.mark.parametrize("speed", [200, 320, 600])
def test_players_run_as_fast_as_the_physics_say_and_fitting_finds_it(hall, speed):
    rules = Rules(t_players=2, ct_players=1, physics=Physics(speeds=(speed,) * 5), loadout="rifle")
    rounds = simulate("default", "rusher", "idle", 30, rules=rules)
    fastest = max(np.linalg.norm(np.diff(one.position, axis=0), axis=-1).max() for one in rounds) / rules.step
    assert fastest == pytest.approx(speed, rel=0.01)
    assert _top_speeds(rounds, Physics())[3] == pytest.approx(speed, rel=0.02)
    driver = Driver(lambda rows: np.array([[[0, 13, 0, 0, 0, 0, 0]] * 2]), hall, "t", rules=rules)
    command = driver.update(0, hall.spawns[hall.spawn_side == 0][:2])[0]
    assert np.linalg.norm(command.velocity) == pytest.approx(speed, rel=0.01)
    env = defuse_v0.batch_env(4, "default", rules=rules, bots="rusher")
    env.reset(seed=0)
    rows = env.step(np.zeros((4, 3, 7), int))[0]
    assert np.abs(rows).max() <= 1 and np.abs(env.state()).max() <= 1


@pytest.mark.parametrize(
    "bot", ["scripted", "rusher", pytest.param("veteran(belief=uniform)", marks=pytest.mark.slow)]
)
def test_bots_find_their_way_at_twice_the_speed(bot):
    def seconds_to_plant(speeds):
        rounds = simulate(
            "default", bot, "idle", 10, rules=Rules(ct_players=1, physics=Physics(speeds=speeds))
        )
        assert all(one.winner == 0 for one in rounds)
        return np.median([one.duration for one in rounds])

    assert seconds_to_plant((500,) * 5) <= seconds_to_plant(Physics().speeds)


def test_a_speed_that_would_be_read_as_a_teleport_is_refused():
    with pytest.raises(InputError, match="teleport"):
        Physics(speeds=(2000,) * 5)
