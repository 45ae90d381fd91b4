"""ESTA and CSViz."""

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, Weapon, read_rounds
from fogstrike.rounds.types import HAS_BOMB, THROUGH_WALL

pytestmark = pytest.mark.filterwarnings("ignore::fogstrike.rounds.reading.LogWarning")
STEAM = 76561198000000000


@pytest.mark.parametrize(("name", "rate"), [("m.json", 64), ("m.json.xz", 128)])
def test_esta(make_match, tmp_path, name, rate):
    match = make_match(rate=rate)
    rounds = read_rounds(match.write_esta(tmp_path / name))
    match.check(rounds)
    one = rounds[1]
    assert (one.source, one.winner, one.reason, one.players[0].team) == ("human", 0, "exploded", "Owls")
    assert one.events["kind"].tolist() == [Event.SMOKE, Event.KILL, Event.PLANT, Event.EXPLODE]
    smoke, kill, plant, explosion = one.events
    assert (smoke["until"], kill["flags"], kill["weapon"]) == (20, THROUGH_WALL, Weapon.RIFLE)
    assert explosion["position"].tolist() == plant["position"].tolist() == match.position(2, 1, 8)


def test_esta_rounds_that_are_not_play_are_dropped(make_match, tmp_path, run_import):
    match = make_match(numbers=range(1, 8))
    game = match.esta()
    warm_up, knife, restarted, replayed, left, good, cut = game["gameRounds"]
    warm_up["isWarmup"] = True
    knife["kills"][0]["weapon"] = "Knife"
    restarted.update({key: replayed[key] for key in ("tScore", "endTScore")})
    game["playerConnections"] = [{"tick": left["endTick"] - 9, "action": "disconnect", "steamID": STEAM}]
    cut.update(winningSide="", roundEndReason="")
    rounds, report = run_import(match.write_esta(tmp_path / "m.json", game))
    assert [one.number for one in rounds] == [4, 6]
    reasons = {one.number: one.reason for one in report.files[0].dropped}
    assert reasons == {1: "warm-up", 2: "knife round", 3: "restarted", 5: "a player left", 7: "cut off"}


def grenade(match, kind, thrown, destroyed, x=500):
    return {
        "grenadeType": kind,
        "grenadeX": x,
        "grenadeY": 6,
        "grenadeZ": 7,
        "throwTick": match.tick(1, thrown),
        "destroyTick": match.tick(1, destroyed),
        "throwerSteamID": STEAM + 1,
        "throwerName": "ana",
    }


def test_esta_grenades_take_effect_before_their_projectiles_go(match, tmp_path):
    game = match.esta()
    game["gameRounds"][0]["grenades"] = [
        grenade(match, "Smoke Grenade", 0.5, 19, x=8),  # the one that the frames have too, from 2 s
        grenade(match, "Smoke Grenade", 1, 21) | {"throwerSteamID": STEAM + 16},
        grenade(match, "HE Grenade", 2.5, 8),
        grenade(match, "Flashbang", 3, 5),
        grenade(match, "Smoke Grenade", 9, 17),  # cleared away by the next round
        grenade(match, "Smoke Grenade", 11, 0)
        | {"destroyTick": 0, "grenadeX": 0, "grenadeY": 0, "grenadeZ": 0},
    ]
    one = read_rounds(match.write_esta(tmp_path / "m.json", game))[0]
    thrown = one.events[np.isin(one.events["kind"], (Event.SMOKE, Event.GRENADE, Event.FLASH))]
    assert thrown[["kind", "time", "until"]].tolist() == [
        (Event.SMOKE, 2, 19),
        (Event.SMOKE, 3, 21),
        (Event.GRENADE, 4, 0),
        (Event.FLASH, 5, 0),
        (Event.SMOKE, 11, 17),
    ]
    assert {one.players[slot].name for slot in thrown["actor"]} == {"ana"}


def test_an_esta_tick_rate_of_127_means_128(make_match, tmp_path):
    match = make_match(rate=128)
    match.check(read_rounds(match.write_esta(tmp_path / "m.json", match.esta() | {"tickRate": 127})))


def test_a_player_who_vanishes_unkilled_has_left_in_any_format(match, tmp_path, run_import):
    game, files = match.esta(), match.archive_files()
    for frame in game["gameRounds"][0]["frames"][10:]:
        del frame["t"]["players"][4]
    for column in ("x", "y", "z", "hp", "flags"):
        files["replay"]["rounds"][0]["players"][4][column][10:] = [0] * 14
    for path in (match.write_esta(tmp_path / "m.json", game), match.write_archive(tmp_path / "m.zip", files)):
        assert run_import(path)[1].reasons == {"a player left": 1}


def test_a_game_bot_in_esta_is_not_human(match, tmp_path):
    game = match.esta()
    for frame in game["gameRounds"][0]["frames"]:
        for player in frame["t"]["players"][3:]:
            player.update(steamID=0, isBot=True)
    rounds = read_rounds(match.write_esta(tmp_path / "m.json", game))
    assert [one.source for one in rounds] == ["mixed", "human"]
    assert {player.name for player in rounds[0].players if not player.human} == {"cy", "dee"}


@pytest.mark.parametrize("frozen_frames", [0, 6])
def test_csviz(make_match, tmp_path, frozen_frames):
    match = make_match(numbers=(1,), rate=100)
    (tmp_path / "m.csv").write_text(match.csviz(frozen_frames), encoding="cp1252", newline="\r\n")
    rounds = read_rounds(tmp_path / "m.csv")
    match.check(rounds)
    (one,) = rounds
    assert (one.source, one.map_name, one.winner, one.reason) == ("human", "de_test", 0, "exploded")
    damage, kill, plant, _ = one.events
    assert (damage["amount"], kill["time"], kill["weapon"]) == (100, 6.25, Weapon.OTHER)
    assert (one.players[plant["actor"]].name, plant["position"].tolist()) == ("ana", [1700, -300, 9])
    assert (one.flags[:, plant["actor"]] == HAS_BOMB).tolist() == (one.time < 8).tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("!ROUND_END,2,1, #Target_Bombed", "", "cut off"),
        ("!ROUND_END,2,1", "!ROUND_END,1,10", "cut off"),
        ("*ZOOM", "*QUIT, 7700, 23", "a player left"),
        (
            "*ZOOM",
            "*HURT, 7400, 21, 22, 1, 1, 2, 3, 4, 5, 6\n*KILL, 7401, 21, 22, 1, 1, 2, 3, 4, 5, 6",
            "teammate",
        ),
        ("STEAM_0:0:9, 3,", "STEAM_0:0:9, 1,", "fewer than 5"),
        ("STEAM_0:0:1, 2, 1,", "STEAM_0:0:1, 2.1,", "line 8 .* 11 values"),
        ("!TICKRATE", "!SOMETHING", "no tick rate"),
    ],
)
def test_csviz_faults(match, tmp_path, old, new, message):
    (tmp_path / "m.log").write_text(match.csviz().replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_rounds(tmp_path / "m.log")


def test_csviz_weapons_are_unknown_but_for_those_of_the_thesis_sample(match, tmp_path, run_import):
    text = match.csviz().replace(":0, 2, 1,", ":0, 2, 12,").replace(":9, 3, 1,", ":9, 3, 28,")
    (tmp_path / "m.log").write_text(
        text.replace("*ZOOM", "*DETONATE, 7700, 21, 25, 1, 2, 3"), encoding="utf-8"
    )
    (one,), report = run_import(tmp_path / "m.log")
    held = {
        p.name: weapon for p, weapon in zip(one.players, one.weapon[0], strict=True) if weapon != Weapon.OTHER
    }
    assert held == {"Zoë": Weapon.PISTOL, "ivy": Weapon.PISTOL}
    assert one.lacks("weapon")
    assert Event.SMOKE not in one.events["kind"]
    assert "grenades are left out" in report.files[0].warnings[0]


def test_csviz_bots_and_shared_names(match, tmp_path):
    text = match.csviz()
    for player, name in enumerate(match.names):
        text = text.replace(f" {name}, STEAM_0:0:{player},", " one, name, BOT,")
    (tmp_path / "m.log").write_text(text, encoding="utf-8")
    (one,) = read_rounds(tmp_path / "m.log")
    assert one.source == "simulated"
    assert len({p.name for p in one.players}) == len({p.id for p in one.players}) == 10
