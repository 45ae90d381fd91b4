import math
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.agents import Modeller, OpponentModels, load_bot
from fogstrike.agents.deathmatch.fighter import WEAPONS
from fogstrike.agents.deathmatch.modeller_history import History
from fogstrike.envs import deathmatch_v0
from fogstrike.envs.batch import play_rounds
from fogstrike.games import DeathmatchRules
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.maps import load_map
from fogstrike.rounds import Event, Weapon

FIXTURES = Path(__file__).parents[2] / "fixtures"


def models_of(opponent="blue_0", **outcomes):
    models = OpponentModels()
    for weapon, history in outcomes.items():
        for outcome in history:
            models.record(opponent, weapon, outcome == "1")
    return models


def duels(red, blue="scripted", seconds=40):
    rules = DeathmatchRules(players=2, round_seconds=seconds)
    return play_rounds(Deathmatch, load_map("arena"), rules, {"red": red, "blue": blue}, range(24), 0)


def pickups(rounds):
    events = [(one, one.events[one.events["kind"] == Event.PICKUP]) for one in rounds]
    return [one.labels[event["label"]] for one, taken in events for event in taken if event["actor"] == 0]


@pytest.mark.parametrize(
    ("history", "value"), [("000", 0.73), ("1101", 1.2), ("001", 0.89), ("1000", 0.8), ("0", 0.9), ("1", 1.1)]
)
def test_figure_3(history, value):
    found = models_of(rifle=history).history("blue_0", "rifle")
    assert (found.outcomes, round(found.success, 2)) == (history, value)


def test_a_long_history_stays_finite_and_can_recover():
    lost, won = History().add("0" * 1_000_000), History().add("1" * 1_000_000)
    assert 0 < lost.success < won.success < math.inf
    assert len(lost.outcomes) == 1000
    assert lost.add("1" * 1_200_000).success > 1


def test_scripted_beats_random():
    assert all(one.extra["scores"][0] > one.extra["scores"][1] for one in duels("scripted", "random", 120))


def test_with_nothing_learned_it_plays_as_scripted():
    for plain, modelling in zip(duels("scripted"), duels("modeller"), strict=True):
        kills = plain.events["time"][plain.events["kind"] == Event.KILL]
        frames = plain.time <= kills.min(initial=np.inf)
        np.testing.assert_array_equal(plain.position[frames], modelling.position[frames])


def test_success_decides_which_weapon_it_holds():
    def share(rounds):
        return np.mean([np.mean(one.weapon[one.alive[:, 0], 0] == Weapon.MELEE) for one in rounds])

    assert share(duels("modeller")) == 0
    assert share(duels(Modeller(models=models_of(melee="1" * 100)))) > 0.8


def test_a_use_that_is_left_out_ignores_the_models():
    rounds = duels(Modeller(models=models_of(melee="1" * 100), uses=("seek", "chase")))
    assert not any((one.weapon[:, 0] == Weapon.MELEE).any() for one in rounds)


def test_success_decides_which_weapon_it_seeks():
    usual = pickups(duels("modeller"))
    taught = pickups(duels(Modeller(models=models_of(sniper="1" * 8, rifle="0" * 30))))
    assert usual.count("rifle") > usual.count("sniper")
    assert taught.count("sniper") > 2 * taught.count("rifle")


def test_it_flees_the_strong_and_chases_the_weak():
    def modes(outcome):
        bots = {"red": Modeller(models=models_of(**dict.fromkeys(WEAPONS, outcome * 20))), "blue": "scripted"}
        env = deathmatch_v0.batch_env(32, rules=DeathmatchRules(players=2), bots=bots)
        env.reset(seed=0)
        counts = np.zeros(4)
        for _ in range(120):
            env.step(np.zeros((32, 2, 7), int))
            counts += np.bincount(env.shards[0].running[0].policy.memory["mode"][:, 0], minlength=4)
        return counts[2:]

    (flights_from_weak, chases_of_weak), (flights_from_strong, chases_of_strong) = modes("1"), modes("0")
    assert flights_from_strong > 2 * flights_from_weak
    assert chases_of_weak > 2 * chases_of_strong


def test_live_models_last_across_matches_and_equal_those_from_the_log():
    rules = DeathmatchRules(players=3, round_seconds=60)
    env = deathmatch_v0.batch_env(1, rules=rules, bots="modeller", record=True)
    env.reset(seed=1)  # with no double kill, of which the observation names one victim
    for _ in range(3 * 120):
        env.step(np.zeros((1, 3, 7), int))
    rounds = env.take_rounds()
    for one in rounds:  # a bot is not shown a match's last step
        one.events["kind"][one.events["time"] == one.duration] = Event.SHOT
    for agent, seated in zip(env.agents, env.shards[0].running, strict=True):
        logged, live = OpponentModels().learn(rounds, agent), seated.policy.models[0][0]
        assert len(rounds) == 3 and len(live.opponents) == 2
        assert live.to_dict() == logged.to_dict()


def test_models_of_real_players_count_their_gun_kills(dust2_train):
    rounds = dust2_train[:20]
    name, kills = rounds[0].players[0].name, 0
    for one in rounds:
        for event in one.events[(one.events["kind"] == Event.KILL) & (one.events["weapon"] != Weapon.OTHER)]:
            kills += (
                one.players[event["actor"]].name == name
                and one.side[event["actor"]] != one.side[event["target"]]
            )
    models = OpponentModels().learn(rounds, name)
    assert (
        sum(models.history(who, weapon).kills for who in models.opponents for weapon in WEAPONS) == kills > 0
    )


def test_a_stored_modeller_keeps_its_character_and_models(tmp_path):
    bot = Modeller("smg", 0.3, models=models_of("Ann", melee="1" * 100), names={"blue_0": "Ann"})
    bot.save(tmp_path / "bot")
    assert [one.fingerprint for one in duels(tmp_path / "bot")] == [one.fingerprint for one in duels(bot)]
    assert duels(bot)[0].weapon[1, 0] == Weapon.MELEE


def test_the_first_format_opens_whole():
    bot = load_bot(FIXTURES / "modeller-v1.bot", "arena", "deathmatch")
    assert bot.character() == {"favourite": "smg", "aggression": 0.3, "alertness": 0.9}
    assert bot.names == {"blue_0": "ranger"}
    assert bot.models.history("ranger", "rifle") == History("1101", 3, 1)


def test_bad_input_is_refused():
    for spec in (
        "scripted(favourite=bow)",
        "modeller(aggression=2)",
        "modeller(models=3)",
        "modeller(uses=x)",
    ):
        with pytest.raises(InputError):
            load_bot(spec, "arena", "deathmatch")
    with pytest.raises(InputError, match="Nobody"):
        OpponentModels().learn(duels("scripted", seconds=1), "Ann")
    with pytest.raises(InputError, match="slots are"):
        duels(Modeller(names={"Ann": "blue_0"}))
