import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.evaluation import check_fidelity
from fogstrike.evaluation.fidelity.fights import measure_fights
from fogstrike.evaluation.fidelity.results import wins_by_players_left
from fogstrike.games import Physics
from fogstrike.maps import load_map
from fogstrike.rounds import Rounds
from fogstrike.rounds.types import Event, Weapon


@pytest.fixture(scope="module")
def rounds():
    return simulate("default", count=40, seed=1)


def test_fights_are_those_of_a_plain_count(rounds):
    game_map, cases = load_map("default"), {"lone_against_two": [], "traded": [], "kill_distance": []}
    for one in rounds:
        kills = [kill for kill in one.events if kill["kind"] == Event.KILL and kill["weapon"] != Weapon.OTHER]
        for kill in kills:
            killer, victim, frame = kill["actor"], kill["target"], round(kill["time"] * 2) - 1
            at, alive = one.position[frame], one.alive[frame]
            numbers = [
                1
                + sum(
                    game_map.can_see(at[k], at[other])
                    for k in range(10)
                    if k != me and alive[k] and k // 5 == me // 5
                )
                for me, other in ((killer, victim), (victim, killer))
            ]
            cases["lone_against_two"] += [numbers[0] == 1] * (sorted(numbers) == [1, 2])
            cases["traded"].append(
                any(k["target"] == killer and 0 <= k["time"] - kill["time"] <= 5 for k in kills)
            )
            cases["kill_distance"].append(np.linalg.norm(at[killer] - at[victim]))
    found = measure_fights(game_map, rounds)
    for name, values in cases.items():
        assert (found[name]["count"], found[name]["value"]) == (
            len(values),
            pytest.approx(np.mean(values), 1e-4),
        )
        assert found[name]["interval"][0] < found[name]["value"] < found[name]["interval"][1]
    assert found["clumped_wins"]["count"] + found["spread_wins"]["count"] == 40


def test_replays_of_the_same_rounds_do_not_narrow_an_interval(rounds):
    once, thrice = (measure_fights(load_map("default"), Rounds([*rounds] * k), k)["traded"] for k in (1, 3))
    assert thrice["interval"] == pytest.approx(once["interval"])


@pytest.mark.slow
def test_rounds_without_events_have_the_deaths_of_their_tracks(rounds):
    bare = Rounds(replace(one, events=one.events[:0]) for one in rounds[:6])
    result = check_fidelity("default", bare, repeats=1).to_dict()
    assert result["logged"]["kills_per_round"] == np.mean([(~one.alive[-1]).sum() for one in bare]) > 0
    assert 0 < result["death_time_error"]["trivial"] < 60
    assert np.array_equal(wins_by_players_left(bare)[1].sum(), wins_by_players_left(rounds[:6])[1].sum())


def test_wins_by_players_left_counts_each_state_that_a_round_passes(rounds):
    wins, passed = wins_by_players_left(rounds)
    assert (wins[5, 5], passed[5, 5]) == (sum(one.winner == 0 for one in rounds), 40)
    assert passed.sum() == 40 + sum(np.count_nonzero(~one.alive[-1]) for one in rounds)
    assert np.array_equal(wins[:, 0], passed[:, 0])


@pytest.mark.slow
def test_the_command_checks_a_users_rounds_and_physics(rounds, tmp_path, capsys):
    stored, page, physics = tmp_path / "r.parquet", tmp_path / "f.html", Physics(aim_spread=1.0)
    rounds.save(stored), physics.save(tmp_path / "p.json")
    command = ["fidelity", "--map", "default", "--rounds", stored, "--physics", tmp_path / "p.json"]
    assert main([*command, "--repeats", 1, "-o", page, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["physics"] == physics.hash
    assert found["death_place_error"]["replay"] < found["death_place_error"]["trivial"]
    assert found["fights"].keys() == {"logged", "replayed", "scripted"}
    alone = found["hits_by_opponents_in_sight"]["One"]
    assert alone["foretold"] == pytest.approx(alone["observed"], abs=0.04)
    assert "simulated play" in page.read_text()


def test_rounds_with_kills_but_no_damage_still_have_their_fights_measured(rounds):
    bare = [replace(one, events=one.events[one.events["kind"] != Event.DAMAGE]) for one in rounds[:5]]
    result = check_fidelity("default", bare, repeats=1)
    assert result.to_dict()["duel_log_loss"] is None
    assert result.fights["logged"]["traded"]["count"] > 10
    assert "too few hits" in result.report().to_html()


def test_peoples_fights_on_dust2_are_as_the_games_own_geometry_has_them(dust2, dust2_test, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    import sight

    found, in_line = measure_fights(dust2, dust2_test), sight.yardstick(sight.collision_triangles("dust2"))
    monkeypatch.setattr(type(dust2), "can_see", lambda _, a, b: in_line(a, b))
    true = measure_fights(dust2, dust2_test)
    for name in ("lone_against_two", "teammates_aiming"):
        assert found[name]["value"] == pytest.approx(true[name]["value"], abs=0.04)
        assert found[name]["count"] == pytest.approx(true[name]["count"], rel=0.1)


def test_replays_of_people_go_as_their_rounds_did(dust2, dust2_train):
    found = check_fidelity(dust2, dust2_train, repeats=3).to_dict()
    for name in ("t_win_rate", "plant_rate"):
        assert found["replayed"][name] == pytest.approx(found["logged"][name], abs=0.1)
    assert found["same_winner"]["replay"] > found["same_winner"]["trivial"]
    loss = found["duel_log_loss"]
    assert loss["duel model"] < 0.8 * loss["distance alone"]
    for crowd in found["hits_by_opponents_in_sight"].values():
        assert crowd["foretold"] == pytest.approx(crowd["observed"], abs=0.04)
    lone = [found["fights"][who]["lone_against_two"]["value"] for who in ("scripted", "logged")]
    assert lone[0] == pytest.approx(lone[1], abs=0.07)
