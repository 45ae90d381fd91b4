import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from fogstrike._base.errors import InputError
from fogstrike.agents import fit_kronis_bot, load_bot
from fogstrike.agents.kronis.features import FEATURES, Features
from fogstrike.agents.kronis.fitting import read_decisions
from fogstrike.agents.kronis.networks import cross_validate, loss_and_gradient
from fogstrike.envs import simulate
from fogstrike.envs.batch import play_rounds
from fogstrike.games import DeathmatchRules, Rules
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.maps import load_map
from fogstrike.rounds import Player, Round, Rounds, Weapon
from fogstrike.senses import Sound
from fogstrike.senses.view import empty_view

FIXTURE = Path(__file__).parents[2] / "fixtures" / "kronis-v1.bot"
RULES = DeathmatchRules(players=2, round_seconds=60)


def duels(red, blue, games=range(12), name="arena"):
    return play_rounds(Deathmatch, load_map(name), RULES, {"red": red, "blue": blue}, games, 0)


@pytest.fixture(scope="module")
def examples():
    return duels("scripted", "scripted")


@pytest.fixture(scope="module")
def bot(examples):
    return fit_kronis_bot("arena", examples, hidden=[10])


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    inputs, targets, weights = rng.normal(size=(20, 3)), rng.random((20, 2)), rng.normal(size=4 * 5 + 6 * 2)
    numeric = approx_fprime(weights, lambda at: loss_and_gradient(at, inputs, targets)[0])
    np.testing.assert_allclose(loss_and_gradient(weights, inputs, targets)[1], numeric, atol=1e-5)


def test_cross_validation_rewards_needed_units_but_not_learning_by_heart():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 2)).astype(np.float32)
    quadrant = np.eye(4, dtype=np.float32)[(inputs > 0) @ [1, 2]]
    assert cross_validate(inputs, quadrant, 8, 10, 0) < 0.25 < cross_validate(inputs, quadrant, 1, 10, 0)
    assert cross_validate(inputs, rng.permutation(quadrant), 8, 10, 0) > quadrant.std() - 0.005


def test_the_features_of_a_known_scene():
    arena = load_map("arena")
    view, here = empty_view(1, 1, 2, arena.n_cells), np.array([800.0, 900.0, 0.0])
    view.fresh[0] = view.alive[0] = True
    view.position[0], view.cell[0], view.health[0], view.weapon[0] = here, arena.locate(here), 70, Weapon.SMG
    features, pulled = Features(arena, "deathmatch", (1, 1), Rules()), np.ones((1, 1), bool)
    features.update(view, None, pulled)
    view.fresh[0], view.time[0], view.position[0, 0, 0] = False, 0.5, 850
    view.sightings[0], view.sighting_viewers[0], view.sighting_weapon[0] = 2, 1, (Weapon.RIFLE, Weapon.SNIPER)
    view.sighting_position[0] = [[1150, 900, 0], [850, 400, 0]]
    view.sounds[0], view.sound_kind[0, 0], view.sound_listener[0, 0], view.sound_bearing[0, 0] = (
        1,
        Sound.HIT,
        0,
        265,
    )
    view.deaths[0], view.death_cell[0, 0] = 1, 5
    found = dict(zip(FEATURES.names, features.update(view, None, pulled)[0, 0].tolist(), strict=True))
    expected = {"x": 850, "y": 900, "health": 70, "weapon": 2, "heading": 90, "speed": 100, "points": 1}
    expected |= {
        "time_alive": 0.5,
        "enemy_distance": 300,
        "enemy_certainty": 1,
        "enemy_sector": 3,
        "shooting": 1,
    }
    expected |= {"shooter_sector": 5, "shooter_certainty": 1, "shooter_distance": 500, "shooter_weapon": 5}
    expected |= {f"enemies_{sector}": sector in (3, 5) for sector in range(1, 9)}
    assert len(found) == 26
    assert {name: found[name] for name in expected} == expected


def test_a_log_gives_the_features_that_the_bot_had_in_play(examples, monkeypatch):
    bot, live, update = fit_kronis_bot("arena", examples[:2], belief=None, hidden=[3]), [], Features.update
    with monkeypatch.context() as patch:
        patch.setattr(Features, "update", lambda *given: live.append(update(*given)) or live[-1])
        one = duels(bot, "scripted", range(1))[0]
    rows = np.array(live)[:, 0, 0][one.alive[:-1, 0] & one.alive[1:, 0]]
    logged = read_decisions(load_map("arena"), Rounds([one]), None).features[: len(rows)]
    # The noise in a felt hit's bearing is drawn anew, and a log does not show a pull that fired nothing.
    exact = [k for k, name in enumerate(FEATURES.names) if not name.startswith(("shoot", "points"))]
    np.testing.assert_allclose(logged[:, exact], rows[:, exact], atol=0.01)


def test_it_learns_to_go_where_its_teacher_goes():
    arena, time = load_map("arena"), np.arange(25) / 2
    position = np.zeros((25, 2, 3))
    position[..., 0], position[..., 1] = 200 + 100 * time[:, None], (480, 928)
    players = (Player("a", side=0), Player("b", side=1))
    rounds = Rounds(
        Round(players=players, time=time, position=position, game="other", number=k) for k in range(4)
    )
    with pytest.warns(UserWarning, match="no shots"):
        bot = fit_kronis_bot(arena, rounds, belief=None, hidden=[2], greedy=True)
    moves = np.array([one.position[10, 0] - one.position[0, 0] for one in duels(bot, "random")])
    assert (moves[:, 0] > -32).all() and moves[:, 0].mean() > 100


def test_where_people_played_with_bots_only_the_people_teach(examples):
    one, arena = examples[0], load_map("arena")
    mixed = replace(one, players=(one.players[0], replace(one.players[1], human=True)))
    taught = read_decisions(arena, Rounds([mixed]), None).features
    np.testing.assert_array_equal(
        taught[:, :2], one.position[:-1][one.alive[:-1, 1] & one.alive[1:, 1], 1, :2]
    )


def test_it_outscores_a_random_bot(bot):
    scores = np.sum([one.extra["scores"] for one in duels(bot, "random", range(24))], axis=0)
    assert scores[0] > 2 * scores[1]


def test_storage_and_batch_size_change_nothing(bot, tmp_path):
    bot.save(tmp_path / "bot")
    assert (
        duels(tmp_path / "bot", "scripted", range(3, 4))[0].fingerprint
        == duels(bot, "scripted")[3].fingerprint
    )


def test_rounds_of_defuse_teach_either_game():
    rounds = simulate("tiny", "rusher", "rusher", 10)
    bot = fit_kronis_bot("tiny", rounds, hidden=[2, 6], folds=2)
    for facts in bot.training["networks"].values():
        assert facts["rmse"][str(facts["hidden"])] == min(facts["rmse"].values())
    assert any(len(one.events) for one in simulate("tiny", bot, bot, 4))
    with pytest.raises(InputError, match="plays defuse"):
        duels(bot, "random", name="tiny")
    fighter = fit_kronis_bot("tiny", rounds, "deathmatch", hidden=[4])
    assert sum(one.extra["scores"][0] for one in duels(fighter, "random", name="tiny")) > 0


@pytest.mark.slow
def test_the_first_format_plays_without_learning_libraries():
    program = f"""
import sys
from fogstrike.envs import deathmatch_v0
env = deathmatch_v0.batch_env(1, bots={str(FIXTURE)!r})
env.reset(seed=0)
env.step([[[0] * 7] * 4])
assert not {{"torch", "sklearn"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_first_format_opens_whole():
    bot = load_bot(FIXTURE, "arena", "deathmatch")
    assert [network.output.shape for network in bot.networks.values()] == [(6, 9), (6, 5), (6, 1)]
    assert (bot.scale.shape, bot.training["source"], bot.belief) == ((2, 26), "simulated", None)


def test_bad_input_is_refused(examples):
    short = Rounds([replace(examples[0], duration=2.0).resample(0.5)])
    for rounds, options, message in [
        (examples, {"game": "course"}, "game is"),
        (examples, {"hidden": []}, "hidden is"),
        (examples, {"folds": 1}, "folds is"),
        (short, {"belief": None}, "only 8 decisions"),
    ]:
        with pytest.raises(InputError, match=message):
            fit_kronis_bot("arena", rounds, **options)
